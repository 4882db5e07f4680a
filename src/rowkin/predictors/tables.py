"""Rating tables: a base plus one looked-up number for each table."""

from collections.abc import Sequence

import numpy as np

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.predictors.base import Additive
from rowkin.prepare.features import level_codes
from rowkin.records import Array, Record

# A category of more levels than this is put into zones, whose members are listed apart.
MOST_LISTED_LEVELS = 100

# A later row may hold a factor of zero, whose logarithm must stay finite.
LEAST_FACTOR = 1e-300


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


class StandIn(Record, frozen=True):
    """What places a level that a table does not list: its parent, or its two coordinates.

    `rows` has a dimension for each of the `axes`, and holds rows of the table.
    """

    axes: tuple[Axis, ...]
    rows: Array

    @property
    def feature_indices(self) -> tuple[int, ...]:
        return tuple(axis.index for axis in self.axes)


def look_up(
    axes: Sequence[Axis], stand_in: StandIn | None, columns: Sequence[Array]
) -> tuple[Array, ...]:
    """Each row's place along each axis, from the axes' columns and then the stand-in's."""
    own, further = columns[: len(axes)], columns[len(axes) :]
    places = tuple(axis.rows(column) for axis, column in zip(axes, own, strict=True))
    if stand_in is None:
        return places
    is_unlisted = axes[0].bins(own[0]) == len(axes[0].groups) - 1
    by_stand_in = stand_in.rows[look_up(stand_in.axes, None, further)]
    return (np.where(is_unlisted, by_stand_in, places[0]),)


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
    stand_in
        Only a table of one category has one. It gives the cell of any level in the last bin.
    """

    axes: tuple[Axis, ...]
    values: Array
    errors: Array
    exposure: Array
    stand_in: StandIn | None = None

    @property
    def feature_indices(self) -> tuple[int, ...]:
        return tuple(axis.index for axis in self.axes)

    @property
    def input_indices(self) -> tuple[int, ...]:
        """All the features that it reads: those of its axes, and then its stand-in's."""
        return self.feature_indices + (self.stand_in.feature_indices if self.stand_in else ())

    @property
    def has_zones(self) -> bool:
        """Whether it is the table of one long category, or of one with a stand-in."""
        is_long = self.axes[0].cuts is None and len(self.axes[0].groups) - 1 > MOST_LISTED_LEVELS
        return len(self.axes) == 1 and (is_long or self.stand_in is not None)

    def cells(self, values: Array) -> tuple[Array, ...]:
        """For the rows of a matrix of features, an index into `values` and `exposure`."""
        columns = [values[:, index] for index in self.input_indices]
        return look_up(self.axes, self.stand_in, columns)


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
            column = np.log(np.maximum(column, LEAST_FACTOR))
        return column[:, None]


class Tables(Additive, frozen=True):
    """With no tables, this is the constant model.

    `controls` were fitted beside the tables, and play no part in a prediction. The base holds their
    average, so they are what a refit must add to the linear predictor of the training rows.
    """

    tables: tuple[RatingTable, ...] = ()
    offset: Offset | None = None
    controls: tuple[RatingTable, ...] = ()

    def is_of_time(self, table: RatingTable) -> bool:
        """Whether a table is the index of the past periods, which the trend carries on."""
        return self.trend is not None and table.feature_indices == (self.trend.index,)

    def controlled(self, values: Array) -> Array:
        """The sum of the controls' terms."""
        nothing = np.zeros((len(values), len(self.base)))
        return sum((table.values[table.cells(values)] for table in self.controls), nothing)

    def terms(self) -> list[tuple[int, ...]]:
        terms = [table.input_indices for table in self.tables]
        if self.offset:
            terms.append((self.offset.index,))
        return terms

    def effect(self, term: int, *columns: Array) -> Array:
        if self.offset and term == len(self.tables):
            return self.offset.effect(columns[0])
        table = self.tables[term]
        return table.values[look_up(table.axes, table.stand_in, columns)]
