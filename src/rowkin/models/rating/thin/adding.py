"""Give each thin category its table, and the source that tells most about it."""

from collections.abc import Mapping

import numpy as np

from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.constraints import Constraints
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.thin.layout import lay_out
from rowkin.models.rating.thin.sources import Source, n_levels, sources
from rowkin.models.rating.thin.table import ThinTable
from rowkin.predictors.tables import MOST_LISTED_LEVELS
from rowkin.prepare.features import Feature


def thin_features(info: tuple[Feature, ...], constraints: Constraints, n_outputs: int) -> list[int]:
    """Their indices, the longest first, so that a child comes before its parent."""
    if n_outputs > 1:
        # Zones lie along one line, and several classes have none.
        return []
    sizes = {index: n_levels(each) for index, each in enumerate(info) if not each.is_ordered}
    stated = constraints.zoned_features
    thin = [index for index in sizes if sizes[index] > MOST_LISTED_LEVELS or index in stated]
    return sorted(thin, key=lambda index: -sizes[index])


def add_thin_tables(
    backfitting: Backfitting, constraints: Constraints, thin: list[int]
) -> list[ThinTable]:
    """The plain tables of these features, and of their sources, stay only to be found in pairs."""
    singles = {table.feature_index: table for table in backfitting.tables}
    free = set(singles) - constraints.named_features
    absorbed: set[int] = set()
    added = []
    for index in thin:
        if index in absorbed or index not in singles:
            continue
        free.discard(index)
        features = backfitting.rows.features
        # A control must not take a rating factor with it.
        offered = (
            [] if index in constraints.controls else sources(features, index, constraints, free)
        )
        table, replaced = _best_table(backfitting, index, list(offered), singles)
        absorbed.update(replaced)
        free.difference_update(replaced)
        if table.layout.n_cells == 1:
            # No level is common enough to list, and nothing stands in.
            table.remove(backfitting)
            continue
        added.append(table)
        backfitting.thin_tables.append(table)
    return added


def _best_table(
    backfitting: Backfitting,
    index: int,
    offered: list[Source],
    singles: Mapping[int, FineTable],
) -> tuple[ThinTable, tuple[int, ...]]:
    """The table as it is left in the fit, and the features whose tables it takes the place of."""
    least_gains = {each: singles[each].least_gain for source in offered for each in source.indices}
    _set_least_gains(backfitting, singles, dict.fromkeys(least_gains, np.inf))
    rows = backfitting.rows
    tried = []
    for source in offered:
        table = ThinTable(lay_out(rows, index, source), rows)
        table.start(backfitting)
        table.remove(backfitting)
        # Where only the parents differ, their own table says the same in fewer rows.
        if table.borrows and (source.is_map or table.levels_differ):
            tried.append((table, source.indices))
    if tried:
        table, replaced = max(tried, key=lambda each: each[0].means.gain)
        table.update(backfitting, choose_priors=True)
        restored = {each: gain for each, gain in least_gains.items() if each not in replaced}
        _set_least_gains(backfitting, singles, restored)
        return table, replaced
    _set_least_gains(backfitting, singles, least_gains)
    table = ThinTable(lay_out(rows, index, None), rows)
    table.start(backfitting)
    return table, ()


def _set_least_gains(
    backfitting: Backfitting, singles: Mapping[int, FineTable], gains: Mapping[int, float]
) -> None:
    for index, gain in gains.items():
        singles[index].least_gain = gain
        backfitting.update(singles[index], choose_priors=True)
        backfitting.linearise(is_routine=True)
