"""Rating tables: a base plus one looked-up number for each table."""

import numpy as np

from rowkin.predictors.base import Additive
from rowkin.prepare.features import level_codes
from rowkin.records import Array, Record


class Axis(Record, frozen=True):
    """How a feature picks a row (or column) of a table.

    A number falls in a bin around `cuts`, and a category, where `cuts` is None, in the bin of its
    level. The last bin is for gaps or other categories. `groups` gives each bin's row.
    """

    index: int
    cuts: Array | None
    groups: Array

    @property
    def size(self) -> int:
        return int(self.groups.max()) + 1

    def bins(self, column: Array) -> Array:
        if self.cuts is None:
            return level_codes(column, len(self.groups) - 1)
        return np.searchsorted(self.cuts, column, "right") + np.isnan(column)

    def rows(self, column: Array) -> Array:
        return self.groups[self.bins(column)]


class RatingTable(Record, frozen=True):
    """`values` and their standard `errors` have a dimension for each axis, and one for outputs."""

    axes: tuple[Axis, ...]
    values: Array
    errors: Array
    exposure: Array


class Offset(Record, frozen=True):
    """A column of imposed factors or, on the identity scale, of amounts to add."""

    index: int
    is_factor: bool

    def effect(self, column: Array) -> Array:
        return (np.log(np.maximum(column, 1e-300)) if self.is_factor else column)[:, None]


class Tables(Additive, frozen=True):
    """With no tables, this is the constant model."""

    tables: tuple[RatingTable, ...] = ()
    offset: Offset | None = None

    def terms(self) -> list[tuple[int, ...]]:
        terms = [tuple(axis.index for axis in table.axes) for table in self.tables]
        return [*terms, (self.offset.index,)] if self.offset else terms

    def effect(self, term: int, *columns: Array) -> Array:
        if self.offset and term == len(self.tables):
            return self.offset.effect(columns[0])
        table = self.tables[term]
        return table.values[tuple(map(Axis.rows, table.axes, columns))]
