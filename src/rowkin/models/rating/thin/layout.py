"""The fine cells of a thin category, and how they are related.

There is a cell for each listed level, and then one for all others. With a source, the unlisted
levels are instead parted into further cells: one for each parent, or for each square of a map.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.models.rating.thin.collective import Collective, Hierarchy
from rowkin.models.rating.thin.neighbours import Neighbours
from rowkin.models.rating.thin.sources import (
    Source,
    commonest_parents,
    in_one_unit,
    known_codes,
    n_levels,
)
from rowkin.predictors.tables import Axis, StandIn, look_up
from rowkin.prepare.features import Features, quantile_cuts
from rowkin.records import Array

# Squares about as fine as the surface's knots can resolve, and few enough to print.
_MOST_BANDS_A_SIDE = 32


class Layout(NamedTuple):
    """`cells` is each training row's. `is_heard` is false where a cell's rows must not count."""

    axis: Axis
    stand_in: StandIn | None
    cells: Array
    is_heard: Array
    collective: Collective

    @property
    def n_cells(self) -> int:
        return len(self.is_heard)


def lay_out(features: Features, index: int, source: Source | None) -> Layout:
    axis = Axis(index=index, cuts=None, groups=np.arange(n_levels(features.info[index]) + 1))
    if source is None:
        cells = axis.bins(features.values[:, index]).astype(np.uint32)
        return Layout(axis, None, cells, np.ones(axis.size, bool), Hierarchy())
    return (_on_map if source.is_map else _within_parents)(features, axis, source.indices)


def _within_parents(features: Features, axis: Axis, chain: tuple[int, ...]) -> Layout:
    sizes = [n_levels(features.info[each]) + 1 for each in chain]
    parents = [
        commonest_parents(features, child, parent)
        for child, parent in zip((axis.index, *chain), chain, strict=False)
    ]
    n_parents = sizes[0] - 1
    parents[0] = np.append(parents[0], np.arange(n_parents))
    by_parent = Axis(index=chain[0], cuts=None, groups=np.arange(sizes[0]))
    stand_in = StandIn((by_parent,), np.append(axis.size + np.arange(n_parents), axis.size - 1))
    cells = _cells(features, axis, stand_in)
    # A parent of one row would tell of that row, so it is fitted as if it were empty.
    is_heard = np.bincount(parents[0][cells], minlength=sizes[0])[parents[0]] != 1
    return Layout(axis, stand_in, cells, is_heard, Hierarchy(parents, sizes))


def _on_map(features: Features, axis: Axis, coordinates: tuple[int, ...]) -> Layout:
    n_places = axis.size + np.count_nonzero(np.isnan(features.values[:, axis.index]))
    n_bands = min(round(2 * n_places**0.5), _MOST_BANDS_A_SIDE)
    sides, centres = zip(*(_side(features, each, n_bands) for each in coordinates), strict=True)
    squares = np.stack(np.meshgrid(*centres, indexing="ij"), axis=-1)
    rows = axis.size + np.arange(squares[..., 0].size).reshape(squares.shape[:2])
    # A row without coordinates stays with the other levels.
    stand_in = StandIn(sides, np.pad(rows, (0, 1), constant_values=axis.size - 1))
    cells = _cells(features, axis, stand_in)

    by_level = pd.DataFrame(features.values[:, coordinates]).groupby(
        known_codes(features, axis.index)
    )
    of_levels = by_level.mean().reindex(range(axis.size - 1)).reindex(range(axis.size))
    places = np.vstack([of_levels.to_numpy(), squares.reshape(-1, 2)])
    places = in_one_unit(places, [features.info[each] for each in coordinates])
    # The root spares some knots for the country, where the rows are few.
    weights = np.sqrt(np.bincount(cells, minlength=len(places)))
    is_mapped = (weights > 0) & ~np.isnan(places).any(axis=1)
    collective = Neighbours(places, weights) if is_mapped.any() else Hierarchy()
    return Layout(axis, stand_in, cells, np.ones(len(places), bool), collective)


def _side(features: Features, index: int, n_bands: int) -> tuple[Axis, Array]:
    """The bands of one coordinate, and their centres."""
    column = features.values[:, index]
    known = column[~np.isnan(column)]
    cuts = quantile_cuts(known, n_bands)
    axis = Axis(index=index, cuts=cuts, groups=np.arange(len(cuts) + 2))
    bands = axis.bins(known)
    counts = np.bincount(bands, minlength=len(cuts) + 1)
    return axis, np.bincount(bands, known, len(counts)) / np.maximum(counts, 1)


def _cells(features: Features, axis: Axis, stand_in: StandIn) -> Array:
    columns = [features.values[:, each] for each in (axis.index, *stand_in.feature_indices)]
    return look_up((axis,), stand_in, columns)[0].astype(np.uint32)
