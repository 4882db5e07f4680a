"""Open a table, whatever it was saved as. Cells stay as they were typed; `schema` reads them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from rowkin.data.names import name_key
from rowkin.data.sources.body import empty_rows, without_rows
from rowkin.data.sources.dispatch import file_parts, frame_part
from rowkin.data.sources.formats import format_by_suffix, format_of
from rowkin.data.sources.part import Part, position_name, typed_part
from rowkin.data.sources.storage import Source, expanded, format_suffix
from rowkin.errors import DataError, suggestion
from rowkin.findings import Finding, counted, merged
from rowkin.options.public import options_of, public
from rowkin.options.reading import LAYOUT_OPTIONS, Reading, ReadingKeywords
from rowkin.records import Array
from rowkin.runtime.memory import require_memory


@dataclass(frozen=True)
class Table:
    """Cells as the user gave them, with the options that say how to read them.

    Attributes
    ----------
    cells
        The index counts data rows from 1 and follows a row into any subset, so that messages name
        the user's own rows. A column has dtype "str" only for text that still needs typing, where
        a gap is "" or NaN. Typed sources keep their dtypes. A column that mixes typed cells and
        text, or holds clock times, has dtype object, with each cell's own Python value.
    labels
        The index of a data frame, if the table came as one.
    stream
        The whole file, if this is a part of it.
    is_text, separator
        Whether the source was delimited text, and its separator if it has several columns.
    units
        The unit of each column that has one in a row of units.
    row_labels
        The columns that only label rows, such as R's row names. They are never inputs.
    findings
        What opening the source decided.
    """

    cells: pd.DataFrame
    reading: Reading
    path: Path | None = None
    labels: pd.Index | None = None
    stream: Stream | None = None
    separator: str | None = None
    is_text: bool = False
    units: Mapping[str, str] = field(default_factory=dict)
    row_labels: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def index(self) -> pd.Index:
        """The index for results that have one row for each row here."""
        positions = self.cells.index - 1
        return positions if self.labels is None else self.labels[positions]

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for column in self.cells:
            found.setdefault(name_key(column), []).append(column)
        return found

    def find(self, name: object) -> str | None:
        """The column with this name, exactly or but for letter case, spacing and underscores.

        In a file with no header, a column's number will do.
        """
        if str(name) in self.cells:
            return str(name)
        if self.reading.header is False and str(name).isdecimal():
            name = position_name(int(str(name)))
        alike = self._by_key.get(name_key(name), [])
        return alike[0] if len(alike) == 1 else None

    def column(self, name: object, role: str) -> str:
        """Like `find`, but refuse a name that the table lacks."""
        if (found := self.find(name)) is None:
            hint = suggestion(str(name), self.cells.columns)
            raise DataError(f"The table has no column {name!r} ({role}). {hint}")
        return found

    def take(self, rows: Array | slice) -> Table:
        return replace(self, cells=self.cells.iloc[rows])

    def without_empty_rows(self) -> Table:
        """The rows to learn from. They keep their numbers, and a finding lists the others."""
        empty = empty_rows(self.cells.drop(columns=list(self.row_labels), errors="ignore"))
        if not len(empty):
            return self
        finding = Finding(
            "empty_rows",
            f"Skipped {counted(len(empty), 'row')} with nothing in any cell.",
            rows=tuple(self.cells.index[empty].tolist()),
        )
        cells = without_rows(self.cells, empty)
        return replace(self, cells=cells, findings=(*self.findings, finding))


@public(Reading)
def read_table(source: Any, **options: Unpack[ReadingKeywords]) -> Table:
    """Open a table, with one row for each row of its source, even an empty one.

    Every function that takes a table takes a path or a frame too. Call this one to settle a
    file that is ambiguous, or to see in `findings` what opening it decided.

    Parameters
    ----------
    source
        A pandas, polars or Arrow frame, a table that was read before, a folder of Parquet files,
        or a file: delimited text, a workbook, Parquet, Feather, JSON, JSON Lines, SPSS, Stata or
        SAS. A file may be compressed (gz, bz2, xz, zst), or in a zip archive.

    Returns
    -------
    Table
        Its `cells` are a data frame. Text is as it was typed, and typed cells keep their types.

    Examples
    --------
    >>> read_table(pd.DataFrame({"claims": [2, 1, 3]}), footer=1).cells["claims"].tolist()
    [2, 1]
    """
    reading = Reading(**options_of(Reading, options))
    if isinstance(source, Table):
        return _with_options(source, reading)
    if isinstance(source, str | os.PathLike):
        path = expanded(source)
        return _table_of(_joined(file_parts(path, reading), path), reading, path)
    table = _table_of(frame_part(source, reading), reading, None)
    return replace(table, labels=source.index) if isinstance(source, pd.DataFrame) else table


def _table_of(part: Part, reading: Reading, path: Path | None, first_row: int = 1) -> Table:
    return Table(
        cells=part.cells.set_axis(pd.RangeIndex(first_row, first_row + len(part.cells))),
        reading=reading,
        path=path,
        separator=part.separator,
        is_text=part.is_text,
        units=part.units,
        row_labels=part.row_labels,
        findings=part.findings,
    )


def text_table(cells: pd.DataFrame, reading: Reading, path: Path, separator: str) -> Table:
    """A table of the cells that another reader split from a text file, and cut the footer from."""
    return _table_of(replace(typed_part(cells), is_text=True, separator=separator), reading, path)


def _with_options(table: Table, further: Reading) -> Table:
    """Add options to a table's own. Those that move its header or its end open its file again."""
    defaults = vars(Reading())
    changes = {
        name: value
        for name, value in vars(further).items()
        if value not in (defaults[name], getattr(table.reading, name))
    }
    if not changes:
        return table
    reading = replace(table.reading, **changes)
    can_reopen = table.path and table.path.exists() and not table.path.is_fifo()
    if can_reopen and not table.stream and not LAYOUT_OPTIONS.isdisjoint(changes):
        return read_table(table.path, **vars(reading))
    n_cut = max((reading.footer or 0) - (table.reading.footer or 0), 0)
    return replace(table, reading=reading).take(slice(max(len(table) - n_cut, 0)))


@dataclass(frozen=True, eq=False)
class Stream:
    """A file as a series of tables, so that only one of them need be in memory.

    `notations` remembers, by column, what the whole file says of numbers and dates that one part
    leaves ambiguous.
    """

    path: Path
    reading: Reading
    notations: dict[str, str | None] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Table]:
        """Only a file with no rows gives a table with none."""
        n_rows = 0
        for part in file_parts(self.path, self.reading):
            table = replace(_table_of(part, self.reading, self.path, n_rows + 1), stream=self)
            n_rows += len(table)
            if len(table):
                yield table
        if not n_rows:
            yield table


def table_parts(source: Any, **options: Any) -> Iterable[Table]:
    """A file a part at a time. What is in memory already, or can be read only once, is one part."""
    if can_reread(source):
        return Stream(expanded(source), Reading(**options))
    return [read_table(source, **options)]


def can_reread(source: Any) -> bool:
    """Whether it is a file or a folder, and not a pipe or a frame."""
    if not isinstance(source, str | os.PathLike):
        return False
    path = expanded(source)
    return path.is_file() or path.is_dir()


def read_unless_large(
    source: Any, is_large: Callable[[int, int], bool], **options: Any
) -> Table | None:
    """None as soon as the numbers of rows and columns that have been read are too large."""
    if not can_reread(source):
        table = read_table(source, **options)
        return None if is_large(*table.cells.shape) else table
    path, reading = expanded(source), Reading(**options)
    try:
        whole = _joined(_until_large(file_parts(path, reading), is_large), path)
    except _LargeTableError:
        return None
    return _table_of(whole, reading, path)


class _LargeTableError(Exception):
    pass


def _until_large(parts: Iterable[Part], is_large: Callable[[int, int], bool]) -> Iterator[Part]:
    n_rows = 0
    for part in parts:
        n_rows += len(part.cells)
        if is_large(n_rows, part.cells.shape[1]):
            raise _LargeTableError
        yield part


def is_text(path: Path, member: str | None = None) -> bool:
    """Whether a path holds delimited text. A pipe is judged by its name, to leave it unread."""
    path = expanded(path)
    if path.is_file():
        return format_of(Source.at(path, member)) == "text"
    return not path.is_dir() and format_by_suffix(format_suffix(path)) == "text"


def _joined(parts: Iterable[Part], path: Path) -> Part:
    """Stop as soon as what has been read leaves no room to work on it."""
    kept: list[Part] = []
    n_bytes = 0
    n_rows = 0
    for part in parts:
        if kept:
            n_bytes += part.cells.memory_usage().sum()
            require_memory(n_bytes, f"Working on the first {n_rows:,} rows of {path}")
        kept.append(part)
        n_rows += len(part.cells)
    if len(kept) == 1:
        return kept[0]
    frames = [part.cells for part in kept if len(part.cells)] or [kept[0].cells]
    findings = merged(finding for part in kept for finding in part.findings)
    return replace(kept[0], cells=pd.concat(frames, ignore_index=True), findings=tuple(findings))
