import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import somersd
from sklearn.metrics import log_loss

import rowkin
from rowkin.errors import InputError

GRADES = ["bronze", "silver", "gold", "star"]


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    skill, luck = random.normal(size=(2, 1_100))
    grade = np.searchsorted([-1, 0.5, 2], 1.5 * skill + random.logistic(size=1_100))
    return pd.DataFrame({"skill": skill, "luck": luck, "medal": np.array(GRADES)[grade]})


@pytest.fixture(scope="module")
def study(table):
    return rowkin.fit(table[:800], "medal", order=",".join(GRADES), models="glm,tables,blend")


def test_it_is_saved_reported_and_explained(study, table, tmp_path, results):
    rowkin.write(study, tmp_path)
    assert results(tmp_path)["classes"] == GRADES
    assert "Each cut between classes" in (tmp_path / "report.html").read_text("utf-8")
    skill = pd.read_csv(tmp_path / "effects.csv").set_index("column").loc["skill"]
    assert skill["low"] < np.exp(1.5) < skill["high"]

    path = tmp_path / "model.rowkin"
    predictions = rowkin.predict(path, table[800:])
    assert list(predictions) == ["prediction", *(f"p_{grade}" for grade in GRADES)]
    assert_allclose(predictions.iloc[:, 1:].sum(axis=1), 1)
    added_up = (
        rowkin.explain(path, table[800:]).contributions[["base", "skill", "luck"]].sum(axis=1)
    )
    assert_allclose(expit(added_up), predictions["p_gold"] + predictions["p_star"])


def test_its_scores_match_other_libraries(study, table):
    later = table[800:]
    scores = rowkin.evaluate(study, later).scores
    chances = study.predict(later).iloc[:, 1:].to_numpy()
    grade = later["medal"].map(GRADES.index).to_numpy()
    assert scores["log_loss"].value == pytest.approx(log_loss(grade, chances))
    d = somersd(grade, chances[:, -1]).statistic
    assert scores["c_index"].value == pytest.approx((d + 1) / 2)
    assert scores["classes_off"].value == pytest.approx(np.abs(chances.argmax(1) - grade).mean())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "ordinal"}, "Nothing says how"),
        ({"order": "bronze,silver,gold"}, "holds 'star', which `order` does not name"),
        ({"order": [*GRADES, "gold"]}, "names a class twice"),
        ({"order": GRADES, "task": "count"}, "does not go with task='count'"),
        ({"order": GRADES, "exposure": "luck"}, "take no `exposure`"),
    ],
)
def test_an_order_that_is_open_or_at_odds_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        rowkin.fit(table, "medal", **options)
