from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import rowkin
from benchmarks.exports.rows import assert_agrees, awkward_rows, cells_of
from rowkin.arithmetic.features import Continuous
from rowkin.arithmetic.nodes import Constant
from rowkin.arithmetic.program import CannotExpress, describe
from rowkin.options.study import BASELINE
from rowkin.predictors.curves import has_changing_effects
from rowkin.predictors.tables import Axis, RatingTable, StandIn, Tables

FORMATS = Path(__file__).parent.parent / "formats"
# The engines' tests run most files of the present format.
MODELS = sorted([*FORMATS.glob("1/*.rowkin"), *FORMATS.glob("2/[gpt]*.rowkin")])


def check(model, name, n_rows=60):
    rows = awkward_rows(model, n_rows)
    program = describe(model, name)
    answers = pd.DataFrame(program.run(cells_of(program, rows)))
    assert_agrees(answers, rowkin.predict(model, rows, use=name))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_description_of_a_saved_model_is_what_predict_computes(path):
    model = rowkin.load(path)
    has_text = any(column.kind == "text" for column in model.schema.columns)
    has_obstacle = model.network or model.baseline.encoder.donors or has_text
    for name in model.models.keys() - {BASELINE}:
        try:
            check(model, name)
        except CannotExpress:
            assert has_obstacle


def test_effects_that_change_over_follow_up_are_described(random):
    group, size = random.choice(["a", "b"], 800), random.normal(size=800)
    time = random.weibull(np.where(group == "a", 0.5, 2.5)) * np.exp(-size / 2)
    table = pd.DataFrame({"group": group, "size": size, "time": time, "died": time < 2})
    model = rowkin.fit(table, "died", follow_up="time", models="glm", jobs=1).model
    assert has_changing_effects(model.models["glm"].predictor)
    check(model, "glm")


def test_a_trend_and_a_recalibration_on_components_are_described(random):
    table = pd.DataFrame({"year": random.integers(2010, 2020, 600), "x": random.normal(size=600)})
    table["y"] = random.normal(table["year"] - 2010 + table["x"])
    study = rowkin.fit(table, "y", time="year", models="glm", jobs=1)
    assert study.model.models["glm"].predictor.trend
    later = table.assign(year=table["year"] + 10, y=1.5 * table["y"] + 4)
    moved = rowkin.evaluate(study, later, recalibrate="slope", use="glm").recalibrated
    check(moved, "glm", n_rows=200)
    check(rowkin.fit(table, "y", project=2, models="glm", jobs=1).model, "glm")


def test_a_level_that_a_table_does_not_list_is_placed_by_its_stand_in():
    model = rowkin.load(FORMATS / "2" / "poisson.rowkin")
    fitted = model.models["tables"]
    names = [feature.name for feature in fitted.encoder.info]
    region = Axis(names.index("region"), None, np.array([0, 1, 2]))
    age = Axis(names.index("driver_age"), np.array([40.0]), np.array([0, 1, 1]))
    values = np.array([[0.0], [0.3], [0.7], [1.5]])
    table = RatingTable((region,), values, values, values[:, 0], StandIn((age,), np.array([3, 1])))
    zoned = structs.replace(fitted, predictor=Tables(np.zeros(1), tables=(table,)))
    check(structs.replace(model, models=model.models | {"tables": zoned}), "tables")


@pytest.mark.parametrize("closed_above", [False, True])
def test_the_bands_of_a_logarithm_are_found_in_the_columns_own_units(random, closed_above):
    numbers = np.sort(np.append(random.lognormal(3, 4, 200), [0, 1, 99, 1000]))
    cuts = np.log(numbers + 1)
    logged = Continuous(Constant(cuts), None, Constant(numbers), log_shift=1)
    band = logged.band(cuts, closed_above=closed_above)
    expected = np.searchsorted(cuts, cuts, "left" if closed_above else "right")
    assert band.compute(numbers).tolist() == expected.tolist()
    assert {99, 1000} <= set(band.cuts)
