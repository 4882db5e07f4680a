"""Maximum likelihood with its standard errors, for a likelihood that has a shape of its own."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from rowkin.models.linear.sandwich import Errors
from rowkin.models.staged.newton import damped
from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.stats.intervals import degrees_of_freedom

_MOST_STEPS = 40
# In log likelihood: what a further step would still gain.
_TOLERANCE = 1e-9
# Where the likelihood has no maximum, each step moves on by about 1 while it gains next to nothing.
_LEAST_RUNAWAY_STEP = 0.05
# For a coefficient that runs away: a deviation of 2.5, as in Gelman and others (2008).
_RUNAWAY_PRECISION = 1 / 2.5**2
# It keeps a column that varies only among rows that never meet from making the system singular.
_LEAST_PRECISION = 1e-10


class Derivatives(NamedTuple):
    score: Array
    information: Array


class Likelihood(Protocol):
    def value(self, parameters: Array) -> float:
        """The weighted log likelihood."""

    def derivatives(self, parameters: Array) -> Derivatives: ...

    def row_scores(self, parameters: Array) -> Array:
        """Each row's share of the score."""


@dataclass(frozen=True, kw_only=True)
class Maximum:
    """`divergence` is 1 or -1 for each parameter that only a prior keeps finite."""

    parameters: Array
    covariance: Array
    divergence: Array


def maximise(likelihood: Likelihood, start: Array, ridge: float = _LEAST_PRECISION) -> Maximum:
    precision = np.full(len(start), ridge)
    parameters, information, step = _newton(likelihood, start, precision)
    divergence = np.sign(parameters) * (np.abs(step) > _LEAST_RUNAWAY_STEP)
    if divergence.any():
        precision[divergence != 0] = _RUNAWAY_PRECISION
        parameters, information, _ = _newton(likelihood, start, precision)
    covariance = np.linalg.inv(information)
    return Maximum(parameters=parameters, covariance=covariance, divergence=divergence)


def _newton(
    likelihood: Likelihood, parameters: Array, precision: Array
) -> tuple[Array, Array, Array]:
    """The parameters under a normal prior, the information there, and the last step."""

    def loss(trial: Array) -> float:
        return float(precision @ trial**2 / 2 - likelihood.value(trial))

    for _ in range(_MOST_STEPS):
        score, information = likelihood.derivatives(parameters)
        information = information + np.diag(precision)
        score = score - precision * parameters
        step = np.linalg.solve(information, score)
        earlier, parameters = parameters, damped(loss, parameters, step)
        if score @ step < _TOLERANCE or parameters is earlier:
            break
    return parameters, information, step


def needs_sandwich(outcome: Outcome) -> bool:
    """Whether groups or weights make the information a wrong measure of the variance."""
    return bool(np.bincount(outcome.group).max() > 1 or np.ptp(outcome.weight))


def by_group(scores: Array, outcome: Outcome) -> Array:
    return pd.DataFrame(scores).groupby(outcome.group).sum().to_numpy()


def errors_of(likelihood: Likelihood, maximum: Maximum, outcome: Outcome) -> tuple[Errors, Array]:
    """Wald's errors, or else Lin and Wei's (1989) sandwich, with the covariance behind them."""
    plain = np.diag(maximum.covariance)
    if not needs_sandwich(outcome):
        errors = Errors(np.sqrt(plain), np.full(len(plain), np.inf), is_robust=False)
        return errors, maximum.covariance
    influence = by_group(likelihood.row_scores(maximum.parameters), outcome) @ maximum.covariance
    n_groups = len(influence)
    covariance = influence.T @ influence * n_groups / max(n_groups - 1, 1)
    shares = influence**2 / np.maximum(np.sum(influence**2, axis=0), 1e-300)
    freedom = degrees_of_freedom(np.sum(shares**2, axis=0), n_groups)
    # An effect that rests on a few groups fits them closely, and their scores are then too small.
    least_share = np.where(maximum.divergence != 0, 1, 1 / freedom)
    variance = np.maximum(np.diag(covariance), least_share * plain)
    return Errors(np.sqrt(variance), freedom, is_robust=True), covariance
