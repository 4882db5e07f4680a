"""Families of amounts, which have units and a dispersion of their own."""

from typing import Any

import numpy as np

from rowkin.errors import require
from rowkin.families.base import Averaging, Family, LogLinkFamily, Units
from rowkin.families.scales import IDENTITY, capped_exp
from rowkin.outcome import Outcome
from rowkin.records import Array

# A policy without a cover has a mean of exactly zero, which has no negative power.
_LEAST_MEAN = 1e-100


def _mean_exposure_and_rate(average: Averaging) -> tuple[float, float]:
    exposure = average(lambda rows: (rows.exposure, rows.weight))
    return exposure, average(lambda rows: (rows.y / rows.exposure, rows.volume))


class Gaussian(Family, frozen=True):
    name = "gaussian"
    scale = IDENTITY
    has_free_dispersion = True

    def inverse_link(self, linear_predictor: Array) -> Array:
        return linear_predictor

    def link(self, mean: Array) -> Array:
        return mean

    def loss(self, outcome: Outcome, linear_predictor: Any, xp: Any = np) -> Any:
        residual = outcome.y / outcome.exposure - linear_predictor[:, 0]
        return outcome.exposure * residual**2 / 2

    def working_weights(self, mean: Array, exposure: Array) -> tuple[Any, Array]:
        return 1, np.ones_like(mean)

    def units(self, average: Averaging) -> Units:
        exposure, mean = _mean_exposure_and_rate(average)
        variance = average(lambda rows: ((rows.y / rows.exposure - mean) ** 2, rows.volume))
        deviation = float(np.sqrt(variance))
        return Units(exposure, centre=mean, size=deviation, shift=mean, scale=deviation)


class _LogAmount(LogLinkFamily, frozen=True):
    has_free_dispersion = True

    def units(self, average: Averaging) -> Units:
        exposure, mean = _mean_exposure_and_rate(average)
        log_mean = float(self.link(np.array(mean)))
        return Units(exposure, size=float(np.exp(log_mean)), shift=log_mean)


class Gamma(_LogAmount, frozen=True):
    """Positive amounts, such as claim sizes. The exposure is the number of claims in a total."""

    name = "gamma"
    sums_over_exposure = True

    @property
    def variance_power(self) -> float:
        return 2.0

    def loss(self, outcome: Outcome, linear_predictor: Any, xp: Any = np) -> Any:
        log_ratio = xp.log(outcome.y / outcome.exposure) - linear_predictor[:, 0]
        return outcome.exposure * (capped_exp(log_ratio, xp) - log_ratio - 1)

    def working_weights(self, mean: Array, exposure: Array) -> tuple[Any, Array]:
        return 1 / mean, np.ones_like(mean)

    def impossible_rows(self, outcome: Outcome) -> list[tuple[Array, str]]:
        not_positive = (outcome.y <= 0) & (outcome.exposure != 0)
        rule = "a gamma amount must be above zero"
        return [(not_positive, rule), *super().impossible_rows(outcome)]


class Tweedie(_LogAmount, frozen=True):
    """Amounts that are often zero, such as a policy's total claims. Variance: mean ** power."""

    name = "tweedie"
    power: float = 1.5

    def __post_init__(self) -> None:
        require(1 < self.power < 2, f"The Tweedie power must be between 1 and 2, not {self.power}.")

    @property
    def variance_power(self) -> float:
        return self.power

    def loss(self, outcome: Outcome, linear_predictor: Any, xp: Any = np) -> Any:
        # Half the unit deviance: m^b / b - r m^a / a + r^b / (a b), for the rate r and the mean m.
        a = 1 - self.power
        b = 2 - self.power
        rate = outcome.y / outcome.exposure
        mean_to_b = capped_exp(b * linear_predictor[:, 0], xp)
        mean_to_a = capped_exp(a * linear_predictor[:, 0], xp)
        fitted = mean_to_b / b - rate * mean_to_a / a
        return outcome.exposure * (fitted + rate**b / (a * b))

    def working_weights(self, mean: Array, exposure: Array) -> tuple[Any, Array]:
        mean = np.maximum(mean, _LEAST_MEAN)
        return mean ** (1 - self.power), mean ** (2 - self.power)

    def impossible_rows(self, outcome: Outcome) -> list[tuple[Array, str]]:
        rule = "a Tweedie amount cannot be negative"
        return [(outcome.y < 0, rule), *super().impossible_rows(outcome)]
