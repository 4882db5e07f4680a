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


def find_classes(table: Table, found: Column) -> tuple[Column, tuple[str, ...]]:
    """The column as it is read for classes, and those classes.

    Of two, the second is the positive one: yes, true or the larger number; the event, where the
    labels say which that is; or else the rarer.
    """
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
    classes = counts.index.tolist()
    _require_some_classes(name, classes)
    if found.is_numeric:
        numbers = parse_numbers(pd.Series(classes, dtype="str"), found.notation or ".")
        classes = [classes[index] for index in np.argsort(numbers)]
    elif len(classes) == 2 and not is_yes_no:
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


def class_values(classes: tuple[str, ...]) -> Array:
    """The classes as values: whole numbers or booleans if that loses nothing, else text."""
    if set(classes) == {"False", "True"}:
        return np.array(classes) == "True"
    # Up to 18 digits fit a 64-bit integer.
    if pd.Series(classes, dtype="str").str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
        return np.array(classes).astype(np.int64)
    return np.array(classes, object)
