"""How far each feature must move to matter, by the marginal likelihood of small batches of rows.

The exact likelihood costs the cube of the rows. Its gradient on a batch is cheap and points much
the same way (Chen, Zheng, Al Kontar and Raskutti, 2020).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from rowkin.predictors.kernel import matern, squared_distances
from rowkin.records import Array

# A step then takes about two milliseconds.
_BATCH_ROWS = 200
_N_STEPS = 44
# The last steps are averaged, which cancels much of their noise.
_STEPS_AVERAGED = 12
# In logarithms. The sum of the steps can change a length some hundredfold.
_FIRST_STEP = 0.2
_LAST_STEP = 0.06
# Adam's decays are short, as so few steps need. Its floor keeps a flat direction from drifting.
_GRADIENT_DECAY = 0.8
_SQUARE_DECAY = 0.95
_GRADIENT_FLOOR = 1e-3
_FIRST_NOISE = 0.3
# It keeps the kernel matrix invertible where rows repeat.
_LEAST_NOISE = 1e-4
# A row of no weight has noise that is merely huge.
_LEAST_WEIGHT = 1e-9


class Hyperparameters(NamedTuple):
    """The inverse length of each set of coordinates, and the noise's variance over the signal's."""

    inverse_lengths: Array
    noise_ratio: float


def learn_lengths(
    points: Array, owner: Array, response: Array, weight: Array, random: np.random.Generator
) -> Hyperparameters:
    """`owner` numbers the set of coordinates to which each axis of the `points` belongs."""
    n_lengths = owner.max() + 1
    weight = np.maximum(weight / weight.mean(), _LEAST_WEIGHT)
    response = response / np.sqrt(np.mean(weight[:, None] * response**2) or 1)
    # All features start equal, with typical rows about one length apart.
    logs = np.log([*[n_lengths**-0.5] * n_lengths, 1, _FIRST_NOISE])
    mean_gradient = np.zeros_like(logs)
    mean_square = np.zeros_like(logs)
    path = []
    for number, step in enumerate(np.linspace(_FIRST_STEP, _LAST_STEP, _N_STEPS), start=1):
        stretch = np.exp(logs[owner])
        rows = _batch(points, stretch, random, is_local=number % 2 == 0)
        signal, noise = np.exp(logs[n_lengths:])
        by_axis, by_variance = _gradient(
            points[rows] * stretch, response[rows], signal, (noise + _LEAST_NOISE) / weight[rows]
        )
        # A log-normal prior holds the lengths together. A batch bears its share of it.
        prior = (logs[:n_lengths].mean() - logs[:n_lengths]) * len(rows) / len(points)
        gradient = np.append(np.bincount(owner, by_axis) + prior, by_variance)

        mean_gradient += (1 - _GRADIENT_DECAY) * (gradient - mean_gradient)
        mean_square += (1 - _SQUARE_DECAY) * (gradient**2 - mean_square)
        size = np.sqrt(mean_square / (1 - _SQUARE_DECAY**number)) + _GRADIENT_FLOOR
        logs = logs + step * mean_gradient / (1 - _GRADIENT_DECAY**number) / size
        path.append(logs)
    *inverse_lengths, signal, noise = np.exp(np.mean(path[-_STEPS_AVERAGED:], axis=0))
    return Hyperparameters(np.array(inverse_lengths), float((noise + _LEAST_NOISE) / signal))


def _batch(points: Array, stretch: Array, random: np.random.Generator, *, is_local: bool) -> Array:
    """Scattered rows show the broad shape, and one row's neighbours the fine one."""
    n_rows = len(points)
    if n_rows <= _BATCH_ROWS:
        return np.arange(n_rows)
    if not is_local:
        return random.choice(n_rows, _BATCH_ROWS, replace=False)
    distances = (points - points[random.integers(n_rows)]) ** 2 @ stretch**2
    return np.argsort(distances, kind="stable")[:_BATCH_ROWS]


def _gradient(points: Array, response: Array, signal: float, noise: Array) -> tuple[Array, Array]:
    """Of the log marginal likelihood: in each axis's log stretch, and in the two log variances.

    With C the covariance and a = C⁻¹y, each is half the sum of (aa' - C⁻¹) times the change in C
    (Rasmussen and Williams, 2006, equation 5.9).
    """
    squares = np.maximum(squared_distances(points, points), 0)
    kernel = signal * matern(squares)
    factor, _ = lapack.dpotrf(kernel + np.diag(noise), lower=True)
    triangle, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse = triangle + triangle.T
    np.fill_diagonal(inverse, triangle.diagonal())
    solved = inverse @ response
    excess = solved @ solved.T / response.shape[1] - inverse

    # The kernel falls with the squared distance at the rate exp(-r) / 2.
    pull = excess * kernel / (1 + np.sqrt(squares))
    by_axis = np.einsum("ij,ij->j", points, pull @ points) - pull.sum(axis=1) @ points**2
    return by_axis, np.array([np.vdot(excess, kernel), excess.diagonal() @ noise]) / 2
