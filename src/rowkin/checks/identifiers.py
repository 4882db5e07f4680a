"""Columns that name rows instead of describing them."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.defect import sampled
from rowkin.data.schema import Column
from rowkin.findings import Finding
from rowkin.problem.problem import Problem
from rowkin.records import Array

_NEARLY_ALL = 0.95
_ID_WORDS = {"id", "uuid", "guid", "identifier", "mrn", "ssn"}
_NUMBER_WORDS = {
    "no",
    "nr",
    "num",
    "number",
    "code",
    "key",
    "index",
    "row",
    "unnamed",
    "ref",
    "record",
    "serial",
}


def words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^ID)(?=[A-Za-z]{3})(?!(?i:e[an]))", " ", name)
    return set(re.findall(r"[a-z]+", spaced.lower()))


def named_like_id(name: str) -> bool:
    """Whether a name announces an identifier.

    >>> [named_like_id(name) for name in ("policy_id", "IDpol", "PatientID", "acid", "IDEAL")]
    [True, True, True, False, False]
    """
    return bool(_ID_WORDS & words(name))


def identifiers(problem: Problem) -> Iterator[Finding]:
    for column in problem.schema.columns:
        cells = problem.frame[column.name]
        if column.kind in ("number", "category", "text") and (
            why := _why(column, cells.dropna(), len(cells))
        ):
            message = f"{column.name!r} is an identifier: {why}."
            yield Finding("identifier", message, "medium", (column.name,))


def _why(column: Column, cells: pd.Series, rows: int) -> str | None:
    if len(cells) < max(rows / 2, 10):
        return None
    if len(cells) > 40_000 and cells.iloc[sampled(len(cells), 2_000)].nunique() < 1_000:
        return None
    if column.kind == "number" and (cells != cells.round()).any():
        return None
    distinct = cells.nunique()
    is_unique = distinct >= _NEARLY_ALL * len(cells)
    if named_like_id(column.name) and distinct >= len(cells) / 2:
        return "its name says so, and its values seldom repeat"
    if column.kind == "category" and is_unique:
        return "nearly every row has a value of its own"
    if column.kind != "number" or not is_unique:
        return None
    values = cells.to_numpy()
    if _counts_rows(values):
        return "its whole numbers count the rows"
    if (
        distinct == len(cells)
        and len(words(column.name)) <= 3
        and _NUMBER_WORDS & words(column.name)
    ):
        # A measured count, such as a number of inhabitants, varies in length as a code does not.
        digits = np.floor(np.log10(np.maximum(np.abs(values), 1)))
        if np.ptp(digits) == 0 or (np.diff(values) > 0).all():
            return "it is named like a code, and every row has its own"
    return None


def _counts_rows(values: Array) -> bool:
    """Whether whole numbers fill their range without repeating, as measurements would not."""
    distinct = np.unique(values)
    if distinct[0] >= 1500 and distinct[-1] <= 2200 and len(distinct) < 200:
        return False  # Years.
    # Measurements spread evenly over the same range would have collided this often.
    steps = np.diff(distinct)
    expected = np.sum(1 / np.convolve(steps, np.ones(5) / 5, "same").clip(1)) / 2
    return bool(expected > 8 + 8 * (len(values) - len(distinct)) or (steps == 1).all())
