"""Ordered classes, by cumulative logits: McCullagh's (1980) proportional odds.

A row's latent value is its linear predictor plus logistic noise, and its class is the interval
between two thresholds in which that value lies.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.families.base import Family, LogOddsFamily
from rowkin.families.classes import Classes
from rowkin.families.scales import sigmoid
from rowkin.outcome import Outcome
from rowkin.records import Array

# The outer classes are open. This is as good as infinite, and safe in single precision.
OPEN_END = 50.0
_MOST_NEWTON_STEPS = 25
_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class LatentInterval(Outcome):
    """The thresholds around each row's class. `y` is the class's mid-rank, from 0 to 1."""

    lower: Array
    upper: Array


class _OneLogOdds(LogOddsFamily, frozen=True):
    def inverse_link(self, linear_predictor: Array) -> Array:
        return sigmoid(linear_predictor[:, :1])

    def link(self, mean: Array) -> Array:
        return Classes().link(mean)


class LatentLogistic(_OneLogOdds, frozen=True):
    """What is left to learn once the thresholds are known. It takes a `LatentInterval`."""

    name = "latent_logistic"

    def loss(self, outcome: Any, linear_predictor: Any, xp: Any = np) -> Any:
        # The difference of two sigmoids is their product, times a term in the width alone.
        latent = linear_predictor[:, 0]
        of_width = -xp.log(-xp.expm1(outcome.lower - outcome.upper))
        too_high = xp.logaddexp(0, latent - outcome.upper)
        return too_high + xp.logaddexp(0, outcome.lower - latent) + of_width

    def gradient_hessian(self, outcome: Any, linear_predictor: Array) -> tuple[Array, Array]:
        below = sigmoid(outcome.lower[:, None] - linear_predictor)
        above = sigmoid(linear_predictor - outcome.upper[:, None])
        weight = outcome.weight[:, None]
        # Newton steps divide by the curvature, which vanishes where a model is certain.
        curvature = np.maximum(below * (1 - below) + above * (1 - above), 1e-12)
        return weight * (below - above), weight * curvature

    def null_predictor(self, outcome: Any) -> Array:
        middles = np.median(np.append(outcome.lower, outcome.upper))
        constant = np.array([middles if abs(middles) < OPEN_END else 0.0])
        for _ in range(_MOST_NEWTON_STEPS):
            gradient, hessian = self.gradient_hessian(outcome, constant[None])
            step = np.clip(gradient.sum() / hessian.sum(), -1, 1)
            constant += step
            if abs(step) < _TOLERANCE:
                break
        return constant


class CumulativeLogit(_OneLogOdds, frozen=True):
    """The output is the log odds of the class numbered `split` or any higher one.

    The shape holds the thresholds between the classes, of which that below `split` is zero.
    """

    name = "cumulative_logit"
    is_categorical = True
    is_staged = True

    n_classes: int
    split: int

    def __post_init__(self) -> None:
        if not 0 < self.split < self.n_classes:
            raise ValueError("the split is not between two classes")

    @property
    def n_shape(self) -> int:
        return self.n_classes - 1

    def at_least(self, linear_predictor: Array) -> Array:
        """The log odds of each class but the first, or any higher one."""
        return linear_predictor[:, :1] - linear_predictor[:, 1:]

    def probabilities(self, linear_predictor: Array) -> Array:
        """A column for every class."""
        chances = sigmoid(self.at_least(linear_predictor))
        return -np.diff(chances, prepend=1, append=0)

    def observed(self, outcome: Outcome) -> Array:
        return (outcome.y >= self.split).astype(float)[:, None]

    def loss(self, outcome: Outcome, linear_predictor: Any, xp: Any = np) -> Any:
        return LatentLogistic().loss(between(outcome, linear_predictor[:, 1:]), linear_predictor)

    def for_mean(self, shape: Array | None = None) -> Family:
        return LatentLogistic()

    def given_shape(self, outcome: Outcome, linear_predictor: Array) -> tuple[Family, Outcome]:
        return LatentLogistic(), between(outcome, linear_predictor[:, 1:])


def between(outcome: Outcome, thresholds: Array) -> LatentInterval:
    """The classes as intervals. `thresholds` has one row for all, or a row for each."""
    label = outcome.y.astype(np.intp)
    edges = np.pad(thresholds, ((0, 0), (1, 1)), constant_values=(-OPEN_END, OPEN_END))
    lower, upper = np.take_along_axis(edges, np.column_stack([label, label + 1]), axis=1).T
    shares = np.bincount(label, outcome.weight) / outcome.weight.sum()
    mid_rank = np.cumsum(shares) - shares / 2
    known = {"weight": outcome.weight, "group": outcome.group}
    return LatentInterval.of(mid_rank[label], lower=lower, upper=upper, **known)
