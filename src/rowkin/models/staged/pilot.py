"""The pilot: a ridge regression that is fitted in turn with a family's shape."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rowkin.families import Family
from rowkin.models.linear.laplace import LaplaceApproximation
from rowkin.models.linear.logarithms import features_to_log
from rowkin.models.staged.newton import MOST_COLUMNS_FACTORISED, linear_output, ridge_step
from rowkin.outcome import Outcome
from rowkin.predictors.linear import Linear
from rowkin.prepare.design import Design
from rowkin.prepare.features import Features
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# Of events, and of other rows. A shape has few parameters, and more rows would not move them.
_MOST_ROWS_OF_A_KIND = 15_000
# A penalty is a prior, whatever the rows, so a wide table finds it from as many as are quick.
_MOST_ROWS_OF_A_WIDE_PENALTY = 1_000
# Each round is one Newton step. Only a very strong signal needs them all.
_MOST_ROUNDS = 15
# The penalty is chosen at the start, and again once the fit is near.
_ROUNDS_WITH_A_NEW_PENALTY = (0, 2)
# On the link scale. The model that follows does the fine work.
_TOLERANCE = 0.005

# From a linear predictor to the likelihood of the mean, under the shape that suits it best.
type Reshape = Callable[[Array], tuple[Family, Outcome]]


@dataclass(frozen=True)
class Pilot:
    """The first of the `coefficients` is the intercept, and the rest are those of the `matrix`."""

    design: Design
    matrix: Any
    coefficients: Array

    @property
    def linear_predictor(self) -> Array:
        return linear_output(self.matrix, self.coefficients)

    @property
    def predictor(self) -> Linear:
        return Linear(self.coefficients[:1], self.design, self.coefficients[1:, None])


def pilot_sample[Rows: Outcome](
    features: Features, outcome: Rows, is_event: Array, seed: int
) -> tuple[Features, Rows]:
    """A case-cohort sample of a large table, weighted so that events keep their own weight."""
    counts = np.bincount(is_event, minlength=2)
    chances = _MOST_ROWS_OF_A_KIND / np.maximum(counts, _MOST_ROWS_OF_A_KIND)
    chance = chances[is_event.astype(np.intp)]
    if chances.min() == 1:
        return features, outcome
    rows = np.flatnonzero(generator(seed).random(len(outcome)) < chance)
    outcome = replace(outcome, weight=outcome.weight * chances[1] / chance)
    return features.take(rows), outcome.take(rows)


def fit_pilot(features: Features, reshape: Reshape) -> Pilot:
    linear_predictor = np.zeros((len(features), 1))
    family, outcome = reshape(linear_predictor)
    design = Design.learn(features, outcome.weight, features_to_log(features, outcome, family))
    pilot = Pilot(design, design.matrix(features.values), np.zeros(1 + design.width))
    for number in range(_MOST_ROUNDS):
        if number in _ROUNDS_WITH_A_NEW_PENALTY:
            penalty = _best_penalty(pilot.matrix, outcome, family, linear_predictor)
        coefficients = ridge_step(pilot.matrix, outcome, family, pilot.coefficients, penalty)
        pilot = replace(pilot, coefficients=coefficients)
        earlier, linear_predictor = linear_predictor, pilot.linear_predictor
        is_settled = np.std(linear_predictor - earlier) < _TOLERANCE
        if is_settled and number >= max(_ROUNDS_WITH_A_NEW_PENALTY):
            break
        family, outcome = reshape(linear_predictor)
    return pilot


def _best_penalty(matrix: Any, outcome: Outcome, family: Family, linear_predictor: Array) -> float:
    rows = slice(None)
    if matrix.shape[1] > MOST_COLUMNS_FACTORISED:
        rows = slice(None, None, len(outcome) // _MOST_ROWS_OF_A_WIDE_PENALTY + 1)
    approximation = LaplaceApproximation(
        matrix[rows], outcome.take(rows), family, linear_predictor[rows]
    )
    return approximation.best_penalty()
