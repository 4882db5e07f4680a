"""The table that opens a clinical paper: who the rows were, in all and by how they ended."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.data.schema import Column
from rowkin.prepare.bands import banded
from rowkin.prepare.features import EMPTY, spell
from rowkin.prepare.rounding import order_statistics
from rowkin.records import Array

ALL = "all"
_MOST_LEVELS = 12
# A number with no more values than a grade has is counted by value.
_MOST_VALUES_COUNTED = 5
# A quartile of fewer values would be all but their extreme.
_FEWEST_FOR_QUARTILES = 12
# Counts rounded to fives, beside their total, would now and then give the small one away.
_ROUNDED_TO = 10
# Of fewer rows, the share of a rounded count could be over five points out.
_FEWEST_FOR_A_ROUNDED_SHARE = 100
_MISSING = "missing"


def characteristics(
    columns: Sequence[Column], frame: pd.DataFrame, fate: Array, labels: Sequence[str]
) -> pd.DataFrame:
    """Cells of text: a median with quartiles, or a count with its share of the column's rows.

    There is a column for all rows and, unless one would be tiny, one for each `fate`. A count from
    1 to 4 is hidden, and the other counts of its variable are then rounded.
    """
    sizes = np.bincount(fate, minlength=len(labels))
    members = {ALL: np.ones(len(fate), bool)}
    if (sizes[sizes > 0] >= FEWEST_ROWS).all():
        members |= {labels[index]: fate == index for index in np.flatnonzero(sizes).tolist()}
    rows = [("rows", "n", *(f"{mask.sum():,}" for mask in members.values()))]
    for column in columns:
        described = _described(column, frame[column.name], list(members.values()))
        rows += [(column.name, *cells) for cells in described]
    return pd.DataFrame(rows, columns=["characteristic", "level", *members])


def _described(column: Column, cells: pd.Series, masks: list[Array]) -> Iterator[list[str]]:
    is_measured = column.is_numeric and (
        column.kind != "number" or cells.nunique() > _MOST_VALUES_COUNTED
    )
    if is_measured:
        values = cells.to_numpy(float)
        yield ["median (quartiles)", *(_quartiles(column, values[mask]) for mask in masks)]
        level, labels = np.isnan(values).astype(np.intp), ["", EMPTY]
    else:
        level, labels = banded(column, cells, _MOST_LEVELS)
    counts = np.column_stack([np.bincount(level[mask], minlength=len(labels)) for mask in masks])
    is_rounded = bool(((counts > 0) & (counts < FEWEST_ROWS)).any())
    totals = counts.sum(axis=0)
    for label, own in zip(labels, counts, strict=True):
        if label and own.any():
            texts = (_count(*pair, is_rounded=is_rounded) for pair in zip(own, totals, strict=True))
            yield [_MISSING if label == EMPTY else label, *texts]


def _count(count: int, total: int, *, is_rounded: bool) -> str:
    if is_rounded and count < FEWEST_ROWS:
        return f"<{FEWEST_ROWS}"
    if not is_rounded:
        return f"{count:,} ({count / total:.1%})"
    rounded = (count + _ROUNDED_TO // 2) // _ROUNDED_TO * _ROUNDED_TO
    if total < _FEWEST_FOR_A_ROUNDED_SHARE:
        return f"~{rounded:,}"
    return f"~{rounded:,} ({min(rounded / total, 1):.0%})"


def _quartiles(column: Column, values: Array) -> str:
    ascending = np.sort(values[~np.isnan(values)])
    if len(ascending) < _FEWEST_FOR_QUARTILES:
        return "too few"
    ranks = np.round(np.array([0.25, 0.5, 0.75]) * (len(ascending) - 1)).astype(np.intp)
    quartiles = order_statistics(ascending, ranks)
    if column.kind == "number":
        low, median, high = _short_numbers(quartiles)
    else:
        kind = {"is_date": column.kind == "date", "is_time": column.kind == "time"}
        low, median, high = (spell(each, **kind) for each in quartiles)
    return f"{median} ({low} to {high})"


def _short_numbers(quartiles: Array) -> list[str]:
    """To three digits, or as many as show the spread.

    >>> _short_numbers(np.array([7.3512, 7.4049, 7.44])), _short_numbers(np.array([0, 41.26, 1990]))
    (['7.35', '7.4', '7.44'], ['0', '41.3', '1990'])
    """
    spread = np.ptp(quartiles)
    texts = []
    for value in quartiles:
        decimals = 2 - int(np.floor(np.log10(abs(value) or 1)))
        if spread:
            decimals = max(decimals, -int(np.floor(np.log10(spread))))
        texts.append(spell(round(float(value), max(decimals, 0))))
    return texts
