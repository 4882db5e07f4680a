import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, nnls

from rowkin.families import Classes, Gaussian, Poisson
from rowkin.models.base import FitResult
from rowkin.models.stacking import Stacking, fit_stacking_weights
from rowkin.outcome import Outcome
from rowkin.predictors.stack import combine
from rowkin.predictors.tables import Tables

ROWS = 2_000
NO_PRIOR = {"prior_precision": 1e-9}


@pytest.fixture
def members(random):
    return list(random.normal(0, 0.6, (3, ROWS, 1)))


def test_gaussian_weights_are_those_of_non_negative_least_squares(members, random):
    y = (0.7 * members[0] + 0.4 * members[1] - 0.5 * members[2])[:, 0] + random.normal(size=ROWS)
    stacking = fit_stacking_weights(members, Outcome.of(y), Gaussian(), **NO_PRIOR)
    expected = nnls(np.hstack(members) - y.mean(), y - y.mean())[0]
    assert expected[2] == 0
    assert_allclose(stacking.weights, expected, atol=1e-4)


def test_count_weights_are_those_of_a_poisson_regression_and_balance(members, random):
    exposure = random.uniform(0.2, 1, ROWS)
    y = random.poisson(exposure * np.exp(0.8 * members[0] + 0.3 * members[1] - 1)[:, 0])
    stacking = fit_stacking_weights(
        members, Outcome.of(y, exposure=exposure), Poisson(), **NO_PRIOR
    )

    def loss(coefficients):
        log_mean = coefficients[0] + np.hstack(members) @ coefficients[1:] + np.log(exposure)
        return np.mean(np.exp(log_mean) - y * log_mean)

    bounds = [(None, None), *[(0, None)] * 3]
    expected = minimize(loss, np.zeros(4), bounds=bounds, tol=1e-12).x
    assert_allclose(np.append(stacking.base, stacking.weights), expected, atol=1e-3)
    assert exposure @ np.exp(stacking.apply(members)[:, 0]) == pytest.approx(y.sum())


def test_members_that_know_nothing_get_next_to_no_weight(members, random):
    coin_flips = Outcome.of(random.random(ROWS) < 0.5)
    assert fit_stacking_weights(members, coin_flips, Classes()).weights.max() < 0.15


def test_a_few_rows_cannot_overrule_equal_weights(members):
    outcome = Outcome.of(np.array([0, 0, 0, 1, 1, 1]))
    few = [0.2 * (2 * outcome.y[:, None] - 1), *(member[:6] for member in members[1:])]
    assert np.ptp(fit_stacking_weights(few, outcome, Classes()).weights) < 0.2
    assert np.ptp(fit_stacking_weights(few, outcome, Classes(), **NO_PRIOR).weights) > 2


def test_means_are_added_and_every_shape_column_is_averaged():
    first, second = np.array([[1.0, 10, 100]]), np.array([[2.0, 20, 200]])
    found = combine(np.array([5.0]), np.array([0.1, 0.3]), [first, second])
    assert_allclose(found, [[5 + 0.1 + 0.6, 17.5, 175]])


def test_a_member_of_no_weight_is_not_saved():
    fits = [FitResult(Tables(np.array([value])), converged=value < 3) for value in (1.0, 2.0, 3.0)]
    joined = Stacking(np.array([0.5]), np.array([0.5, 0.25, 0])).join(fits)
    assert len(joined.predictor.parts) == 2
    assert joined.converged
    assert_allclose(joined.predictor.linear_predictor(np.zeros((1, 0))), [[1.5]])
