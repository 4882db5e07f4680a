from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

from rowkin.families.incidence import AtHorizon, EventTimes, ProductLimit, pseudo_values_within


def rows(seed, n_rows=150, n_causes=1, is_late=False):
    """Times are tied, and so are events with censorings."""
    random = np.random.default_rng(seed)
    entry = random.integers(0, 4, n_rows) * float(is_late)
    time = entry + random.integers(1, 12, n_rows)
    return EventTimes.of(random.integers(0, n_causes + 1, n_rows), time=time, entry=entry)


def test_the_risk_and_its_error_are_kaplan_meiers_and_greenwoods():
    outcome = rows(0)
    theirs = SurvfuncRight(outcome.time, outcome.y)
    for time, survival, error in list(
        zip(theirs.surv_times, theirs.surv_prob, theirs.surv_prob_se, strict=True)
    )[:-1]:
        known = AtHorizon(outcome, time)
        assert known.risk == pytest.approx(1 - survival)
        assert np.linalg.norm(known.risk_influence) == pytest.approx(error)


def test_late_entry_thins_the_early_risk_sets():
    outcome = rows(1, is_late=True)
    # statsmodels counts a row as at risk at its very entry.
    theirs = SurvfuncRight(outcome.time, outcome.y, entry=outcome.entry + 0.5)
    assert_allclose(ProductLimit(outcome).survival_at(theirs.surv_times), theirs.surv_prob)


def test_competing_risks_are_aalen_and_johansens():
    outcome = rows(2, n_causes=2)
    theirs = CumIncidenceRight(outcome.time, outcome.y)
    for cause in (1, 2):
        assert_allclose(ProductLimit(outcome).risk_at(theirs.times, cause), theirs.cinc[cause - 1])
        assert AtHorizon(outcome, 6, cause).risk == pytest.approx(theirs.cinc[cause - 1][5])


@pytest.mark.parametrize("seed", range(3))
def test_the_influence_on_a_weighted_mean_is_its_derivative_in_each_weight(seed):
    random = np.random.default_rng(seed)
    outcome = rows(seed, 60, n_causes=2, is_late=True)
    outcome = replace(outcome, weight=random.uniform(0.5, 1.5, 60))
    values = random.random(60)

    def mean(weight):
        return np.average(values, weights=AtHorizon(replace(outcome, weight=weight), 7).weights)

    known = AtHorizon(outcome, 7)
    centre = mean(outcome.weight)
    influence = known.influence(known.weights * (values - centre) / known.weights.sum())
    moved = [mean(outcome.weight * (1 + 1e-7 * step)) - centre for step in np.eye(60)]
    assert_allclose(influence, np.array(moved) / 1e-7, atol=1e-7)


def test_a_lone_early_event_does_not_end_the_curve_for_later_entrants():
    entry = np.array([0.0] + [2.0] * 9)
    outcome = EventTimes.of(np.eye(10)[0], time=np.array([1.0] + [5.0] * 9), entry=entry)
    assert AtHorizon(outcome, 4).risk == pytest.approx(1 / 5)


def test_a_bin_that_was_not_followed_to_the_horizon_has_no_risk():
    outcome = rows(3)
    is_short = outcome.time < 5
    outcome = replace(outcome, y=np.where(outcome.time == 4, 0, outcome.y))
    values = pseudo_values_within(outcome, is_short.astype(int), 8)
    assert np.isnan(values[is_short]).all()
    assert values[~is_short].mean() == pytest.approx(AtHorizon(outcome.take(~is_short), 8).risk)
