"""How the hazard of each cause runs over follow-up: the shape of a model of a time to an event."""

import numpy as np

from rowkin.predictors.base import Predictor, VaryingShape
from rowkin.predictors.linear import Linear
from rowkin.predictors.stack import AnyPredictor, Stack
from rowkin.records import Array, Record


class ChangingEffects(Record, frozen=True):
    """Each output of `sizes` scales a row of `patterns`, which has a column for each piece.

    The two rows of `bounds` keep each size within its usual range, since a change was validated on
    usual rows only.
    """

    sizes: Linear
    patterns: Array
    bounds: Array

    def log_factors(self, values: Array) -> Array:
        return np.clip(self.sizes.output(values), *self.bounds) @ self.patterns


class Timing(Record, frozen=True):
    """When a cause's hazard falls due.

    Attributes
    ----------
    baseline
        The baseline's cumulative hazard within each piece of follow-up.
    pieces_to_horizon
        How many pieces lie before the horizon.
    changing
        What departs from proportional hazards, if anything does.
    """

    baseline: Array
    pieces_to_horizon: int
    changing: ChangingEffects | None = None

    def steps(self, values: Array) -> Array:
        """Each piece's hazard over the total by the horizon. One row, if it is the same for all."""
        steps = self.baseline[None]
        if self.changing:
            steps = steps * np.exp(self.changing.log_factors(values))
        return steps / steps[:, : self.pieces_to_horizon].sum(axis=1, keepdims=True)

    def log_curves(self, values: Array) -> Array:
        curves = np.log(np.cumsum(self.steps(values), axis=1))
        return np.broadcast_to(curves, (len(values), len(self.baseline)))


class CompetingCause(Record, frozen=True):
    """`level` gives its log cumulative hazard at the horizon."""

    level: AnyPredictor
    timing: Timing


class HazardCurves(Record, VaryingShape, frozen=True):
    """The columns that `families.hazards` describes."""

    timing: Timing
    competing: tuple[CompetingCause, ...] = ()

    def columns(self, values: Array) -> Array:
        others = [
            cause.level.linear_predictor(values) + cause.timing.log_curves(values)
            for cause in self.competing
        ]
        return np.hstack([self.timing.log_curves(values), *others])


def has_changing_effects(predictor: Predictor) -> bool:
    """Whether any cause's hazards, in it or in a part of it, are other than proportional."""
    curves = predictor.varying_shape
    if isinstance(curves, HazardCurves):
        return bool(curves.timing.changing) or any(
            each.timing.changing for each in curves.competing
        )
    return isinstance(predictor, Stack) and any(map(has_changing_effects, predictor.parts))
