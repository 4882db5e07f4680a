"""From fine cells to a table that can be filed: merged cells and a base level."""

from typing import NamedTuple

import numpy as np
from msgspec import structs

from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.priors import LEAST_PRECISION
from rowkin.predictors.tables import RatingTable, untelling_exposure
from rowkin.records import Array

# The deviance that merging two cells may cost: a fraction of what noise alone puts in one.
MERGE_COST = 0.3
# Thousands of levels start as this many runs, which bounds the work and the rows of the table.
_MOST_RUNS = 200


class Merged(NamedTuple):
    """A filed table, what its base cell adds to the base, and each fine cell's value in it."""

    table: RatingTable
    constant: Array
    fine_values: Array


def merge_cells(
    table: FineTable,
    fine_exposure: Array,
    *,
    is_banded: bool,
    keeps_cells: bool,
    base_cell: int | None,
) -> Merged:
    """The table with 0 in its base cell, by default its largest. Its errors are not yet known."""
    axes = table.axes
    groups = _group_cells(table, is_banded=is_banded, keeps_cells=keeps_cells)
    if is_banded and not fine_exposure[-1]:
        # With no missing value in training, its cell joins the band that one would be sent to.
        groups[-1] = groups[axes[0].groups[-1]]
    exposure = np.bincount(groups, fine_exposure)
    exposure = untelling_exposure(exposure, np.bincount(groups, table.counts), len(axes))
    base_group = int(exposure.argmax() if base_cell is None else groups[base_cell])

    means = []
    for output in range(len(table.priors)):
        weight = table.precision[:, output] + LEAST_PRECISION
        totals = np.bincount(groups, weight * table.values[:, output])
        means.append(totals / np.bincount(groups, weight))
    values = np.column_stack(means)

    if not table.is_pair:
        axes = (structs.replace(axes[0], groups=groups[axes[0].groups]),)
    sizes = [axis.size for axis in axes]
    constant = values[base_group]
    merged = RatingTable(
        axes=axes,
        values=(values - constant).reshape(*sizes, -1),
        errors=np.full((*sizes, len(means)), np.nan),
        exposure=exposure.reshape(sizes),
    )
    return Merged(merged, constant, values[groups] - constant)


def _group_cells(table: FineTable, *, is_banded: bool, keeps_cells: bool) -> Array:
    """Each fine cell's row in the finished table."""
    if table.is_pair or table.n_cells == 1:
        return np.arange(table.n_cells)
    # Missing values, and other categories, keep the last cell to themselves.
    values = table.values[:-1]
    precision = table.precision[:-1]
    if not is_banded:
        # Levels have no order, so neighbours are those alike in the output that varies most.
        output = np.argmax(table.values.var(axis=0))
        order = np.argsort(values[:, output], kind="stable")
        groups = merge_neighbours(values[order], precision[order])[np.argsort(order)]
    elif keeps_cells:
        groups = np.arange(len(values))
    else:
        groups = merge_neighbours(values, precision)
    return np.append(groups, groups.max() + 1)


def merge_neighbours(values: Array, precision: Array, *, most_cost: float = MERGE_COST) -> Array:
    """Give one number to each run of cells that differ too little to matter, by Ward's rule."""
    n_cells = len(values)
    starts = np.unique(np.linspace(0, n_cells, _MOST_RUNS, endpoint=False).astype(int))
    cell_weight = precision + LEAST_PRECISION
    weight = np.add.reduceat(cell_weight, starts)
    total = np.add.reduceat(cell_weight * values, starts)
    while len(starts) > 1:
        difference = np.diff(total / weight, axis=0)
        variance = 1 / weight[1:] + 1 / weight[:-1]
        cost = np.sum(difference**2 / variance, axis=1)
        # Every local minimum merges at once. No two are adjacent, so each cost stays true.
        padded = np.concatenate([[np.inf], cost, [np.inf]])
        is_local_minimum = (cost <= padded[2:]) & (cost < padded[:-2])
        merges_with_next = is_local_minimum & (cost < most_cost)
        if not merges_with_next.any():
            break
        kept = np.flatnonzero(np.append(True, ~merges_with_next))
        starts = starts[kept]
        weight = np.add.reduceat(weight, kept)
        total = np.add.reduceat(total, kept)
    return np.searchsorted(starts, np.arange(n_cells), side="right") - 1
