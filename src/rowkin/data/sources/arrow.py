"""Arrow's types as a table's: for Parquet and Feather files, and for polars and Arrow frames."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.data.sources.part import Part, typed_part
from rowkin.data.sources.values import (
    frame_of,
    nested_findings,
    plain_value,
    typed_column,
    types_of,
)

# Whole numbers with gaps would become floats, which spoils long ids. Nor may a dtype depend on
# whether one part of a file happens to have a gap.
_DTYPES = {
    pa.string(): pd.api.types.pandas_dtype("str"),
    pa.large_string(): pd.api.types.pandas_dtype("str"),
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}
_PANDAS_TYPES = ("pandas.period", "pandas.interval")


def register_pandas_types() -> None:
    """Let Arrow know pandas' periods in a file. pandas does so only when it reads one itself."""
    import_module("pandas.core.arrays.arrow.extension_types")


def arrow_parts(
    schema: pa.Schema, read: Callable[[list[str] | None], Iterable[pa.Table]]
) -> Iterator[Part]:
    """Convert the tables that `read` gives, of the named columns or of all. There is at least one.

    The levels of categories are gathered first, so that every part has them all, in one order.
    """
    categories = _categories(schema, read)
    n_rows = 0
    for table in read(None):
        table = _flattened(_with_range_index(table, schema, n_rows))
        n_rows += len(table)
        columns = [to_series(column) for column in table.columns]
        for position, name in enumerate(table.column_names):
            if name in categories:
                columns[position] = _with_levels(columns[position], categories[name])
        nested = [field.name for field in table.schema if _is_nested(field.type)]
        yield typed_part(frame_of(columns, table.column_names, len(table)), nested_findings(nested))


def table_part(table: pa.Table) -> Part:
    (part,) = arrow_parts(table.schema, lambda names: [table.select(names) if names else table])
    return part


def to_series(column: Any) -> pd.Series:
    """An Arrow array under one of the dtypes of a table."""
    kind = column.type
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        column = column.cast(pa.dictionary(pa.int32(), pa.large_string(), kind.ordered))
    elif pa.types.is_null(kind) or pa.types.is_float16(kind):
        column = column.cast(pa.float64())
    elif pa.types.is_integer(kind) and kind != pa.uint64():
        column = column.cast(pa.int64())
    elif pa.types.is_time(kind):
        column = column.cast(pa.time64("us"), safe=False)
    elif pa.types.is_string_view(kind):
        column = column.cast(pa.large_string())
    elif pa.types.is_decimal(kind) and kind.scale > 0:
        # The direct cast can miss the nearest float.
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_decimal(kind):
        values = list(map(plain_value, column.to_pylist()))
        return typed_column(values, types_of(values) | {int, type(None)})
    elif _is_nested(kind) or _is_foreign(kind):
        return pd.Series(list(map(plain_value, column.to_pylist())), dtype="str")
    elif isinstance(kind, pa.BaseExtensionType):
        return pd.Series(kind.to_pandas_dtype().__from_arrow__(column))
    return column.to_pandas(types_mapper=_DTYPES.get, date_as_object=False).rename(None)


def _is_nested(kind: pa.DataType) -> bool:
    is_bytes = (
        pa.types.is_binary(kind)
        or pa.types.is_large_binary(kind)
        or pa.types.is_binary_view(kind)
        or pa.types.is_fixed_size_binary(kind)
    )
    return is_bytes or pa.types.is_nested(kind)


def _is_foreign(kind: pa.DataType) -> bool:
    """Whether a type, such as a UUID, has no counterpart in pandas."""
    if isinstance(kind, pa.BaseExtensionType):
        return kind.extension_name not in _PANDAS_TYPES
    return pa.types.is_interval(kind)


def _flattened(table: pa.Table) -> pa.Table:
    """Make each field of a struct a column, named like address.city."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return table


def _with_range_index(table: pa.Table, schema: pa.Schema, rows_before: int) -> pa.Table:
    """Restore a named index of evenly spaced ids, which pandas stores only as a description."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] and index["name"] not in schema.names:
            ids = range(index["start"], index["stop"], index["step"])[rows_before:][: len(table)]
            if len(ids) == len(table):
                table = table.append_column(str(index["name"]), pa.array(ids, pa.int64()))
    return table


def _categories(
    schema: pa.Schema, read: Callable[[list[str] | None], Iterable[pa.Table]]
) -> dict[str, pd.CategoricalDtype]:
    # Parquet keeps a dictionary only of text. Of other categories, pandas leaves a note.
    is_ordered = {
        column["field_name"]: column["metadata"]["ordered"]
        for column in (schema.pandas_metadata or {}).get("columns", [])
        if column["pandas_type"] == "categorical"
    }
    stored = {each.name: each.type.ordered for each in schema if pa.types.is_dictionary(each.type)}
    is_ordered |= stored
    levels: dict[str, dict[Any, None]] = {
        name: {} for name in is_ordered if schema.names.count(name) == 1
    }
    for table in read(list(levels)) if levels else []:
        for name, found in levels.items():
            for chunk in table[name].chunks:
                values = chunk.dictionary if name in stored else pc.unique(chunk)
                found.update(dict.fromkeys(to_series(values).dropna()))
    return {
        name: pd.CategoricalDtype(
            list(found) if name in stored else sorted(found), ordered=is_ordered[name]
        )
        for name, found in levels.items()
    }


def _with_levels(column: pd.Series, dtype: pd.CategoricalDtype) -> pd.Series:
    # `astype` would keep the old order of unordered levels.
    return column.astype("category").cat.set_categories(dtype.categories, ordered=dtype.ordered)
