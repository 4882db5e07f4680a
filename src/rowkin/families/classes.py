"""The binomial and multinomial family."""

from typing import Any

import numpy as np

from rowkin.families.base import LogOddsFamily
from rowkin.families.scales import sigmoid, special
from rowkin.outcome import Outcome
from rowkin.records import Array

# Keeps the log odds finite for a class that some rows lack, or a model that is certain.
_LEAST_PROBABILITY = 1e-6


class Classes(LogOddsFamily, frozen=True):
    """Two classes, on the log odds of the second, or several, on each one's log probability."""

    name = "classes"
    is_categorical = True
    n_classes: int = 2

    @property
    def n_outputs(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    def probabilities(self, linear_predictor: Array) -> Array:
        """A column for every class."""
        if self.n_classes == 2:
            return sigmoid(np.hstack([-linear_predictor, linear_predictor]))
        odds = np.exp(linear_predictor - linear_predictor.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def inverse_link(self, linear_predictor: Array) -> Array:
        if self.n_classes == 2:
            return sigmoid(linear_predictor)
        return self.probabilities(linear_predictor)

    def link(self, mean: Array) -> Array:
        probability = np.clip(mean, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        if self.n_classes == 2:
            return np.log(probability / (1 - probability))
        return np.log(probability)

    def loss(self, outcome: Outcome, linear_predictor: Any, xp: Any = np) -> Any:
        if self.n_classes == 2:
            return xp.logaddexp(0, (1 - 2 * outcome.y) * linear_predictor[:, 0])
        is_own_class = outcome.y[:, None] == xp.arange(self.n_classes)
        own = xp.sum(linear_predictor * is_own_class, axis=1)
        return special(xp).logsumexp(linear_predictor, axis=1) - own

    def working_weights(self, mean: Array, exposure: Array) -> tuple[Any, Array]:
        # Newton steps divide by the variance, which vanishes where a model is certain.
        return 1, np.maximum(mean * (1 - mean), 1e-12)

    def observed(self, outcome: Outcome) -> Array:
        modelled = np.arange(self.n_classes)[-self.n_outputs :]
        return (outcome.y[:, None] == modelled).astype(float)


def contrast(log_scores: Array) -> Array:
    """From a log score for each class, along the last axis, to the linear predictor."""
    return np.diff(log_scores) if log_scores.shape[-1] == 2 else log_scores
