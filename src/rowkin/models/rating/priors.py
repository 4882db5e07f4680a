"""How much to shrink and smooth one table, chosen by marginal likelihood.

The rows give, for each cell, a noisy `estimate` of known `precision`. The true effects get a
Gaussian prior around a free constant. A prior's `gain` is its log marginal likelihood over that of
the constant alone.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from rowkin.records import Array

# Added to a precision, so that a cell without rows can be divided by.
LEAST_PRECISION = 1e-12

# From effects of about 0.3% to effects beyond any real one, on the scale of the link.
_VARIANCES = np.geomspace(1e-5, 30, 40)
# The weights of a smooth curve, a random walk and cell-by-cell noise, each beside a straight line.
_KERNEL_WEIGHTS = np.array(
    [(0, 0, 0), (0.1, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 0.01), (1, 1, 0.1), (1, 1, 1)]
)
# From this kernel on, or with more breaks than this, neighbouring bands say little of each other.
_FIRST_JAGGED_KERNEL = 5
_MOST_BREAKS_OF_SMOOTH = 2
# Each break takes another eigendecomposition, and the jagged kernels cover a table of many.
_MOST_BREAKS = 8
# The largest of n squared normal deviates is about 2 log(n). A break must pass that by this.
_MARGIN_OVER_NOISE = 7
# The cell of missing values is unrelated to the bands, and about as variable as one.
_MISSING_CELL_VARIANCE = 0.5
# The kernel with a line, a smooth curve and a random walk, which can follow any gradual shape.
_FLEXIBLE_KERNEL = 3
# A variance whose log likelihood is within this of the best is inside its own 95% interval.
PLAUSIBLE_LOSS = 1.92
# Bands keep their own prior as well, so what is added to it may cost only one parameter's worth.
_PLAUSIBLE_LOSS_OF_SHAPE = 1.0
# What a control's prior holds back would go to the factors that vary with it. This variance, on the
# scale of the link, holds back next to nothing.
_LOOSE_VARIANCE = 1.0


@dataclass(frozen=True, kw_only=True)
class ExchangeablePrior:
    """Cells that share nothing but their variance: credibility weighting."""

    variance: float
    gain: float
    is_jagged = True

    @classmethod
    def choose(cls, estimate: Array, precision: Array) -> Self:
        gains = cls._gains(estimate, precision)
        return cls(variance=float(_VARIANCES[gains.argmax()]), gain=float(gains.max()))

    @classmethod
    def weakest_variance(cls, estimate: Array, precision: Array) -> float:
        """The largest that the rows do not reject."""
        return _largest_plausible(cls._gains(estimate, precision), PLAUSIBLE_LOSS)

    @staticmethod
    def _gains(estimate: Array, precision: Array) -> Array:
        centred = estimate - precision @ estimate / precision.sum()
        null_squares = precision @ centred**2
        # These have a row for each variance.
        signal_to_noise = _VARIANCES[:, None] * precision
        marginal_precision = precision / (1 + signal_to_noise)
        total_precision = marginal_precision.sum(axis=1)
        taken_by_constant = (marginal_precision @ centred) ** 2 / total_precision
        residual_squares = marginal_precision @ centred**2 - taken_by_constant
        complexity = np.log1p(signal_to_noise).sum(axis=1)
        complexity += np.log(total_precision / precision.sum())
        return (null_squares - residual_squares - complexity) / 2

    def loosened(self, kernels: Array | None) -> Self:
        return replace(self, variance=max(self.variance, _LOOSE_VARIANCE))

    def posterior_mean(self, estimate: Array, precision: Array) -> Array:
        credibility = self.variance * precision / (1 + self.variance * precision)
        collective_mean = credibility @ estimate / credibility.sum()
        return collective_mean + credibility * (estimate - collective_mean)


@dataclass(frozen=True, kw_only=True)
class SmoothPrior:
    """Bands, whose neighbours resemble them except at a few breaks: jumps and spikes."""

    covariance: Array
    gain: float
    is_jagged: bool

    @classmethod
    def choose(cls, estimate: Array, precision: Array, kernels: Array) -> Self:
        """Take the best kernel, add any break that stands out from it, and take the best again."""
        n_cells = len(estimate)
        whitening = _whitening(precision)
        # A column for a spike in each cell, then one for a jump at each.
        patterns = np.hstack([np.eye(n_cells), np.tri(n_cells)])
        break_covariance = np.zeros((n_cells, n_cells))
        break_gain = 0.0
        for n_breaks in range(_MOST_BREAKS + 1):
            whitened = whitening @ estimate
            best = _best_kernel(whitened, whitening, kernels)
            found = _strongest_break(whitened, whitening, best, patterns)
            if found is None or n_breaks == _MOST_BREAKS:
                break
            break_covariance += found.variance * np.outer(found.pattern, found.pattern)
            whitening, gain = _absorb_break(found, whitened, whitening)
            break_gain += gain
        return cls(
            covariance=best.variance * kernels[best.kernel] + break_covariance,
            gain=break_gain + best.gain,
            is_jagged=best.kernel >= _FIRST_JAGGED_KERNEL or n_breaks > _MOST_BREAKS_OF_SMOOTH,
        )

    def loosened(self, kernels: Array | None) -> Self:
        """The same, with its straight line all but free."""
        assert kernels is not None
        return replace(self, covariance=self.covariance + _LOOSE_VARIANCE * kernels[0])

    def _posterior_covariance(self, precision: Array) -> Array:
        """That of the effects, their constant aside."""
        information = np.diag(precision) - np.outer(precision, precision) / precision.sum()
        # This form needs no inverse of the prior covariance, which may be singular.
        system = np.eye(len(precision)) + self.covariance @ information
        return np.linalg.solve(system, self.covariance)

    def posterior_mean(self, estimate: Array, precision: Array) -> Array:
        share = precision / precision.sum()
        centred = estimate - share @ estimate
        effects = self._posterior_covariance(precision) @ (precision * centred)
        constant = share @ (estimate - effects)
        return effects + constant

    def weakest_covariance(self, estimate: Array, precision: Array, kernels: Array) -> Array:
        """Its own, plus as much of any gradual shape as the rows do not reject."""
        whitening = _whitening(precision)
        marginal = np.eye(len(estimate)) + whitening @ self.covariance @ whitening.T
        whitening = np.linalg.solve(np.linalg.cholesky(marginal), whitening)
        kernel = kernels[_FLEXIBLE_KERNEL]
        eigenvalues, eigenvectors = np.linalg.eigh(whitening @ kernel @ whitening.T)
        signal_to_noise = _VARIANCES[:, None] * np.maximum(eigenvalues, 0)
        gains = np.sum(_gain(whitening @ estimate @ eigenvectors, signal_to_noise), axis=1) / 2
        return self.covariance + _largest_plausible(gains, _PLAUSIBLE_LOSS_OF_SHAPE) * kernel


Prior = ExchangeablePrior | SmoothPrior


def choose_prior(estimate: Array, precision: Array, kernels: Array | None) -> Prior:
    """The prior of greatest marginal likelihood. Only bands have `kernels`."""
    if kernels is None:
        return ExchangeablePrior.choose(estimate, precision)
    return SmoothPrior.choose(estimate, precision, kernels)


def band_kernels(centres: Array) -> Array:
    """Prior covariances, straight to jagged, of bands with these centres and a missing cell."""
    n_bands = len(centres)
    rank = np.linspace(-1, 1, n_bands)
    half_range = max(np.ptp(centres) / 2, 1e-300)
    position = (centres - centres.mean()) / half_range
    # A line may be straight in the number or in its rank, which differ where it is skewed.
    line = np.outer(rank, rank) / 2 + np.outer(position, position) / 2
    distance = np.abs(rank[:, None] - rank)
    # Matérn's covariance of order 3/2.
    smooth_curve = (1 + 2 * distance) * np.exp(-2 * distance)
    random_walk = 1 - distance / 2
    components = np.stack([smooth_curve, random_walk, np.eye(n_bands)])
    kernels = np.zeros((len(_KERNEL_WEIGHTS), n_bands + 1, n_bands + 1))
    kernels[:, :n_bands, :n_bands] = line + np.tensordot(_KERNEL_WEIGHTS, components, axes=1)
    kernels[:, n_bands, n_bands] = _MISSING_CELL_VARIANCE
    return kernels


class _KernelChoice(NamedTuple):
    """A kernel's index and multiplier, and the eigenvectors and eigenvalues of that, whitened."""

    kernel: int
    variance: float
    gain: float
    eigenvectors: Array
    signal_to_noise: Array


class _Break(NamedTuple):
    """A jump or a spike, as its pattern over the cells and the prior variance of its size."""

    pattern: Array
    variance: float


def _gain(projection: Array, signal_to_noise: Array) -> Array:
    """Twice the gain from a signal along a direction in which the noise has unit variance."""
    return projection**2 * signal_to_noise / (1 + signal_to_noise) - np.log1p(signal_to_noise)


def _best_kernel(whitened: Array, whitening: Array, kernels: Array) -> _KernelChoice:
    eigenvalues, eigenvectors = np.linalg.eigh(whitening @ kernels @ whitening.T)
    # Its dimensions are the variance, the kernel and the eigenvector.
    signal_to_noise = _VARIANCES[:, None, None] * np.maximum(eigenvalues, 0)
    gains = np.sum(_gain(whitened @ eigenvectors, signal_to_noise), axis=2) / 2
    variance_index, kernel = np.unravel_index(gains.argmax(), gains.shape)
    return _KernelChoice(
        kernel=int(kernel),
        variance=float(_VARIANCES[variance_index]),
        gain=float(gains.max()),
        eigenvectors=eigenvectors[kernel],
        signal_to_noise=signal_to_noise[variance_index, kernel],
    )


def _strongest_break(
    whitened: Array, whitening: Array, choice: _KernelChoice, patterns: Array
) -> _Break | None:
    """The pattern that stands out most from the kernel and the noise, if any does.

    The test and the variance, by "sparsity" and "quality", are those of Tipping and Faul (2003).
    """
    rotated = choice.eigenvectors.T @ whitening @ patterns
    weighted = rotated / (1 + choice.signal_to_noise)[:, None]
    # A jump at the first cell is the constant, whose sparsity is zero.
    sparsity = np.sum(rotated * weighted, axis=0) + 1e-9
    quality = whitened @ choice.eigenvectors @ weighted
    statistics = quality**2 / sparsity
    best = np.argmax(statistics)
    if statistics[best] < 2 * np.log(len(whitened)) + _MARGIN_OVER_NOISE:
        return None
    variance = (quality[best] ** 2 - sparsity[best]) / sparsity[best] ** 2
    return _Break(patterns[:, best], variance)


def _absorb_break(found: _Break, whitened: Array, whitening: Array) -> tuple[Array, float]:
    """The whitening under which a break counts as part of the noise, and the break's gain."""
    direction = whitening @ found.pattern
    signal_to_noise = (found.variance * direction) @ direction
    direction /= np.linalg.norm(direction)
    gain = _gain(direction @ whitened, signal_to_noise) / 2
    shrinkage = 1 - (1 + signal_to_noise) ** -0.5
    return whitening - shrinkage * np.outer(direction, direction @ whitening), float(gain)


def _whitening(precision: Array) -> Array:
    """What gives an estimate's noise unit variance, and takes out its constant."""
    root_precision = np.sqrt(precision)
    return np.diag(root_precision) - np.outer(root_precision, precision) / precision.sum()


def _largest_plausible(gains: Array, most_loss: float) -> float:
    return float(_VARIANCES[gains >= gains.max() - most_loss][-1])
