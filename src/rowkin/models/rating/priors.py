"""How much to shrink and smooth one table, chosen by marginal likelihood.

A table's evidence is, for each cell, a noisy `value` of known `precision`. Its effects get a
Gaussian prior around a free constant. Gains are in log likelihood over the constant alone.
"""

from dataclasses import dataclass

import numpy as np

from rowkin.records import Array

_SIZES = np.geomspace(1e-5, 30, 40)
_MOST_BREAKS = 8
# The weight of a smooth curve, a random walk and cell-by-cell noise, each beside a straight line.
_SHAPES = np.array(
    [(0, 0, 0), (0.1, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 0.01), (1, 1, 0.1), (1, 1, 1)]
)
_FIRST_JAGGED = 5


@dataclass(frozen=True)
class Independent:
    """Cells that share nothing but their spread: credibility weighting."""

    variance: float
    gain: float
    is_jagged = True

    @classmethod
    def choose(cls, value: Array, precision: Array) -> "Independent":
        weights = precision / (1 + _SIZES[:, None] * precision)
        centred = value - precision @ value / precision.sum()
        total = weights.sum(1)
        left = weights @ centred**2 - (weights @ centred) ** 2 / total
        occam = np.log1p(_SIZES[:, None] * precision).sum(1) + np.log(total / precision.sum())
        gains = (precision @ centred**2 - left - occam) / 2
        return cls(float(_SIZES[gains.argmax()]), float(gains.max()))

    def mean(self, value: Array, precision: Array) -> Array:
        trust = self.variance * precision / (1 + self.variance * precision)
        centre = trust @ value / trust.sum()
        return centre + trust * (value - centre)

    def contrast_variance(self, precision: Array, groups: Array, base: int) -> Array:
        """The posterior variance of each group's weighted mean minus the base group's."""
        share = _shares(precision, groups)
        variance = np.bincount(groups, share**2 * self.variance / (1 + self.variance * precision))
        return np.where(np.arange(len(variance)) == base, 0, variance + variance[base])


@dataclass(frozen=True)
class Ordered:
    """Bands, whose neighbours resemble them except at a few jumps and spikes."""

    covariance: Array
    gain: float
    is_jagged: bool

    @classmethod
    def choose(cls, value: Array, precision: Array, shapes: Array) -> "Ordered":
        size = len(value)
        root = np.sqrt(precision)
        # This whitens the evidence and takes out its constant.
        whiten = np.diag(root) - np.outer(root, precision) / precision.sum()
        candidates = np.hstack([np.eye(size), np.tri(size)])
        breaks, gain, seen = np.zeros((size, size)), 0.0, whiten @ value
        for count in range(_MOST_BREAKS + 1):
            spreads, directions = np.linalg.eigh(whiten @ shapes @ whiten.T)
            signal = _SIZES[:, None, None] * np.maximum(spreads, 0)
            gains = (
                np.sum((seen @ directions) ** 2 * signal / (1 + signal) - np.log1p(signal), 2) / 2
            )
            scale, shape = np.unravel_index(gains.argmax(), gains.shape)
            # Would one more jump or spike, of its own size, stand out from all this?
            # The test and the size are those of Tipping and Faul (2003).
            along = directions[shape].T @ whiten @ candidates
            damped = along / (1 + signal[scale, shape])[:, None]
            certainty, pull = np.sum(along * damped, 0) + 1e-9, seen @ directions[shape] @ damped
            best = np.argmax(pull**2 / certainty)
            if pull[best] ** 2 / certainty[best] < 2 * np.log(size) + 7 or count == _MOST_BREAKS:
                break
            variance = (pull[best] ** 2 - certainty[best]) / certainty[best] ** 2
            breaks += variance * np.outer(candidates[:, best], candidates[:, best])
            direction = whiten @ candidates[:, best]
            strength = variance * direction @ direction
            direction /= np.linalg.norm(direction)
            gain += ((direction @ seen) ** 2 * strength / (1 + strength) - np.log1p(strength)) / 2
            whiten = whiten - (1 - (1 + strength) ** -0.5) * np.outer(direction, direction @ whiten)
            seen = whiten @ value
        covariance = _SIZES[scale] * shapes[shape] + breaks
        return cls(covariance, gain + float(gains.max()), bool(shape >= _FIRST_JAGGED or count > 2))

    def _smoother(self, precision: Array) -> Array:
        """The posterior covariance of the effects, their constant aside."""
        information = np.diag(precision) - np.outer(precision, precision) / precision.sum()
        return np.linalg.solve(
            np.eye(len(precision)) + self.covariance @ information, self.covariance
        )

    def mean(self, value: Array, precision: Array) -> Array:
        share = precision / precision.sum()
        effect = self._smoother(precision) @ (precision * (value - share @ value))
        return effect + share @ (value - effect)

    def contrast_variance(self, precision: Array, groups: Array, base: int) -> Array:
        means = (groups == np.arange(groups.max() + 1)[:, None]) * _shares(precision, groups)
        contrasts = means - means[base]
        return np.maximum(np.sum(contrasts @ self._smoother(precision) * contrasts, 1), 0)


def _shares(precision: Array, groups: Array) -> Array:
    return (precision + 1e-12) / np.bincount(groups, precision + 1e-12)[groups]


def ordered_shapes(centres: Array) -> Array:
    """Prior covariances, from straight to jagged, of bands with these mean values and of a gap."""
    size = len(centres)
    rank = np.linspace(-1, 1, size)
    value = (centres - centres.mean()) / max(np.ptp(centres) / 2, 1e-300)
    apart = np.abs(rank[:, None] - rank)
    # The smooth curve is Matérn's of order 3/2.
    parts = np.stack([(1 + 2 * apart) * np.exp(-2 * apart), 1 - apart / 2, np.eye(size)])
    shapes = np.zeros((len(_SHAPES), size + 1, size + 1))
    shapes[:, :size, :size] = (
        np.outer(rank, rank) / 2 + np.outer(value, value) / 2 + np.tensordot(_SHAPES, parts, 1)
    )
    shapes[:, size, size] = 0.5
    return shapes
