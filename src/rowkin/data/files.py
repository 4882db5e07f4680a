"""Open a table, whatever it was saved as. Cells stay as they were typed; `schema` reads them."""

import csv
import gzip
import io
import os
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from rowkin.data.cells import fold, looks_like_number
from rowkin.errors import DataError, listing, suggestion
from rowkin.records import Array
from rowkin.settings import Reading

_SEPARATORS = ("\t", ";", ",", "|")
_HEAD_ROWS = 200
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
        The fields of `rowkin.settings.Reading`: `decimal`, `date_order`, `missing` and `sheet`.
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
            return _read_workbook(content, path, reading.sheet)
        text = decoded(content, path)
        separator, head, lines = layout(text)
        header = header_row(head, path)
        names = head[header]
        if all(
            map(looks_like_number, filled := [cell for cell in names if cell.strip()])
        ) and filled != [str(n) for n in range(len(filled))]:
            raise DataError(
                f"The first row of {path} holds only numbers, so it seems to have no header. Add a "
                "line of column names."
            )
        return without_blanks(split_cells(text, separator, lines[header], len(names), path), names)


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    # Whole numbers with gaps would become floats, which spoils long ids.
    return table.to_pandas(
        types_mapper={pa.int64(): pd.Int64Dtype()}.get, date_as_object=False, ignore_metadata=True
    )


def decoded(content: bytes, path: Path) -> str:
    found = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if found is None:
        raise DataError(f"{path} is not text. Save it as CSV (UTF-8), Parquet or xlsx.")
    return str(found)


def split_cells(text: str, separator: str, skipped: int, width: int, path: Path) -> pd.DataFrame:
    """The cells, as text, of the rows after the first `skipped` lines."""
    ragged: list[Any] = []

    def skip_blank(row: Any) -> str:
        if row.text.strip(f'{separator} \t"\x1a'):
            ragged.append(row)
        return "skip"

    positions = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader((text + "\n").encode()),
        pyarrow.csv.ReadOptions(
            column_names=positions, skip_rows=skipped, use_threads=False, block_size=1 << 24
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=skip_blank
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.large_string())),
    )
    if ragged:
        row = ragged[0]
        line = text.count("\n", 0, text.find("\n" + row.text) + 1) + 1
        raise DataError(
            f"Line {line} of {path} has {row.actual_columns} cells, but the first row has "
            f"{width}: {row.text[:60]!r}. Mend or delete that line."
        )
    return table.to_pandas()


def layout(text: str) -> tuple[str, list[list[str]], list[int]]:
    """Choose the separator; give the first rows under it and the line on which each ends."""
    layouts = []
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text[:4_000_000], newline=""), delimiter=separator)
        head, lines = [], []
        for row in islice(reader, _HEAD_ROWS):
            head.append(row)
            lines.append(reader.line_num)
        widths = Counter(len(row) for row in head if row)
        width, agreeing = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        # Decimal commas split the data evenly too, but not the header.
        layouts.append(((agreeing * (width > 1), width), separator, head, lines))
    best = max(layouts, key=lambda layout: layout[0])
    return best[1:]


def header_row(head: Sequence[Sequence[str]], path: Path) -> int:
    """The first row that spans the table: a title above it fills only a cell or two."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    if not any(filled):
        raise DataError(f"{path} is empty. It needs a header and rows of data.")
    # The cell above an exported index is blank, yet that row spans the table.
    spans = [
        count + (count > 0 and not row[0].strip()) for row, count in zip(head, filled, strict=True)
    ]
    return next(row for row, span in enumerate(spans) if span > 0.7 * max(filled))


def _read_workbook(content: bytes, path: Path, sheet: str | None) -> pd.DataFrame:
    import fastexcel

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
    head = grid.head(_HEAD_ROWS).to_numpy().tolist()
    header = header_row(head, path)
    return without_blanks(grid.iloc[header + 1 :], head[header])


def without_blanks(cells: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Name the columns, and drop empty rows and columns that have neither name nor content."""
    blank = np.arange(len(cells))
    for _, column in cells.items():
        blank = blank[(column.iloc[blank].str.strip() == "").to_numpy()]
    wanted = [
        bool(name.strip() or (column.str.strip() != "").any())
        for name, (_, column) in zip(names, cells.items(), strict=True)
    ]
    cells = cells.set_axis(names, axis=1).loc[:, wanted]
    return cells.drop(index=cells.index[blank]) if len(blank) else cells


def _column_names(columns: Sequence[object]) -> list[str]:
    names = [str(name).strip() or f"column {place}" for place, name in enumerate(columns, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"More than one column is named {listing(repeated)}. Rename one of each.")
    return names
