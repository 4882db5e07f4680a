"""A column as a few labelled groups of rows, for charts and tables that people read."""

import numpy as np
import pandas as pd

from rowkin.data.schema import Column
from rowkin.prepare.features import EMPTY, OTHER, band_labels, quantile_cuts, spell
from rowkin.records import Array

# A group of fewer rows would say little, and could point at a person.
FEWEST_ROWS = 5


def banded(column: Column, cells: pd.Series, most: int) -> tuple[Array, list[str]]:
    """Each row's group and the groups' labels: bands of about equal size, or the commonest levels.

    >>> banded(Column("age", "number"), pd.Series([18.0, 19, 40, 41, None]), 2)
    (array([0, 0, 1, 1, 2]), ['under 40', '40 and over', '(empty)'])
    """
    if column.is_numeric:
        values = cells.to_numpy(float)
        known = values[~np.isnan(values)]
        distinct = np.unique(known)
        if (
            len(distinct) <= most
            and column.kind == "number"
            and len(known) >= FEWEST_ROWS * len(distinct)
        ):
            return np.searchsorted(distinct, values), [*map(spell, distinct), EMPTY]
        cuts = quantile_cuts(known, most)
        labels = band_labels(cuts, is_date=column.kind == "date", is_whole=not (distinct % 1).any())
        return np.searchsorted(cuts, values, "right") + np.isnan(values), [*labels, EMPTY]
    codes = cells.array.codes
    if column.kind == "text":
        return (codes < 0).astype(np.intp), ["filled", EMPTY]
    counts = np.bincount(codes[codes >= 0], minlength=len(cells.array.categories))
    common = np.argsort(-counts, kind="stable")[:most]
    common = np.sort(common[counts[common] >= FEWEST_ROWS])
    position = np.append(np.full(len(counts), len(common)), len(common) + 1)
    position[common] = np.arange(len(common))
    return position[codes], [*cells.array.categories[common], OTHER, EMPTY]
