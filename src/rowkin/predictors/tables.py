"""Rating tables: a base plus one looked-up number for each table."""

import numpy as np

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.predictors.base import Additive
from rowkin.prepare.features import level_codes
from rowkin.records import Array, Record


class Axis(Record, frozen=True):
    """How a feature picks a row (or column) of a table.

    A number falls in a bin around `cuts`, and a category, where `cuts` is None, in the bin of its
    level. The last bin is for missing values or other categories. `groups` gives each bin's row,
    and `index` is the feature's.
    """

    index: int
    cuts: Array | None
    groups: Array

    @property
    def size(self) -> int:
        """The number of rows."""
        return int(self.groups.max()) + 1

    def bins(self, column: Array) -> Array:
        if self.cuts is None:
            return level_codes(column, len(self.groups) - 1)
        # NaN sorts into the highest band, and the bin after that is its own.
        return np.searchsorted(self.cuts, column, side="right") + np.isnan(column)

    def rows(self, column: Array) -> Array:
        return self.groups[self.bins(column)]


class RatingTable(Record, frozen=True):
    """One term of the linear predictor, for each cell of one or two axes.

    Attributes
    ----------
    values, errors
        Each cell's term against the base cell, and the half-width of its 95% interval over 1.96,
        which is NaN in a fit that is not published, and in fine tables with pairs. They have a
        dimension for each axis, and a last one for the outputs.
    exposure
        The weighted exposure of the training rows in each cell, unless it would tell of them.
    """

    axes: tuple[Axis, ...]
    values: Array
    errors: Array
    exposure: Array

    @property
    def feature_indices(self) -> tuple[int, ...]:
        return tuple(axis.index for axis in self.axes)


def untelling_exposure(exposure: Array, n_rows: Array, n_axes: int) -> Array:
    """The exposure of some cells, with none shown for one row or, in a pair, for a few."""
    fewest_rows = FEWEST_ROWS if n_axes == 2 else 2
    return np.where(n_rows < fewest_rows, 0.0, exposure)


class Offset(Record, frozen=True):
    """A column of imposed factors or, on the identity scale, of amounts to add."""

    index: int
    is_factor: bool

    def effect(self, column: Array) -> Array:
        if self.is_factor:
            # A later row may hold a factor of zero, whose logarithm must stay finite.
            column = np.log(np.maximum(column, 1e-300))
        return column[:, None]


class Tables(Additive, frozen=True):
    """With no tables, this is the constant model."""

    tables: tuple[RatingTable, ...] = ()
    offset: Offset | None = None

    def terms(self) -> list[tuple[int, ...]]:
        terms = [table.feature_indices for table in self.tables]
        if self.offset:
            terms.append((self.offset.index,))
        return terms

    def effect(self, term: int, *columns: Array) -> Array:
        if self.offset and term == len(self.tables):
            return self.offset.effect(columns[0])
        table = self.tables[term]
        cells = tuple(axis.rows(column) for axis, column in zip(table.axes, columns, strict=True))
        return table.values[cells]
