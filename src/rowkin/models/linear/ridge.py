"""Fit the coefficients, their ridge penalty and any shape in turn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.families import Family
from rowkin.models.linear.laplace import LaplaceApproximation
from rowkin.models.linear.solvers import Solution, solve
from rowkin.outcome import Outcome
from rowkin.records import Array

# Each pass is a whole fit, and the later ones only refine the penalty or the shape.
_MOST_PASSES = 3
# A penalty within these ratios of the last would move the coefficients too little to refit them.
_LEAST_RATIO = 0.6
_GREATEST_RATIO = 1.6
# A category's indicators add up to the intercept, so with no penalty no solution is unique.
_LEAST_PENALTY = 1e-9


@dataclass(frozen=True, kw_only=True)
class RidgeFit:
    """`mean_family` is the family of the mean, with any shape held at its last estimate."""

    solution: Solution
    penalty: float
    mean_family: Family
    linear_predictor: Array


def fit_ridge(matrix: Any, outcome: Outcome, family: Family, fixed: float | None) -> RidgeFit:
    """Fit a design matrix under a `fixed` penalty, or that of greatest marginal likelihood."""
    mean_family = family.for_mean()
    intercept = mean_family.null_predictor(outcome)
    solution = Solution(intercept, np.zeros((matrix.shape[1], len(intercept))))
    linear_predictor = np.tile(intercept, (len(outcome), 1))
    penalty = np.inf
    for n_passes in range(_MOST_PASSES):
        if fixed is None:
            posterior = LaplaceApproximation(matrix, outcome, mean_family, linear_predictor)
            proposed = posterior.best_penalty()
        else:
            proposed = max(fixed, _LEAST_PENALTY)
        is_settled = n_passes > 0 and _LEAST_RATIO < proposed / penalty < _GREATEST_RATIO
        if is_settled and not family.shape_moves_mean:
            break
        penalty = proposed
        solution = solve(matrix, outcome, mean_family, penalty=penalty, start=solution)
        linear_predictor = solution.intercept + matrix @ solution.coefficients
        if family.shape_moves_mean:
            mean_family = family.for_mean(family.fit_shape(outcome, linear_predictor))
    return RidgeFit(
        solution=solution,
        penalty=penalty,
        mean_family=mean_family,
        linear_predictor=linear_predictor,
    )
