"""The one stacking: weights, found on held-out rows, for adding linear predictors together."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint, minimize

from rowkin.families import Family
from rowkin.models.base import FitResult
from rowkin.outcome import Outcome
from rowkin.predictors.stack import Stack, combine
from rowkin.records import Array

# A standard deviation of about 0.3 around equal weights, which a few hundred rows can overrule.
_PRIOR_PRECISION = 10.0
# Far more than an underconfident model needs, and finite where the classes are separated.
_LARGEST_WEIGHT = 10
# The objective is a mean loss, and its last digits are all that tell good weights apart.
_TOLERANCES = {"ftol": 1e-9, "gtol": 1e-7}
_NEGLIGIBLE_WEIGHT = 1e-6


class Stacking(NamedTuple):
    """A constant for each output, and a weight for each member."""

    base: Array
    weights: Array

    def apply(self, members: Sequence[Array]) -> Array:
        return combine(self.base, self.weights, members)

    def join(self, members: Sequence[FitResult]) -> FitResult:
        """One fit made of these, without those of no weight."""
        is_used = self.weights > _NEGLIGIBLE_WEIGHT
        # Even a constant takes its shape from some member.
        is_used[self.weights.argmax()] = True
        used = list(compress(members, is_used))
        weights = self.weights[is_used]
        known = [each.linear_predictor for each in used if each.linear_predictor is not None]
        are_all_known = len(known) == len(used)
        return FitResult(
            Stack(self.base, tuple(each.predictor for each in used), weights),
            converged=all(each.converged for each in used),
            linear_predictor=combine(self.base, weights, known) if are_all_known else None,
        )


def fit_stacking_weights(
    members: Sequence[Array],
    outcome: Outcome,
    family: Family,
    *,
    prior_precision: float = _PRIOR_PRECISION,
) -> Stacking:
    """The constant and the weights, none negative, that best add held-out predictors together.

    Members are measured from the best constant, so weights that sum to less than 1 shrink towards
    it. A Gaussian prior of `prior_precision` holds the weights near equal where rows are few. See
    Breiman, Stacked regressions (1996).
    """
    n_members = len(members)
    mean_family, outcome = family.given_shape(outcome, sum(members, np.zeros(1)) / n_members)
    null = mean_family.null_predictor(outcome)
    deviations = np.stack([member[:, : family.n_outputs] - null for member in members])
    dispersion = mean_family.dispersion(outcome, null + deviations.mean(axis=0))
    total_weight = outcome.weight.sum()

    def stacked(weights: Array) -> Array:
        linear_predictor = null + np.tensordot(weights, deviations, 1)
        if mean_family.is_balanced:
            return linear_predictor + mean_family.imbalance(outcome, linear_predictor)
        return linear_predictor

    def objective(weights: Array) -> tuple[float, Array]:
        linear_predictor = stacked(weights)
        loss = outcome.weight @ mean_family.loss(outcome, linear_predictor) / dispersion
        row_gradient = mean_family.gradient_hessian(outcome, linear_predictor)[0]
        if mean_family.is_balanced:
            # Balancing takes back any move of the total, from each row by its share of it.
            expected = outcome.volume[:, None] * mean_family.inverse_link(linear_predictor)
            row_gradient = row_gradient - row_gradient.sum() * expected / expected.sum()
        prior_gradient = prior_precision * (weights - 1 / n_members)
        penalty = prior_gradient @ prior_gradient / prior_precision / 2
        gradient = prior_gradient - np.tensordot(deviations, row_gradient, 2) / dispersion
        return (loss + penalty) / total_weight, gradient / total_weight

    weights = minimize(
        objective,
        np.full(n_members, 1 / n_members),
        jac=True,
        bounds=[(0, _LARGEST_WEIGHT)] * n_members,
        options=_TOLERANCES,
    ).x
    # The constant is what the members' plain weighted sum lacks, which any one row shows.
    first_row = combine(np.zeros_like(null), weights, [member[:1] for member in members])
    return Stacking(stacked(weights)[0] - first_row[0, : family.n_outputs], weights)


def fit_averaging_weights(members: Sequence[Array], outcome: Outcome, family: Family) -> Stacking:
    """Weights that sum to 1, with no constant, for held-out rows of one stretch of time.

    Their level is theirs alone, so a constant would carry it into every later prediction; and
    shrinking would bend the trend that the members share.
    """
    mean_family, outcome = family.given_shape(outcome, sum(members, np.zeros(1)) / len(members))
    means = np.stack([member[:, : family.n_outputs] for member in members])
    dispersion = mean_family.dispersion(outcome, means.mean(axis=0))
    equal = np.full(len(members), 1 / len(members))
    total_weight = outcome.weight.sum()

    def objective(weights: Array) -> tuple[float, Array]:
        linear_predictor = np.tensordot(weights, means, 1)
        loss = outcome.weight @ mean_family.loss(outcome, linear_predictor) / dispersion
        row_gradient = mean_family.gradient_hessian(outcome, linear_predictor)[0]
        prior_gradient = _PRIOR_PRECISION * (weights - equal)
        penalty = prior_gradient @ (weights - equal) / 2
        gradient = prior_gradient - np.tensordot(means, row_gradient, 2) / dispersion
        return (loss + penalty) / total_weight, gradient / total_weight

    weights = minimize(
        objective,
        equal,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * len(members),
        constraints=LinearConstraint(np.ones(len(members)), 1, 1),
        options={"ftol": _TOLERANCES["ftol"]},
    ).x
    return Stacking(np.zeros(family.n_outputs), weights / weights.sum())
