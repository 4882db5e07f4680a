"""Parquet files, one or a folder of them, a part at a time."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from rowkin.data.delimited import failing_clearly
from rowkin.data.frames import with_columns
from rowkin.errors import DataError, listing

SUFFIXES = (".parquet", ".pq")
PART_ROWS = 2**18


def from_arrow(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    # Whole numbers with gaps would become floats, which spoils long ids.
    return table.to_pandas(
        types_mapper={pa.int64(): pd.Int64Dtype()}.get, date_as_object=False, ignore_metadata=True
    )


def _files(folder: Path) -> list[Path]:
    """In the order of their names, with part-2 before part-10."""
    found = [
        each
        for each in folder.rglob("*")
        if each.suffix.lower() in SUFFIXES
        and each.is_file()
        and not any(name.startswith((".", "_")) for name in each.relative_to(folder).parts)
    ]
    if not found:
        raise DataError(f"{folder} is a folder with no Parquet file in it. Name a table's file.")
    return sorted(found, key=lambda each: re.sub(r"\d+", lambda run: run[0].zfill(20), str(each)))


def read_parquet(path: Path) -> Iterator[pd.DataFrame]:
    """A subfolder named like year=2025 gives its files that column."""
    first = None
    for each in _files(path) if path.is_dir() else [path]:
        names = (name.partition("=") for name in each.relative_to(path).parts[:-1])
        keys = {
            unquote(key): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")
            for key, sign, value in names
            if sign
        }
        with (
            failing_clearly(each),
            each.open("rb") as raw,
            pyarrow.parquet.ParquetFile(raw, pre_buffer=False, buffer_size=2**16) as file,
        ):
            columns = {*file.schema_arrow.names, *keys}
            first = first or (each, columns)
            if columns != first[1]:
                raise DataError(
                    f"Only one of {first[0]} and {each} has {listing(sorted(columns ^ first[1]))}. "
                    "Give them the same columns."
                )
            rows = max(PART_ROWS * 16 // max(len(columns), 16), PART_ROWS // 32)
            for part in file.iter_batches(rows) if file.metadata.num_rows else [file.read()]:
                yield with_columns(from_arrow(part), keys)
