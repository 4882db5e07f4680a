"""From a smooth surface to a table: rows and columns that differ too little are merged."""

import numpy as np
from msgspec import structs

from rowkin.models.rating.backfitting import damped_hessian
from rowkin.models.rating.cells import keep_cells
from rowkin.models.rating.detail import Detail
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.merging import MERGE_COST, merge_neighbours
from rowkin.models.rating.priors import LEAST_PRECISION, ExchangeablePrior
from rowkin.models.rating.surface import Surface
from rowkin.models.rating.surface_kernels import Side
from rowkin.records import Array

# Many weak tables would each be merged away, so in fine tables a merge may cost only this share of
# a table's size, but at least this much deviance.
_MERGE_COST_SHARE = 1e-3
_LEAST_MERGE_COST = 0.03
# While a table has too many cells, what a merge may cost grows by this.
_COST_GROWTH = 1.3
# Later rows may fall in squares that are empty now, so this share of the weight is spread as if the
# two columns were independent.
_SPREAD_SHARE = 0.2


def merge_surface(surface: Surface, grid: FineTable | None, detail: Detail) -> FineTable | None:
    """One table in the place of a surface and any grid under it. None if merging leaves no pair."""
    backfitting = surface.backfitting
    under = np.zeros(1)
    if grid is not None:
        on_grid = grid.values.reshape(*(axis.size for axis in grid.axes), -1)
        rows = (axis.groups[:size] for axis, size in zip(grid.axes, surface.shape, strict=True))
        under = on_grid[np.ix_(*rows)]
    values = under + surface.bounded_values.reshape(*surface.shape, -1)
    fitted = under + surface.values.reshape(values.shape)
    most_cost = MERGE_COST
    if not detail.is_for_filing:
        most_cost = np.clip(_MERGE_COST_SHARE * surface.size, _LEAST_MERGE_COST, MERGE_COST)
    (down, across), merged = _merged(surface, values, most_cost, detail.most_pair_cells)
    if min(merged.shape[:2]) < 2:
        surface.remove()
        return None

    of_grid = surface.cells_of_grid(down, across, width=merged.shape[1])
    cell_of_square = (down[:, None] * merged.shape[1] + across).ravel()
    merged = merged.reshape(-1, merged.shape[-1])
    change = merged[cell_of_square] - fitted.reshape(len(cell_of_square), -1)
    backfitting.move(surface.squares, change)
    cells, counts = keep_cells(backfitting.rows, of_grid, len(merged))
    backfitting.tables = [each for each in backfitting.tables if each is not grid]
    table = FineTable(
        axes=tuple(
            structs.replace(side.table.axes[0], groups=groups[side.bin_of_value])
            for side, groups in zip(surface.sides, (down, across), strict=True)
        ),
        cells=cells,
        counts=counts,
        values=merged,
        is_fixed=True,
    )
    # These rank it among the other tables, and start its intervals.
    gradient, hessian = backfitting.cell_totals(table.cells, table.n_cells)
    table.precision = damped_hessian(gradient, hessian, backfitting.family)
    estimate = merged + gradient / table.precision
    table.priors = list(map(ExchangeablePrior.choose, estimate.T, table.precision.T, strict=True))
    return table


def _merged(
    surface: Surface, values: Array, most_cost: float, most_cells: int
) -> tuple[list[Array], Array]:
    """For each side, the row in which each of its bins ends up; and the values of those rows."""
    hessian = surface.totals()[..., 1]
    independent = hessian.sum(axis=1, keepdims=True) * hessian.sum(axis=0) / hessian.sum((0, 1))
    weight = (1 - _SPREAD_SHARE) * hessian + _SPREAD_SHARE * independent + LEAST_PRECISION
    orders = [
        _order(side, values.swapaxes(0, axis), weight.swapaxes(0, axis))
        for axis, side in enumerate(surface.sides)
    ]
    values = values[np.ix_(*orders)]
    weight = weight[np.ix_(*orders)]
    groups = [np.zeros(size, np.intp) for size in surface.shape]
    for axis, order in enumerate(orders):
        groups[axis][order] = np.arange(len(order))
    while True:
        for axis in (0, 1):
            strips = (
                each.swapaxes(0, axis).reshape(each.shape[axis], -1) for each in (values, weight)
            )
            runs = merge_neighbours(*strips, most_cost=most_cost)
            groups[axis] = runs[groups[axis]]
            starts = np.flatnonzero(np.diff(runs, prepend=-1))
            totals = np.add.reduceat(weight * values, starts, axis=axis)
            weight = np.add.reduceat(weight, starts, axis=axis)
            values = totals / weight
        if values.shape[0] * values.shape[1] <= most_cells:
            return groups, values
        most_cost *= _COST_GROWTH


def _order(side: Side, values: Array, weight: Array) -> Array:
    """The bins that a value can fall in: bands as they come, and levels by their leading shape."""
    bins = np.unique(side.bin_of_value)
    if side.table.centres is not None:
        return bins
    weight = weight[bins].reshape(len(bins), -1)
    profiles = values[bins].reshape(len(bins), -1) * np.sqrt(weight.sum(axis=0))
    weighted = profiles * np.sqrt(weight.sum(axis=1, keepdims=True))
    leading_shape = np.linalg.svd(weighted, full_matrices=False).Vh[0]
    return bins[np.argsort(profiles @ leading_shape, kind="stable")]
