"""Rows that lend their values to other rows' gaps, or that new rows are made between."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from rowkin.data.schema import Schema
from rowkin.prepare.coders import CategoryCoder
from rowkin.records import Array, Record


def column_ranges(values: Array) -> Array:
    spread = np.fmax.reduce(values, 0, initial=-np.inf) - np.fmin.reduce(values, 0, initial=np.inf)
    return np.where(spread > 0, spread, 1.0)


def two_valued(values: Array) -> Array:
    """Which columns are yes/no in all but name. Nothing lies between their values."""
    ends = (values == np.fmin.reduce(values, 0, initial=np.inf)) | (
        values == np.fmax.reduce(values, 0, initial=-np.inf)
    )
    return (ends | np.isnan(values)).all(0)


class ImputerState(Record, frozen=True):
    """Training rows as numbers and level positions. A column's coder is None for numbers."""

    names: tuple[str, ...]
    coders: tuple[CategoryCoder | None, ...]
    nominal: Array
    values: Array
    count: int = 1
    is_lenient: bool = False

    def __post_init__(self) -> None:
        # The kernels check no bounds, and a model file may come from anywhere.
        if not (
            self.values.shape[1:] == self.nominal.shape == (len(self.names),) == (len(self.coders),)
            and 1 <= self.count <= 100
            and self.values.dtype == float
            and self.nominal.dtype == bool
            and not any(
                (np.abs(column) >= len(coder.levels)).any()
                for coder, column in zip(self.coders, self.values.T, strict=True)
                if coder
            )
        ):
            raise ValueError("the donors do not match their columns")

    @classmethod
    def learn(
        cls, schema: Schema, frame: pd.DataFrame, count: int = 1, nominal: Collection[str] = ()
    ) -> "ImputerState":
        """`nominal` names number columns that stand for categories. Free text takes no part."""
        columns = [column for column in schema.columns if column.kind != "text"]
        coders = tuple(
            None
            if each.is_numeric
            else CategoryCoder(
                each.name,
                tuple(frame[each.name].array.remove_unused_categories().categories),
                each.kind == "boolean",
                each.is_exact,
            )
            for each in columns
        )
        names = tuple(column.name for column in columns)
        values = _matrix(names, coders, frame)
        named = np.array([not each.is_numeric or each.name in nominal for each in columns], bool)
        return cls(names, coders, named | two_valued(values), values, count)

    def fill(self, frame: pd.DataFrame, jobs: int | None = 1) -> pd.DataFrame:
        """Give each gap the mean, or commonest category, of its nearest donors with a value.

        A column that no donor has stays empty.
        """
        from rowkin.prepare.neighbours import nearest

        gaps = np.argwhere(
            frame[list(self.names)].isna().to_numpy() & ~np.isnan(self.values).all(0)
        )
        if not len(gaps):
            return frame
        rows = _matrix(self.names, self.coders, frame)
        ranges = column_ranges(self.values)
        costs = (
            pd.DataFrame(self.values / ranges).var().fillna(0).to_numpy() / 2
            if self.is_lenient
            else None
        )
        found = nearest(rows, self.values, self.nominal, ranges, gaps, self.count, jobs, costs)
        lent = np.where(found >= 0, self.values[found, gaps[:, 1:]], np.nan)
        commonest = lent[np.arange(len(lent)), (lent[:, :, None] == lent[:, None]).sum(2).argmax(1)]
        rows[tuple(gaps.T)] = np.where(self.nominal[gaps[:, 1]], commonest, np.nanmean(lent, 1))
        filled = frame.copy(deep=False)
        for place in np.unique(gaps[:, 1]):
            name, coder, column = self.names[place], self.coders[place], rows[:, place]
            if coder:
                levels = np.array(coder.levels, object)[np.nan_to_num(column).astype(np.intp)]
                column = pd.Categorical(
                    frame[name].astype(object).where(frame[name].notna(), levels)
                )
            filled[name] = column
        return filled


def _matrix(
    names: tuple[str, ...], coders: tuple[CategoryCoder | None, ...], frame: pd.DataFrame
) -> Array:
    matrix = np.empty((len(frame), len(names)))
    for place, (name, coder) in enumerate(zip(names, coders, strict=True)):
        matrix[:, place] = coder.encode(frame[name])[0] if coder else frame[name]
    return matrix
