"""Each column's kernel, of which the prior of a smooth pair is a product."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.pair_grid import MOST_BINS
from rowkin.records import Array

# One column often scales the effect of another, so that effect has this share of its kernel.
_SHARE_OF_OWN_EFFECT = 0.25
_OWN_QUANTILES = (0.02, 0.98)
# Over a column's range, the correlation of its smooth and of its rough part decay at these rates.
_SMOOTH_DECAY = 5
_ROUGH_DECAY = 2
# An eigenvector with less of a kernel's variance could show only in millions of rows.
_LEAST_EIGENVALUE = 1e-4
# With so few bins, smoothing hardly ties a square to its neighbours.
_MOST_BINS_UNSMOOTHED = 6
# A bin with this share of the rows is held at zero. Were it only near zero, a pair could fit the
# other column's own effect in it, at the price of wild values in the rare bins.
_DOMINANT_SHARE = 0.8


@dataclass(frozen=True, kw_only=True)
class Side:
    """One column's part of the prior. Its kernel is ``basis @ basis.T``, of mean variance 1.

    Each shape in `basis` is zero on average, or in a bin that holds most of the rows. Its mean
    square is in `eigenvalues`.
    """

    table: FineTable
    basis: Array
    eigenvalues: Array

    @classmethod
    def of(cls, table: FineTable) -> Self:
        n_bins = min(table.n_cells, MOST_BINS)
        counts = np.add.reduceat(table.counts, np.arange(n_bins))
        # A bin of a row or two gets no part in a pair, which would tell of those rows.
        share = np.where(counts >= FEWEST_ROWS, counts, 0) / counts.sum()
        kernel = _kernel(table, share)
        root = np.sqrt(share)
        eigenvalues, eigenvectors = np.linalg.eigh(root[:, None] * kernel * root)
        leading = np.flatnonzero(eigenvalues > _LEAST_EIGENVALUE)[::-1]
        basis = kernel @ (root[:, None] * eigenvectors[:, leading]) / np.sqrt(eigenvalues[leading])
        return cls(table=table, basis=basis, eigenvalues=eigenvalues[leading])

    @property
    def n_bins(self) -> int:
        return len(self.basis)

    @property
    def varies(self) -> bool:
        return len(self.eigenvalues) > 0

    @property
    def bin_of_value(self) -> Array:
        """The `groups` of an axis whose rows are these bins."""
        return np.minimum(self.table.axes[0].groups, self.n_bins - 1)

    @property
    def is_smooth(self) -> bool:
        return self.table.centres is not None and self.n_bins > _MOST_BINS_UNSMOOTHED

    @property
    def bins(self) -> Array:
        """That of each of the table's cells."""
        return np.minimum(np.arange(self.table.n_cells), self.n_bins - 1)


def _kernel(table: FineTable, share: Array) -> Array:
    n_bins = len(share)
    if table.centres is None:
        kernel = _standardised(np.eye(n_bins), share)
    else:
        # The last bin, of missing values, is unrelated to the bands.
        rank = (np.cumsum(share) - share / 2)[:-1]
        centres = table.centres[: n_bins - 1]
        position = (rank + (centres - centres.min()) / np.ptp(centres)) / 2
        distance = np.abs(position[:, None] - position)
        line = np.outer(position, position)
        # Matérn's covariances of order 3/2 and 1/2.
        smooth = (1 + _SMOOTH_DECAY * distance) * np.exp(-_SMOOTH_DECAY * distance)
        rough = np.exp(-_ROUGH_DECAY * distance)
        kernel = np.diag(np.arange(n_bins) == n_bins - 1).astype(float)
        kernel[:-1, :-1] = (
            sum(_standardised(each, share[:-1]) for each in (line, smooth, rough)) / 3
        )
        kernel = _standardised(kernel, share)
    own = table.values[:n_bins] * table.is_used
    if share.any():
        # The effect of a rare bin, however large, must not make up the whole shape.
        own = own.clip(
            *np.quantile(own, _OWN_QUANTILES, axis=0, weights=share, method="inverted_cdf")
        )
    own_effect = _standardised(own @ own.T, share)
    mixed = (1 - _SHARE_OF_OWN_EFFECT) * kernel + _SHARE_OF_OWN_EFFECT * own_effect
    is_held = share > 0
    return _standardised(mixed, share) * np.outer(is_held, is_held)


def _standardised(kernel: Array, share: Array) -> Array:
    """Without its constant, and with a mean variance of 1 over the rows, unless it has none."""
    weight = share / max(share.sum(), 1e-300)
    anchor = weight if weight.max() < _DOMINANT_SHARE else weight == weight.max()
    means = kernel @ anchor
    centred = kernel - means - means[:, None] + anchor @ means
    variance = weight @ centred.diagonal()
    return centred / variance if variance > 1e-12 else np.zeros_like(kernel)
