"""Write a table as CSV or Parquet, at once or a part at a time."""

import shutil
import tempfile
import weakref
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from rowkin.data.output.destination import PathLike, nearest_folder
from rowkin.data.output.formulas import escape_formulas
from rowkin.data.output.staging import replacing
from rowkin.errors import DataError, OptionError

# Python hears Ctrl-C only between calls into Arrow, so a long CSV file is written in batches.
_CSV_BATCH_CELLS = 2**20
_COPY_BYTES = 2**20


def check_table_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise OptionError(f"{path} must end in .csv or .parquet, which sets its format.")


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write CSV or Parquet, by suffix, with every digit of each number."""
    path = Path(path).expanduser()
    table = _as_arrow(frame)
    writer = _TableWriter(path, str(path), table.schema)
    try:
        writer.write(table)
    finally:
        writer.close()


class Spool:
    """A table that grows on the disk of its `destination`, in a file that no kill leaves behind."""

    def __init__(self, destination: PathLike) -> None:
        self._destination = Path(destination).expanduser()
        self._file = tempfile.TemporaryFile(dir=nearest_folder(self._destination))  # noqa: SIM115
        self._writer: _TableWriter | None = None
        self._cleanup = ExitStack()
        self._cleanup.enter_context(self._file)
        weakref.finalize(self, self._cleanup.close)

    def add(self, frame: pd.DataFrame) -> None:
        """Append rows. The first part sets the columns and their types."""
        table = _as_arrow(frame)
        if self._writer is None:
            # Each part has its own categories.
            schema = pa.schema(field.with_type(_value_type(field)) for field in table.schema)
            self._writer = _TableWriter(self._destination, self._file, schema)
            self._cleanup.callback(self._writer.close)
        _check_whole_numbers(self._writer.schema, table.schema)
        self._writer.write(table.cast(self._writer.schema))

    def save(self, path: PathLike) -> None:
        """Copy the table to a file. No rows can be added afterwards."""
        if self._writer is not None:
            self._writer.close()
        self._file.seek(0)
        # The rows' inputs are those of the running call, which are always refused.
        with replacing(path, inputs=()) as scratch, scratch.open("wb") as copy:
            shutil.copyfileobj(self._file, copy, _COPY_BYTES)


class _TableWriter:
    """Arrow's writer for the format that `path` names. Only CSV has its formulas escaped."""

    def __init__(self, path: Path, sink: str | IO[bytes], schema: pa.Schema) -> None:
        check_table_suffix(path)
        self.schema = schema
        self._is_csv = path.suffix.lower() == ".csv"
        if self._is_csv:
            escaped = escape_formulas(schema.empty_table())
            self._writer = pyarrow.csv.CSVWriter(sink, escaped.schema)
        else:
            self._writer = pyarrow.parquet.ParquetWriter(sink, schema)

    def write(self, table: pa.Table) -> None:
        if not self._is_csv:
            self._writer.write_table(table)
            return
        batch_rows = _CSV_BATCH_CELLS // max(table.num_columns, 1) + 1
        for batch in escape_formulas(table).to_batches(batch_rows):
            self._writer.write_batch(batch)

    def close(self) -> None:
        self._writer.close()


def _as_arrow(frame: pd.DataFrame) -> pa.Table:
    columns = [pa.array(cells) for _, cells in frame.items()]
    return pa.Table.from_arrays(columns, [str(name) for name in frame.columns])


def _value_type(field: pa.Field) -> pa.DataType:
    return field.type.value_type if pa.types.is_dictionary(field.type) else field.type


def _check_whole_numbers(first: pa.Schema, later: pa.Schema) -> None:
    """A cast to whole numbers would fail on a later id, or silently turn 007 into 7."""
    for expected, found in zip(first, later, strict=True):
        if pa.types.is_integer(expected.type) and not pa.types.is_integer(_value_type(found)):
            raise DataError(
                f"{expected.name!r} holds whole numbers in some files and not in others. Save it "
                "as text in all."
            )
