"""Friedman and Popescu's (2008) H, with an interval that allows for both of its samples.

A partial dependence is read off at some rows, the points, and is a mean over others, the
background. The background is small, and its noise alone would give any pair some interaction.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from rowkin.records import Array
from rowkin.stats.intervals import estimate, ratio

# A smaller square is rounding error, which must not give a plain sum an interaction.
_NEGLIGIBLE_SQUARE = 1e-20


class Interaction(NamedTuple):
    """H with the ends of its interval, and the standard deviation of the interaction."""

    h: float
    low: float
    high: float
    strength: float


def h_statistic(interaction: Array, joint: Array) -> Interaction:
    """H² is the share of the variance of a pair's dependence that they do not explain apart.

    Both arrays are centred over the points, and have the shape (points, background, outputs).
    """
    unexplained = np.sum(interaction.mean(axis=1) ** 2, axis=1)
    unexplained[unexplained <= _NEGLIGIBLE_SQUARE] = 0
    if not unexplained.any():
        return Interaction(0.0, 0.0, 0.0, 0.0)
    total = np.sum(joint.mean(axis=1) ** 2, axis=1) + 1e-300
    # The denominator counts as the rows' weights, so it is scaled to a mean of 1 and back.
    variance = total.mean()
    statistic = ratio(unexplained, total / variance, "positive")
    squared = estimate([statistic], [np.arange(len(total))]).map(1 / variance)
    h, low_by_points, high_by_points = np.sqrt([squared.value, squared.low, squared.high])

    of_interaction = _background_noise(interaction)
    of_joint = _background_noise(joint)
    centre = h * np.sqrt(of_interaction.real_share)
    n_background = interaction.shape[1]
    quantile = stdtrit(max(n_background - 1, 1), 0.975)

    def half_width(true_h: float) -> float:
        """As in Fieller's interval, the error of a ratio depends on its true value."""
        influence = h * of_interaction.along - true_h * of_joint.along
        return quantile * np.sqrt(influence @ influence / _pairs(n_background))

    low_centre = h * np.sqrt(max(of_interaction.real_share - of_interaction.share_error, 0))
    rough_low = max(low_centre - half_width(0), 0)
    low = low_centre - np.hypot(half_width(rough_low), h - low_by_points)
    high = centre + np.hypot(half_width(h), high_by_points - h)
    h, low, high = np.clip([h, low, max(high, h)], 0, 1)
    return Interaction(h, low, high, strength=np.sqrt(unexplained.mean()))


class _Noise(NamedTuple):
    """How the background rows disagree about a mean function.

    Attributes
    ----------
    along
        Each row's relative effect on the size of that function.
    real_share, share_error
        The share of its square that is not due to noise in other directions, which only adds,
        and the standard error of that share.
    """

    along: Array
    real_share: float
    share_error: float


def _background_noise(dependence: Array) -> _Noise:
    mean = dependence.mean(axis=1)
    square = max(np.sum(mean**2), 1e-300)
    deviation = dependence - mean[:, None]
    along = np.einsum("pbo,po->b", deviation, mean) / square
    by_row = np.moveaxis(deviation, 1, 0).reshape(len(along), -1)
    across = (by_row @ by_row.T / square - np.outer(along, along)) / _pairs(len(along))
    # A sum of squared normals has the trace of their covariance as its mean, and twice the trace
    # of its square as its variance.
    return _Noise(
        along=along,
        real_share=float(np.clip(1 - np.trace(across), 0, 1)),
        share_error=float(np.sqrt(2 * np.sum(across**2))),
    )


def _pairs(count: int) -> int:
    """A sum of squared deviations over this is the variance of their mean."""
    return max(count * (count - 1), 1)
