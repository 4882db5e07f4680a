"""From an edited file to a draft of each tariff. A fault stops it before anything is changed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from rowkin.errors import listing
from rowkin.export.tariff import Tariff
from rowkin.findings import Finding, counted
from rowkin.persistence.revisions import Revisions, TableLocks
from rowkin.predictors.cells import base_cell
from rowkin.predictors.tables import RatingTable, Tables
from rowkin.records import Array
from rowkin.revising.drafts import Draft, TariffDraft, draft_of, term_of
from rowkin.revising.entries import Entries, Entry, read_entries, rows_by_table
from rowkin.revising.numbers import Rounding, check_factor
from rowkin.revising.parts import Partition, partition
from rowkin.revising.rates import Rate, RateEntry, rate_entries
from rowkin.revising.sheets import Faults, read_sheets, value_heading
from rowkin.spelling import option

# So many values that equal the fitted ones to this share cannot have been typed.
_FEWEST_STALE_CELLS = 3
_SAME_SHARE = 1e-8
# Judgement seldom moves a factor further, and a slipped decimal mark does.
_LARGE_RATIO = 5
# In a smaller tariff, most cells may well be edited.
_FEWEST_CELLS_OF_WHOLESALE = 20
# Those of the workbook. Rounding to as many is not worth a word.
_DECIMALS_SHOWN = 4


class _Table(NamedTuple):
    """One table as read, with the locks and the fitted values that the model has for it."""

    tariff: Tariff
    read: Entries
    locks: TableLocks
    fitted: Array | None

    @property
    def name(self) -> str:
        return self.tariff.name(self.read.table)

    @property
    def shown(self) -> Array:
        return self.tariff.shown(self.read.table.values.ravel())


def read_edits(
    edits: Any,
    tariffs: Mapping[str, Tariff],
    revisions: Revisions | None,
    *,
    lock: Collection[str] = (),
    unlock: Collection[str] = (),
) -> tuple[dict[str, TariffDraft], list[Finding]]:
    """`lock` and `unlock` hold the full names of tables."""
    faults = Faults()
    sheets = read_sheets(edits)
    rows = rows_by_table(sheets, tariffs, faults)
    tables = {
        peril: list(_read_tables(tariff, rows, revisions, faults))
        for peril, tariff in tariffs.items()
    }
    rates = {peril: rate_entries(tariff, rows, faults) for peril, tariff in tariffs.items()}
    every_table = [table for of_peril in tables.values() for table in of_peril]
    rounding = Rounding.of(_typed_beside_old(every_table, rates))
    comparison = _Comparison(rounding, every_table, faults)
    fitted = revisions.fitted if revisions else {}
    imposed = {
        peril: comparison.changed_rates(tariff, rates[peril], fitted.get(peril))
        for peril, tariff in tariffs.items()
    }
    for table in every_table:
        comparison.check_values(table)
    faults.stop_if_any()

    drafts = {}
    for peril, tariff in tariffs.items():
        of_tables = [
            comparison.draft(table, is_locked=table.name in lock, is_unlocked=table.name in unlock)
            for table in tables[peril]
        ]
        if not faults:
            drafts[peril] = _tariff_draft(
                tariff, list(filter(None, of_tables)), imposed[peril], rounding
            )
    faults.stop_if_any()
    is_whole = any(sheet.is_grid and not sheet.holds_members for sheet in sheets)
    return drafts, list(comparison.findings(is_whole=is_whole))


def _read_tables(
    tariff: Tariff, rows: Mapping[str, Any], revisions: Revisions | None, faults: Faults
) -> Iterator[_Table]:
    tables = tariff.predictor.tables
    locks = revisions.locks.get(tariff.peril) if revisions else None
    fitted = revisions.fitted.get(tariff.peril) if revisions else None
    for index, table in enumerate(tables):
        own_rows = rows[tariff.name(table)]
        if tariff.predictor.is_of_time(table):
            # Its rows are among the rates.
            own_rows = replace(own_rows, values=[])
        first = fitted.tables[index].values.ravel() if fitted else None
        is_alike = first is not None and first.size == table.values.size
        yield _Table(
            tariff,
            read_entries(tariff, table, own_rows, faults),
            locks[index] if locks else TableLocks(base_cell=base_cell(table)),
            tariff.shown(first) if first is not None and is_alike else None,
        )


def _typed_beside_old(
    tables: Sequence[_Table], rates: Mapping[str, Sequence[RateEntry]]
) -> Iterator[tuple[float, float]]:
    entries = [
        (each.typed, table.shown[each.old_cells]) for table in tables for each in table.read.entries
    ]
    entries += [(each.typed, each.old) for of_peril in rates.values() for each in of_peril]
    for typed, old in entries:
        if not np.isnan(typed):
            yield typed, float(old[np.abs(old - typed).argmin()])


def _tariff_draft(
    tariff: Tariff, tables: Sequence[Draft], rates: Sequence[Rate], rounding: Rounding
) -> TariffDraft:
    """A base rate that only makes up for a table's new base cell is no edit."""
    rebased = [each for each in tables if any(cell.kind == "rebased" for cell in each.cells)]
    made_up = float(tariff.shown(tariff.predictor.base + sum(each.shift for each in rebased))[0])
    kept = []
    for rate in rates:
        if rate.role != "base":
            kept.append(rate)
        elif not rounding.explains(float(tariff.shown(np.array(rate.value))), made_up):
            # The file's base rate goes with its own base cells, which may not show 1.
            shift = sum(each.shift for each in tables) - sum(each.shift for each in rebased)
            kept.append(rate._replace(value=rate.value + shift))
    return TariffDraft(tariff=tariff, tables=tables, rates=kept)


class _Comparison:
    """Tells the values that were changed from those that were only rounded, and keeps count."""

    def __init__(self, rounding: Rounding, tables: Sequence[_Table], faults: Faults) -> None:
        self._rounding = rounding
        self._faults = faults
        self._tables = tables
        self._left_out: dict[str, list[str]] = {}
        self._large: list[str] = []
        self._drafts: list[Draft] = []
        changed = [
            (table, entry)
            for table in tables
            for entry in table.read.entries
            if not np.isnan(entry.typed) and self._kept_cell(entry, table.shown) is None
        ]
        stale = {entry.row: cell for table, entry in changed if (cell := _stale(table, entry)) >= 0}
        is_earlier_file = len(stale) >= max(_FEWEST_STALE_CELLS, len(changed) / 2)
        self._stale = stale if is_earlier_file else {}

    def _kept_cell(self, entry: Entry, shown: Array) -> int | None:
        old = shown[entry.old_cells]
        nearest = np.abs(old - entry.typed).argmin()
        is_kept = self._rounding.explains(entry.typed, float(old[nearest]))
        return int(entry.old_cells[nearest]) if is_kept else None

    def check_values(self, table: _Table) -> None:
        shown = table.shown
        for entry in table.read.entries:
            if not np.isnan(entry.typed) and self._kept_cell(entry, shown) is None:
                self._check(table.tariff, entry, shown[entry.old_cells])

    def _check(self, tariff: Tariff, entry: Entry | RateEntry, old: Array) -> bool:
        heading = value_heading(entry.row)
        if not tariff.task.family.scale.is_multiplicative:
            return True
        with self._faults.at(entry.row, heading):
            if check_factor(entry.typed, old) > _LARGE_RATIO:
                self._large.append(entry.row.place(heading))
            return True
        return False

    def changed_rates(
        self, tariff: Tariff, entries: Sequence[RateEntry], fitted: Tables | None
    ) -> list[Rate]:
        rates: dict[str, Rate] = {}
        for entry in entries:
            known = entry.old.tolist()
            if self._stale and fitted and entry.role == "base":
                known += tariff.shown(fitted.base).tolist()
            if np.isnan(entry.typed) or any(
                self._rounding.explains(entry.typed, each) for each in known
            ):
                continue
            place = entry.row.place(value_heading(entry.row))
            if entry.role is None:
                fault = "changes a past period. Only the last two rows of a trend can be edited."
                self._faults.add(place, fault)
            elif entry.role in rates:
                self._faults.add(place, "gives a second value for one rate. Delete a row.")
            elif self._check(tariff, entry, entry.old):
                value = term_of(tariff, entry.typed)
                rates[entry.role] = Rate(entry.role, entry.label, value, entry.row.reason())
        return list(rates.values())

    def draft(self, table: _Table, *, is_locked: bool, is_unlocked: bool) -> Draft | None:
        """None if the table has a fault."""
        n_faults = len(self._faults)
        rebasing = self._new_base(table)
        if rebasing is not None:
            old = table.read.table
            table = _rebased(table, rebasing)
        shown = table.shown
        found = partition(
            table.read,
            lambda entry: self._stale.get(entry.row, self._kept_cell(entry, shown)),
            self._faults,
        )
        if len(self._faults) > n_faults:
            return None
        if table.read.entries and found.left_out:
            self._left_out[table.name] = found.left_out
        if is_locked:
            _impose_all(table, found)
        locks = TableLocks(base_cell=table.locks.base_cell) if is_unlocked else table.locks
        draft = draft_of(table.tariff, table.read, found, locks)
        if rebasing is not None:
            draft = _as_rebased(draft, old, rebasing)
        self._drafts.append(draft)
        return draft.released(table.locks.locked_cells) if is_unlocked else draft

    def _new_base(self, table: _Table) -> int | None:
        """The cell by which the whole table was divided, if that explains more of its values."""
        values = table.read.table.values.ravel()
        entries = [entry for entry in table.read.entries if not np.isnan(entry.typed)]
        neutral = table.tariff.shown(np.zeros(1))[0]
        candidates = {int(each.old_cells[0]) for each in entries if each.typed == neutral}
        if table.locks.base_cell in candidates:
            return None

        def n_kept(base: int) -> int:
            shown = table.tariff.shown(values - values[base])
            return sum(self._kept_cell(entry, shown) is not None for entry in entries)

        best = max([table.locks.base_cell, *sorted(candidates)], key=n_kept)
        # Any value that is set to 1 explains itself.
        return best if best != table.locks.base_cell and n_kept(best) > 1 else None

    def findings(self, *, is_whole: bool) -> Iterator[Finding]:
        if self._stale:
            yield Finding(
                "earlier_file",
                "The edits were made in the tables as first fitted, and not in this model's own. "
                f"{counted(len(self._stale), 'row')} still showed the fitted values, and were "
                "taken as unedited.",
                "medium",
            )
        for name, labels in self._left_out.items():
            yield Finding(
                "missing_rows",
                f"The edits lack {counted(len(labels), 'cell')} of {name!r}, in whole or in part, "
                f"from {labels[0]!r} on. What is missing counts as unedited. To merge it, add it "
                "to another row.",
                "medium",
            )
        absent = [
            table.name
            for table in self._tables
            if not (table.read.entries or table.tariff.predictor.is_of_time(table.read.table))
        ]
        if absent and is_whole:
            yield Finding(
                "missing_tables",
                f"The edits lack {listing(absent, most=5)}, which count as unedited. To take a "
                "table out, give all its cells the value of its base cell.",
                "medium",
            )
        if self._large:
            others = f", like {len(self._large) - 1:,} more," if self._large[1:] else ""
            message = (
                f"The value in {self._large[0]}{others} changed more than {_LARGE_RATIO}-fold."
            )
            yield Finding("large_edit", f"{message} Check its decimal mark.", "medium")
        yield from self._wholesale_findings()

    def _wholesale_findings(self) -> Iterator[Finding]:
        kinds = [cell.kind for draft in self._drafts for cell in draft.cells]
        if len(kinds) >= _FEWEST_CELLS_OF_WHOLESALE and kinds.count("set") > len(kinds) / 2:
            message = (
                f"{kinds.count('set'):,} of the {len(kinds):,} cells differ from the model's, and "
                "are now locked. Check that the file was made from this model."
            )
            yield Finding("most_cells_edited", message, "medium")
        decimals = self._rounding.decimals
        if decimals and decimals < _DECIMALS_SHOWN:
            message = (
                f"The file is rounded to {decimals} decimals. Cells that differ by no more are "
                f"not locked, and keep their full digits; {option('lock')} takes a table as typed."
            )
            yield Finding("rounded_file", message)


def _stale(table: _Table, entry: Entry) -> int:
    """The cell whose value as first fitted a row shows, unless that is locked. Otherwise -1."""
    cell = int(entry.old_cells[0])
    if table.fitted is None or cell in table.locks.locked_cells:
        return -1
    return cell if abs(entry.typed - table.fitted[cell]) <= _SAME_SHARE * abs(entry.typed) else -1


def _rebased(table: _Table, base: int) -> _Table:
    old = table.read.table
    rebased = structs.replace(old, values=old.values - old.values.ravel()[base])
    locks = structs.replace(table.locks, base_cell=base)
    return table._replace(read=replace(table.read, table=rebased), locks=locks)


def _as_rebased(draft: Draft, old: RatingTable, base: int) -> Draft:
    cells = list(draft.cells)
    cell = cells[draft.base_cell]
    cells[draft.base_cell] = replace(cell, kind=cell.kind or "rebased")
    return replace(draft, old=old, cells=cells, shift=float(old.values.ravel()[base]))


def _impose_all(table: _Table, found: Partition) -> None:
    """Take every value exactly as it stands, but for those that are locked so already."""
    for part in found.parts:
        if part.kept_cell is None or part.kept_cell == table.locks.base_cell:
            continue
        old = float(table.shown[part.kept_cell])
        typed = part.entries[0].typed if part.entries else old
        typed = typed if typed > 0 or old <= 0 else old
        if typed != old or part.kept_cell not in table.locks.locked_cells:
            part.typed, part.kept_cell = typed, None
