"""Newton's method for a ridge fit, under any family of one output."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from rowkin.families import Family
from rowkin.models.linear.products import weighted_gram
from rowkin.outcome import Outcome
from rowkin.records import Array

# Beyond this, conjugate gradients are quicker than forming and factorising the Hessian.
MOST_COLUMNS_FACTORISED = 400
# After so many halvings a step is a thousandth of itself, and only rounding is left to gain.
_MOST_HALVINGS = 10
_MOST_STEPS = 50
# On the link scale.
_TOLERANCE = 1e-6


def damped(loss: Callable[[Array], float], start: Array, step: Array) -> Array:
    """Where a step leads, once it is halved until the loss does not rise."""
    at_start = loss(start)
    for _ in range(_MOST_HALVINGS):
        if loss(start + step) <= at_start:
            return start + step
        step = step / 2
    return start


def linear_output(matrix: Any, coefficients: Array) -> Array:
    """The first coefficient is the intercept."""
    return (coefficients[0] + matrix @ coefficients[1:])[:, None]


def ridge_step(
    matrix: Any, outcome: Outcome, family: Family, coefficients: Array, penalty: float
) -> Array:
    """The next coefficients. The first is the intercept, which has no penalty."""
    gradient, hessian = family.gradient_hessian(outcome, linear_output(matrix, coefficients))
    gradient = gradient[:, 0]
    hessian = hessian[:, 0]
    # Centring the columns takes the intercept out of the system.
    means = hessian @ matrix / hessian.sum()
    score = gradient @ matrix - gradient.sum() * means - penalty * coefficients[1:]
    slopes = _solved(matrix, hessian, means, score, penalty)
    step = np.append(gradient.sum() / hessian.sum() - means @ slopes, slopes)

    def penalised_loss(trial: Array) -> float:
        loss = outcome.weight @ family.loss(outcome, linear_output(matrix, trial))
        return float(loss + penalty * trial[1:] @ trial[1:] / 2)

    return damped(penalised_loss, coefficients, step)


def solve_ridge(
    matrix: Any, outcome: Outcome, family: Family, coefficients: Array, penalty: float
) -> tuple[Array, bool]:
    """The coefficients of least penalised loss, from a start, and whether they settled."""
    for _ in range(_MOST_STEPS):
        earlier = coefficients
        coefficients = ridge_step(matrix, outcome, family, coefficients, penalty)
        if np.abs(linear_output(matrix, coefficients - earlier)).max() < _TOLERANCE:
            return coefficients, True
    return coefficients, False


def _solved(matrix: Any, hessian: Array, means: Array, score: Array, penalty: float) -> Array:
    total = hessian.sum()
    width = matrix.shape[1]
    if width <= MOST_COLUMNS_FACTORISED:
        gram = weighted_gram(matrix, hessian) - total * np.outer(means, means)
        return np.linalg.solve(gram + penalty * np.eye(width), score)

    def times(vector: Array) -> Array:
        centred = hessian * (matrix @ vector - means @ vector)
        return centred @ matrix + penalty * vector

    return cg(LinearOperator((width, width), times, dtype=float), score)[0]
