"""What each edit costs in fit, and what it does to the prices of its own rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec import structs

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.findings import Finding
from rowkin.handover.tariff import Tariff
from rowkin.persistence.revisions import Edit
from rowkin.records import Array
from rowkin.revising.drafts import Draft, mean_value
from rowkin.revising.likelihood import Likelihood
from rowkin.revising.refitting import Refit
from rowkin.spelling import option
from rowkin.stats.intervals import Z_95

# Below this change in a row's linear predictor, that in its deviance is mostly rounding.
_SMALLEST_SECANT = 1e-9
# A smaller edit is lost among the answers to the others.
_LEAST_EDIT_FOLLOWED = 0.02
_MOST_TAKEN_BACK = 0.5
# Enough to tell whether that much is taken back.
_ROWS_FOLLOWED = 100_000
_EVERY_CELL = "(every cell)"
_MOST_LABELS = 3
_LONGEST_LABEL = 120


@dataclass(frozen=True, kw_only=True)
class Change:
    """The rows' linear predictor `before` and `after`, and what judges between the two."""

    before: Array
    after: Array
    likelihood: Likelihood
    controls: Array

    def deviances(self) -> Array:
        """What the change adds to each row's."""
        deviances = self.likelihood.deviances
        return deviances(self.after + self.controls) - deviances(self.before + self.controls)

    def price_changes(self, cells: Array, n_cells: int) -> list[float | None]:
        """For each cell, as a share. None where that would mean nothing, or tell of a few rows."""
        likelihood = self.likelihood
        before, after = (
            np.bincount(cells, likelihood.volume * likelihood.mean(each), n_cells)
            for each in (self.before, self.after)
        )
        is_shown = (np.bincount(cells, minlength=n_cells) >= FEWEST_ROWS) & (before > 0)
        return [
            float(after[each] / before[each] - 1) if is_shown[each] else None
            for each in range(n_cells)
        ]

    @property
    def total(self) -> float | None:
        return self.price_changes(np.zeros(len(self.before), np.intp), 1)[0]


def edits_of(tariff: Tariff, refit: Refit, change: Change, deviances: Array) -> list[Edit]:
    """`deviances` are the change's, whose sum the edits' costs share out."""
    edits = []
    for table, values, costs in zip(
        refit.tables, refit.values, _costs(refit, change, deviances), strict=True
    ):
        draft = table.draft
        if not draft.is_touched:
            continue
        price_changes = change.price_changes(table.cells, len(values))
        labels = _Labels(tariff, draft)
        edits += [
            structs.replace(
                _edit(tariff, draft, labels, index, values[index]),
                price_change=price_changes[index] if draft.cells[index].is_changed else None,
                cost=float(costs[index]),
            )
            for index in dict.fromkeys(draft.cell_of_square.tolist())
            if draft.cells[index].kind
        ]
    return edits


def _edit(tariff: Tariff, draft: Draft, labels: _Labels, index: int, value: float) -> Edit:
    cell = draft.cells[index]
    assert cell.kind is not None
    # What was typed is logged as it was typed, though the table is then divided by its base cell.
    after = value if draft.is_rebased else value + draft.shift
    low, high = (
        _old_interval(tariff, draft, cell.old_cells) if not draft.is_rebased else (None, None)
    )
    return Edit(
        table=tariff.name(draft.old),
        cell=_EVERY_CELL if cell.kind == "locked" else labels.new(index),
        made_from=labels.old(cell.old_cells) if cell.kind in ("merged", "split", "moved") else "",
        kind=cell.kind,
        before=float(tariff.shown(np.array(mean_value(draft.old, cell.old_cells)))),
        after=float(tariff.shown(np.array(after))),
        low=low,
        high=high,
        is_locked=cell.is_locked or cell.kind == "locked",
        reason=cell.reason,
    )


def _costs(refit: Refit, change: Change, deviances: Array) -> list[Array]:
    """For each table, each cell's Aumann-Shapley share of the added deviance.

    A row's added deviance is shared out as the change in its linear predictor is. An edit is
    charged with its own part of that, and with the free cells' answer to it. A cell that an edit
    has freed also draws an answer, by the pull of its rows.
    """
    moved = change.after - change.before
    is_moved = np.abs(moved) > _SMALLEST_SECANT
    tangent = -2 * change.likelihood.gradient(change.before + change.controls)
    slope = np.where(is_moved, deviances / np.where(is_moved, moved, 1), tangent)
    fit = refit.fit
    cost_of_pull, slope = fit.answer(slope, refit.is_free)
    of_pull = cost_of_pull * fit.design.totals(fit.likelihood.gradient(change.before))
    is_edit = [np.array([cell.is_changed for cell in each.draft.cells]) for each in refit.tables]
    costs = []
    for table, span, mask in zip(refit.tables, refit.spans, is_edit, strict=True):
        cost = np.zeros(len(mask)) if span is None else of_pull[span]
        if mask.any():
            cost += np.bincount(table.cells, slope * table.change(table.draft.values), len(mask))
        costs.append(cost * mask)
    # The answer is only nearly linear. What that leaves over goes to the edits by their size.
    left_over = deviances.sum() - sum(each.sum() for each in costs)
    sizes = [(np.abs(each) + 1e-300) * mask for each, mask in zip(costs, is_edit, strict=True)]
    total_size = sum(each.sum() for each in sizes) or 1
    return [each + left_over * (size / total_size) for each, size in zip(costs, sizes, strict=True)]


def _old_interval(tariff: Tariff, draft: Draft, cells: Array) -> tuple[float | None, float | None]:
    half_width = Z_95 * draft.old.errors.ravel()[cells[0]]
    if len(cells) > 1 or not half_width > 0:
        return None, None
    low, high = tariff.shown(
        draft.old.values.ravel()[cells[0]] + np.array([-half_width, half_width])
    )
    return float(low), float(high)


class _Labels:
    def __init__(self, tariff: Tariff, draft: Draft) -> None:
        self._draft = draft
        self._old = tariff.labels(draft.old)
        self._new = tariff.labels(draft.grid)

    def old(self, cells: Array) -> str:
        return self._named(self._old, cells)

    def new(self, cell: int) -> str:
        return self._named(self._new, np.flatnonzero(self._draft.cell_of_square == cell))

    @staticmethod
    def _named(labels: list[list[str]], squares: Array) -> str:
        places = np.column_stack(np.unravel_index(squares[:_MOST_LABELS], tuple(map(len, labels))))
        names = [
            " × ".join(_shortened(of_axis[row]) for of_axis, row in zip(labels, place, strict=True))
            for place in places
        ]
        n_more = len(squares) - _MOST_LABELS
        return "; ".join(names) + (f"; and {n_more:,} more" if n_more > 0 else "")


def _shortened(label: str) -> str:
    return (
        label
        if len(label) <= _LONGEST_LABEL
        else f"{label[:_LONGEST_LABEL].rpartition(', ')[0]}, …"
    )


def taken_back(tariff: Tariff, refit: Refit, volume: Array) -> Iterator[Finding]:
    """Where the free cells of other tables undo most of an imposed factor."""
    rows = slice(None, None, len(volume) // _ROWS_FOLLOWED + 1)
    volume = volume[rows]
    tables = list(zip(refit.tables, refit.values, strict=True))
    for table, values in tables:
        draft = table.draft
        is_imposed = np.array([cell.is_changed and cell.is_locked for cell in draft.cells])
        # A pair's edit is meant to be evened out by the tables of its own columns.
        others = [
            (other, of_other - other.draft.values)
            for other, of_other in tables
            if not set(other.draft.old.feature_indices) <= set(draft.old.feature_indices)
        ]
        if not (is_imposed.any() and others):
            continue
        contrasts = partial(_contrasts, table.cells[rows], len(values), volume)
        edit = contrasts(table.change(values)[rows])
        least = _LEAST_EDIT_FOLLOWED if tariff.task.family.scale.is_multiplicative else 0
        followed = np.flatnonzero(is_imposed & (np.abs(edit) > least))
        answers = np.array([contrasts(moves[other.cells[rows]]) for other, moves in others])
        shares = -answers[:, followed] / edit[followed]
        if (shares.sum(axis=0) > _MOST_TAKEN_BACK).any():
            worst = shares.sum(axis=0).argmax()
            name = tariff.name(others[shares[:, worst].argmax()][0].draft.old)
            message = (
                f"The refit takes back {min(shares[:, worst].sum(), 1):.0%} of the edit to "
                f"{_Labels(tariff, draft).new(followed[worst])!r} in {tariff.name(draft.old)!r}, "
                f"above all through {name!r}, which tells the same rows apart. "
                f"{option('lock', name)} keeps that table as it is."
            )
            yield Finding("edit_taken_back", message, "medium")


def _contrasts(cells: Array, n_cells: int, volume: Array, by_row: Array) -> Array:
    """The mean in each cell, less that of all rows. Zero in a cell with no rows."""
    centred = by_row - np.average(by_row, weights=volume)
    totals = np.bincount(cells, volume, n_cells)
    return np.bincount(cells, volume * centred, n_cells) / np.where(totals > 0, totals, 1)
