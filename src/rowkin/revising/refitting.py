"""Refit a tariff's free cells around its locks, and rebalance its base rate.

The fitted tables are shrunk and smoothed, so a refit to the outcomes would move every cell even
with nothing locked. The refit is to what the fitted tables expect instead. It then answers the
edits alone, learns no noise, and needs no claims.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from msgspec import structs

from rowkin.handover.tariff import Tariff
from rowkin.predictors.placing import Placing
from rowkin.predictors.tables import RatingTable, Tables, untelling_exposure
from rowkin.records import Array
from rowkin.revising.drafts import Cell, Draft
from rowkin.revising.likelihood import Likelihood
from rowkin.revising.newton import HELD, CellFit, Design

# Too little to bias a factor's fourth decimal. A pair is stiffer, so that its columns' own tables
# take whatever either could.
_STIFFNESS = 1e-6
_STIFFNESS_OF_A_PAIR = 1e-3
# Any two bands rise or fall.
_FEWEST_BANDS_OF_A_DIRECTION = 3
_SAME_VALUE = 1e-9


@dataclass(frozen=True, eq=False, kw_only=True)
class Placed:
    """A draft, with each row's cell in it and each row's term in the old table."""

    draft: Draft
    cells: Array
    old_terms: Array
    is_free: Array

    def change(self, values: Array) -> Array:
        """What giving its cells these values does to each row's linear predictor."""
        return (values + self.draft.shift).take(self.cells) - self.old_terms


@dataclass(frozen=True, kw_only=True)
class Refit:
    """The tables' new `values`, by cell, and the linear predictor of the rows under them.

    `spans` place each table among the cells of the `fit`, unless none of its own `is_free`.
    """

    tables: Sequence[Placed]
    values: Sequence[Array]
    base: float
    linear_predictor: Array
    fit: CellFit
    spans: Sequence[slice | None]
    is_free: Array
    converged: bool


def placed(
    tariff: Tariff, drafts: Sequence[Draft], placing: Placing, *, refit: bool
) -> list[Placed]:
    judged = {
        index
        for draft in drafts
        if draft.locks().is_edited and len(draft.old.axes) == 1
        for index in draft.old.feature_indices
    }
    tables = []
    for draft in drafts:
        # A pair can tell an edited cell's rows from the others, and so could undo the edit.
        is_held_pair = len(draft.old.axes) == 2 and (
            draft.locks().is_edited or not judged.isdisjoint(draft.old.feature_indices)
        )
        is_held = is_held_pair or tariff.predictor.is_of_time(draft.old)
        is_free = np.array([_is_free(cell, refit=refit, is_held=is_held) for cell in draft.cells])
        is_free[draft.base_cell] = False
        old_cells = placing.cells(draft.old)
        squares = placing.cells(draft.grid) if draft.has_new_axes else old_cells
        tables.append(
            Placed(
                draft=draft,
                cells=draft.cell_of_square.take(squares),
                old_terms=draft.old.values.ravel().take(old_cells),
                is_free=is_free,
            )
        )
    return tables


def _is_free(cell: Cell, *, refit: bool, is_held: bool) -> bool:
    """In a table that `is_held`, only the cells that an edit has changed may move."""
    if cell.is_empty:
        return True
    if cell.is_locked or not refit:
        return False
    return cell.is_changed or not is_held


def refitted(
    tariff: Tariff, tables: Sequence[Placed], before: Array, expected: Likelihood
) -> Refit:
    """`before` is the rows' linear predictor, whose average prediction is kept."""
    movable = [each for each in tables if each.is_free.any()]
    design = Design(
        [np.zeros(len(before), np.intp), *(each.cells for each in movable)],
        [1, *(len(each.is_free) for each in movable)],
    )
    average = expected.average(before)
    start = before + sum(each.change(each.draft.values) for each in tables if each.draft.is_edited)
    shift = expected.shift_to(average, start)
    base = tariff.predictor.base[0] + sum(each.draft.shift for each in tables) + shift

    def joined(of_base: object, by_table: Sequence[Array]) -> Array:
        return np.concatenate([np.array([of_base]), *by_table])

    fit = CellFit(
        design,
        expected,
        values=joined(base, [each.draft.values for each in movable]),
        linear_predictor=start + shift,
        stiffness=joined(_STIFFNESS, [_stiffness(each.draft) for each in movable]),
    )
    is_free = joined(True, [each.is_free for each in movable])
    spans = dict(zip(movable, design.spans[1:], strict=True))
    orders = [spans[each].start + _rising_order(tariff, each.draft) for each in movable]
    converged = _solve_in_order(fit, is_free, orders)
    shift = expected.shift_to(average, fit.linear_predictor)
    return Refit(
        tables=tables,
        values=[_values(each, fit, spans.get(each)) for each in tables],
        base=float(fit.values[0] + shift),
        linear_predictor=fit.linear_predictor + shift,
        fit=fit,
        spans=[spans.get(each) for each in tables],
        is_free=is_free,
        converged=converged,
    )


def _stiffness(draft: Draft) -> Array:
    is_pair = len(draft.old.axes) == 2
    return np.array(
        [_STIFFNESS_OF_A_PAIR if is_pair and not cell.kind else _STIFFNESS for cell in draft.cells]
    )


def _values(table: Placed, fit: CellFit, span: slice | None) -> Array:
    """A free cell with no rows, such as that of other levels, moves as its table does."""
    if span is None:
        return table.draft.values
    values, information = fit.values[span], fit.information[span]
    mean_change = np.average(values - table.draft.values, weights=information)
    return np.where(table.is_free & (information == 0), values + mean_change, values)


def _rising_order(tariff: Tariff, draft: Draft) -> Array:
    """The cells of bands from the lowest value up, if they only rise or fall, edited or not."""
    axis, *others = draft.grid.axes
    if others or not tariff.info[axis.index].is_ordered:
        return np.zeros(0, np.intp)
    bands = np.array([cell for cell, _ in groupby(draft.cell_of_square[axis.groups[:-1]])])
    steps = np.diff(draft.values[bands])
    old_steps = np.diff(draft.old.values[draft.old.axes[0].groups[:-1], 0])
    for sign in (1, -1):
        is_monotone = (sign * np.append(steps, old_steps) >= -_SAME_VALUE).all() and old_steps.any()
        if is_monotone and np.count_nonzero(old_steps) + 1 >= _FEWEST_BANDS_OF_A_DIRECTION:
            return bands[::sign]
    return np.zeros(0, np.intp)


def _solve_in_order(fit: CellFit, is_free: Array, orders: Sequence[Array]) -> bool:
    """Pool any neighbours that the refit would put out of order, and fit again."""
    parameter = np.where(is_free, np.arange(len(is_free)), HELD)
    neighbours = [pair for order in orders for pair in pairwise(order.tolist())]
    while True:
        converged = fit.solve(parameter)
        values = fit.values.copy()
        for lower, upper in neighbours:
            pair = parameter[[lower, upper]]
            if values[lower] <= values[upper] + _SAME_VALUE or (pair == HELD).all():
                continue
            pooled = np.isin(parameter, pair[pair != HELD])
            held = [cell for cell in (lower, upper) if parameter[cell] == HELD]
            values[pooled] = values[held[0]] if held else values[pooled].mean()
            parameter[pooled] = pair.min()
        if np.array_equal(values, fit.values):
            return converged
        fit.move_to(values)


def revised_tables(old: Tables, refit: Refit, placing: Placing, volume: Array) -> Tables:
    """No interval is kept, since each allowed for the other tables as they were fitted."""
    tables = [
        _filed(each.draft, values, placing, volume)
        for each, values in zip(refit.tables, refit.values, strict=True)
    ]
    if not any(each.draft.is_edited for each in refit.tables):
        # Tables were only locked or rebased, and so the intervals of those in their old terms hold.
        tables = [
            new if each.draft.is_rebased else structs.replace(new, errors=each.draft.old.errors)
            for each, new in zip(refit.tables, tables, strict=True)
        ]
    return structs.replace(old, base=np.array([refit.base]), tables=tuple(tables))


def _filed(draft: Draft, values: Array, placing: Placing, volume: Array) -> RatingTable:
    shape = draft.grid.exposure.shape
    exposure = draft.old.exposure
    if draft.has_new_axes:
        squares = placing.cells(draft.grid)
        totals, n_rows = (
            np.bincount(squares, each, draft.grid.exposure.size) for each in (volume, None)
        )
        exposure = untelling_exposure(totals, n_rows, len(shape)).reshape(shape)
    terms = values[draft.cell_of_square].reshape(*shape, 1)
    return structs.replace(
        draft.grid, values=terms, errors=np.full_like(terms, np.nan), exposure=exposure
    )
