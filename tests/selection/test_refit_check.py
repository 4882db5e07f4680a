from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin.models.glm import GLM


@dataclass(kw_only=True, repr=False, eq=False)
class FailingOnAllRows(GLM):
    def _learn(self, features, outcome, task):
        penalty = 1e5 if len(outcome) == 300 else 1
        return GLM._learn(replace(self, penalty=penalty), features, outcome, task)


@pytest.fixture
def table(random):
    frame = pd.DataFrame(random.normal(size=(300, 2)), columns=["a", "b"])
    return frame.assign(y=2 * frame["a"] + random.normal(size=300))


def test_a_refit_that_fails_is_replaced_by_its_folds_in_the_blend_too(table, tmp_path):
    models = {"frail": FailingOnAllRows(), "tables": "tables", "blend": "blend"}
    study = rowkin.fit(table, "y", models=models, jobs=1)
    assert [each.kind for each in study.findings] == ["refit_disagrees"]
    rowkin.write(study, tmp_path)
    model = rowkin.load(tmp_path / "model.rowkin")
    for use in ("frail", "blend"):
        assert np.std(model.predict(table, use=use)["prediction"].to_numpy() - table["y"]) < 1.1


def test_a_sound_refit_is_kept(table):
    assert not rowkin.fit(table, "y", models="glm,tables", jobs=1).findings
