"""Multiply two sets of rating tables into one, with one table for each column or pair."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.predictors.tables import Axis, RatingTable, Tables, untelling_exposure
from rowkin.records import Array


class Refinement(NamedTuple):
    """`source_rows[k]` gives, for each row of `axis`, the row of the k-th original axis."""

    axis: Axis
    source_rows: Array


def join(parts: Sequence[Tables], values: Array, volume: Array) -> Tables:
    """The tables whose linear predictor is the sum of the parts'.

    Exposures and base cells are those of the rows whose features are `values`. The errors are left
    unknown, since they depend also on the columns for which a part has no table.
    """
    by_features: dict[tuple[int, ...], list[RatingTable]] = defaultdict(list)
    for part in parts:
        for table in part.tables:
            by_features[table.feature_indices].append(table)
    tables = []
    constants = []
    # Single columns come before pairs.
    for feature_indices in sorted(by_features, key=len):
        table, constant = _add_tables(by_features[feature_indices], values, volume)
        tables.append(table)
        constants.append(constant)
    base = sum(part.base for part in parts) + sum(constants)
    offset = next((part.offset for part in parts if part.offset), None)
    return Tables(base=np.asarray(base), tables=tuple(tables), offset=offset)


def refine(axes: Sequence[Axis]) -> Refinement:
    """The coarsest axis that tells apart whatever any of these axes of one feature does."""
    if axes[0].cuts is None:
        cuts = None
        value_of_each_bin = np.arange(len(axes[0].groups), dtype=float)
    else:
        cuts = np.unique(np.concatenate([axis.cuts for axis in axes]))
        value_of_each_bin = np.concatenate([[-np.inf], cuts, [np.nan]])
    rows = np.array([axis.rows(value_of_each_bin) for axis in axes])
    combination = np.ravel_multi_index(tuple(rows), [axis.size for axis in axes])
    groups, _ = pd.factorize(combination)
    _, first_bins = np.unique(groups, return_index=True)
    refined = Axis(index=axes[0].index, cuts=cuts, groups=groups)
    return Refinement(refined, rows[:, first_bins])


def _add_tables(
    tables: Sequence[RatingTable], values: Array, volume: Array
) -> tuple[RatingTable, Array]:
    """The sum of tables of the same features, with 0 in its largest cell, and what was there."""
    n_axes = len(tables[0].axes)
    refinements = [refine([table.axes[side] for table in tables]) for side in range(n_axes)]
    axes = tuple(refinement.axis for refinement in refinements)
    shape = [axis.size for axis in axes]
    cells = np.ravel_multi_index([axis.rows(values[:, axis.index]) for axis in axes], shape)
    exposure = np.bincount(cells, volume, np.prod(shape)).reshape(shape)
    n_rows = np.bincount(cells, minlength=exposure.size).reshape(shape)
    exposure = untelling_exposure(exposure, n_rows, n_axes)
    base_cell = np.unravel_index(exposure.argmax(), exposure.shape)
    total = np.zeros((*exposure.shape, 1))
    for index, table in enumerate(tables):
        source_cells = np.ix_(*(refinement.source_rows[index] for refinement in refinements))
        total += table.values[source_cells]
    constant = total[base_cell]
    unknown = np.full_like(total, np.nan)
    joined = RatingTable(axes=axes, values=total - constant, errors=unknown, exposure=exposure)
    return joined, constant
