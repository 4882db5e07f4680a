import numpy as np
import pytest
from numpy.testing import assert_allclose

from rowkin.predictors.perils import PerilSum, sum_of_perils, tables_by_peril
from rowkin.predictors.tables import Axis, RatingTable, Tables


def one_table(base, factors):
    axis = Axis(index=0, cuts=np.array([30.0]), groups=np.array([0, 1, 1]))
    values = np.log(factors)[:, None]
    table = RatingTable(axes=(axis,), values=values, errors=0 * values, exposure=np.ones(2))
    return Tables(base=np.log([base]), tables=(table,))


PARTS = {"fire": one_table(10, [1, 2]), "theft": one_table(40, [3, 1])}
AGES = np.array([[20.0], [50.0]])


def test_the_premium_is_the_sum_of_the_perils():
    premium = sum_of_perils(PARTS)
    assert_allclose(np.exp(premium.linear_predictor(AGES)[:, 0]), [10 + 120, 20 + 40])
    assert tables_by_peril(premium) == PARTS


def test_scaling_moves_each_perils_own_base():
    doubled = sum_of_perils(PARTS).scaled(np.log([2]))
    assert_allclose([np.exp(part.base[0]) for part in doubled.parts], [20, 80])


def test_a_base_outside_the_filed_tables_is_refused():
    with pytest.raises(ValueError, match="do not fit"):
        PerilSum(np.ones(1), perils=tuple(PARTS), parts=tuple(PARTS.values()))
