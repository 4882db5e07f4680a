"""Rows that lend their values to other rows' gaps, or that new rows are made between."""

from collections.abc import Collection
from typing import Self

import numpy as np
import pandas as pd

from rowkin.data.schema import Column, Schema
from rowkin.prepare.coders import CategoryCoder
from rowkin.records import Array, Record

# Finding the commonest category takes memory in the square of the number of donors.
MOST_NEIGHBOURS = 100


def _column_extremes(values: Array) -> tuple[Array, Array]:
    """Each column's least and greatest value. Unlike `nanmin`, an empty one gives no warning."""
    least = np.fmin.reduce(values, axis=0, initial=np.inf)
    greatest = np.fmax.reduce(values, axis=0, initial=-np.inf)
    return least, greatest


def column_ranges(values: Array) -> Array:
    """What to divide each column's differences by: its range, or 1 if it has none."""
    least, greatest = _column_extremes(values)
    return np.where(greatest > least, greatest - least, 1.0)


def two_valued(values: Array) -> Array:
    """Which columns are yes/no in all but name. Nothing lies between their values."""
    least, greatest = _column_extremes(values)
    return ((values == least) | (values == greatest) | np.isnan(values)).all(axis=0)


class ImputerState(Record, frozen=True):
    """The training rows that are the donors.

    Attributes
    ----------
    coders
        For each column, what gives its levels their indices, or None for numbers.
    nominal
        Which columns are compared as categories.
    values
        The donors, as numbers and indices of levels.
    count
        How many donors fill a gap.
    is_lenient
        Whether a donor's missing number counts as a small difference, not as the greatest.
    """

    names: tuple[str, ...]
    coders: tuple[CategoryCoder | None, ...]
    nominal: Array
    values: Array
    count: int = 1
    is_lenient: bool = False

    def __post_init__(self) -> None:
        # The kernels check no bounds, and a model file may come from anywhere.
        if not self._is_consistent():
            raise ValueError("the donors do not match their columns")

    def _is_consistent(self) -> bool:
        shapes = {self.values.shape[1:], self.nominal.shape, (len(self.coders),)}
        if shapes != {(len(self.names),)}:
            return False
        if self.values.dtype != float or self.nominal.dtype != bool:
            return False
        for coder, column in zip(self.coders, self.values.T, strict=True):
            if coder and (np.abs(column) >= len(coder.levels)).any():
                return False
        return 1 <= self.count <= MOST_NEIGHBOURS

    @classmethod
    def learn(
        cls, schema: Schema, frame: pd.DataFrame, count: int = 1, nominal: Collection[str] = ()
    ) -> Self:
        """`nominal` names number columns that stand for categories. Free text takes no part."""
        columns = [column for column in schema.columns if column.kind != "text"]
        names = tuple(column.name for column in columns)
        coders = tuple(_coder(column, frame[column.name]) for column in columns)
        values = _matrix(names, coders, frame)
        is_category = [not column.is_numeric or column.name in nominal for column in columns]
        return cls(
            names=names,
            coders=coders,
            nominal=np.array(is_category, bool) | two_valued(values),
            values=values,
            count=count,
        )

    def fill(self, frame: pd.DataFrame, jobs: int | None = 1) -> pd.DataFrame:
        """Give each gap the mean, or commonest category, of its nearest donors with a value.

        A column that no donor has stays empty.
        """
        has_donor = ~np.isnan(self.values).all(axis=0)
        gaps = np.argwhere(frame[list(self.names)].isna().to_numpy() & has_donor)
        if not len(gaps):
            return frame
        gap_rows, gap_columns = gaps.T
        values = _matrix(self.names, self.coders, frame)
        lent = self._lent_values(values, gaps, jobs)
        values[gap_rows, gap_columns] = np.where(
            self.nominal[gap_columns], _row_modes(lent), np.nanmean(lent, axis=1)
        )

        filled = frame.copy(deep=False)
        for index in np.unique(gap_columns):
            name = self.names[index]
            if coder := self.coders[index]:
                filled[name] = _with_levels(frame[name], values[:, index], coder)
            else:
                filled[name] = values[:, index]
        return filled

    def _lent_values(self, values: Array, gaps: Array, jobs: int | None) -> Array:
        """For each gap, its donors' values, nearest first, then NaN if there are too few."""
        # numba is slow to import, and most models never impute.
        from rowkin.prepare.neighbours import NO_DONOR, nearest

        ranges = column_ranges(self.values)
        gap_costs = None
        if self.is_lenient:
            # Two rows at random differ by twice the variance, and near ones by much less.
            gap_costs = pd.DataFrame(self.values / ranges).var().fillna(0).to_numpy() / 2
        donors = nearest(
            rows=values,
            donors=self.values,
            nominal=self.nominal,
            ranges=ranges,
            queries=gaps,
            count=self.count,
            jobs=jobs,
            gap_costs=gap_costs,
        )
        return np.where(donors == NO_DONOR, np.nan, self.values[donors, gaps[:, 1:]])


def _coder(column: Column, cells: pd.Series) -> CategoryCoder | None:
    if column.is_numeric:
        return None
    levels = tuple(cells.array.remove_unused_categories().categories)
    return CategoryCoder(
        column.name, levels, yes_no=column.kind == "boolean", is_exact=column.is_exact
    )


def _matrix(
    names: tuple[str, ...], coders: tuple[CategoryCoder | None, ...], frame: pd.DataFrame
) -> Array:
    matrix = np.empty((len(frame), len(names)))
    for index, (name, coder) in enumerate(zip(names, coders, strict=True)):
        matrix[:, index] = coder.encode(frame[name])[0] if coder else frame[name]
    return matrix


def _row_modes(values: Array) -> Array:
    """The commonest value of each row, and of several such the first."""
    n_equal = (values[:, :, None] == values[:, None, :]).sum(axis=2)
    return values[np.arange(len(values)), n_equal.argmax(axis=1)]


def _with_levels(cells: pd.Series, indices: Array, coder: CategoryCoder) -> pd.Categorical:
    """Only the gaps take their level from `indices`, so that a level new to the coder stays."""
    levels = np.array(coder.levels, object)[np.nan_to_num(indices).astype(np.intp)]
    return pd.Categorical(cells.astype(object).where(cells.notna(), levels))
