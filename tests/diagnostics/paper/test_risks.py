import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from patsy import dmatrix
from scipy.special import logit
from sklearn import metrics

from rowkin.data.schema import Column
from rowkin.diagnostics.paper.risks import Risks
from rowkin.diagnostics.paper.subgroups import POOLED, Grouping, scores_by_group
from rowkin.errors import OptionError
from rowkin.families import Hazards
from rowkin.families.incidence import EventTimes
from rowkin.outcome import Outcome, OutOfFold
from rowkin.prepare.splines import place_knots
from rowkin.tasks import Classification
from rowkin.tasks.horizon_risk import HorizonRisk


def risks_of(question, outcome, linear_predictor):
    n_rows = len(outcome)
    predicted = OutOfFold(
        rows=np.arange(n_rows),
        outcome=outcome,
        linear_predictor=linear_predictor,
        fold=np.zeros(n_rows, int),
        threshold=np.full(n_rows, 0.5),
    )
    return Risks(question, [predicted])


def of_classes(table, **known):
    outcome = Outcome.of(table["ill"].to_numpy(), **known)
    (question,) = Classification.of("ab").risk_questions(outcome)
    return risks_of(question, outcome, logit(table[["risk"]].to_numpy()))


def of_times(table):
    family = Hazards(knots=(0.0, 1.0), horizon=1.0, reference=(0.0, 1.0))
    zeros = np.zeros(len(table))
    outcome = EventTimes.of(table["status"].to_numpy(), time=table["time"].to_numpy(), entry=zeros)
    linear_predictor = np.column_stack([family.link(table["risk"].to_numpy()), zeros])
    return risks_of(HorizonRisk(family=family, horizon=1.0), outcome, linear_predictor)


@pytest.mark.parametrize(
    ("make", "of_model", "of_all"),
    [
        (of_classes, [0.207777778, 0.134666667, 0.064, 0.003], [0.206666667, 0.048, -0.19, -0.785]),
        (
            of_times,
            [0.209475753, 0.129525675, 0.053149974, 0.005266314],
            [0.204880886, 0.045857064, -0.19267867, -0.789018006],
        ),
    ],
)
def test_net_benefit_matches_dcurves(followed, make, of_model, of_all):
    """The expected values are those of dcurves 1.1.7."""
    thresholds = [0.1, 0.25, 0.4, 0.6]
    risks = make(followed)
    curve = risks.decision_curve.loc[thresholds]
    assert_allclose(curve["the model"], of_model, atol=1e-8)
    assert_allclose(curve["treat all"], of_all, atol=1e-8)
    tabled = risks.at_thresholds(thresholds)["net_benefit"]
    assert_allclose([each.value for each in tabled], of_model, atol=1e-8)


def test_weighted_figures_at_a_threshold_match_scikit_learn(followed, random):
    weight = random.gamma(2, 0.5, len(followed))
    ours = of_classes(followed, weight=weight).at_thresholds([0.3]).loc[0.3]
    called = followed["risk"] >= 0.3
    precision, recall, _, _ = metrics.precision_recall_fscore_support(
        followed["ill"], called, average=None, sample_weight=weight
    )
    found = [ours[name].value for name in ("npv", "ppv", "specificity", "sensitivity")]
    assert_allclose(found, [*precision, *recall])


def test_without_censoring_a_time_to_an_event_gives_the_figures_of_classes(followed):
    uncensored = followed.assign(time=np.where(followed["ill"], followed["risk"], 2), status=1)
    timed, classes = of_times(uncensored), of_classes(followed)
    for name, estimate in classes.scores.items():
        assert vars(timed.scores[name]) == pytest.approx(vars(estimate), abs=1e-5), name
    assert timed.thresholds.map("{:.4f}".format).equals(classes.thresholds.map("{:.4f}".format))


def test_calibration_matches_statsmodels(followed):
    risks = of_classes(followed)
    log_odds = logit(followed["risk"].to_numpy())
    level = sm.Logit(followed["ill"], np.ones(500), offset=log_odds).fit(disp=False)
    assert_allclose(risks.scores["calibration_intercept"].value, level.params.iloc[0], atol=1e-6)
    ratio = followed["ill"].sum() / followed["risk"].sum()
    assert_allclose(risks.scores["observed_over_expected"].value, ratio)

    low, middle, high = place_knots(log_odds, 3)
    spline = f"0 + cr(x, knots=[{middle}], lower_bound={low}, upper_bound={high})"
    theirs = sm.Logit(followed["ill"], dmatrix(spline, {"x": log_odds})).fit(disp=False)
    curve = risks.calibration_curve
    expected = theirs.predict(dmatrix(spline, {"x": logit(curve["predicted"])}))
    assert_allclose(curve["observed"], expected, atol=1e-5)


def test_no_curve_or_threshold_reaches_the_few_highest_risks(followed):
    risks = of_classes(followed)
    highest = np.sort(followed["risk"])[::-1]
    assert risks.calibration_curve["predicted"].max() < highest[3]
    assert risks.decision_curve.index.max() <= highest[9]
    assert risks.at_thresholds([highest[8]]).empty
    assert all(rows == 0 or rows >= 5 for rows in risks.calibration_curve.attrs["bars"]["rows"])
    with pytest.raises(OptionError, match="between 0 and 1"):
        risks.at_thresholds([20])


def test_a_model_that_predicts_alike_for_all_has_no_curve_and_no_benefit(followed):
    risks = of_classes(followed.assign(risk=followed["ill"].mean()))
    assert risks.calibration_curve.empty
    assert risks.thresholds.empty
    assert_allclose(risks.decision_curve["the model"], risks.decision_curve["treat all"])


def by_centre(table, centres):
    cells = pd.Series(centres, dtype="category")
    return scores_by_group(of_classes(table), Grouping(Column("centre", "code"), cells))


def test_each_centre_is_scored_on_its_own_rows(followed):
    centres = np.array(list("abcd"))[np.arange(500) % 4]
    table = by_centre(followed, centres)
    assert list(table.index) == [*"abcd", POOLED]
    own = followed[centres == "c"]
    assert_allclose(table.loc["c", "auc"].value, metrics.roc_auc_score(own["ill"], own["risk"]))
    assert table.loc["c", "events"] == own["ill"].sum()


def test_no_subtraction_gives_away_the_events_of_a_small_centre(followed, random):
    for _ in range(8):
        centres = random.choice(list("abcdef"), 500, p=random.dirichlet(np.full(6, 0.6)))
        table = by_centre(followed, centres).drop(POOLED, errors="ignore")
        if len(table):
            assert (table["rows"].sum(), table["events"].sum()) == (500, followed["ill"].sum())
            assert min(table["events"].min(), (table["rows"] - table["events"]).min()) >= 5
