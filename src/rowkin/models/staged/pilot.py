"""The pilot: a ridge regression that is fitted in turn with a family's shape."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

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
# Of the linear predictor, from next to no signal to the strongest. Each gives a penalty.
_PRIOR_DEVIATIONS = np.array([0.1, 0.2, 0.4, 0.8, 1.6, 3.2])
# That of one number in the design. Columns that never vary must still get a penalty.
_LEAST_VARIANCE = 0.25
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
    penalty = _best_penalty(pilot.matrix, outcome, family)
    for _ in range(_MOST_ROUNDS):
        coefficients = ridge_step(pilot.matrix, outcome, family, pilot.coefficients, penalty)
        pilot = replace(pilot, coefficients=coefficients)
        earlier, linear_predictor = linear_predictor, pilot.linear_predictor
        if np.std(linear_predictor - earlier) < _TOLERANCE:
            break
        family, outcome = reshape(linear_predictor)
    return pilot


def _best_penalty(matrix: Any, outcome: Outcome, family: Family) -> float:
    """Loosen the penalty for as long as the marginal likelihood rises.

    Each is judged at its own fit. Judged from no fit at all, as the GLM begins, a wide table's
    earliest events would ask for next to no penalty, and the shape would then learn that noise.
    """
    if matrix.shape[1] > MOST_COLUMNS_FACTORISED:
        rows = slice(None, None, len(outcome) // _MOST_ROWS_OF_A_WIDE_PENALTY + 1)
        matrix, outcome = matrix[rows], outcome.take(rows)
    squares = matrix.multiply(matrix) if sparse.issparse(matrix) else matrix**2
    total_variance = max(squares.sum() / len(outcome), _LEAST_VARIANCE)
    coefficients = np.zeros(1 + matrix.shape[1])
    best, best_evidence = np.inf, -np.inf
    for penalty in total_variance / _PRIOR_DEVIATIONS**2:
        coefficients = ridge_step(matrix, outcome, family, coefficients, penalty)
        fitted = LaplaceApproximation(matrix, outcome, family, linear_output(matrix, coefficients))
        evidence = fitted.log_evidence(penalty, coefficients[1:], dispersion=1)
        if evidence <= best_evidence:
            break
        best, best_evidence = penalty, evidence
    return float(best)
