"""Which columns of an edge list are its ends, and what the other columns say of each edge."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from rowkin.data.events import Times, numbers_or_dates
from rowkin.data.files import Table
from rowkin.data.ids import INTEGER_ID, id_texts
from rowkin.data.names import name_key
from rowkin.errors import DataError, listing, require
from rowkin.records import Array
from rowkin.spelling import option

END_NAMES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("source", "destination"),
    ("origin", "destination"),
    ("sender", "receiver"),
    ("sender", "recipient"),
)
# What a column's name may add to its subject, as in "source_id" or "FromNodeId".
_ID_WORDS = re.compile(r"^(?:id|node) |(?<=.)(?: ?node)? ?(?:id|name|node)$")
_NOT_NODES = re.compile(r"time|timestamp|date|datetime|year|day|weight|sign|rating|count")
_ROW_ID = re.compile(r"(?:edge|row|event|link)? ?(?:id|index)?")
# What rowkin and pandas call the nameless first column of a frame that was saved with its index.
_INDEX_COLUMN_NAMES = ("column 1", "Unnamed: 0")
_SIGN_WORDS = {
    **dict.fromkeys(("+", "positive", "pos", "true", "yes"), 1),
    **dict.fromkeys(("-", "−", "negative", "neg", "false", "no"), -1),
    "neutral": 0,
}


def subject(column: str) -> str:
    """What a column of ids names.

    >>> subject("user_id"), subject("FromNodeId"), subject("id")
    ('user', 'from', 'id')
    """
    return _ID_WORDS.sub("", name_key(column.replace(".", " ")))


def edge_column(table: Table, name: str | int, role: str) -> str:
    """The column with this name, or else with this number, counted from 1."""
    is_number = table.find(name) is None and str(name).isdecimal()
    if is_number and 1 <= int(name) <= table.cells.shape[1]:
        return table.cells.columns[int(name) - 1]
    return table.column(name, role)


def end_columns(
    table: Table, named: str | Sequence[str | int] | None = None, taken: Collection[str] = ()
) -> tuple[str, str]:
    """The columns of the two ends: as `named`, or else among those that no option has `taken`."""
    if named is not None:
        names = named.split(",") if isinstance(named, str) else named
        columns = [edge_column(table, str(name).strip(), option("ends")) for name in names]
        is_pair = len(columns) == len(set(columns)) == 2
        require(is_pair, f"{option('ends')} must name two columns, such as source,target.")
        return columns[0], columns[1]

    columns = [name for name in table.cells if name not in taken]
    if found := named_ends(columns):
        return found
    for name in tuple(columns):
        if len(columns) > 2 and _NOT_NODES.fullmatch(name_key(name)):
            columns.remove(name)
    if len(columns) > 2 and _numbers_the_rows(table, columns):
        columns = columns[1:]
    if len(columns) < 2:
        remedy = f"{listing(taken)} cannot be one too." if taken else "Check its separator."
        raise DataError(
            f"An edge list needs two columns of node ids, and this has only {listing(columns)}. "
            + remedy
        )
    return columns[0], columns[1]


def named_ends(columns: Iterable[str]) -> tuple[str, str] | None:
    """The columns with names such as source and target, if there are two."""
    # Of "source" and "source_name", the shorter is the id.
    by_subject = {subject(name): name for name in sorted(columns, key=len, reverse=True)}
    for first, second in END_NAMES:
        if first in by_subject and second in by_subject:
            return by_subject[first], by_subject[second]
    return None


def _numbers_the_rows(table: Table, columns: Sequence[str]) -> bool:
    """Whether the first column is an id of edges, unlike the `id` beside a `manager_id`."""
    if columns[0] in _INDEX_COLUMN_NAMES and table.reading.header is not False:
        return True
    if not (_ROW_ID.fullmatch(name_key(columns[0])) and table.cells[columns[0]].is_unique):
        return False
    own, second, third = (pd.Index(id_texts(table.cells[name]).unique()) for name in columns[:3])

    def overlap(left: pd.Index, right: pd.Index) -> float:
        return len(left.intersection(right)) / len(left.union(right))

    return overlap(second, third) >= overlap(own, second)


def end_ids(table: Table, ends: tuple[str, str] | None = None) -> tuple[pd.Series, pd.Series]:
    """The ids at the two ends of each row's edge."""
    first, second = (id_texts(table.cells[name]) for name in ends or end_columns(table))
    is_missing = ((first == "") | (second == "")).to_numpy()
    if is_missing.any():
        row = table.cells.index[is_missing][0]
        raise DataError(
            f"Row {row} of the edge list lacks one of its two nodes. Mend or delete it."
        )
    if _mixes_integers_and_floats(first, second):
        return first.str.removesuffix(".0"), second.str.removesuffix(".0")
    return first, second


def _mixes_integers_and_floats(first: pd.Series, second: pd.Series) -> bool:
    """A column of whole numbers that once had a gap is saved as 1.0, 2.0 and so on."""
    n_floats = sum(int(ids.str.endswith(".0").sum()) for ids in (first, second))
    return 0 < n_floats < 2 * len(first) and all(
        ids.str.fullmatch(rf"(?:{INTEGER_ID})(?:\.0)?").all() for ids in (first, second)
    )


def edge_times(table: Table, column: str) -> Times:
    return numbers_or_dates(table, column, "edge list")


def edge_weights(table: Table, column: str, signs: Array | None, is_signed: bool) -> Array:
    """A column that gives the sign too weighs by its size. A row with no sign needs no weight."""
    if signs is not None and not signs.all():
        weights = np.ones(len(table))
        weights[signs != 0] = edge_weights(table.take(signs != 0), column, None, is_signed)
        return weights
    weights = numbers_or_dates(table, column, "edge list").values
    weights = np.abs(weights) if is_signed else weights
    is_invalid = weights <= 0
    if is_invalid.any():
        weight = weights[is_invalid][0]
        remedy = f"For signed edges, say {option('sign', column)} too."
        raise DataError(
            f"A weight must be above zero, but row {table.cells.index[is_invalid][0]} holds "
            f"{weight:g}. {remedy if weight else 'Delete that edge.'}"
        )
    return weights


def edge_signs(table: Table, column: str) -> Array:
    """1 or -1 for each row, and 0 for one with no sign. Beside only ones, a zero is negative."""
    texts = id_texts(table.cells[column]).str.lower()
    is_given = (texts != "").to_numpy()
    given = texts[is_given].map(_SIGN_WORDS).to_numpy(float)
    if np.isnan(given).any():
        numbers = numbers_or_dates(table.take(is_given), column, "edge list").values
        given = 2 * numbers - 1 if np.isin(numbers, (0, 1)).all() else np.sign(numbers)
    signs = np.zeros(len(table), np.int8)
    signs[is_given] = given
    if not signs.any():
        raise DataError(f"No edge has a sign in {column!r}. Name another with {option('sign')}.")
    return signs
