"""Open a table, whatever it was saved as. Cells stay as they were typed; `schema` reads them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from rowkin.data import parquet
from rowkin.data.cells import fold
from rowkin.data.delimited import (
    HEAD_ROWS,
    as_data,
    failing_clearly,
    header_row,
    layout,
    open_text,
    read_delimited,
)
from rowkin.errors import DataError, listing, suggestion
from rowkin.findings import Finding
from rowkin.options.reading import Reading
from rowkin.options.validation import split_options
from rowkin.records import Array
from rowkin.runtime.memory import require_memory

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class Table:
    """Cells as the user gave them, with the options that say how to read them.

    The frame's index counts data rows from 1 and follows a row into any subset, so that
    messages name the user's own rows. `labels` is the index of a data frame, if it came as one.
    `stream` is the whole file, if this is a part of it.

    A column has dtype "str" only for text that still needs typing, where a gap is "" or NaN.
    Typed sources keep their dtypes. A column that mixes typed cells and text, or holds clock
    times, has dtype object, with each cell's own Python value.

    `is_text` says that the source was delimited text, and `separator` is its separator. `units`
    comes from a row of units, `row_labels` names the columns that only label rows, and `findings`
    lists what opening the source decided.
    """

    cells: pd.DataFrame
    reading: Reading
    path: Path | None = None
    labels: pd.Index | None = None
    stream: "Stream | None" = None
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
            found.setdefault(_key(column), []).append(column)
        return found

    def find(self, name: object) -> str | None:
        """The column with this name, exactly or but for letter case, spacing and underscores."""
        if str(name) in self.cells:
            return str(name)
        alike = self._by_key.get(_key(name), [])
        return alike[0] if len(alike) == 1 else None

    def column(self, name: object, role: str) -> str:
        """Like `find`, but refuse a name that the table lacks."""
        if (found := self.find(name)) is None:
            hint = suggestion(str(name), self.cells.columns)
            raise DataError(f"The table has no column {name!r} ({role}). {hint}")
        return found

    def take(self, rows: Array | slice) -> "Table":
        return replace(self, cells=self.cells.iloc[rows])


def _key(name: object) -> str:
    return fold(str(name).replace("_", " "))


def read_table(source: Any, **options: Any) -> Table:
    """Open a CSV (gzip too), Parquet or Excel file, or wrap a pandas, polars or Arrow frame.

    Every function that takes a table takes a path or a frame too. Call this one to settle a
    file that is ambiguous.

    Parameters
    ----------
    source
        A file, a folder of Parquet files, or a data frame.
    **options
        The fields of `rowkin.options.reading.Reading`, such as `decimal` and `sheet`.
    """
    if isinstance(source, Table):
        return source
    reading = Reading(**split_options(options, Reading)[0])
    if isinstance(source, str | os.PathLike):
        return _table(_read_file(Path(source), reading), reading, Path(source))
    if isinstance(source, pd.DataFrame):
        return replace(_table(source, reading, None), labels=source.index)
    if hasattr(source, "__arrow_c_stream__"):
        return _table(parquet.from_arrow(pa.table(source)), reading, None)
    raise DataError(f"A table must be a path or a data frame, not {type(source).__name__}.")


def _table(cells: pd.DataFrame, reading: Reading, path: Path | None, first: int = 1) -> Table:
    cells = cells.set_axis(_column_names(cells.columns), axis=1)
    table = Table(cells.set_axis(pd.RangeIndex(first, first + len(cells))), reading, path)
    if path is None or not is_text(path):
        return table
    if not path.is_file():
        return replace(table, is_text=True)
    with open_text(path) as file:
        return replace(table, is_text=True, separator=layout(file.read(2**20))[0])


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
        done = 0
        for cells in self._parts():
            table = replace(_table(cells, self.reading, self.path, done + 1), stream=self)
            done += len(table)
            if len(table):
                yield table
        if not done:
            yield table

    def _parts(self) -> Iterator[pd.DataFrame]:
        if _is_parquet(self.path):
            yield from parquet.read_parquet(self.path)
        elif not is_text(self.path):
            yield _read_workbook(self.path, self.reading)
        else:
            with open_text(self.path) as file:
                for cells, is_last in read_delimited(file, self.path, self.reading):
                    yield as_data(
                        cells,
                        self.path,
                        self.reading if is_last else replace(self.reading, footer=0),
                    )


def table_parts(source: Any, **options: Any) -> Iterable[Table]:
    """A file a part at a time. What is in memory already, or can be read only once, is one part."""
    if isinstance(source, str | os.PathLike) and (Path(source).is_file() or Path(source).is_dir()):
        return Stream(Path(source), Reading(**split_options(options, Reading)[0]))
    return [read_table(source, **options)]


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() in parquet.SUFFIXES or path.is_dir()


def is_text(path: Path) -> bool:
    return not _is_parquet(path) and path.suffix.lower() not in _WORKBOOKS


def _read_file(path: Path, reading: Reading) -> pd.DataFrame:
    if _is_parquet(path):
        return _joined(parquet.read_parquet(path), path)
    if not is_text(path):
        return _read_workbook(path, reading)
    with open_text(path) as file:
        return as_data(
            _joined((cells for cells, _ in read_delimited(file, path, reading)), path),
            path,
            reading,
        )


def _joined(parts: Iterable[pd.DataFrame], path: Path) -> pd.DataFrame:
    """Stop as soon as what has been read leaves no room to work on it."""
    kept: list[pd.DataFrame] = []
    size = 0
    for part in parts:
        if kept:
            size += part.memory_usage().sum()
            require_memory(
                size,
                f"Working on the first {sum(map(len, kept)):,} rows of {path}",
                "Take a sample of the rows. Only predict and explain read a file in parts.",
            )
        kept.append(part)
    return pd.concat(kept, ignore_index=True)


def _read_workbook(path: Path, reading: Reading) -> pd.DataFrame:
    import fastexcel

    sheet = reading.sheet
    with failing_clearly(path):
        content = path.read_bytes()
    try:
        book = fastexcel.read_excel(content)
        if sheet is not None and sheet not in book.sheet_names:
            raise DataError(f"{path} has no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
        grids = {
            name: book.load_sheet(name, header_row=None, dtypes="string", eager=True)
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except fastexcel.FastExcelError as error:
        raise DataError(f"Cannot read {path} as a workbook. Save it again as xlsx.") from error
    tables = [name for name, grid in grids.items() if min(grid.shape) > 1] or list(grids)[:1]
    if len(tables) > 1:
        raise DataError(
            f"{path} has tables on the sheets {listing(tables)}. Pick one with --sheet."
        )
    grid = grids[tables[0]].to_pandas().astype("str").fillna("")
    head = grid.head(HEAD_ROWS).to_numpy().tolist()
    header = header_row(head, path)
    cells = grid.iloc[header + 1 : len(grid) - (reading.footer or 0)]
    return as_data(cells.set_axis(head[header], axis=1), path, reading)


def _column_names(columns: Sequence[object]) -> list[str]:
    names = [str(name).strip() or f"column {place}" for place, name in enumerate(columns, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"More than one column is named {listing(repeated)}. Rename one of each.")
    return names
