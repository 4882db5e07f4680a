"""Find the classes of a target, and know them again in any spelling."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from rowkin.data.cells import NO, YES, match_levels, parse_numbers
from rowkin.data.files import Table
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, listing
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.tasks.event_labels import named_event

MOST_CLASSES = 100


def count_levels(table: Table, found: Column) -> tuple[Column, pd.Series]:
    """The column as it is read for classes, and the rows of each. Numbers come in rising order."""
    name = found.name
    as_codes = Schema((replace(found, kind="code"),)).apply(table)[name]
    is_yes_no = bool(as_codes.cat.categories.str.lower().isin(YES + NO).all())
    if is_yes_no:
        column = replace(found, kind="boolean")
    elif found.kind == "ordered":
        column = found
    else:
        column = replace(found, kind="code" if found.is_numeric else "category")
    counts = Schema((column,)).apply(table)[name].value_counts(sort=False)
    # A categorical may have levels that no row holds.
    counts = counts[counts > 0]
    if found.is_numeric:
        spellings = pd.Series(counts.index.tolist(), dtype="str")
        counts = counts.iloc[np.argsort(parse_numbers(spellings, found.notation or "."))]
    return column, counts


def find_classes(table: Table, found: Column) -> tuple[Column, tuple[str, ...]]:
    """The column as it is read for classes, and those classes.

    Of two, the second is the positive one: yes, true or the larger number; the event, where the
    labels say which that is; or else the rarer.
    """
    column, counts = count_levels(table, found)
    classes = counts.index.tolist()
    _require_some_classes(found.name, classes)
    if len(classes) == 2 and not (found.is_numeric or column.kind == "boolean"):
        rarer = classes[0] if counts.iloc[1] > counts.iloc[0] else classes[1]
        if (named_event(*classes) or rarer) == classes[0]:
            classes.reverse()
    return column, tuple(classes)


def _require_some_classes(name: str, classes: list[str]) -> None:
    if len(classes) < 2:
        raise DataError(
            f"The target {name!r} holds only {listing(classes)}, and a model needs two classes. "
            "If a blank means the other class, write that class in."
        )
    if len(classes) > MOST_CLASSES:
        raise DataError(
            f"The target {name!r} has {len(classes):,} classes, and the limit is {MOST_CLASSES}. "
            f"Merge rare classes or, for numbers, say {option('task', 'regression')}."
        )


def class_indices(column: Column, classes: tuple[str, ...], spellings: Iterable[str]) -> Array:
    """The index of the class that each spelling names, or -1."""
    yes_no = column.kind == "boolean"
    return match_levels(spellings, classes, yes_no=yes_no, is_exact=column.is_exact)


def read_classes(table: Table, column: Column, classes: tuple[str, ...]) -> Array:
    """The index of each row's class, or NaN where the cell is empty."""
    cells = Schema((column,)).apply(table)[column.name].cat.remove_unused_categories()
    spellings = cells.array.categories
    indices = class_indices(column, classes, spellings)
    if (indices < 0).any():
        unknown = spellings[np.argmin(indices)]
        raise DataError(
            f"Row {cells.index[cells == unknown][0]} of {column.name!r} holds {unknown!r}, "
            f"which is not among the classes {listing(classes)}. Mend or delete that row."
        )
    # An empty cell has the code -1, which picks the appended NaN.
    return np.append(indices, np.nan)[cells.array.codes]


def class_values(classes: tuple[str, ...]) -> Array:
    """The classes as values: whole numbers or booleans if that loses nothing, else text."""
    if set(classes) == {"False", "True"}:
        return np.array(classes) == "True"
    # Up to 18 digits fit a 64-bit integer.
    if pd.Series(classes, dtype="str").str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
        return np.array(classes).astype(np.int64)
    return np.array(classes, object)
