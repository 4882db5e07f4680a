"""The fine cells of a thin category, and how they are related.

There is a cell for each listed level, and then one for all others. With a source, the unlisted
levels are instead parted into further cells: one for each parent, or for each square of a map.
"""

from typing import NamedTuple

import numpy as np

from rowkin.models.rating.cells import Locator, keep_cells
from rowkin.models.rating.thin.collective import Collective, Hierarchy
from rowkin.models.rating.thin.neighbours import Neighbours
from rowkin.models.rating.thin.sources import (
    Source,
    commonest_parents,
    in_one_unit,
    level_or_none,
    n_levels,
)
from rowkin.predictors.locating import OnAxes
from rowkin.predictors.tables import Axis, StandIn
from rowkin.prepare.features import quantile_cuts
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array

# Squares about as fine as the surface's knots can resolve, and few enough to print.
_MOST_BANDS_A_SIDE = 32


class Layout(NamedTuple):
    """`cells` is each training row's. `is_heard` is false where a cell's rows must not count."""

    axis: Axis
    stand_in: StandIn | None
    cells: Locator
    counts: Array
    is_heard: Array
    collective: Collective

    @property
    def n_cells(self) -> int:
        return len(self.is_heard)


def lay_out(rows: Rows, index: int, source: Source | None) -> Layout:
    axis = Axis(index=index, cuts=None, groups=np.arange(n_levels(rows.info[index]) + 1))
    if source is None:
        cells, counts = _cells(rows, axis, None, axis.size)
        return Layout(axis, None, cells, counts, np.ones(axis.size, bool), Hierarchy())
    return (_on_map if source.is_map else _within_parents)(rows, axis, source.indices)


def _within_parents(rows: Rows, axis: Axis, chain: tuple[int, ...]) -> Layout:
    sizes = [n_levels(rows.info[each]) + 1 for each in chain]
    parents = [
        commonest_parents(rows, child, parent)
        for child, parent in zip((axis.index, *chain), chain, strict=False)
    ]
    n_parents = sizes[0] - 1
    parents[0] = np.append(parents[0], np.arange(n_parents))
    by_parent = Axis(index=chain[0], cuts=None, groups=np.arange(sizes[0]))
    stand_in = StandIn((by_parent,), np.append(axis.size + np.arange(n_parents), axis.size - 1))
    cells, counts = _cells(rows, axis, stand_in, len(parents[0]))
    # A parent of one row would tell of that row, so it is fitted as if it were empty.
    is_heard = np.bincount(parents[0], counts, sizes[0])[parents[0]] != 1
    return Layout(axis, stand_in, cells, counts, is_heard, Hierarchy(parents, sizes))


def _on_map(rows: Rows, axis: Axis, coordinates: tuple[int, ...]) -> Layout:
    levels = rows.info[axis.index].levels or ()
    sums, n_known, n_unlisted = rows.sum(_places_by_level, axis.index, levels, coordinates)
    n_bands = min(round(2 * (axis.size + n_unlisted) ** 0.5), _MOST_BANDS_A_SIDE)
    sides, centres = zip(*(_side(rows, each, n_bands) for each in coordinates), strict=True)
    squares = np.stack(np.meshgrid(*centres, indexing="ij"), axis=-1)
    of_squares = axis.size + np.arange(squares[..., 0].size).reshape(squares.shape[:2])
    # A row without coordinates stays with the other levels.
    stand_in = StandIn(sides, np.pad(of_squares, (0, 1), constant_values=axis.size - 1))
    cells, counts = _cells(rows, axis, stand_in, axis.size + of_squares.size)

    n_known[-1] = 0
    of_levels = sums / np.where(n_known > 0, n_known, np.nan)
    places = np.vstack([of_levels, squares.reshape(-1, 2)])
    places = in_one_unit(places, [rows.info[each] for each in coordinates])
    # The root spares some knots for the country, where the rows are few.
    weights = np.sqrt(counts)
    is_mapped = (weights > 0) & ~np.isnan(places).any(axis=1)
    collective = Neighbours(places, weights) if is_mapped.any() else Hierarchy()
    return Layout(axis, stand_in, cells, counts, np.ones(len(places), bool), collective)


def _places_by_level(
    part: Part, index: int, levels: tuple[str, ...], coordinates: tuple[int, ...]
) -> tuple[Array, Array, int]:
    """Each level's sum and count of each coordinate, and how many rows have no listed level."""
    codes = level_or_none(part.column(index), levels)

    def by_level(terms: list[Array]) -> Array:
        return np.column_stack([np.bincount(codes, each, len(levels) + 1) for each in terms])

    columns = [part.column(each) for each in coordinates]
    return (
        by_level([np.nan_to_num(each) for each in columns]),
        by_level([~np.isnan(each) for each in columns]),
        int(np.isnan(part.column(index)).sum()),
    )


def _side(rows: Rows, index: int, n_bands: int) -> tuple[Axis, Array]:
    """The bands of one coordinate, and their centres."""
    column = rows.outline(index)
    known = column[~np.isnan(column)]
    cuts = quantile_cuts(known, n_bands)
    axis = Axis(index=index, cuts=cuts, groups=np.arange(len(cuts) + 2))
    bands = axis.bins(known)
    counts = np.bincount(bands, minlength=len(cuts) + 1)
    return axis, np.bincount(bands, known, len(counts)) / np.maximum(counts, 1)


def _cells(rows: Rows, axis: Axis, stand_in: StandIn | None, n_cells: int) -> tuple[Locator, Array]:
    return keep_cells(rows, OnAxes((axis,), (n_cells,), stand_in), n_cells)
