"""A column as a few labelled groups of rows, for charts and tables that people read."""

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS, Column
from rowkin.prepare.features import EMPTY, OTHER, band_labels, quantile_cuts, spell
from rowkin.records import Array


def banded(column: Column, cells: pd.Series, most: int) -> tuple[Array, list[str]]:
    """Each row's group and the groups' labels: bands of about equal size, or the commonest levels.

    >>> banded(Column("age", "number"), pd.Series([*range(35, 45), None]), 2)
    (array([0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2]), ['under 40', '40 and over', '(empty)'])
    """
    if column.is_numeric:
        return _bands(column, cells.to_numpy(float), most)
    if column.kind == "text":
        return cells.isna().to_numpy(np.intp), ["filled", EMPTY]
    return _commonest_levels(cells.array, most)


def _bands(column: Column, values: Array, most: int) -> tuple[Array, list[str]]:
    known = values[~np.isnan(values)]
    distinct, counts = np.unique(known, return_counts=True)
    has_few_values = len(distinct) <= most and len(known) >= FEWEST_ROWS * len(distinct)
    # A label of its own would tell the exact value of a rare extreme.
    has_common_ends = (np.append(counts[:1], counts[-1:]) >= FEWEST_ROWS).all()
    is_yes_no = np.isin(distinct, [0, 1]).all()
    if column.kind == "number" and has_few_values and (has_common_ends or is_yes_no):
        return np.searchsorted(distinct, values), [*map(spell, distinct), EMPTY]
    cuts = quantile_cuts(known, most, is_time=column.kind == "time")
    labels = band_labels(
        cuts,
        is_date=column.kind == "date",
        is_time=column.kind == "time",
        is_whole=not (distinct % 1).any(),
    )
    return np.searchsorted(cuts, values, "right") + np.isnan(values), [*labels, EMPTY]


def _commonest_levels(cells: pd.Categorical, most: int) -> tuple[Array, list[str]]:
    """The levels keep their own order, which matters where the category is an ordered one."""
    counts = np.bincount(cells.codes[cells.codes >= 0], minlength=len(cells.categories))
    commonest = np.argsort(-counts, kind="stable")[:most]
    named = np.sort(commonest[counts[commonest] >= FEWEST_ROWS])
    other = len(named)
    # The code of a gap, -1, picks the last.
    group_of_level = np.append(np.full(len(counts), other), other + 1)
    group_of_level[named] = np.arange(len(named))
    return group_of_level[cells.codes], [*cells.categories[named], OTHER, EMPTY]
