import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import rowkin


def cohort(seed, *, shift=0.0, slope=1.0, n_rows=1_600):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"a": random.normal(size=n_rows), "b": random.normal(size=n_rows)})
    signal = shift + slope * (table["a"] + 0.5 * table["b"] ** 2 - 1)
    time = random.exponential(size=n_rows) / np.exp(signal)
    censoring = random.exponential(4, n_rows)
    return table.assign(
        ill=(random.random(n_rows) < expit(signal)).astype(int),
        kind=np.array(list("xyz"))[np.digitize(signal + random.logistic(size=n_rows), [-1, 1])],
        amount=1e6 * (signal + random.normal(size=n_rows)),
        years=np.minimum(time, censoring),
        died=(time <= censoring).astype(int),
    )


LATER = cohort(1, shift=0.5, slope=0.6, n_rows=700)


@pytest.fixture(scope="module")
def study():
    table = cohort(0)[["a", "b", "ill"]]
    return rowkin.fit(table, "ill", models=["glm", "tables", "boosted"], jobs=1)


@pytest.mark.parametrize("use", ["glm", "tables", "boosted"])
def test_a_recalibrated_model_predicts_explains_and_evaluates_alike(study, use, tmp_path):
    old = logit(study.predict(LATER, use=use)["p_1"])
    theirs = sm.Logit(LATER["ill"], sm.add_constant(old)).fit(disp=False)
    rowkin.evaluate(study, LATER, use=use, recalibrate="slope").recalibrated.save(tmp_path / "m")
    model = rowkin.load(tmp_path / "m")
    risk = model.predict(LATER)["p_1"]
    assert_allclose(risk, theirs.predict(), atol=1e-5)
    contributions = model.explain(LATER.head(9)).contributions
    assert_allclose(expit(contributions[["base", "a", "b"]].sum(axis=1)), risk[:9], atol=1e-5)
    again = rowkin.evaluate(model, LATER)
    assert again.observed_over_expected.value == pytest.approx(1)
    assert again.scores["calibration_slope"].value == pytest.approx(1, abs=1e-4)
    assert "recalibrated" in [finding.kind for finding in again.findings]
    assert (model.tariff is not None) == (use == "tables")


@pytest.mark.parametrize(
    ("target", "options"),
    [("died", {"follow_up": "years", "horizon": 1}), ("kind", {}), ("amount", {})],
)
def test_other_targets_get_the_later_level_and_a_second_slope_changes_nothing(target, options):
    columns = ["a", "b", target, *(["years"] if options else [])]
    fitted = rowkin.fit(cohort(0)[columns], target, models=["glm"], jobs=1, **options)
    model = rowkin.evaluate(fitted, LATER, recalibrate="slope").recalibrated
    assert 0.45 < model.recalibration.slope < 0.75
    again = rowkin.evaluate(model, LATER, recalibrate="slope")
    assert_allclose([each.ratio.value for each in again.levels], 1, atol=1e-6)
    assert again.recalibrated.recalibration.slope == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("use", ["glm", "blend"])
def test_a_baseline_of_another_shape_is_moved_to_suit_every_horizon(use):
    table = cohort(0, n_rows=500)[["a", "b", "died", "years"]]
    models = ["glm", "tables", "blend"] if use == "blend" else ["glm"]
    fitted = rowkin.fit(
        table, "died", follow_up="years", horizon=[1, 0.3, 3], models=models, jobs=1
    )
    later = LATER.assign(years=LATER["years"] ** 2)
    before = rowkin.evaluate(fitted, later, use=use, recalibrate="slope")
    assert before.paper.risks[1].scores["observed_over_expected"].low > 1.3
    after = rowkin.evaluate(before.recalibrated, later).paper.risks
    assert_allclose([each.scores["observed_over_expected"].value for each in after], 1, atol=2e-3)
    elsewhere = rowkin.evaluate(fitted, later, use=use, horizon=0.77, recalibrate="intercept")
    assert elsewhere.paper.main.event.endswith("0.77 years")
    again = rowkin.evaluate(elsewhere.recalibrated, later, horizon=0.77)
    assert again.observed_over_expected.value == pytest.approx(1, abs=2e-3)


def test_the_command_writes_the_model_and_the_paper(study, cli, results):
    study.save("model.rowkin")
    LATER.assign(ward=np.arange(700) % 2).to_csv("later.csv", index=False)
    ran = cli("evaluate model.rowkin later.csv --use glm --recalibrate intercept --by ward --out v")
    assert ran.status == 0
    summary = results("v")
    assert summary["recalibration"]["slope"] == 1
    intercept = summary["paper"]["risks"][0]["scores"]["calibration_intercept"]["value"]
    assert summary["recalibration"]["intercept"] == pytest.approx([intercept], abs=1e-5)
    assert {"recalibrated.rowkin", "paper_subgroups.csv", "paper_equation.csv"} <= {
        *summary["files"]
    }


def test_rows_that_give_no_slope_or_no_level_are_refused(study):
    with pytest.raises(rowkin.DataError, match="no slope"):
        rowkin.evaluate(study, LATER.assign(ill=1 - LATER["ill"]), recalibrate="slope")
    with pytest.raises(rowkin.DataError, match="never occurs"):
        rowkin.evaluate(study, LATER.assign(ill=0), recalibrate="intercept")
    with pytest.raises(rowkin.OptionError, match="one of 'intercept', 'slope'"):
        rowkin.evaluate(study, LATER, recalibrate=True)
