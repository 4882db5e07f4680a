import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin.models.base import Model

REGULARS = {"baseline", "glm", "tables", "forest", "boosted", "blend"}


def table_of(function, random, n_rows=450):
    table = pd.DataFrame(random.uniform(-2, 2, (n_rows, 3)), columns=list("abc"))
    return table.assign(y=function(table) + 0.1 * random.normal(size=n_rows))


def steps(table):
    return 3.0 * (table["a"] > 0) + (table["b"] > 1) * 2


def test_a_model_that_adds_nothing_goes_after_one_fit_and_the_others_get_six(random, monkeypatch):
    fitted = []
    learn = Model.learn

    def counting(self, *arguments):
        fitted.append(type(self).__name__)
        return learn(self, *arguments)

    monkeypatch.setattr(Model, "learn", counting)
    table = table_of(lambda rows: 5 * rows["a"] - 3 * rows["b"], random, 1_000)
    study = rowkin.fit(table, "y")
    assert "boosted_deep" in study.dropped
    assert REGULARS <= set(study.model.models) == set(study.leaderboard.index)
    assert not set(study.dropped) & set(study.model.models)
    assert (fitted.count("BoostedDeep"), fitted.count("Boosted")) == (1, 6)


def test_a_model_that_matters_stays_and_leads_the_blend(random):
    study = rowkin.fit(table_of(lambda rows: np.sin(rows.sum(axis=1)), random, 480), "y")
    assert max(study.blend_weights, key=study.blend_weights.get) == "kernel"


def test_a_model_that_is_given_options_is_never_dropped(random):
    table = table_of(lambda rows: 5 * rows["a"], random, 480)
    study = rowkin.fit(table, "y", set="boosted_deep.rounds=2")
    assert "boosted_deep" in study.model.models


def test_a_quick_study_has_fewer_models_and_its_file_repeats_it(random, tmp_path):
    table_of(steps, random).to_csv(tmp_path / "table.csv", index=False)
    study = rowkin.fit(tmp_path / "table.csv", "y", effort="quick")
    assert set(study.model.models) == REGULARS - {"forest"}
    study.config.save(tmp_path / "study.toml")
    assert rowkin.fit(config=tmp_path / "study.toml").scores == study.scores


def test_an_unknown_effort_is_refused_with_the_choices(patients):
    with pytest.raises(rowkin.OptionError, match=r"quick.*normal.*thorough"):
        rowkin.fit(patients, "outcome", effort="fast")
