"""Families of counts of events over an exposure."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rowkin.families.base import Family, LogLinkFamily, append_shape
from rowkin.families.scales import capped_exp, sigmoid, special
from rowkin.outcome import Outcome
from rowkin.records import Array

# A shape is a logarithm or a log odds. At -7 either family is all but a Poisson, and much further
# out the log gamma terms cancel in single precision.
SHAPE_BOUNDS = (-7.0, 7.0)


def _half_deviance(outcome: Outcome, log_rate: Any, xp: Any) -> Any:
    """Of a Poisson: m - y + y log(y / m), for the mean m."""
    y = outcome.y
    log_mean = log_rate + xp.log(outcome.exposure)
    log_y = xp.log(xp.where(y > 0, y, 1))
    return capped_exp(log_mean, xp) - y + y * (log_y - log_mean)


def _poisson_log_probability(outcome: Outcome, log_rate: Any, xp: Any) -> Any:
    y = outcome.y
    saturated = special(xp).xlogy(y, y) - y - special(xp).gammaln(y + 1)
    return saturated - _half_deviance(outcome, log_rate, xp)


class Poisson(LogLinkFamily, frozen=True):
    name = "poisson"

    def log_probability(self, outcome: Outcome, linear_predictor: Any, xp: Any = np) -> Any:
        """The log of the probability of exactly `y` events."""
        return _poisson_log_probability(outcome, linear_predictor[:, 0], xp)

    def loss(self, outcome: Outcome, linear_predictor: Any, xp: Any = np) -> Any:
        return _half_deviance(outcome, linear_predictor[:, 0], xp)

    def working_weights(self, mean: Array, exposure: Array) -> tuple[Any, Array]:
        return 1, mean

    def noise_totals(self, outcome: Outcome, gradient: Array, hessian: Array) -> Array:
        squares = np.sum(gradient**2 / outcome.weight[:, None])
        return np.array([squares, np.sum(hessian), np.sum(outcome.weight)])

    def dispersion_from(self, totals: Array, freedom: float) -> float:
        squares, information, weight = totals
        # Pooling the rows keeps a claim on a day's exposure from passing for overdispersion.
        return max(float(squares / information * weight / max(freedom, 1)), 1.0)

    def count_probabilities(self, linear_predictor: Array, exposure: Array, most: int) -> Array:
        """The probability of 0, 1, ... events. The last column is for `most` or more."""
        exposure = np.maximum(exposure, 1e-300)
        outcomes = (
            Outcome.of(np.full(len(exposure), count), exposure=exposure) for count in range(most)
        )
        logs = [self.log_probability(outcome, linear_predictor) for outcome in outcomes]
        exact = np.exp(np.column_stack(logs))
        return np.column_stack([exact, np.maximum(1 - exact.sum(axis=1), 0)])

    def shape_columns(self, linear_predictor: Array) -> dict[str, Array]:
        """What the shape means for each row, where a user would want it beside the counts."""
        return {}

    def impossible_rows(self, outcome: Outcome) -> list[tuple[Array, str]]:
        return [(outcome.y < 0, "a count cannot be negative"), *super().impossible_rows(outcome)]


class _WiderThanPoisson(Poisson, frozen=True):
    @property
    def n_shape(self) -> int:
        return 1

    def loss(self, outcome: Outcome, linear_predictor: Any, xp: Any = np) -> Any:
        return -self.log_probability(outcome, linear_predictor, xp)

    def fit_shape(self, outcome: Outcome, linear_predictor: Array) -> Array:
        def total_loss(shape: Array) -> float:
            return outcome.weight @ self.loss(outcome, append_shape(linear_predictor[:, :1], shape))

        return self.least_shape(total_loss)

    def least_shape(self, total_loss: Callable[[Array], float]) -> Array:
        from scipy.optimize import minimize_scalar

        found = minimize_scalar(
            lambda shape: total_loss(np.array([shape])),
            bounds=SHAPE_BOUNDS,
            # A thousandth on the log scale is far inside the shape's sampling error.
            options={"xatol": 1e-3},
        )
        return np.array([found.x])


class NegativeBinomial(_WiderThanPoisson, frozen=True):
    """Counts of variance mean + alpha * mean ** 2. The shape is log alpha.

    `alpha` serves a linear predictor that has no shape of its own.
    """

    name = "negative_binomial"
    shape_moves_mean = True
    alpha: float = 0.0

    def log_probability(self, outcome: Outcome, linear_predictor: Any, xp: Any = np) -> Any:
        if linear_predictor.shape[1] > 1:
            log_alpha = xp.clip(linear_predictor[:, 1], *SHAPE_BOUNDS)
        else:
            log_alpha = np.log(self.alpha)
        y = outcome.y
        size = xp.exp(-log_alpha)
        log_odds = log_alpha + linear_predictor[:, 0] + xp.log(outcome.exposure)
        gammaln = special(xp).gammaln
        log_ways = gammaln(y + size) - gammaln(size) - gammaln(y + 1)
        return log_ways + y * log_odds - (y + size) * xp.logaddexp(0, log_odds)

    def working_weights(self, mean: Array, exposure: Array) -> tuple[Any, Array]:
        damping = 1 / (1 + self.alpha * mean * exposure)
        return damping, mean * damping

    def for_mean(self, shape: Array | None = None) -> Family:
        return Poisson() if shape is None else NegativeBinomial(float(np.exp(shape[0])))


class ZeroInflated(_WiderThanPoisson, frozen=True):
    """Zero with probability p, otherwise Poisson with mean m. The shape is the log odds of p.

    The first output is the log of the whole mean, (1 - p) m, as in every other count family.
    """

    name = "zero_inflated"

    def parts(self, linear_predictor: Array) -> tuple[Array, Array]:
        """Each row's p, and its m for one unit of exposure."""
        inflation = sigmoid(np.clip(linear_predictor[:, 1], *SHAPE_BOUNDS))
        return inflation, self.inverse_link(linear_predictor)[:, 0] / (1 - inflation)

    def shape_columns(self, linear_predictor: Array) -> dict[str, Array]:
        return {"inflation": self.parts(linear_predictor)[0]}

    def log_probability(self, outcome: Outcome, linear_predictor: Any, xp: Any = np) -> Any:
        log_odds = xp.clip(linear_predictor[:, 1], *SHAPE_BOUNDS)
        log_active = -xp.logaddexp(0, log_odds)
        log_active_rate = linear_predictor[:, 0] - log_active
        as_active = log_active + _poisson_log_probability(outcome, log_active_rate, xp)
        # Stay in log space, since exp(-m) underflows for large means.
        as_either = xp.logaddexp(log_odds + log_active, as_active)
        return xp.where(outcome.y == 0, as_either, as_active)

    def for_mean(self, shape: Array | None = None) -> Family:
        return Poisson()
