import pickle

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import logit, softmax

import rowkin
from rowkin import models
from rowkin.prepare import SMOTE

INPUTS = ["age", "dose", "smoker", "ward", "seen"]


def test_classes_get_log_odds_or_a_row_each_and_convert_to_shap(patients):
    study = rowkin.fit(patients, "outcome", models="glm")
    found = study.explain(patients)
    assert_allclose(found.contributions["prediction"], logit(study.predict(patients)["p_ill"]))
    study = rowkin.fit(patients, "ward", models="forest")
    found = study.explain(patients)
    links = found.contributions["prediction"].to_numpy().reshape(-1, 3)
    assert_allclose(softmax(links, 1), study.predict(patients).iloc[:, 2:])
    assert list(found.contributions["class"][:3]) == ["Café", "North", "South"]
    assert any(
        title.startswith("Every row's contributions") for title in rowkin.report(found).figures
    )


@pytest.mark.filterwarnings("ignore")
def test_the_conversion_to_shap_keeps_the_sum(patients):
    model = models.BoostedClassifier().fit(patients[INPUTS], patients["outcome"])
    theirs = rowkin.explain(model, patients).to_shap()
    assert_allclose(theirs.values.sum(1) + theirs.base_values, model.predict_link(patients)[:, 0])


def test_a_study_and_its_explanation_are_pickled_whatever_was_found(random):
    X = pd.DataFrame(random.normal(size=(200, 6)), columns=list("abcdef"))
    grown, labels = SMOTE().fit_resample(X, pd.Series(random.logistic(2 * X["a"]) > 2))
    table = grown.assign(ill=labels, bill=random.normal(100 + 900 * labels, 20))
    table = pd.concat([table, table[~table["ill"]].head(20)], ignore_index=True)
    study = rowkin.fit(table, "ill", models="glm")
    kinds = {each.kind for each in study.findings}
    assert kinds >= {"duplicate_rows", "reveals_target", "synthetic_rows"}
    copy = pickle.loads(pickle.dumps(study))
    assert_frame_equal(copy.predict(table), study.predict(table))
    assert_frame_equal(copy.overview.interactions, study.overview.interactions)

    explanation = study.explain(table)
    copy = pickle.loads(pickle.dumps(explanation))
    assert_frame_equal(copy.contributions, explanation.contributions)
    assert_frame_equal(copy.permutation, explanation.permutation)


def test_an_id_that_no_row_has_is_refused_with_its_column():
    table = pd.DataFrame({"study_id": range(40), "age": range(40), "y": [0.5, 1.5, 2.25, 4] * 10})
    study = rowkin.fit(table, "y", id="study_id", keep="age", models="glm", effort="quick")
    with pytest.raises(rowkin.OptionError, match="No row has the id 77 in 'study_id'"):
        study.explain(table, id=77)
    assert study.explain(table, rows=None, ids=None).picked == ()
