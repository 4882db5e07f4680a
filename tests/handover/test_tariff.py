import zipfile

import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin.handover.tariff import Tariff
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


def test_a_logged_column_is_banded_in_its_own_units(random):
    density = random.lognormal(5, 1.5, 3_000).round() + 1
    table = pd.DataFrame({"density": density, "claims": random.poisson(density**0.3), "years": 1.0})
    options = {"exposure": "years", "log": "density", "models": "tables", "effort": "quick"}
    study = rowkin.fit(table, "claims", jobs=1, **options)
    lookup = study.tariff.lookup
    rows = lookup.query("table == 'density'")
    cuts = rows["to"].dropna().astype(float)
    assert (cuts % 1 == 0).all()
    # A cut point belongs to the band above it.
    predicted = study.predict(pd.DataFrame({"density": cuts, "years": 1.0}))["prediction"]
    assert predicted.tolist() == pytest.approx(lookup["factor"][0] * rows["factor"].iloc[1:])


def test_a_pair_of_long_columns_names_its_groups():
    levels = tuple(f"L{number}" for number in range(2_000))
    axes = tuple(Axis(index, None, np.append(np.arange(2_000) % 2, 1)) for index in range(2))
    values = np.zeros((2, 2, 1))
    table = RatingTable(axes, values, values, exposure=np.ones((2, 2)))
    info = (Feature("commune", "commune", levels), Feature("model", "model", levels))
    tariff = Tariff(Tables(np.zeros(1), (table,)), info, task_of_family("poisson"))
    assert len(tariff.lookup) == 1 + 3 * 3
    assert tariff.labels(table)[0] == ["(group 1)", "(group 2), (other)"]
    members = tariff.groups.query("grouped == 'model' and group == '(group 2)'")
    assert set(members["level"]) == set(levels[1::2])
    assert len(tariff.groups) == 4_000


def test_a_rate_for_one_day_shows_four_digits(tmp_path):
    Tariff(Tables(np.log([0.000137])), (), task_of_family("poisson")).save(tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        assert '"#,##0.0000000"' in book.read("xl/styles.xml").decode()


def test_a_cell_without_rows_has_no_interval():
    tariff = tariff_of_bands([0, 1, 2])
    tariff.predictor.tables[0].exposure[2] = 0
    assert tariff.tables["age"][["low", "high"]].isna().all(axis=1).tolist() == [False, False, True]
