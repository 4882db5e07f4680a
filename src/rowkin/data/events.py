"""Event logs: who did what, in which step of time.

In this module `log_name` is what a message calls the table, such as "actions".
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rowkin.data.cells import from_days
from rowkin.data.files import Table
from rowkin.data.ids import id_texts
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, require
from rowkin.records import Array
from rowkin.spelling import option

# A fit passes through every step in turn, at each of its hundreds of rounds.
_MAX_STEPS = 1_000
# Few times that several events each share are the log's own steps. Others are timestamps.
_MAX_SHARED_TIMES = 300
_MIN_EVENTS_PER_SHARED_TIME = 3
# Timestamps are cut into equal steps that each hold enough events to learn from.
_MAX_DEFAULT_STEPS = 50
_EVENTS_PER_DEFAULT_STEP = 50
# Widths are rounded up so that logs of about the same size share one compilation.
_MIN_WIDTH_UNIT = 128
_WIDTH_UNITS_PER_DOUBLING = 4
# Padding costs as much as events do. It may multiply a long log only so far.
_MAX_PADDING_FACTOR = 8
_ALWAYS_AFFORDABLE_CELLS = 2_000_000


class Times(NamedTuple):
    """Each row's time, in days if the times are dates."""

    values: Array
    is_date: bool


def find_column(table: Table, log_name: str, *names: str) -> str:
    """The first of these columns that the log has."""
    if not len(table):
        raise DataError(f"The log of {log_name} has no rows.")
    present = [name for name in names if table.find(name)]
    return table.column((present or names)[0], f"in the {log_name}")


def read_ids(table: Table, log_name: str, *names: str) -> pd.Series:
    """The first of these columns that the log has, as ids of which none is missing."""
    name = find_column(table, log_name, *names)
    ids = id_texts(table.cells[name])
    is_missing = (ids == "").to_numpy()
    if is_missing.any():
        row = table.cells.index[is_missing][0]
        raise DataError(f"Row {row} has no {name!r}. Mend or delete it.")
    return ids


def read_numbers(table: Table, log_name: str, name: str, minimum: float = -np.inf) -> Array:
    """A column of numbers of which none is missing."""
    name = find_column(table, log_name, name)
    _, values = Schema.read_as(table, Column(name, "number"))
    is_invalid = np.isnan(values) | (values < minimum)
    if is_invalid.any():
        wanted = f"a number of at least {minimum:g}" if np.isfinite(minimum) else "a number"
        row = table.cells.index[is_invalid][0]
        raise DataError(f"{name!r} needs {wanted} in row {row}. Mend or delete that row.")
    return values


def read_counts(table: Table, log_name: str) -> Array:
    """How many events each row stands for: one, unless the log has a column of counts."""
    if not table.find("count"):
        return np.ones(len(table))
    return read_numbers(table, log_name, "count", minimum=0)


def read_times(table: Table, log_name: str) -> Times:
    name = find_column(table, log_name, "time", "timestamp", "date", "step")
    return numbers_or_dates(table, name, log_name)


def numbers_or_dates(table: Table, name: str, log_name: str) -> Times:
    """A column of times of which none is missing."""
    schema, typed = Schema.learn(table, [name])
    column = schema[name]
    invalid_rows = typed.index[typed[name].isna()] if column.is_numeric else typed.index
    if len(invalid_rows):
        row = invalid_rows[0]
        raise DataError(
            f"{name!r} must hold numbers or dates, but row {row} of the {log_name} holds "
            f"{str(table.cells[name][row])!r}. Mend or delete that row."
        )
    return Times(typed[name].to_numpy(), is_date=column.kind == "date")


def integers_if_whole(times: Array) -> Array:
    """Times as a table should show them: 3, not 3.0."""
    return times if (times % 1).any() else times.astype(np.int64)


@dataclass(frozen=True)
class TimeSteps:
    """A division of time. `boundaries` has the start of each step, and then the end of the last.

    With `is_shared`, all of a step's events are at its start.
    """

    boundaries: Array
    is_date: bool
    is_shared: bool = True

    @classmethod
    def covering(cls, logs: Sequence[Times], n_steps: int | None) -> Self:
        """Each time is a step where many events share it. Otherwise steps are of equal length."""
        require(
            n_steps is None or 1 <= n_steps <= _MAX_STEPS,
            f"{option('steps')} must be from 1 to {_MAX_STEPS:,}.",
        )
        is_date = logs[0].is_date
        if any(log.is_date != is_date for log in logs):
            raise DataError(
                "One log has dates as its times, and the other numbers. Make them alike."
            )

        times = np.concatenate([log.values for log in logs])
        distinct = np.unique(times)
        if len(distinct) == 1:
            return cls(np.append(distinct, distinct + 1), is_date)
        max_shared_times = min(_MAX_SHARED_TIMES, len(times) / _MIN_EVENTS_PER_SHARED_TIME)
        if n_steps is None and len(distinct) <= max_shared_times:
            end = distinct[-1] + np.diff(distinct).min()
            return cls(np.append(distinct, end), is_date)
        if n_steps is None:
            # With fewer than two steps there would be no change to learn from.
            n_steps = min(_MAX_DEFAULT_STEPS, len(times) // _EVENTS_PER_DEFAULT_STEP + 2)
        return cls(np.linspace(distinct[0], distinct[-1], n_steps + 1), is_date, is_shared=False)

    def __len__(self) -> int:
        return len(self.boundaries) - 1

    def locate(self, times: Times) -> Array:
        """The step of each time. One outside the range goes to the nearest step."""
        steps = np.searchsorted(self.boundaries, times.values, side="right") - 1
        return np.clip(steps, 0, len(self) - 1)

    @property
    def labels(self) -> Array:
        """The boundaries, as the user's own dates or numbers."""
        if self.is_date:
            return from_days(self.boundaries)
        return integers_if_whole(self.boundaries)


def pad_by_step(steps: Array, n_steps: int, columns: Mapping[str, Array]) -> dict[str, Array]:
    """Each column as a matrix with a row for each step, padded with zeros to a round width."""
    sizes = np.bincount(steps, minlength=n_steps)
    width = _round_width(max(int(sizes.max()), 1))
    if width * n_steps > max(_MAX_PADDING_FACTOR * len(steps), _ALWAYS_AFFORDABLE_CELLS):
        raise DataError(
            "One step of time holds far more events than most. Ask for fewer with "
            f"{option('steps')}."
        )

    order = np.argsort(steps, kind="stable")
    is_event = np.arange(width) < sizes[:, None]
    padded = {}
    for name, column in columns.items():
        dtype = np.int32 if np.issubdtype(column.dtype, np.integer) else np.float32
        padded[name] = np.zeros((n_steps, width), dtype)
        padded[name][is_event] = column[order]
    return padded


def _round_width(width: int) -> int:
    power_of_two_below = 2 ** int(math.log2(width))
    unit = max(power_of_two_below // _WIDTH_UNITS_PER_DOUBLING, _MIN_WIDTH_UNIT)
    return math.ceil(width / unit) * unit
