import numpy as np
from numpy.testing import assert_allclose

from rowkin.outcome import Outcome
from rowkin.predictors.joining import join
from rowkin.predictors.tables import Axis, RatingTable, Tables
from rowkin.prepare.features import Features
from rowkin.prepare.parts.rows import Rows


def random_table(random, *axes):
    sizes = [axis.size for axis in axes]
    values = random.normal(size=(*sizes, 1))
    return RatingTable(axes, values, errors=np.ones_like(values), exposure=np.ones(sizes))


def test_joined_tables_predict_the_sum_with_one_table_for_each_column_or_pair(random):
    parts = []
    for cuts, level_groups in ([1, 4], [0, 0, 1, 1]), ([2, 4], [0, 1, 1, 2]):
        number = Axis(0, np.array(cuts, float), np.arange(4))
        category = Axis(1, None, np.array(level_groups))
        tables = (random_table(random, number, category), random_table(random, number))
        parts.append(Tables(random.normal(size=1), tables))
    values = np.column_stack(
        [random.choice([0, 1, 2, 3, 4, 9, np.nan], 300), random.choice([0, 1, 2, np.nan], 300)]
    )
    joined = join(parts, Rows(Features(values, ()), Outcome.of(np.zeros(300))))
    assert joined.terms() == [(0,), (0, 1)]
    assert_allclose(joined.output(values), parts[0].output(values) + parts[1].output(values))
    for table in joined.tables:
        assert table.exposure.sum() == 300
        assert table.values.ravel()[table.exposure.argmax()] == 0
