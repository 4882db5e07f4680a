"""Open a table, whatever it was saved as. Cells stay as they were typed; `schema` reads them."""

import csv
import gzip
import os
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from rowkin.data.cells import fold
from rowkin.data.delimited import HEAD_ROWS, as_data, decoded, header_row, read_delimited
from rowkin.errors import DataError, listing, suggestion
from rowkin.records import Array
from rowkin.settings import Reading

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class Table:
    """Cells as the user gave them, with the options that say how to read them.

    The frame's index counts data rows from 1 and follows a row into any subset, so that
    messages name the user's own rows. `labels` is the index of a data frame, if it came as one.
    """

    cells: pd.DataFrame
    reading: Reading
    path: Path | None = None
    labels: pd.Index | None = None

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def index(self) -> pd.Index:
        """The index for results that have one row for each row here."""
        positions = self.cells.index - 1
        return positions if self.labels is None else self.labels[positions]

    def find(self, name: object) -> str | None:
        """The column with this name, exactly or but for letter case and spacing."""
        if str(name) in self.cells:
            return str(name)
        alike = [column for column in self.cells if fold(column) == fold(str(name))]
        return alike[0] if len(alike) == 1 else None

    def column(self, name: object, role: str) -> str:
        """Like `find`, but refuse a name that the table lacks."""
        if (found := self.find(name)) is None:
            hint = suggestion(str(name), self.cells.columns)
            raise DataError(f"The table has no column {name!r} ({role}). {hint}")
        return found

    def take(self, rows: Array | slice) -> "Table":
        return Table(self.cells.iloc[rows], self.reading, self.path, self.labels)


def read_table(source: Any, **options: Any) -> Table:
    """Open a CSV (gzip too), Parquet or Excel file, or wrap a pandas, polars or Arrow frame.

    Every function that takes a table takes a path or a frame too. Call this one to settle a
    file that is ambiguous.

    Parameters
    ----------
    source
        A path or a data frame.
    **options
        The fields of `rowkin.settings.Reading`, such as `decimal` and `sheet`.
    """
    if isinstance(source, Table):
        return source
    reading = Reading(**options)
    path, labels = None, None
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        cells = _read_file(path, reading)
    elif isinstance(source, pd.DataFrame):
        cells, labels = source, source.index
    elif hasattr(source, "__arrow_c_stream__"):
        cells = _from_arrow(pa.table(source))
    else:
        raise DataError(f"A table must be a path or a data frame, not {type(source).__name__}.")
    cells = cells.set_axis(_column_names(cells.columns), axis=1)
    return Table(cells.set_axis(pd.RangeIndex(1, len(cells) + 1)), reading, path, labels)


@contextmanager
def opened(path: Path) -> Iterator[bytes]:
    """A file's bytes, unzipped. A failure to read or parse them becomes a message."""
    try:
        content = path.read_bytes()
        yield gzip.decompress(content) if path.suffix.lower() == ".gz" else content
    except (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {path}: {reason}. Check the name and the file.") from error


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in (*_PARQUET, *_WORKBOOKS)


def _read_file(path: Path, reading: Reading) -> pd.DataFrame:
    with opened(path) as content:
        if path.suffix.lower() in _PARQUET:
            return _from_arrow(pyarrow.parquet.read_table(pa.BufferReader(content)))
        if path.suffix.lower() in _WORKBOOKS:
            return _read_workbook(content, path, reading)
        return read_delimited(decoded(content, path), path, reading)


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    # Whole numbers with gaps would become floats, which spoils long ids.
    return table.to_pandas(
        types_mapper={pa.int64(): pd.Int64Dtype()}.get, date_as_object=False, ignore_metadata=True
    )


def _read_workbook(content: bytes, path: Path, reading: Reading) -> pd.DataFrame:
    import fastexcel

    sheet = reading.sheet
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
    return as_data(
        grid.iloc[header + 1 : len(grid) - (reading.footer or 0)], head[header], path, reading
    )


def _column_names(columns: Sequence[object]) -> list[str]:
    names = [str(name).strip() or f"column {place}" for place, name in enumerate(columns, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"More than one column is named {listing(repeated)}. Rename one of each.")
    return names
