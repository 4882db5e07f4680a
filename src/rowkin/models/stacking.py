"""Weights for adding links together: what blending and calibration both are."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from rowkin.families import Family, Outcome
from rowkin.predictors.fitted import combine
from rowkin.records import Array


def fit_stacking_weights(
    linear_predictors: Sequence[Array],
    outcome: Outcome,
    family: Family,
    *,
    prior_precision: float = 10.0,
) -> tuple[Array, Array]:
    """The constant and the weights, none negative, that best add held-out links together.

    Links are measured from the best constant, so weights that sum to less than 1 shrink towards
    it. A Gaussian prior of `prior_precision` holds the weights near equal where rows are few.
    """
    centre, count = family.null_predictor(outcome), len(linear_predictors)
    mean = family.for_mean()
    moves = np.stack(
        [linear_predictor[:, : len(centre)] - centre for linear_predictor in linear_predictors]
    )
    noise = mean.dispersion(outcome, centre + moves.mean(0))
    size = outcome.weight.sum()

    def mixed(weights: Array) -> Array:
        linear_predictor = centre + np.tensordot(weights, moves, 1)
        return (
            linear_predictor + mean.imbalance(outcome, linear_predictor)
            if family.scale == "log"
            else linear_predictor
        )

    def cost(weights: Array) -> tuple[float, Array]:
        linear_predictor, pull = mixed(weights), prior_precision * (weights - 1 / count)
        loss = outcome.weight @ mean.loss(outcome.y, linear_predictor, outcome.exposure) / noise
        slope = mean.gradient_hessian(outcome, linear_predictor)[0]
        if family.scale == "log":
            expected = outcome.volume[:, None] * mean.inverse_link(linear_predictor)
            slope = slope - slope.sum() * expected / expected.sum()
        gradient = pull - np.tensordot(moves, slope, 2) / noise
        return (loss + pull @ pull / prior_precision / 2) / size, gradient / size

    equal = np.full(count, 1 / count)
    options = {"ftol": 1e-9, "gtol": 1e-7}
    weights = minimize(cost, equal, jac=True, bounds=[(0, 10)] * count, options=options).x
    plain = combine(
        np.zeros_like(centre),
        weights,
        [linear_predictor[:1] for linear_predictor in linear_predictors],
    )
    return (mixed(weights)[0] - plain[0, : len(centre)]), weights


def fit_temperature(logs: Array, priors: Array, outcome: Outcome) -> tuple[float, float, Array]:
    """The loss, factor and class biases that best turn held-out log densities into probabilities.

    Targets are softened as by Platt (1999), towards the nearest rival, so that separable classes
    get a finite factor. Biases are held near zero.
    """
    y, size = outcome.y.astype(np.intp), len(priors)
    centred = logs - logs.max(1, keepdims=True)
    scale = max(float(np.median(-centred.mean(1))), 1.0)
    centred, doubt = centred / scale, 1 / (np.bincount(y)[y, None] + 2)
    is_own = y[:, None] == np.arange(size)
    rival = np.where(is_own, -np.inf, centred).argmax(1)
    target = np.where(is_own, 1 - doubt, doubt * (rival[:, None] == np.arange(size)))
    weight = (outcome.weight / outcome.weight.mean())[:, None]

    def cost(guess: Array) -> tuple[float, Array]:
        joint = guess[0] * centred + guess[1:] + np.log(priors)
        joint -= np.logaddexp.reduce(joint, 1, keepdims=True)
        slope = weight * (np.exp(joint) - target)
        return float(2 * guess[1:] @ guess[1:] - np.sum(weight * target * joint)), np.append(
            np.sum(slope * centred), slope.sum(0) + 4 * guess[1:]
        )

    found = minimize(
        cost,
        np.append(0.5, np.zeros(size)),
        jac=True,
        bounds=[(1e-3, None), *[(None, None)] * size],
    )
    return float(found.fun), float(found.x[0] / scale), found.x[1:]
