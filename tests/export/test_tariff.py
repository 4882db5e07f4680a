import numpy as np
import pytest

from rowkin.export.tariff import Tariff
from rowkin.predictors.tables import Axis, RatingTable, Tables
from rowkin.prepare.features import Feature
from rowkin.tasks import task_of_family


def tariff_of_bands(effects, name="age"):
    """Bands cut at 1, 2 and so on. A missing value takes the first."""
    n_bands = len(effects)
    axis = Axis(0, np.arange(1.0, n_bands), np.append(np.arange(n_bands), 0))
    values = np.array(effects, float)[:, None]
    table = RatingTable((axis,), values, np.full_like(values, 0.1), exposure=np.ones(n_bands))
    info = (Feature(name, name, has_gaps=True),)
    return Tariff(Tables(np.zeros(1), (table,)), info, task_of_family("poisson"))


@pytest.mark.parametrize(
    ("effects", "expected"),
    [
        ([0, 2, 1, 3, 2], {"age": (3, "increasing")}),
        ([2, 3, 1, 2, 0], {"age": (3, "decreasing")}),
        ([0, 2, 1, 3, 4], {}),
        ([0, 2, 1.99, 3, 2.99], {}),
    ],
)
def test_a_zigzag_takes_three_visible_turns(effects, expected):
    assert tariff_of_bands(effects).zigzags() == expected


def test_the_lookup_has_a_row_for_each_range_and_for_missing_values():
    rows = tariff_of_bands([0, np.log(2)]).lookup.query("table == 'age'").fillna("")
    assert rows[["cell", "level", "from", "to"]].to_numpy().tolist() == [
        [1, "", "", "1.0"],
        [1, "(empty)", "", ""],
        [2, "", "1.0", ""],
    ]
    assert rows["factor"].tolist() == pytest.approx([1, 1, 2])
    assert rows["high"].iloc[-1] == pytest.approx(2 * np.exp(0.196))


def test_a_column_named_like_a_heading_keeps_both():
    frame = tariff_of_bands([0, 1], name="factor").tables["factor"]
    assert list(frame) == ["factor (level)", "exposure", "factor", "low", "high"]
