"""Multiply two sets of rating tables into one, with one table for each column or pair."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rowkin.predictors.tables import Axis, RatingTable, Tables
from rowkin.records import Array


def join(parts: Sequence[Tables], values: Array, volume: Array) -> Tables:
    """The sum of the parts' links. Exposures and base cells are those of the given rows."""
    alike: dict[tuple[int, ...], list[RatingTable]] = {}
    for table in (table for part in parts for table in part.tables):
        alike.setdefault(tuple(axis.index for axis in table.axes), []).append(table)
    joined = [_join_tables(alike[key], values, volume) for key in sorted(alike, key=len)]
    base = sum(part.base for part in parts) + sum(constant for _, constant in joined)
    offset = next((part.offset for part in parts if part.offset), None)
    return Tables(np.asarray(base), tuple(table for table, _ in joined), offset)


def _join_axes(axes: Sequence[Axis]) -> tuple[Axis, Array]:
    """The coarsest axis that refines them all, and for each the row behind each of its own."""
    cuts, probes = None, np.arange(len(axes[0].groups), dtype=float)
    if axes[0].cuts is not None:
        cuts = np.unique(np.concatenate([axis.cuts for axis in axes]))
        probes = np.concatenate([[-np.inf], cuts, [np.nan]])
    rows = np.array([axis.rows(probes) for axis in axes])
    groups = pd.factorize(np.ravel_multi_index(tuple(rows), [axis.size for axis in axes]))[0]
    return Axis(axes[0].index, cuts, groups), rows[:, np.unique(groups, return_index=True)[1]]


def _join_tables(
    tables: Sequence[RatingTable], values: Array, volume: Array
) -> tuple[RatingTable, Array]:
    axes, origins = zip(
        *map(_join_axes, zip(*(table.axes for table in tables), strict=True)), strict=True
    )
    exposure = np.zeros([axis.size for axis in axes])
    np.add.at(exposure, tuple(axis.rows(values[:, axis.index]) for axis in axes), volume)
    base = np.unravel_index(exposure.argmax(), exposure.shape)
    total, variance = np.zeros((2, *exposure.shape, 1))
    for number, table in enumerate(tables):
        cells = np.ix_(*(origin[number] for origin in origins))
        own, errors = table.values[cells], table.errors[cells]
        total += own
        # Exact where the base cell stays; otherwise the two errors are taken as independent.
        variance += np.where(own == own[base], 0, errors**2 + errors[base] ** 2)
    return RatingTable(axes, total - total[base], np.sqrt(variance), exposure), total[base]
