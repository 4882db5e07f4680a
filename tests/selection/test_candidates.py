import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin import OptionError
from rowkin.api.inputs import set_up
from rowkin.models import (
    BlendRegressor,
    BoostedRegressor,
    ForestRegressor,
    GLMRegressor,
    RatingTables,
)
from rowkin.options.study import FitOptions
from rowkin.options.task import TaskSpec
from rowkin.selection.candidates import Request


@pytest.fixture(scope="module")
def costs():
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 120))
    return pd.DataFrame({"x": x, "z": z, "cost": random.gamma(4, np.exp(x / 2 + x * z / 3))})


def completed(models, **task):
    request = Request.of(FitOptions(models=models))
    return request.completing(TaskSpec(target="cost", **task))[0]


def losses(study):
    return {name: model.validation_loss for name, model in study.models.items()}


def test_the_family_of_an_estimator_becomes_the_studys(costs):
    study = rowkin.fit(costs, "cost", models=[GLMRegressor(family="gamma")])
    named = rowkin.fit(costs, "cost", models="glm", family="gamma")
    assert losses(study)["GLMRegressor"] == losses(named)["glm"]
    assert "family_of_estimator" in [finding.kind for finding in study.findings]


def test_the_family_of_a_member_of_a_blend_becomes_the_studys():
    blend = BlendRegressor(models=[GLMRegressor(family="tweedie", tweedie_power=1.2), "forest"])
    spec = completed([blend])
    assert (spec.family, spec.tweedie_power) == ("tweedie", 1.2)


def test_a_tweedie_power_is_kept_whoever_states_it():
    assert completed([GLMRegressor(tweedie_power=1.2)], family="tweedie").tweedie_power == 1.2
    assert completed([GLMRegressor(family="tweedie")], tweedie_power=1.2).tweedie_power == 1.2


@pytest.mark.parametrize(
    ("models", "task"),
    [
        ([GLMRegressor(family="gamma")], {"family": "gaussian"}),
        ([GLMRegressor(family="gamma"), ForestRegressor(family="poisson")], {}),
        ([GLMRegressor(tweedie_power=1.2)], {"family": "tweedie", "tweedie_power": 1.8}),
    ],
)
def test_a_conflict_of_families_is_refused(models, task):
    with pytest.raises(OptionError, match="under one family"):
        completed(models, **task)


def test_rating_tables_as_an_estimator_write_a_tariff(costs, tmp_path):
    tariffs = []
    for folder, model in {"object": RatingTables(), "name": "tables"}.items():
        rowkin.write(rowkin.fit(costs, "cost", models=[model], family="gamma"), tmp_path / folder)
        tariffs.append((tmp_path / folder / "rating_tables.csv").read_text())
    assert tariffs[0] == tariffs[1]


def test_an_own_seed_is_kept_and_the_studys_serves_the_rest(costs):
    seeds = {"own": 1, "unset": None, "same": 7}
    models = {name: ForestRegressor(trees=5, random_state=seed) for name, seed in seeds.items()}
    found = losses(rowkin.fit(costs, "cost", models=models, seed=7))
    assert found["unset"] == found["same"] != found["own"]


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_gives_one_study_on_any_number_of_threads(make, costs):
    forest = ForestRegressor(trees=5, random_state=make(1))
    filters = list(warnings.filters)
    serial, threaded = (rowkin.fit(costs, "cost", models=[forest], jobs=jobs) for jobs in (1, 4))
    assert losses(serial) == losses(threaded)
    assert warnings.filters == filters


def test_two_settings_of_a_model_compete_as_estimators_by_name_or_in_a_terminal(costs, cli):
    quick = {"rounds": 5, "learning_rate": 0.5}
    estimators = [BoostedRegressor(max_depth=depth, **quick) for depth in (1, 2)]
    as_objects = losses(rowkin.fit(costs, "cost", models=estimators))
    assert as_objects["BoostedRegressor"] != as_objects["BoostedRegressor 2"]

    settings = ["deep.max_depth=2", "deep.rounds=5", "deep.learning_rate=0.5"]
    by_name = losses(rowkin.fit(costs, "cost", models="glm,deep=boosted", set=settings))
    assert by_name["deep"] == as_objects["BoostedRegressor 2"]

    costs.to_csv("costs.csv", index=False)
    line = "fit costs.csv --target cost --models glm,deep=boosted --out out"
    assert cli(line, *(f"--set={each}" for each in settings)).status == 0
    written = json.loads(Path("out/results.json").read_text())["models"]
    assert written["deep"]["validation_loss"] == pytest.approx(by_name["deep"])


def test_a_seed_and_the_members_of_a_blend_can_be_set_as_options():
    options = {"mix": {"random_state": "3", "models": ["glm", "forest"]}}
    mix = Request.of(FitOptions(models={"mix": BlendRegressor()}, options=options)).models["mix"]
    assert (mix.random_state, mix.models) == (3, ("glm", "forest"))


def entrants(n_rows, **options):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 3)), columns=list("xzy"))
    setup = set_up(table, "y", options)
    return setup.request.candidates(setup.problem, setup.options, ()).models


def test_a_forest_is_cut_short_only_where_it_is_unasked_and_boosting_is_there():
    assert entrants(400)["forest"].trees == 40
    assert entrants(200)["forest"].trees is None
    assert entrants(400, models="forest,boosted")["forest"].trees is None
    assert entrants(400, effort="thorough")["forest"].trees is None


def test_fine_tables_join_a_thorough_study_and_are_never_its_tariff(random):
    assert "tables_fine" in entrants(400, effort="thorough")
    assert "tables_fine" not in entrants(400)
    x, z = random.normal(size=(2, 400))
    table = pd.DataFrame({"x": x, "z": z, "y": np.sin(2 * x) * z + random.normal(0, 0.1, 400)})
    study = rowkin.fit(table, "y", models="tables,tables_fine")
    assert (study.chosen, study.model.tariff_model) == ("tables_fine", "tables")
