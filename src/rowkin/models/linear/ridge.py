"""Fit the coefficients, their ridge penalty and any shape in turn."""

from dataclasses import dataclass, replace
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
# A rise of the penalty beyond this ratio may leave the region where the approximation holds.
_LEAP = 4
# Evidence that is lower by less than this does not tell two penalties apart.
_EVIDENCE_MARGIN = 2
# A category's indicators add up to the intercept, so with no penalty no solution is unique.
LEAST_PENALTY = 1e-9


@dataclass(frozen=True, kw_only=True)
class RidgeFit:
    """`mean_family` is the family of the mean, with any shape held at its last estimate."""

    solution: Solution
    penalty: float
    mean_family: Family
    linear_predictor: Array


def fit_ridge(
    matrix: Any,
    outcome: Outcome,
    family: Family,
    fixed: float | None,
    start: RidgeFit | None = None,
) -> RidgeFit:
    """Fit a design matrix under a `fixed` penalty, or that of greatest marginal likelihood.

    `start` is a fit in which some of the columns took no part. Its penalty is tried first.
    """
    if start is None:
        fit = _constant_fit(matrix.shape[1], outcome, family.for_mean())
    else:
        fit = _refit(matrix, outcome, start, start.penalty)
    for _ in range(_MOST_PASSES):
        if fixed is None:
            proposed = _approximation(matrix, outcome, fit).best_penalty()
        else:
            proposed = max(fixed, LEAST_PENALTY)
        ratio = proposed / fit.penalty
        if _LEAST_RATIO < ratio < _GREATEST_RATIO and not family.shape_moves_mean:
            break
        trial = _refit(matrix, outcome, fit, proposed)
        if ratio > _LEAP and _has_less_evidence(matrix, outcome, trial, than=fit):
            break
        fit = trial
        if family.shape_moves_mean:
            shape = family.fit_shape(outcome, fit.linear_predictor)
            fit = replace(fit, mean_family=family.for_mean(shape))
    return fit


def _constant_fit(n_columns: int, outcome: Outcome, mean_family: Family) -> RidgeFit:
    intercept = mean_family.null_predictor(outcome)
    return RidgeFit(
        solution=Solution(intercept, np.zeros((n_columns, len(intercept)))),
        penalty=np.inf,
        mean_family=mean_family,
        linear_predictor=np.tile(intercept, (len(outcome), 1)),
    )


def _approximation(matrix: Any, outcome: Outcome, fit: RidgeFit) -> LaplaceApproximation:
    return LaplaceApproximation(matrix, outcome, fit.mean_family, fit.linear_predictor)


def _refit(matrix: Any, outcome: Outcome, fit: RidgeFit, penalty: float) -> RidgeFit:
    solution = solve(matrix, outcome, fit.mean_family, penalty=penalty, start=fit.solution)
    linear_predictor = solution.intercept + matrix @ solution.coefficients
    return replace(fit, solution=solution, penalty=penalty, linear_predictor=linear_predictor)


def _has_less_evidence(matrix: Any, outcome: Outcome, trial: RidgeFit, *, than: RidgeFit) -> bool:
    """Judge two fits each by its own loss, and not by the approximation at one of them.

    Where classes are all but separated, the likelihood is flat around the fit. Its quadratic
    approximation then takes the coefficients for worthless, and asks for the greatest penalty.
    """
    dispersion = than.mean_family.dispersion(outcome, than.linear_predictor)

    def log_evidence(fit: RidgeFit) -> float:
        approximation = _approximation(matrix, outcome, fit)
        return approximation.log_evidence(fit.penalty, fit.solution.coefficients, dispersion)

    return log_evidence(trial) < log_evidence(than) - _EVIDENCE_MARGIN
