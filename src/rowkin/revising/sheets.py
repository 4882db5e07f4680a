"""Edited rating tables as rows of raw cells, each of which can say where it is."""

import csv
import io
import os
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from rowkin.data.cells import as_text, fold
from rowkin.data.delimited import layout, open_text
from rowkin.data.files import read_table
from rowkin.data.names import match_name
from rowkin.data.sources.formats import format_of
from rowkin.data.sources.sheets import read_grids
from rowkin.data.sources.storage import Source, expanded
from rowkin.errors import DataError, OptionError
from rowkin.handover.tariff import TARIFF_FILES
from rowkin.spelling import option

VALUE_HEADINGS = ("factor", "effect")
MEMBERS_HEADING = "grouped"
# The headings of a mapping's labels, which stand for the table's own columns.
LABEL_HEADINGS = ("(label)", "(label 2)")

_REASON_HEADINGS = ("reason", "comment", "note")
# Room for a title and some notes above a table.
_MOST_ROWS_ABOVE = 30
_MOST_FAULTS_LISTED = 10
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+\d+)"[^>]*><f[^<]*(?:</f>)?(?:<v\s*/>|<v></v>)?</c>',
)


class CellError(Exception):
    """What is wrong with one cell, as the rest of a sentence that starts with its place."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Sheet:
    """A worksheet, a text file or a frame.

    Attributes
    ----------
    where
        It, as a message names it.
    title
        The table that it holds, unless each row names its own.
    title_place
        Where that title is, for a message.
    is_grid
        Whether its cells have addresses, such as C7.
    is_partial
        Whether it is meant to hold only what changes.
    uncalculated
        The addresses of the formulas that its workbook has no result for.
    """

    where: str
    headings: Sequence[str]
    title: str = ""
    title_place: str = ""
    is_grid: bool = False
    is_partial: bool = False
    uncalculated: frozenset[str] = frozenset()
    rows: list[Row] = field(default_factory=list)

    @cached_property
    def _positions(self) -> dict[str, int | None]:
        return {}

    def position(self, heading: str) -> int | None:
        if heading not in self._positions:
            found = match_name(heading, self.headings)
            self._positions[heading] = None if found is None else self.headings.index(found)
        return self._positions[heading]

    def first_of(self, *headings: str) -> str | None:
        return next((each for each in headings if self.position(each) is not None), None)

    @cached_property
    def holds_members(self) -> bool:
        """Whether it gives the zone of each level, and no values."""
        return not self.first_of(*VALUE_HEADINGS)

    @cached_property
    def is_lookup(self) -> bool:
        """Whether it has the layout of the file for programs, with every table in one."""
        return all(self.first_of(each) for each in ("table", "level"))


@dataclass(frozen=True, eq=False)
class Row:
    sheet: Sheet
    number: object
    cells: Sequence[Any]

    def __getitem__(self, heading: str | None) -> Any:
        """The cell under a heading. None if it is empty, or there is no such column."""
        position = self.sheet.position(heading) if heading else None
        cell = None if position is None or position >= len(self.cells) else self.cells[position]
        return None if _is_blank(cell) else cell

    def text(self, heading: str | None) -> str:
        cell = self[heading]
        return "" if cell is None else as_text(cell).strip()

    def address(self, heading: str) -> str:
        return f"{_column_letters(self.sheet.position(heading) or 0)}{self.number}"

    def place(self, heading: str) -> str:
        if self.sheet.is_grid:
            return f"cell {self.address(heading)} of {self.sheet.where}"
        if self.sheet.is_partial:
            return f"{self.sheet.where}[{self.number!r}]"
        return f"row {self.number}, column {heading!r} of {self.sheet.where}"

    def reason(self, columns: Sequence[str] = ()) -> str:
        """What the user wrote beside the row, under a heading that is none of these `columns`."""
        own = set(map(fold, columns))
        return self.text(
            self.sheet.first_of(*(each for each in _REASON_HEADINGS if each not in own))
        )


def value_heading(row: Row) -> str:
    return row.sheet.first_of(*VALUE_HEADINGS) or VALUE_HEADINGS[0]


class Faults:
    """All that is wrong with the edits, so that one message can list it."""

    def __init__(self) -> None:
        self._sentences: dict[str, None] = {}

    def __len__(self) -> int:
        return len(self._sentences)

    def add(self, place: str, fault: str) -> None:
        opening = place if place.startswith("edits") else place[0].upper() + place[1:]
        self._sentences[f"{opening} {fault}"] = None

    def update(self, others: Faults) -> None:
        self._sentences |= others._sentences

    @contextmanager
    def at(self, row: Row, heading: str) -> Iterator[None]:
        """Note a `CellError` from the block as that of this cell, and go on."""
        try:
            yield
        except CellError as error:
            self.add(row.place(heading), str(error))

    def stop_if_any(self) -> None:
        sentences = list(self._sentences)
        if len(sentences) == 1:
            raise DataError(f"{sentences[0]} Nothing was changed.")
        if sentences:
            listed = "".join(f"\n- {each}" for each in sentences[:_MOST_FAULTS_LISTED])
            n_more = len(sentences) - _MOST_FAULTS_LISTED
            rest = f"\n- And {n_more:,} more." if n_more > 0 else ""
            raise DataError(
                f"The edits have {len(sentences):,} faults, so nothing was changed.{listed}{rest}"
            )


def read_sheets(edits: Any) -> list[Sheet]:
    """From a path, a frame, a mapping of tables to frames or to values, or a list of those."""
    if isinstance(edits, list | tuple):
        return [sheet for each in edits for sheet in read_sheets(each)]
    if isinstance(edits, str | os.PathLike):
        return _file_sheets(edits)
    if isinstance(edits, pd.DataFrame):
        return [_checked_lookup(_frame_sheet(edits, "the edits"))]
    if isinstance(edits, Mapping):
        return [_table_sheet(str(name), content) for name, content in edits.items()]
    raise OptionError(
        f"{option('edits')} must be a path, the tariff's `lookup` or `tables` after editing, or a "
        f"mapping such as {{'region': {{'North': 1.2}}}}, not {type(edits).__name__}."
    )


def _file_sheets(given: str | os.PathLike[str]) -> list[Sheet]:
    path = expanded(given)
    source = Source.at(path, None)
    kind = format_of(source)
    if kind == "workbook":
        sheets = _workbook_sheets(source, path.name)
    elif kind == "text":
        with open_text(path) as file:
            # Excel takes a first line such as sep=; for the separator.
            text = re.sub(r"\Asep=.(?=\r?\n)", "", file.read())
        try:
            grid = list(csv.reader(io.StringIO(text, newline=""), delimiter=layout(text)[0]))
        except csv.Error as error:
            raise DataError(f"Cannot read {path.name}: {error}. Save it again as CSV.") from None
        sheets = list(_grid_sheets(grid, path.name, path.stem))
    else:
        sheets = [_checked_lookup(_frame_sheet(read_table(path).cells, path.name))]
    if not sheets:
        raise DataError(
            f"{path.name} holds no rating table: no row has the heading 'factor'. Give "
            f"{' or '.join(TARIFF_FILES)} after editing, with its headings as they were."
        )
    return sheets


def _workbook_sheets(source: Source, name: str) -> list[Sheet]:
    uncalculated = _uncalculated_formulas(source.read())
    return [
        sheet
        for tab, grid in read_grids(source, None)[0].items()
        for sheet in _grid_sheets(grid, f"the sheet {tab!r} in {name}", tab, uncalculated)
    ]


def _uncalculated_formulas(workbook: bytes) -> frozenset[str]:
    """A library writes a formula without its result, and the cell then reads as empty."""
    if not zipfile.is_zipfile(io.BytesIO(workbook)):
        return frozenset()
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        sheets = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        found = (each for name in sheets for each in _UNCALCULATED.findall(archive.read(name)))
        return frozenset(address.decode() for address in found)


def _grid_sheets(
    grid: Sequence[Sequence[Any]], where: str, tab: str, uncalculated: frozenset[str] = frozenset()
) -> Iterator[Sheet]:
    """None for a sheet of notes or workings."""
    title = re.sub(r"^\d+ ", "", tab), f"the name of {where}"
    titles = []
    for index, cells in enumerate(grid[:_MOST_ROWS_ABOVE]):
        texts = ["" if _is_blank(cell) else as_text(cell).strip() for cell in cells]
        filled = [position for position, text in enumerate(texts) if text]
        if len(filled) > 1 and {*VALUE_HEADINGS, MEMBERS_HEADING} & set(map(fold, texts)):
            break
        if filled:
            address = f"{_column_letters(filled[0])}{index + 1}"
            titles.append((texts[filled[0]], f"cell {address} of {where}"))
    else:
        return
    name, place = titles[0] if titles else title
    sheet = Sheet(
        where=where,
        headings=texts,
        title=name,
        title_place=place,
        is_grid=True,
        uncalculated=uncalculated,
    )
    sheet.rows.extend(Row(sheet, *each) for each in enumerate(grid[index + 1 :], index + 2))
    yield sheet


def _frame_sheet(frame: pd.DataFrame, where: str, title: str = "") -> Sheet:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    sheet = Sheet(where=where, headings=list(map(str, frame)), title=title, title_place=where)
    sheet.rows.extend(Row(sheet, label, cells) for label, *cells in frame.itertuples(name=None))
    return sheet


def _checked_lookup(sheet: Sheet) -> Sheet:
    if not (sheet.is_lookup and sheet.first_of(*VALUE_HEADINGS, MEMBERS_HEADING)):
        raise DataError(
            f"The columns 'table', 'level' and 'factor' are not all in {sheet.where}. Edit the "
            "tariff's `lookup`, or name each frame's table, as in {'region': frame}."
        )
    return sheet


def _table_sheet(name: str, content: Any) -> Sheet:
    """One table, as its frame, as a mapping of labels to values, or for the base as a value."""
    where = f"edits[{name!r}]"
    if isinstance(content, pd.DataFrame):
        sheet = _frame_sheet(content, where, name)
        if not sheet.first_of(*VALUE_HEADINGS, MEMBERS_HEADING):
            raise DataError(f"{where} has no column 'factor'. Keep the headings as they were.")
        return sheet
    headings = (VALUE_HEADINGS[0], *LABEL_HEADINGS)
    sheet = Sheet(where=where, headings=headings, title=name, title_place=where, is_partial=True)
    values = content if isinstance(content, Mapping | pd.Series) else {"": content}
    for label, value in values.items():
        labels = label if isinstance(label, tuple) else (label,)
        sheet.rows.append(Row(sheet, label, (value, *labels)))
    return sheet


def _is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else pd.isna(cell) is True


def _column_letters(position: int) -> str:
    """A spreadsheet's name of a column.

    >>> _column_letters(0), _column_letters(26)
    ('A', 'AA')
    """
    earlier, last = divmod(position, 26)
    return (_column_letters(earlier - 1) if earlier else "") + chr(ord("A") + last)
