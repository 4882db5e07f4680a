"""Multiply two sets of rating tables into one, with one table for each column or pair."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.predictors.base import Trend
from rowkin.predictors.locating import rows_and_volumes
from rowkin.predictors.tables import (
    Axis,
    RatingTable,
    StandIn,
    Tables,
    untelling_exposure,
)
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array


class Refinement(NamedTuple):
    """`source_rows[k]` gives, for each row of `axis`, the row of the k-th original axis."""

    axis: Axis
    source_rows: Array
    stand_in: StandIn | None = None


def join(parts: Sequence[Tables], rows: Rows) -> Tables:
    """The tables whose linear predictor is the sum of the parts'.

    Exposures and base cells are those of the `rows`. The errors are left unknown, since they
    depend also on the columns for which a part has no table.
    """
    trend = _add_trends([part.trend for part in parts if part.trend])
    base = np.sum([part.base for part in parts], axis=0)
    tables = []
    for alike in _by_features(table for part in parts for table in part.tables):
        table = _add_tables(alike, rows)
        is_of_time = trend is not None and table.feature_indices == (trend.index,)
        constant = table.values[table.axes[0].groups[-2] if is_of_time else _largest_cell(table)]
        tables.append(structs.replace(table, values=table.values - constant))
        base += constant
    controls = _by_features(table for part in parts for table in part.controls)
    return Tables(
        base=base,
        tables=tuple(tables),
        offset=next((part.offset for part in parts if part.offset), None),
        controls=tuple(_add_tables(alike, rows) for alike in controls),
        trend=trend,
    )


def refine(axes: Sequence[Axis], stand_ins: Sequence[StandIn | None] = ()) -> Refinement:
    """The coarsest axis that tells apart whatever any of these axes of one feature does.

    `stand_ins` has each axis's own. Of several that read different features, the first is kept.
    """
    if axes[0].cuts is None:
        cuts = None
        value_of_each_bin = np.arange(len(axes[0].groups), dtype=float)
    else:
        cuts = np.unique(np.concatenate([axis.cuts for axis in axes]))
        value_of_each_bin = np.concatenate([[-np.inf], cuts, [np.nan]])
    rows = np.array([axis.rows(value_of_each_bin) for axis in axes])
    if not any(stand_ins):
        groups, source_rows = _combinations(rows)
        return Refinement(Axis(index=axes[0].index, cuts=cuts, groups=groups), source_rows)

    sides, further_rows = _stand_in_rows(axes, stand_ins)
    n_listed = rows.shape[1] - 1
    # The other levels come last, as they do in any table.
    in_order = np.hstack([rows[:, :-1], further_rows.reshape(len(axes), -1), rows[:, -1:]])
    groups, source_rows = _combinations(in_order, last_stays_last=True)
    axis = Axis(index=axes[0].index, cuts=None, groups=np.append(groups[:n_listed], groups[-1]))
    stand_in = StandIn(sides, groups[n_listed:-1].reshape(further_rows.shape[1:]))
    return Refinement(axis, source_rows, stand_in)


def _combinations(rows: Array, *, last_stays_last: bool = False) -> tuple[Array, Array]:
    """A number for each distinct column, in order of appearance, and those columns."""
    combination = np.zeros(rows.shape[1], np.intp)
    for of_axis in rows:
        combination, _ = pd.factorize(combination * (of_axis.max() + 1) + of_axis)
    if last_stays_last:
        combination = np.where(combination == combination[-1], rows.shape[1], combination)
    _, first_columns, groups = np.unique(combination, return_index=True, return_inverse=True)
    return groups, rows[:, first_columns]


def _stand_in_rows(
    axes: Sequence[Axis], stand_ins: Sequence[StandIn | None]
) -> tuple[tuple[Axis, ...], Array]:
    """The sides of the joint stand-in, and each axis's row in each of its cells."""
    indices = next(each for each in stand_ins if each).feature_indices
    alike = {
        position: each
        for position, each in enumerate(stand_ins)
        if each and each.feature_indices == indices
    }
    sides = [refine([each.axes[side] for each in alike.values()]) for side in range(len(indices))]
    shape = [side.axis.size for side in sides]
    rows = np.array([np.full(shape, axis.groups[-1]) for axis in axes])
    for rank, (position, each) in enumerate(alike.items()):
        rows[position] = each.rows[np.ix_(*(side.source_rows[rank] for side in sides))]
    return tuple(side.axis for side in sides), rows


def _by_features(tables: Iterable[RatingTable]) -> list[list[RatingTable]]:
    """Single columns come before pairs."""
    alike: dict[tuple[int, ...], list[RatingTable]] = defaultdict(list)
    for table in tables:
        alike[table.feature_indices].append(table)
    return [alike[feature_indices] for feature_indices in sorted(alike, key=len)]


def _add_trends(trends: Sequence[Trend]) -> Trend | None:
    """It starts with the latest of them. Parts that saw fewer rows end a little earlier."""
    if not trends:
        return None
    start = max(trend.start for trend in trends)
    return structs.replace(
        trends[0],
        start=start,
        step=np.sum([each.step + each.slope * (start - each.start) for each in trends], axis=0),
        slope=np.sum([each.slope for each in trends], axis=0),
    )


def _add_tables(tables: Sequence[RatingTable], rows: Rows) -> RatingTable:
    """The sum of tables of the same features."""
    stand_ins = [table.stand_in for table in tables]
    refinements = [
        refine([table.axes[side] for table in tables], stand_ins)
        for side in range(len(tables[0].axes))
    ]
    total = np.zeros((*(each.axis.size for each in refinements), 1))
    for index, table in enumerate(tables):
        total += table.values[np.ix_(*(each.source_rows[index] for each in refinements))]
    joined = RatingTable(
        axes=tuple(each.axis for each in refinements),
        values=total,
        errors=np.full_like(total, np.nan),
        exposure=np.zeros(total.shape[:-1]),
        stand_in=refinements[0].stand_in,
    )
    return with_exposure(joined, rows)


def with_exposure(table: RatingTable, rows: Rows) -> RatingTable:
    n_rows, volumes = rows_and_volumes(table, rows)
    exposure = untelling_exposure(volumes, n_rows, len(table.axes))
    if table.has_zones:
        exposure[n_rows < FEWEST_ROWS] = 0
    return structs.replace(table, exposure=exposure)


def _largest_cell(table: RatingTable) -> tuple[int, ...]:
    """Of zones, the largest but for that of the unlisted levels."""
    exposure = table.exposure[:-1] if table.has_zones else table.exposure
    return tuple(map(int, np.unravel_index(exposure.argmax(), exposure.shape)))
