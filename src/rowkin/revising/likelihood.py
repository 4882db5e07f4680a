"""The loss of a tariff's one linear predictor, against outcomes or against another's means."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rowkin.families import Family
from rowkin.outcome import Outcome
from rowkin.records import Array

# A log or an identity link needs one round. Log odds gain about a digit with each.
_MOST_BALANCING_ROUNDS = 50
_BALANCED = 1e-13


@dataclass(frozen=True)
class Likelihood:
    """A linear predictor here has one dimension. Of two classes, `y` may be a probability."""

    family: Family
    outcome: Outcome

    def expecting(self, linear_predictor: Array) -> Self:
        """That of the outcomes which this linear predictor expects."""
        expected = self.mean(linear_predictor) * self.outcome.exposure
        return replace(self, outcome=replace(self.outcome, y=expected))

    @cached_property
    def volume(self) -> Array:
        return self.outcome.volume

    @cached_property
    def _rate(self) -> Array:
        return self.outcome.y / self.outcome.exposure

    def mean(self, linear_predictor: Array) -> Array:
        return self.family.inverse_link(linear_predictor[:, None])[:, 0]

    def deviances(self, linear_predictor: Array) -> Array:
        """Each row's, weighted, up to a term that no model can change."""
        outcome = self.outcome
        column = linear_predictor[:, None]
        if not self.family.is_categorical:
            return 2 * outcome.weight * self.family.loss(outcome, column)
        if_no, if_yes = (
            self.family.loss(replace(outcome, y=np.full(len(outcome), y)), column) for y in (0, 1)
        )
        return 2 * outcome.weight * (if_no + outcome.y * (if_yes - if_no))

    def gradient(self, linear_predictor: Array) -> Array:
        """That of each row's log likelihood."""
        mean = self.mean(linear_predictor)
        residual_weight, _ = self.family.working_weights(mean, self.outcome.exposure)
        return self.volume * residual_weight * (self._rate - mean)

    def information(self, linear_predictor: Array) -> Array:
        mean = self.mean(linear_predictor)
        return self.volume * self.family.working_weights(mean, self.outcome.exposure)[1]

    def average(self, linear_predictor: Array) -> float:
        """The mean prediction for one unit of exposure."""
        return float(self.volume @ self.mean(linear_predictor) / self.volume.sum())

    def levelled(self, linear_predictor: Array, *, like: Array) -> Array:
        """The same, shifted to the average prediction of another."""
        return linear_predictor + self.shift_to(self.average(like), linear_predictor)

    def shift_to(self, average: float, linear_predictor: Array) -> float:
        """What to add to a linear predictor for its predictions to have this average."""
        shift = 0.0
        for _ in range(_MOST_BALANCING_ROUNDS):
            wanted, found = self.family.link(
                np.array([average, self.average(linear_predictor + shift)])
            )
            shift += float(wanted - found)
            if abs(wanted - found) <= _BALANCED * max(abs(wanted), 1):
                break
        return shift
