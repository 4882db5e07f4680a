"""From fine cells to a table that can be filed: merged cells, a base level and intervals."""

import numpy as np
from msgspec import structs

from rowkin.models.rating.backfitting import Term
from rowkin.predictors.tables import RatingTable
from rowkin.records import Array

# The deviance that merging two cells may cost: a fraction of what noise alone puts in one.
_MERGE_COST = 0.3
_RUNS = 200


def _merged_runs(values: Array, precision: Array) -> Array:
    """Number neighbours that differ too little to matter alike, by Ward's rule."""
    starts = np.unique(np.linspace(0, len(values), _RUNS, endpoint=False).astype(int))
    weight = np.add.reduceat(precision + 1e-12, starts)
    total = np.add.reduceat((precision + 1e-12) * values, starts)
    while len(starts) > 1:
        step = np.diff(total / weight, axis=0)
        cost = np.sum(step**2 / (1 / weight[1:] + 1 / weight[:-1]), 1)
        # Every local minimum merges at once.
        padded = np.concatenate([[np.inf], cost, [np.inf]])
        merging = (cost < _MERGE_COST) & (cost <= padded[2:]) & (cost < padded[:-2])
        if not merging.any():
            break
        kept = np.flatnonzero(np.append(True, ~merging))
        starts, weight, total = (
            starts[kept],
            np.add.reduceat(weight, kept),
            np.add.reduceat(total, kept),
        )
    return np.searchsorted(starts, np.arange(len(values)), "right") - 1


def _groups(term: Term, is_banded: bool) -> Array:
    """Each fine cell's row in the finished table."""
    values, precision, size = term.values, term.precision, len(term.values)
    if len(term.axes) == 2 or size == 1:
        return np.arange(size)
    if not is_banded:
        order = np.argsort(values[:-1, np.argmax(values.var(0))], kind="stable")
        rows = _merged_runs(values[order], precision[order])[np.argsort(order)]
    else:
        rows = np.arange(size - 1) if term.fixed else _merged_runs(values[:-1], precision[:-1])
    # Gaps, and other categories, keep a cell of their own.
    return np.append(rows, rows.max() + 1)


def finish(
    term: Term, volume: Array, is_banded: bool, base_cell: int | None
) -> tuple[RatingTable, Array]:
    """The table with 0 in its base cell, by default its largest, and what that adds to the base."""
    groups, axes = _groups(term, is_banded), term.axes
    fine_exposure = np.bincount(term.cells, volume, len(groups))
    if is_banded and not fine_exposure[-1]:
        groups[-1] = groups[axes[0].groups[-1]]
    weight = term.precision + 1e-12
    values = np.column_stack(
        [
            np.bincount(groups, w * v) / np.bincount(groups, w)
            for w, v in zip(weight.T, term.values.T, strict=True)
        ]
    )
    exposure = np.bincount(groups, fine_exposure)
    base = int(exposure.argmax() if base_cell is None else groups[base_cell])
    variances = [
        prior.contrast_variance(each, groups, base)
        for prior, each in zip(term.priors, term.precision.T, strict=True)
    ]
    if len(axes) == 1:
        axes = (structs.replace(axes[0], groups=groups[axes[0].groups]),)
    shape = [axis.size for axis in axes]
    errors = np.sqrt(np.column_stack(variances)).reshape(*shape, -1)
    return RatingTable(
        axes, (values - values[base]).reshape(*shape, -1), errors, exposure.reshape(shape)
    ), values[base]
