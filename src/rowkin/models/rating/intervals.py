"""Intervals around the filed values, wide enough for what shrinking and merging did to them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import structs
from scipy.special import ndtr

from rowkin.models.rating.posterior import Posterior
from rowkin.predictors.joining import refine
from rowkin.predictors.tables import RatingTable, Tables
from rowkin.records import Array
from rowkin.stats.intervals import Z_95

_COVERAGE = 0.95
# Enough to place a half-width to a billionth of its bound.
_N_BISECTIONS = 30


def with_intervals(predictor: Tables, posteriors: Iterable[Posterior]) -> Tables:
    """The same tables with their `errors`, from the posteriors of all the parts that they sum."""
    by_term = defaultdict(list)
    for posterior in posteriors:
        by_term[posterior.term.feature_indices, posterior.output].append(posterior)

    def with_errors(table: RatingTable) -> RatingTable:
        if (table.feature_indices, 0) not in by_term:
            return table
        outputs = range(table.values.shape[-1])
        widths = [_half_widths(table, by_term[table.feature_indices, each]) for each in outputs]
        errors = np.column_stack(widths).reshape(table.values.shape) / Z_95
        return structs.replace(table, errors=errors)

    return structs.replace(
        predictor,
        tables=tuple(map(with_errors, predictor.tables)),
        controls=tuple(map(with_errors, predictor.controls)),
    )


def _half_widths(table: RatingTable, parts: Sequence[Posterior]) -> Array:
    """Each piece of a cell, such as one of its levels, is set against the base cell's largest."""
    filed_cell, *fine_cells = _pieces(table, parts)
    exposure = parts[0].exposure[fine_cells[0]]
    named = [
        np.argmax(cells == part.term.base_cell)
        for part, cells in zip(parts, fine_cells, strict=True)
        if part.term.base_cell is not None
    ]
    filed = table.values[..., parts[0].output].ravel()
    if named and filed[filed_cell[named[0]]] == 0:
        reference = named[0]
    else:
        reference = np.argmax(np.where(filed_cell == _base_cell(table, filed), exposure, -1))

    bias = filed[filed_cell[reference]] - filed[filed_cell]
    variance = np.zeros(len(bias))
    for part, cells in zip(parts, fine_cells, strict=True):
        bias += part.mean[cells] - part.mean[cells[reference]]
        variance += part.contrast_variance(cells[reference])[cells]
    half_widths = _covering(filed_cell, bias, np.sqrt(variance), exposure)
    if len(table.axes) == 2 or table.stand_in:
        # The interval of a cell of a row or two would tell how far they are from its value.
        half_widths[table.exposure.ravel() == 0] = half_widths.max()
    half_widths[filed_cell[reference]] = 0
    return half_widths


def _base_cell(table: RatingTable, filed: Array) -> int:
    """The largest of those at zero or, as in a control, of all."""
    exposure = table.exposure.ravel()
    return int(np.argmax(np.where(filed == 0, exposure, -1) if (filed == 0).any() else exposure))


def _pieces(table: RatingTable, parts: Sequence[Posterior]) -> list[Array]:
    """For each piece that no table splits, its filed cell and its fine cell in each part."""
    stand_ins = [table.stand_in, *(part.term.stand_in for part in parts)]
    sides = [
        refine([axis, *(part.term.axes[side] for part in parts)], stand_ins).source_rows
        for side, axis in enumerate(table.axes)
    ]
    shapes = [table.exposure.shape, *(part.term.shape for part in parts)]
    return [
        np.ravel_multi_index(np.ix_(*(side[index] for side in sides)), shape).ravel()
        for index, shape in enumerate(shapes)
    ]


def _covering(cell: Array, bias: Array, deviation: Array, exposure: Array) -> Array:
    """For each cell, the distance from its value within which its pieces lie 95% of the time."""
    # A cell without rows still needs an interval, and a piece that is the reference has no spread.
    weight = exposure + 1e-9 * exposure.max()
    deviation = np.maximum(deviation, 1e-12 * np.abs(bias) + 1e-100)
    wanted = _COVERAGE * np.bincount(cell, weight)
    low = np.zeros(len(wanted))
    high = np.zeros(len(wanted))
    np.maximum.at(high, cell, np.abs(bias) + Z_95 * deviation)
    for _ in range(_N_BISECTIONS):
        middle = (low + high) / 2
        inside = ndtr((middle[cell] - bias) / deviation) - ndtr((-middle[cell] - bias) / deviation)
        is_enough = np.bincount(cell, weight * inside) >= wanted
        high = np.where(is_enough, middle, high)
        low = np.where(is_enough, low, middle)
    return high
