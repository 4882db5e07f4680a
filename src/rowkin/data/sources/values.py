"""Columns from cells that each have a type of their own, as in a sheet, in JSON or in a frame."""

import json
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from rowkin.errors import listing
from rowkin.findings import Finding

_SCALARS = (str, bool, int, float, datetime, time, timedelta, pd.Period)
_LARGEST_INTEGER = 2**63 - 1


def plain_value(cell: Any) -> Any:
    """A cell as None, text, a number, a boolean, a moment, a clock time or a duration.

    >>> [plain_value(each) for each in (Decimal("1.5"), ["milk", "tea"], b"\\xff", float("nan"))]
    [1.5, 'milk, tea', 'ff', None]
    """
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = pd.array([cell])[0]
    elif isinstance(cell, np.generic):
        cell = cell.item()
    if (
        cell is None
        or cell is pd.NA
        or cell is pd.NaT
        or (isinstance(cell, float) and cell != cell)
    ):
        return None
    if isinstance(cell, _SCALARS):
        return cell
    if isinstance(cell, date):
        return datetime.combine(cell, time())
    if isinstance(cell, Decimal):
        return int(cell) if cell.as_tuple().exponent == 0 else plain_value(float(cell))
    return _as_text(cell)


def _as_text(cell: Any) -> str:
    if isinstance(cell, bytes | bytearray):
        try:
            return cell.decode()
        except UnicodeError:
            return cell.hex()
    if isinstance(cell, set | frozenset):
        cell = sorted(cell, key=str)
    if isinstance(cell, list | np.ndarray):
        return ", ".join(_as_text(item) for item in cell if item is not None)
    if isinstance(cell, dict):
        return json.dumps({str(key): cell[key] for key in cell}, default=str, ensure_ascii=False)
    return str(cell)


def types_of(values: Iterable[Any]) -> set[type]:
    """The types of plain values. A whole number that no column of them can hold is an `object`."""
    return {
        object if type(value) is int and abs(value) > _LARGEST_INTEGER else type(value)
        for value in values
    }


def typed_column(values: Sequence[Any], types: Collection[type] | None = None) -> pd.Series:
    """Plain values under the dtype that holds them all unchanged, or as objects if none does.

    `types` are those of the whole column, if these values are only a part of it.
    """
    types = types_of(values) if types is None else types
    has_gaps = type(None) in types
    present = set(types) - {type(None)}
    if not present or (float in present and present <= {int, float}):
        return pd.Series(values, dtype=float)
    if present == {int}:
        return pd.Series(values, dtype="Int64" if has_gaps else "int64")
    if present == {bool}:
        return pd.Series(values, dtype="boolean" if has_gaps else "bool")
    if present == {str}:
        return pd.Series(values, dtype="str")
    # pandas finds the dtype of moments, durations and periods, with their zone or frequency.
    objects = pd.Series(values, dtype=object)
    is_temporal = all(issubclass(each, datetime | timedelta | pd.Period) for each in present)
    return objects.infer_objects() if is_temporal else objects


def frame_of(columns: Sequence[pd.Series], names: Iterable[object], n_rows: int) -> pd.DataFrame:
    """Columns side by side, under names that may repeat."""
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(n_rows), copy=False)
    return frame.set_axis(list(names), axis=1)


def with_plain_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Give a frame's columns of objects, and its other kinds of text, the dtypes of a table."""
    frame = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.SparseDtype):
            frame.isetitem(position, frame.iloc[:, position].sparse.to_dense())
        elif isinstance(dtype, pd.StringDtype) and dtype != "str":
            frame.isetitem(position, frame.iloc[:, position].astype("str"))
        elif pd.api.types.is_object_dtype(dtype):
            frame.isetitem(position, _plain_column(frame.iloc[:, position]))
    return frame


def _plain_column(column: pd.Series) -> pd.Series:
    if pd.api.types.infer_dtype(column) == "string":
        return column.astype("str")
    return typed_column(list(map(plain_value, column))).set_axis(column.index)


def nested_findings(names: Sequence[str]) -> list[Finding]:
    if not names:
        return []
    message = f"The lists or raw bytes in {listing(names)} were read as text."
    return [Finding("nested_cells", message, columns=tuple(names))]
