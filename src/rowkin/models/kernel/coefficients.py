"""The coefficients of a fixed basis, under a ridge penalty that the evidence chooses."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from rowkin.families import Family
from rowkin.models.stacking import fit_stacking_weights
from rowkin.outcome import Outcome
from rowkin.records import Array

# The loss on new rows has stopped moving by then, though the penalty may not have.
_MOST_NEWTON_STEPS = 6
_MOST_HALVINGS = 20
# The fit hardly changes with a penalty that is off by so much.
_SETTLED_CHANGE = 0.15
# The evidence may raise or lower the penalty only so many times in one step.
_LARGEST_CHANGE = 30
# Of the mean information in a row. It keeps the system positive definite where the fit is exact.
_LEAST_PENALTY = 1e-6
# The factor that turns least squares into log odds is far from 1, so its prior is nearly flat.
_FACTOR_PRIOR_PRECISION = 0.01


class Solution(NamedTuple):
    """The linear predictor is `base` plus the basis times the `coefficients`."""

    base: Array
    coefficients: Array


def by_newton(basis: Array, outcome: Outcome, family: Family, noise_ratio: float) -> Solution:
    """For one output: the posterior's mode, with MacKay's (1992) updates of the penalty."""
    null_predictor = family.null_predictor(outcome)
    coefficients = np.zeros((basis.shape[1], 1))
    linear_predictor = np.tile(null_predictor, (len(basis), 1))
    gradient, hessian = family.gradient_hessian(outcome, linear_predictor)
    information = _information(basis, hessian[:, 0])
    least_penalty = _LEAST_PENALTY * hessian.mean()
    penalty = noise_ratio * hessian.mean()

    def objective(trial: Array) -> float:
        losses = family.loss(outcome, null_predictor + basis @ trial)
        return outcome.weight @ losses + penalty * np.sum(trial**2) / 2

    for _ in range(_MOST_NEWTON_STEPS):
        root = _inverse_root(information, penalty)
        step = root.T @ (root @ (basis.T @ gradient - penalty * coefficients))
        before = objective(coefficients)
        for _ in range(_MOST_HALVINGS):
            if objective(coefficients + step) <= before:
                break
            step /= 2
        coefficients = coefficients + step
        linear_predictor = null_predictor + basis @ coefficients

        n_determined = len(root) - penalty * np.sum(root**2)
        dispersion = family.dispersion(outcome, linear_predictor, n_determined)
        wanted = dispersion * n_determined / max(np.sum(coefficients**2), 1e-300)
        change = np.clip(wanted / penalty, 1 / _LARGEST_CHANGE, _LARGEST_CHANGE)
        penalty = max(penalty * change, least_penalty)

        gradient, new_hessian = family.gradient_hessian(outcome, linear_predictor)
        drift = np.abs(new_hessian - hessian).sum() / hessian.sum()
        if max(abs(np.log(change)), drift) < _SETTLED_CHANGE:
            break
        if drift:
            hessian = new_hessian
            information = _information(basis, hessian[:, 0])
    return Solution(null_predictor, coefficients)


def by_least_squares(
    basis: Array, outcome: Outcome, family: Family, noise_ratio: float
) -> Solution:
    """For several classes, which then share one system. Leaving each row out calibrates them."""
    null_predictor = family.null_predictor(outcome)
    weight = outcome.volume / outcome.volume.mean()
    response = family.observed(outcome) - family.inverse_link(null_predictor[None])
    root = _inverse_root(_information(basis, weight), noise_ratio)
    coefficients = root.T @ (root @ (basis.T @ (weight[:, None] * response)))

    leverage = (weight * np.sum((basis @ root.T) ** 2, axis=1))[:, None]
    left_out = (basis @ coefficients - leverage * response) / (1 - leverage)
    base, (factor,) = fit_stacking_weights(
        [null_predictor + left_out],
        outcome,
        family,
        prior_precision=_FACTOR_PRIOR_PRECISION,
    )
    return Solution(base + factor * null_predictor, factor * coefficients)


def _information(basis: Array, weight: Array) -> Array:
    weighted = basis * np.sqrt(weight)[:, None]
    return weighted.T @ weighted


def _inverse_root(information: Array, penalty: float) -> Array:
    return inverse_cholesky(information + penalty * np.eye(len(information)))


def inverse_cholesky(matrix: Array) -> Array:
    """The triangle R for which R'R is the inverse of a positive definite matrix."""
    factor = linalg.cholesky(matrix, lower=True, check_finite=False)
    return linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
