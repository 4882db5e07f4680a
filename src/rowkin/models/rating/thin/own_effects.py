"""Each level's own effect: how far its rows move it from the mean of levels like it."""

from typing import NamedTuple

import numpy as np

from rowkin.models.rating.thin.evidence import Evidence
from rowkin.records import Array

# Around its mode a posterior is all but normal, and these place its mean to a millionth.
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_MOST_NEWTON_STEPS = 30
_LONGEST_STEP = 1.0
_TOLERANCE = 1e-3
# Keeps a logarithm finite for a level that is all of one class.
_LEAST_RATIO = 1e-6


class OwnEffects(NamedTuple):
    """On the scale of the link, with their posterior variances.

    `collective_share` is the weight of the level's mean in its value: one less its credibility.
    `values` leave the training rows in balance, and `uplift` makes them the best for new rows.
    """

    values: Array
    variances: Array
    collective_share: Array
    uplift: Array | float = 0.0


def additive(evidence: Evidence, variance: float, present: Array | float = 0.0) -> OwnEffects:
    """Bühlmann and Straub's estimate, which is exact for a Gaussian target.

    The evidence is that of the rows under the `present` own effects.
    """
    variances = variance / (1 + variance * evidence.precision)
    values = variances * (evidence.gradient + evidence.precision * present)
    return OwnEffects(values, variances, variances / variance)


def of_odds(evidence: Evidence, variance: float, expected: Array, volume: Array) -> OwnEffects:
    """Credibility on the share of events, as under a beta prior, and then as a log odds ratio."""
    linear = additive(evidence, variance)
    hessian = evidence.precision * evidence.dispersion
    # The relative change in the events and in the others, for a small step in the log odds.
    of_events = hessian / np.maximum(expected, hessian)
    of_others = hessian / np.maximum(volume - expected, hessian)
    events = np.maximum(1 + of_events * linear.values, _LEAST_RATIO)
    others = np.maximum(1 - of_others * linear.values, _LEAST_RATIO)
    values = np.log(events / others) / (of_events + of_others)
    slope = (of_events / events + of_others / others) / (of_events + of_others)
    return OwnEffects(values, linear.variances * slope**2, linear.collective_share)


def of_factors(evidence: Evidence, variance: float, present: Array, power: float) -> OwnEffects:
    """The logarithm of each factor's posterior mean, under a lognormal prior of mean 1.

    A row's variance grows with its mean to this `power`.

    The result is close to Bühlmann and Straub's where levels differ little. Unlike that, it lets a
    level lie far below the mean, and follows one large amount less far.
    """
    actual = np.maximum(evidence.precision + evidence.gradient, 0)
    likelihood = _Likelihood(
        actual=actual * np.exp((power - 1) * present),
        expected=evidence.precision * np.exp((power - 2) * present),
        power=power,
    )
    log_variance = float(np.log1p(variance))
    mode, curvature = likelihood.mode(present, log_variance)
    nodes = mode + _NODES[:, None] / np.sqrt(curvature)
    log_density = likelihood.at(nodes) - (nodes + log_variance / 2) ** 2 / (2 * log_variance)
    log_density += _NODES[:, None] ** 2 / 2
    weights = _NODE_WEIGHTS[:, None] * np.exp(log_density - log_density.max(axis=0))

    def log_moment(order: float) -> Array:
        return np.log(np.average(np.exp(order * nodes), 0, weights))

    # Here the gradient vanishes where its posterior mean does. For counts it is the mean itself.
    values = log_moment(2 - power) - log_moment(1 - power)
    uplift = log_moment(1) - values
    return OwnEffects(values, 1 / curvature, 1 / (curvature * log_variance), uplift)


class _Likelihood(NamedTuple):
    """Of each level's log factor, where the variance of a row is its mean to this `power`."""

    actual: Array
    expected: Array
    power: float

    def at(self, log_factor: Array) -> Array:
        def integral(exponent: float) -> Array:
            return np.expm1(exponent * log_factor) / exponent if exponent else log_factor

        return self.actual * integral(1 - self.power) - self.expected * integral(2 - self.power)

    def mode(self, start: Array, variance: float) -> tuple[Array, Array]:
        """That of the posterior, and the curvature there."""
        mode = start
        for _ in range(_MOST_NEWTON_STEPS):
            actual = self.actual * np.exp((1 - self.power) * mode)
            expected = self.expected * np.exp((2 - self.power) * mode)
            curvature = (self.power - 1) * actual + (2 - self.power) * expected + 1 / variance
            step = (actual - expected - (mode + variance / 2) / variance) / curvature
            mode = mode + step.clip(-_LONGEST_STEP, _LONGEST_STEP)
            if np.abs(step).max() < _TOLERANCE:
                break
        return mode, curvature
