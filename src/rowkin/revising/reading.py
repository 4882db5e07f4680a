"""From an edited file to a draft of each tariff. A fault stops it before anything is changed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from rowkin.errors import listing
from rowkin.findings import Finding, counted
from rowkin.handover.tariff import Tariff
from rowkin.persistence.revisions import Revisions, TableLocks
from rowkin.predictors.cells import base_cell
from rowkin.records import Array
from rowkin.revising.comparison import Comparison, Typed
from rowkin.revising.drafts import Draft, TariffDraft, draft_of
from rowkin.revising.entries import Entries, Entry, TableRows, read_entries, rows_by_table
from rowkin.revising.parts import Partition, partition
from rowkin.revising.rates import Rate, changed_rates, rate_entries
from rowkin.revising.sheets import Faults, read_sheets

# In a smaller tariff, most cells may well be edited.
_FEWEST_CELLS_OF_WHOLESALE = 20
# A CSV file that Excel saved keeps about ten digits.
_SPREADSHEET_ROUNDING = 1e-8


@dataclass(frozen=True, kw_only=True)
class _Table:
    """One table as read, with the model's locks and first values for it, and its own faults."""

    tariff: Tariff
    read: Entries
    locks: TableLocks
    fitted: Array
    faults: Faults

    @property
    def name(self) -> str:
        return self.tariff.name(self.read.table)

    @cached_property
    def shown(self) -> Array:
        return self.tariff.shown(self.read.table.values.ravel())

    @cached_property
    def typed(self) -> list[Typed]:
        return [
            Typed(each.row, each.typed, self.shown[each.old_cells], self.fitted)
            for each in self.read.entries
        ]

    def kept_cell(self, entry: Entry, comparison: Comparison) -> int | None:
        """The old cell whose value a row still shows."""
        kept = comparison.kept(entry.row, entry.typed, self.shown[entry.old_cells])
        return None if kept is None else int(entry.old_cells[kept])

    def based_on(self, cell: int) -> _Table:
        """The same, with the model's values set against another base cell."""
        old = self.read.table
        rebased = structs.replace(old, values=old.values - old.values.ravel()[cell])
        locks = structs.replace(self.locks, base_cell=cell)
        return replace(self, read=replace(self.read, table=rebased), locks=locks)


def read_edits(
    edits: Any,
    tariffs: Mapping[str, Tariff],
    revisions: Revisions,
    *,
    lock: Collection[str] = (),
    unlock: Collection[str] = (),
) -> tuple[dict[str, TariffDraft], list[Finding]]:
    """`lock` and `unlock` hold the full names of tables."""
    faults = Faults()
    sheets = read_sheets(edits)
    rows = rows_by_table(sheets, tariffs, faults)
    tables = [each for tariff in tariffs.values() for each in _tables(tariff, rows, revisions)]
    rates = {
        peril: rate_entries(tariff, rows, revisions.fitted.get(peril), faults)
        for peril, tariff in tariffs.items()
    }
    typed = [each for table in tables for each in table.typed]
    typed += [each.typed for of_peril in rates.values() for each in of_peril]
    comparison = Comparison(typed)
    imposed = {
        peril: changed_rates(tariffs[peril], each, comparison, faults)
        for peril, each in rates.items()
    }
    by_peril: dict[str, list[Draft]] = {peril: [] for peril in tariffs}
    findings: list[Finding] = []
    for table in tables:
        based = _with_new_base(table, comparison)
        found = _partition(based, comparison)
        faults.update(table.faults)
        if found and not faults:
            draft = _draft(
                table, based, found, is_locked=table.name in lock, is_unlocked=table.name in unlock
            )
            by_peril[table.tariff.peril].append(draft)
            if not comparison.is_list_of_changes:
                findings += _missing_rows(table, found)
            findings += _base_findings(table, draft)
    faults.stop_if_any()
    is_from_file = any(sheet.is_grid and not sheet.holds_members for sheet in sheets)
    if is_from_file and not comparison.is_list_of_changes:
        findings += _missing_tables(tables)
    drafts = {
        peril: _tariff_draft(tariffs[peril], by_peril[peril], imposed[peril], comparison)
        for peril in tariffs
    }
    return drafts, [*findings, *comparison.findings(), *_wholesale_findings(drafts)]


def _tables(
    tariff: Tariff, rows: Mapping[str, TableRows], revisions: Revisions
) -> Iterator[_Table]:
    locks = revisions.locks.get(tariff.peril)
    fitted = revisions.fitted.get(tariff.peril)
    for index, table in enumerate(tariff.predictor.tables):
        # The rows of the table of time are read with the rates.
        own_rows = TableRows() if tariff.predictor.is_of_time(table) else rows[tariff.name(table)]
        faults = Faults()
        yield _Table(
            tariff=tariff,
            read=read_entries(tariff, table, own_rows, faults),
            locks=locks[index] if locks else TableLocks(base_cell=base_cell(table)),
            fitted=tariff.shown(fitted.tables[index].values.ravel() if fitted else np.zeros(0)),
            faults=faults,
        )


def _with_new_base(table: _Table, comparison: Comparison) -> _Table:
    """Set against the cell by which the whole table was divided, if that explains more values."""
    entries = [entry for entry in table.read.entries if not np.isnan(entry.typed)]
    neutral = table.tariff.shown(np.zeros(1))[0]
    candidates = {int(each.old_cells[0]) for each in entries if each.typed == neutral}
    if table.locks.base_cell in candidates or not candidates:
        return table

    def n_kept(based: _Table) -> int:
        return sum(based.kept_cell(entry, comparison) is not None for entry in entries)

    best = max([table, *map(table.based_on, sorted(candidates))], key=n_kept)
    # Any one value that is set to 1 explains itself.
    return best if n_kept(best) > 1 else table


def _partition(table: _Table, comparison: Comparison) -> Partition | None:
    """None if a row cannot be read, which would look like a gap."""
    is_readable = not table.faults
    comparison.check(table.tariff, table.typed, table.faults)
    if not is_readable:
        return None
    return partition(table.read, lambda entry: table.kept_cell(entry, comparison), table.faults)


def _draft(
    table: _Table, based: _Table, found: Partition, *, is_locked: bool, is_unlocked: bool
) -> Draft:
    if is_locked:
        _take_as_typed(based, found)
    locks = TableLocks(base_cell=based.locks.base_cell) if is_unlocked else based.locks
    draft = draft_of(table.tariff, based.read, found, locks)
    if based is not table:
        old = table.read.table
        draft = replace(
            draft.marked("rebased"), old=old, shift=float(old.values.ravel()[locks.base_cell])
        )
    if is_unlocked:
        return draft.released(table.locks.locked_cells)
    return draft.locked() if is_locked else draft


def _take_as_typed(table: _Table, found: Partition) -> None:
    """Impose even the values that were only rounded."""
    for part in found.parts:
        if part.entries and part.kept_cell is not None:
            typed, old = part.entries[0].typed, table.shown[part.kept_cell]
            if typed != 0 and not np.isclose(typed, old, rtol=_SPREADSHEET_ROUNDING, atol=0):
                part.typed, part.kept_cell = typed, None


def _tariff_draft(
    tariff: Tariff, tables: Sequence[Draft], rates: Sequence[Rate], comparison: Comparison
) -> TariffDraft:
    """A base rate that only makes up for a table's new base cell is no edit."""
    of_rebasing = sum(each.shift for each in tables if each.is_rebased)
    made_up = float(tariff.shown(tariff.predictor.base + of_rebasing)[0])
    kept = []
    for rate in rates:
        if rate.role != "base":
            kept.append(rate)
        elif not comparison.rounding.explains(float(tariff.shown(np.array(rate.value))), made_up):
            # The file's base rate goes with its own base cells, which may not show 1.
            shift = sum(each.shift for each in tables) - of_rebasing
            kept.append(rate._replace(value=rate.value + shift))
    return TariffDraft(tariff=tariff, tables=tables, rates=kept)


def _missing_rows(table: _Table, found: Partition) -> Iterator[Finding]:
    if table.read.entries and found.left_out:
        message = (
            f"The edits lack {counted(len(found.left_out), 'cell')} of {table.name!r}, in whole or "
            f"in part, such as {found.left_out[0]!r}. What is missing counts as unedited. To merge "
            "it, add it to another row."
        )
        yield Finding("missing_rows", message, "medium")


def _base_findings(table: _Table, draft: Draft) -> Iterator[Finding]:
    if draft.shift and not draft.is_rebased:
        typed, neutral = table.tariff.shown(np.array([draft.shift, 0]))
        message = (
            f"The base cell of {table.name!r} was given {typed:.4g}, and stays at {neutral:g}. The "
            "other cells are set against that value and locked, which prices them as typed."
        )
        yield Finding("base_cell_edited", message)


def _missing_tables(tables: Sequence[_Table]) -> Iterator[Finding]:
    absent = [
        table.name
        for table in tables
        if not (table.read.entries or table.tariff.predictor.is_of_time(table.read.table))
    ]
    if absent:
        message = (
            f"The edits lack {listing(absent, most=5)}. A table that is missing counts as "
            "unedited. To take one out, give all its cells the value of its base cell."
        )
        yield Finding("missing_tables", message, "medium")


def _wholesale_findings(drafts: Mapping[str, TariffDraft]) -> Iterator[Finding]:
    kinds = [cell.kind for each in drafts.values() for table in each.tables for cell in table.cells]
    if len(kinds) >= _FEWEST_CELLS_OF_WHOLESALE and kinds.count("set") > len(kinds) / 2:
        message = (
            f"{kinds.count('set'):,} of the {len(kinds):,} cells differ from the model's, and are "
            "now locked. Check that the file was made from this model."
        )
        yield Finding("most_cells_edited", message, "medium")
