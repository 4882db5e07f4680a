"""The cells of an edited table: which pieces go together, and what value each set is given."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from rowkin.handover.conditions import AXIS_KEYS
from rowkin.records import Array
from rowkin.revising.division import Division
from rowkin.revising.entries import Entries, Entry
from rowkin.revising.sheets import Faults, value_heading

UNCOVERED = -1


@dataclass(kw_only=True)
class Part:
    """Pieces that share one value. With no `entries`, they are some that the file leaves out.

    Attributes
    ----------
    typed
        The value that is imposed on it, as filed. None if the file changes none.
    kept_cell
        Otherwise the old cell whose value it shows. None if it is empty, to be refitted.
    """

    entries: list[Entry] = field(default_factory=list)
    typed: float | None = None
    kept_cell: int | None = None


@dataclass(frozen=True)
class Partition:
    """`owner` gives each piece's part. `left_out` names the cells that the file lacks."""

    parts: list[Part]
    owner: Array
    left_out: list[str]


def partition(read: Entries, kept_cell: Callable[[Entry], int | None], faults: Faults) -> Partition:
    """`kept_cell` gives the old cell whose value a row still shows, if there is one."""
    parts = [
        part for entries in _cells(read) for part in _parts_of_cell(entries, kept_cell, faults)
    ]
    owner = _owners(read, parts, faults)
    is_partial = any(entry.row.sheet.is_partial for entry in read.entries)
    if not is_partial:
        _check_gaps(read, parts, owner, faults)
    left_out = _restore(read, parts, owner)
    return Partition(parts, owner, [] if is_partial else left_out)


def _cells(read: Entries) -> list[list[Entry]]:
    """Rows of one number are one cell. Any other row is a cell of its own."""
    has_bands = len(read.divisions) == 1 and read.divisions[0].n_bands
    by_number: dict[object, list[Entry]] = defaultdict(list)
    for entry in read.entries:
        number = _number(entry)
        others = by_number.get(number, ()) if has_bands else ()
        is_copy = any(_split_a_band(read.divisions[0], entry, other) for other in others)
        by_number[entry.row if is_copy or not number else number].append(entry)
    return list(by_number.values())


def _number(entry: Entry) -> str:
    sheet = entry.row.sheet
    if not sheet.is_lookup:
        return ""
    if sheet.first_of("cell") or len(entry.old_cells) > 1:
        return entry.row.text("cell")
    # With that column gone, the levels of a cell must still stay together.
    return str(entry.old_cells[0] + 1)


def _split_a_band(division: Division, *entries: Entry) -> bool:
    """A row that was copied to split a band still has that band's number."""
    first, second = (each.pieces[0][each.pieces[0] < division.n_bands] for each in entries)
    old_band = np.cumsum(np.diff(division.old_rows, prepend=0) != 0)
    return bool(np.isin(old_band[first], old_band[second]).any())


def _parts_of_cell(
    entries: Sequence[Entry], kept_cell: Callable[[Entry], int | None], faults: Faults
) -> Iterator[Part]:
    """A row with a value of its own leaves its cell, unless the cell was merged to share it."""
    changed: dict[float, list[Entry]] = defaultdict(list)
    rest = Part()
    is_emptied = False
    for entry in entries:
        kept = None if np.isnan(entry.typed) else kept_cell(entry)
        if kept is None and not np.isnan(entry.typed):
            changed[entry.typed].append(entry)
            continue
        rest.entries.append(entry)
        is_emptied |= kept is None
        rest.kept_cell = kept if rest.kept_cell is None else rest.kept_cell
    if is_emptied:
        rest.kept_cell = None
    is_merged = len({tuple(entry.old_cells) for entry in entries}) > 1
    if changed and is_merged:
        first, *others = (of_value[0] for of_value in changed.values())
        for other in others:
            faults.add(
                other.row.place(value_heading(other.row)),
                f"holds {other.typed:g}, but {first.row.place(value_heading(first.row))} gives the "
                f"same cell {first.typed:g}. Give them one value, or different numbers of 'cell'.",
            )
        yield Part(entries=list(entries), typed=first.typed)
        return
    if rest.entries:
        yield rest
    for typed, of_value in changed.items():
        yield Part(entries=of_value, typed=typed)


def _owners(read: Entries, parts: Sequence[Part], faults: Faults) -> Array:
    entries = [(entry, index) for index, part in enumerate(parts) for entry in part.entries]
    owner = np.full([len(division.old_rows) for division in read.divisions], UNCOVERED)
    writer = owner.copy()
    for number, (entry, index) in enumerate(entries):
        where = np.ix_(*entry.pieces)
        is_taken = (owner[where] != UNCOVERED) & (owner[where] != index)
        if is_taken.any():
            first = np.unravel_index(is_taken.argmax(), is_taken.shape)
            piece = [pieces[each] for pieces, each in zip(entry.pieces, first, strict=True)]
            other = entries[writer[tuple(piece)]][0]
            _add_overlap(read, other, entry, piece, faults)
        owner[where] = index
        writer[where] = number
    return owner


def _add_overlap(
    read: Entries, first: Entry, second: Entry, piece: Sequence[int], faults: Faults
) -> None:
    # The row that reaches into more of the old cells is the one that was edited.
    edited, other = sorted((first, second), key=lambda entry: -len(entry.old_cells))
    differs = [not np.array_equal(*each) for each in zip(edited.pieces, other.pieces, strict=True)]
    side = int(np.argmax(differs))
    is_above = other.pieces[side][0] > edited.pieces[side][0]
    what = "band" if piece[side] < read.divisions[side].n_bands else "level"
    faults.add(
        _place(read, edited, side, is_upper=is_above),
        f"overlaps the {what} in {_place(read, other, side, is_upper=not is_above)}: both hold "
        f"{_label(read, piece)!r}. Change one of them, or delete its row.",
    )


def _place(read: Entries, entry: Entry, side: int, *, is_upper: bool) -> str:
    """The cell of a label, a level, or one end of a band."""
    row, heading, ends, _ = entry.sides[side]
    if ends and row[AXIS_KEYS[side][1]] is None and read.divisions[side].n_bands:
        heading = ends[int(is_upper)]
    return row.place(heading)


def _label(read: Entries, piece: Sequence[int]) -> str:
    return " × ".join(each.labels[at] for each, at in zip(read.divisions, piece, strict=True))


def _check_gaps(read: Entries, parts: Sequence[Part], owner: Array, faults: Faults) -> None:
    """Refuse a band that gave up a range which no other band took."""
    for side, division in enumerate(read.divisions):
        along = np.moveaxis(owner, side, 0)[: division.n_bands]
        is_gap = along == UNCOVERED
        rows = division.old_rows[: division.n_bands]
        for lower, *across in np.argwhere(is_gap[1:] != is_gap[:-1]):
            if rows[lower] != rows[lower + 1]:
                continue
            is_upper = bool(is_gap[(lower + 1, *across)])
            gap, covered = list(across), list(across)
            gap.insert(side, lower + is_upper)
            covered.insert(side, lower + (not is_upper))
            entry = next(
                entry
                for entry in parts[owner[tuple(covered)]].entries
                if all(at in pieces for at, pieces in zip(covered, entry.pieces, strict=True))
            )
            faults.add(
                _place(read, entry, side, is_upper=is_upper),
                f"leaves a gap: no band holds {_label(read, gap)!r}. Make it meet the next band, "
                "or add a row.",
            )


def _restore(read: Entries, parts: list[Part], owner: Array) -> list[str]:
    """What the file leaves out stays in its old cell. Returns a label for each such cell."""
    home_cells = read.cells(at_home=True)
    keeping = {
        int(cell): index
        for index, part in enumerate(parts)
        if part.typed is None
        for entry in part.entries
        for cell in entry.old_cells
        if not entry.row.sheet.is_partial
    }
    labels = []
    for cell in np.unique(home_cells[owner == UNCOVERED]).tolist():
        is_left_out = (home_cells == cell) & (owner == UNCOVERED)
        labels.append(_label(read, np.argwhere(is_left_out)[0]))
        if cell not in keeping:
            keeping[cell] = len(parts)
            parts.append(Part(kept_cell=cell))
        owner[is_left_out] = keeping[cell]
    return labels
