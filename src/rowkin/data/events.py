"""Event logs: who did what, in which step of time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowkin.data.cells import from_days
from rowkin.data.files import Table
from rowkin.data.graphs import id_texts
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, require
from rowkin.records import Array

MOST_STEPS = 1_000
_USUAL_STEPS = 50


def named(table: Table, what: str, *names: str) -> str:
    """The first of these columns that the log has."""
    if not len(table):
        raise DataError(f"The log of {what} has no rows.")
    return table.column(next(filter(table.find, names), names[0]), f"in the {what}")


def ids_in(table: Table, name: str) -> pd.Series:
    ids = id_texts(table.cells[name])
    if (empty := (ids == "").to_numpy()).any():
        raise DataError(f"Row {table.cells.index[empty][0]} has no {name!r}. Mend or delete it.")
    return ids


def numbers_in(table: Table, name: str, least: float = -np.inf) -> Array:
    values = Schema.read_as(table, Column(name, "number"))[1]
    if (bad := ~(values >= least)).any():
        floor = f" of at least {least:g}" * bool(np.isfinite(least))
        raise DataError(
            f"{name!r} needs a number{floor} in row {table.cells.index[bad][0]}. Mend or delete "
            "that row."
        )
    return values


def counts_in(table: Table) -> Array:
    return numbers_in(table, name, 0) if (name := table.find("count")) else np.ones(len(table))


def times_in(table: Table, what: str) -> tuple[Array, bool]:
    """Each row's time, and whether the times are dates."""
    return numbers_or_dates(table, named(table, what, "time", "timestamp", "date", "step"), what)


def numbers_or_dates(table: Table, name: str, what: str) -> tuple[Array, bool]:
    """A column that may have no gap, and whether it holds dates."""
    schema, typed = Schema.learn(table, [name])
    bad = typed.index[typed[name].isna()] if schema[name].is_numeric else typed.index
    if len(bad):
        raise DataError(
            f"{name!r} must hold numbers or dates, but row {bad[0]} of the {what} holds "
            f"{str(table.cells[name][bad[0]])!r}. Mend or delete that row."
        )
    return typed[name].to_numpy(), schema[name].kind == "date"


@dataclass(frozen=True)
class Clock:
    """`starts` has the start of each step, and then the end of the last."""

    starts: Array
    is_date: bool

    @classmethod
    def of(cls, logs: Sequence[tuple[Array, bool]], steps: int | None) -> "Clock":
        """Each time is a step where many events share it. Otherwise steps are of equal length."""
        require(
            steps is None or 1 <= steps <= MOST_STEPS, f"steps must be from 1 to {MOST_STEPS:,}."
        )
        if len({is_date for _, is_date in logs}) > 1:
            raise DataError(
                "One log has dates as its times, and the other numbers. Make them alike."
            )
        times = np.concatenate([each for each, _ in logs])
        distinct = np.unique(times)
        if len(distinct) == 1 or (steps is None and len(distinct) <= min(300, len(times) / 3)):
            return cls(
                np.append(
                    distinct, distinct[-1] + np.diff(distinct).min(initial=np.ptp(distinct) or 1)
                ),
                logs[0][1],
            )
        return cls(
            np.linspace(
                distinct[0], distinct[-1], (steps or min(_USUAL_STEPS, len(times) // 50 + 2)) + 1
            ),
            logs[0][1],
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def steps(self, times: Array) -> Array:
        return np.clip(np.searchsorted(self.starts, times, "right") - 1, 0, len(self) - 1)

    @property
    def labels(self) -> Array:
        return (
            from_days(self.starts)
            if self.is_date
            else self.starts
            if (self.starts % 1).any()
            else self.starts.astype(np.int64)
        )


def by_step(steps: Array, count: int, *columns: Array) -> list[Array]:
    """Each column with a row for each step, padded with zeros to a round length."""
    order, sizes = np.argsort(steps, kind="stable"), np.bincount(steps, minlength=count)
    unit = max(2 ** int(np.log2(max(sizes.max(), 1))) // 4, 128)
    width = -(-max(sizes.max(), 1) // unit) * unit
    if width * count > max(8 * len(steps), 2_000_000):
        raise DataError(
            "One step of time holds far more events than most. Ask for fewer with --steps."
        )
    padded = [
        np.zeros((count, width), np.int32 if each.dtype.kind in "iu" else np.float32)
        for each in columns
    ]
    for table, column in zip(padded, columns, strict=True):
        table[np.arange(width) < sizes[:, None]] = column[order]
    return padded
