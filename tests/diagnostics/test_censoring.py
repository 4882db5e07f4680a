from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin.families.incidence import AtHorizon, EventTimes, UnevenlyCensored
from rowkin.tasks.survival_metrics import c_index

HORIZON = 4


def tied_times(random, n_rows):
    time = random.integers(1, 12, n_rows).astype(float)
    weight = random.uniform(0.5, 2, n_rows)
    return EventTimes.of(random.integers(3, size=n_rows), time=time, entry=0 * time, weight=weight)


def cohort(random, n_rows, pull):
    """With the truth in `event_time`. Rows of high `x` are censored sooner, by the `pull`."""
    x, z = random.normal(size=(2, n_rows))
    event = 6 * random.exponential(size=n_rows) / np.exp(x)
    end = 6 * random.exponential(size=n_rows) / np.exp(pull * x)
    columns = {"x": x, "z": z, "died": 1 * (event < end), "years": np.minimum(event, end)}
    return pd.DataFrame(columns), np.mean(event <= HORIZON)


def kinds(result):
    return {finding.kind for finding in result.findings}


@pytest.fixture(scope="module")
def study_and_risk():
    table, risk = cohort(np.random.default_rng(0), 3_000, pull=0.8)
    options = {"follow_up": "years", "horizon": HORIZON, "models": "glm", "effort": "quick"}
    return rowkin.fit(table, "died", **options), risk


def test_equal_ratios_give_aalen_johansen_and_its_variance(random):
    plain = tied_times(random, 200)
    alike = UnevenlyCensored(**plain.arrays, censoring_ratio=np.full(200, 3.0))
    ours, theirs = AtHorizon(alike, 7), AtHorizon(plain, 7)
    assert_allclose(ours.weights, theirs.weights)
    assert_allclose(ours.pseudo_values, theirs.pseudo_values, atol=1e-9)
    risk, fold = random.random(200), np.zeros(200, int)
    assert c_index(alike, risk, fold).value == pytest.approx(c_index(plain, risk, fold).value)


def test_influence_under_unequal_ratios_is_the_derivative_in_each_weight(random):
    time, entry = 1 + random.exponential(6, 400), random.uniform(-2, 1, 400).clip(0)
    ratio = random.lognormal(0, 0.5, 400)
    status = random.integers(3, size=400)
    outcome = UnevenlyCensored.of(status, time=time, entry=entry, censoring_ratio=ratio)
    known = AtHorizon(outcome, 6)
    moved = [AtHorizon(replace(outcome, weight=1 + 1e-5 * row), 6).risk for row in np.eye(400)[:20]]
    assert_allclose(known.risk_influence[:20], (np.array(moved) - known.risk) / 1e-5, atol=2e-5)


def test_fit_finds_the_true_risk_where_the_ill_leave_sooner(study_and_risk):
    study, risk = study_and_risk
    outcome = study.problem.outcome
    (row,) = study.summary()["by_horizon"]
    assert "dependent_censoring" in kinds(study)
    assert row["observed"].value == pytest.approx(risk, abs=0.02)
    assert AtHorizon(outcome, HORIZON).risk < risk - 0.04


def test_evaluate_does_not_take_dependent_censoring_for_miscalibration(study_and_risk, random):
    later, risk = cohort(random, 4_000, pull=-0.8)
    evaluation = rowkin.evaluate(study_and_risk[0], later, recalibrate="intercept")
    assert "dependent_censoring" in kinds(evaluation)
    assert "miscalibrated" not in kinds(evaluation)
    moved = evaluation.recalibrated.predict(later)["prediction"]
    assert moved.mean() == pytest.approx(risk, abs=0.02)


def test_independent_censoring_keeps_the_weights_of_kaplan_and_meier(study_and_risk, random):
    evaluation = rowkin.evaluate(study_and_risk[0], cohort(random, 1_000, pull=0)[0])
    assert "dependent_censoring" not in kinds(evaluation)
    assert type(evaluation.predicted.outcome) is EventTimes


def test_rows_that_cannot_reach_the_horizon_are_reported(study_and_risk, random):
    evaluation = rowkin.evaluate(study_and_risk[0], cohort(random, 1_000, pull=2.5)[0])
    assert "thin_horizon" in kinds(evaluation)
