"""A smooth table for a pair of columns: a Gaussian process over the squares of their fine cells.

Its covariance is a variance times the product of one kernel for each column. It is held as the
coefficients of the products of those kernels' leading eigenvectors, so a fit takes no time in the
number of squares cubed.
"""

import numpy as np
from scipy.special import softmax

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.cells import Locator, crossed
from rowkin.models.rating.surface_kernels import Side
from rowkin.records import Array

# No effect, then effects from about 0.2% to beyond any real one, on the scale of the link.
VARIANCES = np.append(0, np.geomspace(3e-6, 10, 19))
# The quadratic model of a likelihood holds for about this far.
_LONGEST_STEP = 1.5
# A shape is worth having if the rows could show it with about this ratio of signal to noise.
_LEAST_SIGNAL_TO_NOISE = 0.02
# Starting again with fewer further shapes than this share is not worth the time.
_LEAST_GROWTH = 1.3


class Surface:
    """The smooth part of a pair's table, while it is being fitted.

    Attributes
    ----------
    gains
        For each of `VARIANCES`, the log marginal likelihood over that of no table, given the other
        tables as `measure` last saw them.
    freedom
        Its effective number of parameters.
    size
        Its sum of squares over the rows, in units of deviance.
    """

    def __init__(
        self, sides: tuple[Side, Side], backfitting: Backfitting, n_components: int
    ) -> None:
        self.sides = sides
        self.backfitting = backfitting
        self.shape = (sides[0].n_bins, sides[1].n_bins)
        self._ranks = _ranks(sides, n_components)
        self._bases = [side.basis[:, :rank] for side, rank in zip(sides, self._ranks, strict=True)]
        self._coefficients = np.zeros((backfitting.family.n_outputs, np.prod(self._ranks)))
        self.freedom = 0.0
        self.size = 0.0
        self._eigen: tuple[Array, Array] | None = None
        self.gains = np.zeros(len(VARIANCES))

    @property
    def feature_indices(self) -> tuple[int, ...]:
        return tuple(side.table.feature_index for side in self.sides)

    @property
    def gain(self) -> float:
        return float(self.gains.max())

    @property
    def values(self) -> Array:
        """With a row for each square, and a column for each output."""
        return self._on_squares(self._coefficients)

    @property
    def bounded_values(self) -> Array:
        """With the squares that no row speaks for held within the range of the others."""
        values = self.values
        heeded = values[self._is_heeded]
        return values.clip(heeded.min(axis=0, initial=0), heeded.max(axis=0, initial=0))

    @property
    def squares(self) -> Locator:
        """That of each training row."""
        return self.cells_of_grid(*map(np.arange, self.shape), width=self.shape[1])

    def cells_of_grid(self, down: Array, across: Array, *, width: int) -> Locator:
        """Each row's cell, given the row and the column of a grid that each side's bins fall in."""
        first, second = self.sides
        return crossed(
            first.table.cells, second.table.cells, down[first.bins], across[second.bins], width
        )

    def totals(self) -> Array:
        """The `sum_by_square` of the rows as they are now."""
        return self.backfitting.square_totals(self.sides[0].table, self.sides[1].table, self.shape)

    def measure(self, totals: Array, *, allow_for_noise: bool = False) -> None:
        """Set `gains`, and all that `step` needs."""
        gradient, hessian, counts, squared = totals.transpose(3, 2, 0, 1)
        weight = 1 / self._local_noise(squared, hessian) if allow_for_noise else 1.0
        if not any(side.is_smooth for side in self.sides):
            # Each square is then nearly free, and one of a row or two would tell of them.
            weight = weight * (counts >= FEWEST_ROWS)
        gradient = gradient * weight
        hessian = hessian * weight
        self._is_filled = counts[0].ravel() > 0
        self._is_heeded = hessian[0].ravel() > 0
        total = max(hessian.sum(), 1e-300)
        # Without a link, the rows' Hessians change only together, with the dispersion.
        if self._eigen is None or self.backfitting.family.scale.is_multiplicative:
            self._eigen = np.linalg.eigh(self._information(hessian / total))
        eigenvalues, eigenvectors = self._eigen
        self._precision = np.maximum(eigenvalues, 0) * total
        down, across = self._bases
        scores = (down.T @ gradient @ across).reshape(self._coefficients.shape)
        # Along each eigenvector, the score of a table of zeros.
        self._scores = np.vecmat(scores, eigenvectors)
        self._scores += self._precision * np.vecmat(self._coefficients, eigenvectors)
        signal_to_noise = VARIANCES[:, None, None] * self._precision
        self._posterior_variances = VARIANCES[:, None, None] / (1 + signal_to_noise)
        explained = self._scores**2 * self._posterior_variances
        self.gains = np.sum(explained - np.log1p(signal_to_noise), axis=(1, 2)) / 2

    def step(self, prior: Array) -> None:
        """Move to the posterior mean, given the `prior` probability of each of `VARIANCES`."""
        assert self._eigen is not None
        posterior = softmax(np.log(prior) + self.gains)
        variances = np.tensordot(posterior, self._posterior_variances, axes=1)
        rotated = variances * self._scores
        change = np.matvec(self._eigen[1], rotated) - self._coefficients
        step = self._on_squares(change)
        share = self.backfitting.step_share
        if self.backfitting.family.scale.is_multiplicative:
            share /= max(np.abs(step[self._is_filled]).max() / _LONGEST_STEP, 1)
        self._coefficients += share * change
        self.backfitting.move(self.squares, share * step)
        self.freedom = float(np.sum(variances * self._precision))
        self.size = float(np.sum(rotated**2 * self._precision))

    def remove(self) -> None:
        """Take it out of the linear predictor."""
        self.backfitting.move(self.squares, -self.values)

    def grown(self, most_components: int) -> Surface:
        """The same surface, with as many more shapes as its strength could show."""
        n_outputs, n_components = self._coefficients.shape
        signal_to_noise = VARIANCES[self.gains.argmax()] * self._precision.sum() / n_outputs
        of_shapes = signal_to_noise * np.outer(*(side.eigenvalues for side in self.sides))
        n_visible = np.count_nonzero(of_shapes > _LEAST_SIGNAL_TO_NOISE)
        # Each output takes time in the cube of the shapes.
        n_wanted = int(min(2 * n_visible, most_components / n_outputs ** (1 / 3)))
        if not n_wanted or np.prod(_ranks(self.sides, n_wanted)) < _LEAST_GROWTH * n_components:
            return self
        larger = Surface(self.sides, self.backfitting, n_wanted)
        shared = [slice(min(pair)) for pair in zip(self._ranks, larger._ranks, strict=True)]
        old = self._coefficients.reshape(n_outputs, *self._ranks)
        larger._coefficients.reshape(n_outputs, *larger._ranks)[:, *shared] = old[:, *shared]
        self.backfitting.move(self.squares, larger.values - self.values)
        larger.freedom = self.freedom
        larger.size = self.size
        larger.measure(larger.totals())
        larger.gains = self.gains
        return larger

    def _on_squares(self, coefficients: Array) -> Array:
        down, across = self._bases
        by_output = down @ coefficients.reshape(-1, *self._ranks) @ across.T
        return np.ascontiguousarray(by_output.reshape(len(coefficients), -1).T)

    def _information(self, hessian: Array) -> Array:
        """That of the coefficients, by the array arithmetic of Currie, Durban and Eilers (2006)."""
        down, across = (
            (basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1) for basis in self._bases
        )
        n_down, n_across = self._ranks
        blocks = (down.T @ hessian @ across).reshape(-1, n_down, n_down, n_across, n_across)
        return blocks.swapaxes(2, 3).reshape(-1, n_down * n_across, n_down * n_across)

    def _local_noise(self, squared: Array, hessian: Array) -> float:
        """How much noisier than the family says the rows are where this table has most freedom.

        A few wild counts or prices in a corner would otherwise pass for an interaction.
        """
        # Before the first step, the residuals still hold the signal, which would pass for noise.
        if self.backfitting.family.is_categorical or not self.freedom:
            return 1.0
        down, across = (np.sum(basis**2, axis=1) for basis in self._bases)
        expected = max(np.sum(down @ hessian @ across), 1e-300)
        return max(float(np.sum(down @ squared @ across) / expected), 1.0)


def _ranks(sides: tuple[Side, Side], n_components: int) -> tuple[int, int]:
    """How many eigenvectors each side keeps, for at most so many products of them."""
    down, across = (side.eigenvalues[:n_components] for side in sides)
    n_down = np.arange(1, len(down) + 1)
    n_across = np.minimum(n_components // n_down, len(across))
    variance_kept = np.cumsum(down) * np.cumsum(across)[n_across - 1]
    best = variance_kept.argmax()
    return int(n_down[best]), int(n_across[best])
