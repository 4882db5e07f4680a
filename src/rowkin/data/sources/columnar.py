"""Parquet and Feather files, and folders of Parquet files, a part at a time."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet

from rowkin.data.sources.arrow import arrow_parts, register_pandas_types
from rowkin.data.sources.formats import format_by_suffix
from rowkin.data.sources.part import Part, require_width, rows_per_part
from rowkin.data.sources.storage import Source, failing_clearly
from rowkin.errors import DataError, listing


def read_parquet(source: Source) -> Iterator[Part]:
    register_pandas_types()
    with source.open_seekable() as file:
        schema = _open_parquet(file).schema_arrow
        require_width(len(schema), source)
        yield from arrow_parts(schema, lambda names: _parquet_tables(file, names))


def read_feather(source: Source) -> Iterator[Part]:
    register_pandas_types()
    with source.open_seekable() as file:
        try:
            schema, _ = _feather_batches(file)
        except TypeError as error:
            # pandas writes the categories that `cut` makes in a form that it cannot read back.
            raise DataError(
                f"{source} has a column whose type cannot be read, such as bands of intervals. "
                "Save that column as text."
            ) from error
        require_width(len(schema), source)
        yield from arrow_parts(schema, lambda names: _feather_tables(file, names))


def read_folder(folder: Path) -> Iterator[Part]:
    """All its Parquet files as one table. A subfolder named like year=2025 adds that column."""
    register_pandas_types()
    with failing_clearly(folder):
        partitions = _partitions(folder)
        schema = _common_schema(partitions, folder)
        require_width(len(schema), folder)
        yield from arrow_parts(schema, lambda names: _folder_tables(partitions, schema, names))


def _open_parquet(file: BinaryIO) -> Any:
    # Without a buffer size, each row group would be read whole.
    # Spark's and Hive's timestamps would wrap around in nanoseconds, from the year 2262 on.
    return pyarrow.parquet.ParquetFile(
        file, pre_buffer=False, buffer_size=2**16, coerce_int96_timestamp_unit="us"
    )


def _parquet_tables(file: BinaryIO, names: list[str] | None) -> Iterator[pa.Table]:
    parquet = _open_parquet(file)
    if not parquet.metadata.num_rows:
        yield parquet.read(names)
    for batch in parquet.iter_batches(rows_per_part(len(parquet.schema_arrow)), columns=names):
        yield pa.table(batch)


def _feather_batches(file: BinaryIO) -> tuple[pa.Schema, Iterable[pa.RecordBatch]]:
    file.seek(0)
    signature = file.read(4)
    file.seek(0)
    if signature == b"ARRO":
        reader = pa.ipc.open_file(file)
        return reader.schema, map(reader.get_batch, range(reader.num_record_batches))
    if signature == b"FEA1":
        from pyarrow.feather import read_table

        table = read_table(file)
        return table.schema, table.to_batches()
    stream = pa.ipc.open_stream(file)
    return stream.schema, stream


def _feather_tables(file: BinaryIO, names: list[str] | None) -> Iterator[pa.Table]:
    schema, batches = _feather_batches(file)
    size = rows_per_part(len(schema))
    yield schema.empty_table().select(names or range(len(schema)))
    for batch in batches:
        table = pa.table(batch.select(names) if names else batch)
        for start in range(0, len(table), size):
            yield table.slice(start, size)


def _parquet_files(folder: Path) -> list[str]:
    """In the order of their names, with part-2 before part-10."""
    found = [
        each.as_posix()
        for each in folder.rglob("*")
        if format_by_suffix(each.suffix.lower()) == "parquet"
        and each.is_file()
        and not any(name.startswith((".", "_")) for name in each.relative_to(folder).parts)
    ]
    if not found:
        raise DataError(f"{folder} is a folder with no Parquet file in it. Name a table's file.")
    return sorted(found, key=lambda each: re.sub(r"\d+", lambda run: run[0].zfill(20), each))


def _partitions(folder: Path) -> dict[Path, dict[str, Any]]:
    """Each file, with the values that the names of its subfolders give its rows."""
    from pyarrow import dataset

    folder = folder.absolute()
    paths = _parquet_files(folder)
    options = {"format": "parquet", "partition_base_dir": folder.as_posix()}
    discovered = dataset.dataset(paths, partitioning="hive", **options).partitioning
    keys = discovered.schema.names if isinstance(discovered, dataset.HivePartitioning) else []
    # The values stay text, since Arrow would read the code 007 as the number 7.
    as_text = dataset.HivePartitioning(pa.schema(dict.fromkeys(keys, pa.string())))
    fragments = dataset.dataset(paths, pa.schema([]), partitioning=as_text, **options)
    return {
        Path(fragment.path): dataset.get_partition_keys(fragment.partition_expression)
        for fragment in fragments.get_fragments()
    }


def _common_schema(partitions: dict[Path, dict[str, Any]], folder: Path) -> pa.Schema:
    """The types that hold every file's values. A column of nothing but gaps takes any type."""
    schemas = {}
    for path, keys in partitions.items():
        with failing_clearly(path), path.open("rb") as file:
            schema = _open_parquet(file).schema_arrow
        added = [pa.field(key, pa.string()) for key in keys if key not in schema.names]
        # Whether pandas stores an index depends on the rows that each file happens to hold.
        own = [field for field in schema if not field.name.startswith("__index_level_")]
        schemas[path] = pa.schema([*own, *added])
    first, *others = schemas
    for path in others:
        if odd := sorted(set(schemas[first].names) ^ set(schemas[path].names)):
            raise DataError(
                f"Only one of {first} and {path} has {listing(odd)}. Give them the same columns."
            )
    fields = [_common_field(name, schemas, folder) for name in schemas[first].names]
    return pa.schema(fields)


def _common_field(name: str, schemas: dict[Path, pa.Schema], folder: Path) -> pa.Field:
    fields = {path: schema.field(name) for path, schema in schemas.items()}
    if len({field.type for field in fields.values()}) > 1:
        # pandas stores a column of nothing but gaps as floats, whatever it holds elsewhere.
        fields = {path: fields[path] for path in fields if _has_values(path, name)} or fields
    try:
        alone = [pa.schema([field]) for field in fields.values()]
        return pa.unify_schemas(alone, promote_options="permissive").field(0).with_nullable(True)
    except pa.ArrowException as error:
        kinds = sorted({str(field.type) for field in fields.values()})
        raise DataError(
            f"The files in {folder} disagree on the type of {name!r}: {listing(kinds)}. Save them "
            "with the same types."
        ) from error


def _has_values(path: Path, name: str) -> bool:
    with path.open("rb") as file:
        tables = _parquet_tables(file, [name])
        return any(not table.num_columns or table[0].null_count < len(table) for table in tables)


def _folder_tables(
    partitions: dict[Path, dict[str, Any]], schema: pa.Schema, names: list[str] | None
) -> Iterator[pa.Table]:
    fields = [schema.field(name) for name in names or schema.names]
    for path, keys in partitions.items():
        with failing_clearly(path), path.open("rb") as file:
            for table in _parquet_tables(file, names):
                columns = [_column(table, field, keys) for field in fields]
                yield pa.table(columns, schema=pa.schema(fields))


def _column(table: pa.Table, field: pa.Field, keys: dict[str, Any]) -> Any:
    if field.name not in table.column_names:
        return pa.repeat(pa.scalar(keys[field.name], pa.string()), len(table)).cast(field.type)
    column = table[field.name]
    if column.type != field.type and column.null_count == len(column):
        return pa.nulls(len(column), field.type)
    return column.cast(field.type)
