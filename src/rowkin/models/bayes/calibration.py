"""Turn held-out log densities into probabilities."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from rowkin.outcome import Outcome
from rowkin.records import Array

# A normal prior of deviation one half: the priors already give each class its share.
_BIAS_PRECISION = 4
# Densities are usually too sure of themselves, so the search starts by halving their logs.
_FIRST_FACTOR = 0.5
# A factor below zero would turn the evidence around.
_LEAST_FACTOR = 1e-3


class Calibration(NamedTuple):
    """A log likelihood is `inverse_temperature` times the log density, plus its class's `bias`."""

    inverse_temperature: float
    bias: Array


class FittedCalibration(NamedTuple):
    calibration: Calibration
    loss: float


def fit_calibration(log_densities: Array, priors: Array, outcome: Outcome) -> FittedCalibration:
    """The temperature and biases of least penalised cross-entropy on some held-out rows."""
    n_classes = len(priors)
    centred = log_densities - log_densities.max(axis=1, keepdims=True)
    # In units of their usual spread, the search is as well conditioned for any number of columns.
    spread = max(float(np.median(-centred.mean(axis=1))), 1.0)
    scaled = centred / spread
    target = _soft_targets(outcome.y.astype(np.intp), scaled)
    weight = (outcome.weight / outcome.weight.mean())[:, None]

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        factor = parameters[0]
        bias = parameters[1:]
        log_joint = factor * scaled + bias + np.log(priors)
        log_posterior = log_joint - np.logaddexp.reduce(log_joint, axis=1, keepdims=True)
        penalty = _BIAS_PRECISION / 2 * bias @ bias
        loss = penalty - np.sum(weight * target * log_posterior)

        residual = weight * (np.exp(log_posterior) - target)
        factor_gradient = np.sum(residual * scaled)
        bias_gradient = residual.sum(axis=0) + _BIAS_PRECISION * bias
        return float(loss), np.append(factor_gradient, bias_gradient)

    start = np.append(_FIRST_FACTOR, np.zeros(n_classes))
    bounds = [(_LEAST_FACTOR, None), *[(None, None)] * n_classes]
    found = minimize(loss_and_gradient, start, jac=True, bounds=bounds)
    calibration = Calibration(inverse_temperature=float(found.x[0] / spread), bias=found.x[1:])
    return FittedCalibration(calibration, loss=float(found.fun))


def _soft_targets(y: Array, log_densities: Array) -> Array:
    """Platt's (1999) targets, which give separable classes a finite temperature.

    A row of a class of n rows gives 1 / (n + 2) to the likeliest of the other classes.
    """
    classes = np.arange(log_densities.shape[1])
    is_own = y[:, None] == classes
    rival = np.where(is_own, -np.inf, log_densities).argmax(axis=1)
    is_rival = rival[:, None] == classes
    smoothing = 1 / (np.bincount(y)[y, None] + 2)
    return np.where(is_own, 1 - smoothing, smoothing * is_rival)
