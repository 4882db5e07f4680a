"""Columns that name rows instead of describing them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.inputs import sampled
from rowkin.data.names import words_in_order
from rowkin.data.schema import Column
from rowkin.findings import Finding
from rowkin.problem.problem import Problem
from rowkin.records import Array

# These announce an identifier by themselves.
_ID_WORDS = {"id", "uuid", "guid", "identifier", "mrn", "ssn"}
# These may also name a measurement, so the values must agree.
_CODE_WORDS = {
    *("no", "nr", "num", "number", "code", "key"),
    *("index", "row", "unnamed", "ref", "record", "serial"),
}
# A longer name, such as "number of days in hospital", describes a measurement.
_MOST_WORDS_OF_A_CODE = 3
# In fewer cells, any column may be unique.
_FEWEST_CELLS = 10
# A few rows entered twice leave an identifier what it is.
_NEARLY_ALL = 0.95
# Counting the values of a long column is slow, and a sample rules most columns out.
_LONG_COLUMN = 40_000
_SAMPLE_ROWS = 2_000

# A table with a row for each year has whole numbers that count the rows, and yet they describe it.
_EARLIEST_YEAR = 1500
_LATEST_YEAR = 2200
_MOST_YEARS = 200
# The density of values is smoothed over this many steps between neighbours.
_DENSITY_WINDOW = 5
# Where eight collisions are expected, none occurs once in 3,000 tries. Each that does occur
# asks for as many more.
_EXPECTED_A_COLLISION = 8


def name_words(name: str) -> set[str]:
    return set(words_in_order(name))


def named_like_id(name: str) -> bool:
    """Whether a name announces an identifier.

    >>> [named_like_id(name) for name in ("policy_id", "IDpol", "PatientID", "acid", "IDEAL")]
    [True, True, True, False, False]
    """
    return bool(_ID_WORDS & name_words(name))


def identifiers(problem: Problem) -> Iterator[Finding]:
    for column in problem.schema.columns:
        if not (column.has_levels or column.kind in ("number", "text")):
            continue
        cells = problem.frame[column.name].dropna()
        if len(cells) < max(len(problem.frame) / 2, _FEWEST_CELLS):
            continue
        if reason := _why_an_identifier(column, cells):
            message = f"{column.name!r} is an identifier: {reason}."
            yield Finding("identifier", message, "medium", columns=(column.name,))


def _why_an_identifier(column: Column, cells: pd.Series) -> str | None:
    if len(cells) > _LONG_COLUMN:
        sample = cells.iloc[sampled(len(cells), _SAMPLE_ROWS)]
        if sample.nunique() < len(sample) / 2:
            return None
    if column.kind == "number" and (cells != cells.round()).any():
        return None
    n_distinct = cells.nunique()
    if named_like_id(column.name) and n_distinct >= len(cells) / 2:
        return "its name says so, and its values seldom repeat"
    if column.kind == "text" or n_distinct < _NEARLY_ALL * len(cells):
        return None
    if column.has_levels:
        return "nearly every row has a value of its own"
    values = cells.to_numpy()
    if _counts_rows(values):
        return "its whole numbers count the rows"
    if n_distinct == len(cells) and _is_code(column.name, values):
        return "it is named like a code, and every row has its own"
    return None


def could_be_years(distinct: Array) -> bool:
    """Of sorted, distinct whole numbers."""
    is_in_range = distinct[0] >= _EARLIEST_YEAR and distinct[-1] <= _LATEST_YEAR
    return bool(is_in_range and len(distinct) < _MOST_YEARS)


def _counts_rows(values: Array) -> bool:
    """Whether whole numbers fill their range without repeating, as measurements would not."""
    distinct = np.unique(values)
    if could_be_years(distinct):
        return False
    steps = np.diff(distinct)
    if (steps == 1).all():
        return True
    # Measurements spread as densely over the same range would have collided this often.
    mean_steps = np.convolve(steps, np.ones(_DENSITY_WINDOW) / _DENSITY_WINDOW, "same")
    expected_collisions = np.sum(1 / mean_steps.clip(1)) / 2
    n_collisions = len(values) - len(distinct)
    return bool(expected_collisions > _EXPECTED_A_COLLISION * (n_collisions + 1))


def _is_code(name: str, values: Array) -> bool:
    words = name_words(name)
    if len(words) > _MOST_WORDS_OF_A_CODE or not words & _CODE_WORDS:
        return False
    # A measured count, such as a number of inhabitants, varies in length as a code does not.
    magnitudes = np.floor(np.log10(np.maximum(np.abs(values), 1)))
    return bool(np.ptp(magnitudes) == 0 or (np.diff(values) > 0).all())
