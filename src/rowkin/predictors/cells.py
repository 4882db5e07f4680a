"""The cells of rating tables: which one holds a row, and how those of two tables correspond."""

import numpy as np

from rowkin.predictors.joining import refine
from rowkin.predictors.tables import RatingTable, Tables
from rowkin.records import Array


def cell_of_rows(table: RatingTable, values: Array) -> Array:
    """For each row of features, the flat index of its cell."""
    return np.ravel_multi_index(table.cells(values), table.exposure.shape)


def covering_cells(table: RatingTable, coarser: RatingTable) -> Array:
    """For each cell of a table, the flat index of the cell that holds it in a coarser one.

    It is -1 for a zone in which nothing can fall.
    """
    sides = []
    for fine, coarse, size in zip(table.axes, coarser.axes, table.exposure.shape, strict=True):
        refined = refine([fine, coarse], [table.stand_in, coarser.stand_in])
        fine_rows, coarse_rows = refined.source_rows
        rows = np.full(size, -1)
        rows[fine_rows] = coarse_rows
        sides.append(rows)
    if len(sides) == 2:
        return np.ravel_multi_index(np.ix_(*sides), coarser.exposure.shape).ravel()
    return sides[0]


def table_like(table: RatingTable, tables: Tables) -> RatingTable | None:
    """The one among `tables` that is of the same features."""
    alike = (each for each in tables.tables if each.feature_indices == table.feature_indices)
    return next(alike, None)


def base_cell(table: RatingTable) -> int:
    """The flat index of the cell against which the others are set: the largest of those at zero."""
    is_zero = ~table.values.any(axis=-1)
    return int(np.where(is_zero, table.exposure, -1).argmax())
