"""Turn held-out log densities into probabilities."""

import numpy as np
from scipy.optimize import minimize

from rowkin.outcome import Outcome
from rowkin.records import Array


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
