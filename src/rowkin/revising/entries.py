"""The rows of an edited file, sorted by table and read against the tariff that they came from."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rowkin.data.names import name_key
from rowkin.errors import DataError, suggestion
from rowkin.handover.conditions import AXIS_KEYS
from rowkin.handover.groups import group_name, grouped_sides, members
from rowkin.handover.tariff import BASE, Tariff
from rowkin.handover.trend import TREND
from rowkin.predictors.tables import RatingTable
from rowkin.records import Array
from rowkin.revising.bands import BandReader
from rowkin.revising.division import Division, Side
from rowkin.revising.levels import LevelReader, loose_key
from rowkin.revising.numbers import read_number
from rowkin.revising.sheets import (
    LABEL_HEADINGS,
    MEMBERS_HEADING,
    CellError,
    Faults,
    Row,
    Sheet,
    value_heading,
)

# A spreadsheet keeps about ten digits of an exposure, or the one decimal that it shows.
_EXPOSURE_ROUNDING = 0.051


@dataclass(frozen=True)
class TableRows:
    """The rows that give one table's values, and those that give its zones' members."""

    values: list[Row] = field(default_factory=list)
    members: list[Row] = field(default_factory=list)


class Entry(NamedTuple):
    """A row of the file: its pieces along each axis, and its value, which is NaN if it is empty.

    `old_cells` are those of the old table that it reaches into.
    """

    row: Row
    sides: tuple[Side, ...]
    pieces: tuple[Array, ...]
    old_cells: Array
    typed: float


@dataclass(frozen=True)
class Entries:
    """One table as the file has it."""

    table: RatingTable
    divisions: tuple[Division, ...]
    entries: list[Entry]

    def cells(self, *, at_home: bool = False) -> Array:
        """The old cell of each piece, with a dimension for each axis."""
        rows = [each.home_rows if at_home else each.old_rows for each in self.divisions]
        return np.asarray(np.ravel_multi_index(np.ix_(*rows), self.table.exposure.shape))


def rows_by_table(
    sheets: Sequence[Sheet], tariffs: Mapping[str, Tariff], faults: Faults
) -> dict[str, TableRows]:
    """For each table of the tariffs, by name."""
    found = {name: TableRows() for tariff in tariffs.values() for name in _names(tariff)}
    by_key = defaultdict(list)
    for name in found:
        by_key[_name_key(name)].append(name)
    unknown = set()
    for sheet in sheets:
        for row in filter(_says_something, sheet.rows):
            given = row.text("table") if sheet.is_lookup else sheet.title
            alike = [given] if given in found else by_key.get(_name_key(given), [])
            if len(alike) == 1:
                rows = found[alike[0]]
                (rows.members if sheet.holds_members else rows.values).append(row)
            elif given not in unknown:
                unknown.add(given)
                place = row.place("table") if sheet.is_lookup else sheet.title_place
                fault = f"names the table {given!r}, which the model does not have."
                faults.add(place, f"{fault if given else 'is empty.'} {suggestion(given, found)}")
    return found


def _names(tariff: Tariff) -> Iterator[str]:
    yield tariff.full_name(BASE)
    yield from map(tariff.name, tariff.predictor.tables)
    if tariff.predictor.trend:
        yield tariff.full_name(TREND)


def _name_key(name: str) -> str:
    """A pair's sign may be retyped, or lost to an encoding, and the brackets left off."""
    words = name_key(loose_key(name)).replace("(", "").replace(")", "").split()
    return " ".join("×" if word in ("x", "*", "?", "�") else word for word in words)


def _says_something(row: Row) -> bool:
    """Workings beside or below a table have neither a value nor anything in its first column."""
    if row.sheet.is_partial:
        return True
    headings = ("table", "level") if row.sheet.is_lookup else row.sheet.headings[:1]
    return any(row[heading] is not None for heading in (*headings, value_heading(row)))


def typed_value(row: Row, near: Array, faults: Faults) -> float:
    """NaN if its cell is empty."""
    heading = value_heading(row)
    with faults.at(row, heading):
        if row[heading] is not None:
            return read_number(row[heading], near)
        if row.address(heading) in row.sheet.uncalculated:
            raise CellError(
                "holds a formula with no result. Open the workbook in a spreadsheet and save it."
            )
    return np.nan


def label_heading(sheet: Sheet, column: str, side: int) -> str:
    """The heading under which a table's own sheet has its labels."""
    if sheet.is_partial:
        return LABEL_HEADINGS[side]
    heading = sheet.first_of(f"{column} (level)", column)
    if heading is None:
        raise DataError(f"The heading {column!r} is gone from {sheet.where}. Put it back.")
    return heading


def read_entries(tariff: Tariff, table: RatingTable, rows: TableRows, faults: Faults) -> Entries:
    shown = tariff.shown(table.values.ravel())
    sides = [_sides(tariff, table, row, faults) for row in rows.values]
    divisions = tuple(
        _divide(tariff, table, axis, [each[axis] for each in sides], rows.members, faults)
        for axis in range(len(table.axes))
    )
    read = Entries(table, divisions, [])
    home_cells = read.cells(at_home=True)
    for index, row in enumerate(rows.values):
        pieces = tuple(division.covered[index] for division in divisions)
        old_cells = np.unique(home_cells[np.ix_(*pieces)])
        typed = typed_value(row, shown[old_cells], faults)
        if len(old_cells):
            read.entries.append(Entry(row, sides[index], pieces, old_cells, typed))
    return read


def _sides(tariff: Tariff, table: RatingTable, row: Row, faults: Faults) -> tuple[Side, ...]:
    origin = _origin(table, row)
    sides = []
    for side, axis in enumerate(table.axes):
        name = tariff.info[axis.index].own_name
        old_row = None if origin is None else int(origin[side])
        if not row.sheet.is_lookup:
            sides.append(Side(row, label_heading(row.sheet, name, side), old_row=old_row))
            continue
        column, level, low, high = AXIS_KEYS[side]
        given = row.text(column)
        if given not in ("", name) and _name_key(given) != _name_key(name):
            faults.add(row.place(column), f"holds {given!r}, but that table's column is {name!r}.")
        sides.append(Side(row, level, (low, high), old_row))
    return tuple(sides)


def _origin(table: RatingTable, row: Row) -> tuple[int, ...] | None:
    """The old cell that a row was written for. Its exposure outlasts a change of its number."""
    exposure = table.exposure.ravel()
    try:
        distance = np.abs(exposure - read_number(row["exposure"], exposure))
        candidates = np.flatnonzero(distance <= _EXPOSURE_ROUNDING).tolist()
    except CellError:
        candidates = []
    number = row.text("cell") if row.sheet.is_lookup else ""
    numbered = int(number) - 1 if number.isdecimal() else -1
    if len(candidates) == 1:
        numbered = candidates[0]
    if not 0 <= numbered < len(exposure):
        return None
    return tuple(map(int, np.unravel_index(numbered, table.exposure.shape)))


def _divide(
    tariff: Tariff,
    table: RatingTable,
    side: int,
    sides: Sequence[Side],
    member_rows: Sequence[Row],
    faults: Faults,
) -> Division:
    axis = table.axes[side]
    feature = tariff.info[axis.index]
    if feature.is_ordered and not feature.is_ranked:
        return BandReader(axis, feature).divide(sides, faults)
    is_grouped = grouped_sides(table, tariff.info)[side]
    zones = [group_name(table, row) for row in range(axis.size)] if is_grouped else []
    reader = LevelReader(axis, feature, zones)
    key = _name_key(feature.own_name)
    grouped = [row for row in member_rows if _name_key(row.text(MEMBERS_HEADING)) == key]
    is_own = {row: _name_key(row.text("column")) in ("", key) for row in grouped}
    reader.move_members([row for row in grouped if is_own[row]], faults)
    _check_stand_in(tariff, table, [row for row in grouped if not is_own[row]], faults)
    return reader.divide(sides, faults, is_pair=len(table.axes) == 2)


def _check_stand_in(
    tariff: Tariff, table: RatingTable, rows: Sequence[Row], faults: Faults
) -> None:
    """The rows of a parent or of coordinates cannot be edited, and must not seem to be."""
    if not rows:
        return
    keys = [key for of_axis in AXIS_KEYS for key in of_axis[1:]]

    def rounded(cell: object) -> str:
        key = loose_key(str(cell or ""))
        try:
            return f"{float(key):.6g}"
        except ValueError:
            return key

    zone_at = {
        tuple(rounded(member.get(key)) for key in keys): member["group"]
        for member in members(table, tariff.info)
        if member["column"] != member["grouped"]
    }
    for row in rows:
        zone = zone_at.get(tuple(rounded(row.text(key)) for key in keys))
        if zone and _name_key(str(zone)) != _name_key(row.text("group")):
            faults.add(
                row.place("group"),
                f"moves the levels that only {row.text('column')!r} places. Put it back to "
                f"{zone!r}: only a listed level can move.",
            )
