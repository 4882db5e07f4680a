import numpy as np
import pytest
from numpy.testing import assert_allclose

from rowkin.families import Hazards
from rowkin.families.incidence import EventTimes

KNOTS = (0.0, 1.0, 3.0, 4.0)
FAMILY = Hazards(knots=KNOTS, horizon=3.0, reference=(0.0, 0.2, 0.5, 0.9), n_causes=2)
# Each cause's hazard in each piece.
RATES = np.array([[0.3, 0.1, 0.4], [0.05, 0.2, 0.6]])


def linear_predictor(rates, n_rows=1):
    first, second = np.log(np.cumsum(rates * np.diff(KNOTS), axis=1))
    return np.tile([first[1], *(first - first[1]), *second], (n_rows, 1))


def rate_at(times):
    return RATES[:, np.searchsorted(KNOTS, times) - 1]


@pytest.mark.parametrize("cause", [1, 2])
def test_a_risk_is_the_integral_of_its_hazard_among_the_survivors(cause):
    step = 1e-4
    times = np.arange(step / 2, 4, step)
    survival = np.exp(-(np.cumsum(rate_at(times).sum(axis=0)) * step))
    integral = np.cumsum(survival * rate_at(times)[cause - 1]) * step
    asked = np.array([0.4, 1, 2.5, 4])
    risks = FAMILY.risks(linear_predictor(RATES), asked, cause)[0]
    assert_allclose(risks, np.interp(asked, times, integral), atol=1e-4)


def test_a_row_that_outlives_a_vast_hazard_costs_only_its_logarithm():
    outcome = EventTimes.of(np.zeros(1), time=np.ones(1), entry=np.zeros(1))
    losses = [FAMILY.loss(outcome, linear_predictor(RATES * [[size], [1]])) for size in (1e2, 1e3)]
    assert_allclose(np.diff(losses, axis=0), 3 * np.log(10))


def test_the_loss_is_the_negative_log_likelihood_but_for_a_constant():
    outcome = EventTimes.of(
        np.array([1, 2, 0, 1]), time=np.array([2.0, 3.5, 0.5, 9.0]), entry=np.array([0, 2.0, 0, 0])
    )
    # The last row's event comes after the last knot, where it counts as censored.
    at_risk = np.array([[1, 1, 0], [0, 1, 0.5], [0.5, 0, 0], [1, 2, 1]])

    def by_hand(rates):
        return at_risk @ rates.sum(axis=0) - np.log([rates[0, 1], rates[1, 2], 1, 1])

    other = RATES[::-1, ::-1]
    ours = [FAMILY.loss(outcome, linear_predictor(rates, 4)) for rates in (RATES, other)]
    assert_allclose(ours[0] - ours[1], by_hand(RATES) - by_hand(other))

    gradient, _ = FAMILY.mean_gradient_hessian(outcome, linear_predictor(RATES, 4))
    assert_allclose(gradient[:, 0], [1, 0, 0, 0] - at_risk @ RATES[0])
