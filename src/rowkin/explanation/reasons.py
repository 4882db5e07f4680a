"""Which columns a row's sentence names. They are picked for many rows at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.schema import Column, Schema
from rowkin.prepare.features import spell
from rowkin.records import Array

# A smaller share of the largest contribution is rounding error.
NEGLIGIBLE = 1e-9
# A sentence that names every column explains nothing. So it has one or two causes, the second only
# if it is of some size beside the first, and it names an offset only if that is of some size too.
_MOST_CAUSES = 2
_LEAST_CAUSE = 0.3
_LEAST_OFFSET = 0.15
# A cell of free text must not swamp the sentence.
_LONGEST_VALUE = 40
_NO_COLUMN = -1


class Reason(NamedTuple):
    """A column, a row's value in it as text, and what that contributes."""

    column: str
    value: str
    contribution: float


class Reasons(NamedTuple):
    """A row's net move, its largest one or two causes, and the largest contribution against it."""

    total: float
    causes: list[Reason]
    offset: Reason | None


def spell_cell(column: Column, value: object) -> str:
    if pd.isna(value):
        return "empty"
    if not column.is_numeric:
        return str(value)
    number = float(value)  # type: ignore[arg-type]
    label = spell(number, is_date=column.kind == "date", is_time=column.kind == "time")
    if column.kind == "date" and number % 1:
        return f"{label} {spell(number % 1, is_time=True)}"
    return label


def main_reasons(contributions: Array, cells: pd.DataFrame, schema: Schema) -> Iterator[Reasons]:
    """Those of each row. `contributions` has the rows and columns of `cells`."""
    totals = contributions.sum(axis=1)
    picks = _picked_columns(np.where(totals[:, None] >= 0, contributions, -contributions))
    named = np.full(picks.shape, None)
    for index in np.unique(picks[picks != _NO_COLUMN]):
        rows, places = np.nonzero(picks == index)
        name = cells.columns[index]
        column = schema[name]
        values = [spell_cell(column, each) for each in cells[name].iloc[rows].tolist()]
        reasons = (
            Reason(name, value[:_LONGEST_VALUE], size)
            for value, size in zip(values, contributions[rows, index].tolist(), strict=True)
        )
        named[rows, places] = np.fromiter(reasons, object, len(rows))
    for total, (*causes, offset) in zip(totals.tolist(), named.tolist(), strict=True):
        yield Reasons(total, [each for each in causes if each], offset)


def _picked_columns(along_move: Array) -> Array:
    """For each row, the columns of its causes and then that of its offset, where it has them."""
    n_rows, n_columns = along_move.shape
    if not n_columns:
        return np.full((n_rows, 1), _NO_COLUMN)
    order = np.argsort(-along_move, axis=1, kind="stable")
    candidates = np.hstack([order[:, :_MOST_CAUSES], order[:, -1:]])
    sizes = np.take_along_axis(along_move, candidates, axis=1)
    largest = np.abs(sizes).max(axis=1, keepdims=True, initial=1e-12)
    least_cause = _LEAST_CAUSE * sizes[:, :1]
    is_cause = (sizes[:, :-1] > least_cause) & (least_cause > NEGLIGIBLE * largest)
    is_offset = sizes[:, -1:] < -_LEAST_OFFSET * largest
    return np.where(np.hstack([is_cause, is_offset]), candidates, _NO_COLUMN)
