"""Entities in a table with no id: rows that agree in several varied columns, and in the target."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.checks.agreement import Comparable, Pairs, RowComparer, match_chance
from rowkin.checks.entities import is_named_like_category
from rowkin.checks.entity_signs import (
    TELLING_TARGET,
    are_even,
    could_be_entities,
    has_one_outcome,
    is_repeated_by_design,
)
from rowkin.records import Array

# The search starts from each of the most varied columns, since some of them vary within an entity.
_MOST_STARTS = 5
_MOST_KEY_COLUMNS = 6
# Beyond luck, for the best of some dozens of columns.
_LEAST_Z_SCORE = 5
# Related columns agree more often than independent ones, but not this many times as often.
_LEAST_EXCESS = 3
# The entities must be most of the table, since a few rows agree in anything.
_LEAST_SHARE_REPEATED = 0.7
# Rows also pile up on common values, but in sets of very uneven size.
_MOST_VARIATION_OF_SIZES = 1.0
# Entities that are merely the values of a column have about as many values as it has.
_SAME_VARIETY = 0.8


class UnnamedEntities(NamedTuple):
    """Each row's entity, numbered from 0, and the columns in which an entity's rows agree."""

    entity: Array
    columns: list[str]


def unnamed_entities(comparer: RowComparer) -> UnnamedEntities | None:
    columns = comparer.columns
    # With fewer ties than this, most rows could have no fellow.
    least_chance = _LEAST_SHARE_REPEATED / len(comparer.target.values)
    starts = [name for name, column in columns.items() if column.chance >= least_chance]
    starts.sort(key=lambda name: columns[name].chance)
    for start in starts[:_MOST_STARTS]:
        for key, sets in _refinements(comparer, start):
            if shared := _shared_columns(comparer, key, sets):
                return UnnamedEntities(sets, shared)
    return None


def _refinements(comparer: RowComparer, start: str) -> Iterator[tuple[list[str], Array]]:
    """Part the rows by one column after another, each the one in which they most agree already."""
    key = [start]
    sets = _codes(comparer.columns[start])
    while True:
        yield key, sets
        pairs = Pairs.within(sets)
        z_scores = {
            name: agreement.z_score
            for name, column in comparer.columns.items()
            if name not in key and not (agreement := column.agreement(pairs)).is_fixed
        }
        best = max(z_scores, key=z_scores.__getitem__, default=None)
        if best is None or z_scores[best] < _LEAST_Z_SCORE or len(key) == _MOST_KEY_COLUMNS:
            return
        key = [*key, best]
        codes = _codes(comparer.columns[best])
        sets, _ = pd.factorize(sets * (codes.max() + 1) + codes)


def _codes(column: Comparable) -> Array:
    """A gap is a value too: what an entity lacks, it mostly lacks in every row."""
    return pd.factorize(column.values, use_na_sentinel=False)[0]


def _shared_columns(comparer: RowComparer, key: list[str], sets: Array) -> list[str]:
    """The columns in which the rows of a set agree, if the sets are entities."""
    sizes = np.bincount(sets)
    n_rows = len(sets)
    if not could_be_entities(sizes) or sizes[sizes > 1].sum() < _LEAST_SHARE_REPEATED * n_rows:
        return []
    if sizes.std() > _MOST_VARIATION_OF_SIZES * sizes.mean():
        return []
    likeness = comparer.likeness(sets, key)
    # Twins are kept together anyway, and rows of unrelated targets tell nothing of each other.
    if not likeness.varying or likeness.target_correlation < TELLING_TARGET:
        return []
    shared = [*key, *likeness.fixed]
    chances = {name: comparer.columns[name].chance for name in shared}
    same_set_chance = match_chance(sizes)
    if same_set_chance < _LEAST_EXCESS * np.prod(list(chances.values())):
        return []
    if has_one_outcome(likeness):
        return shared
    is_a_category = any(
        is_named_like_category(name) and same_set_chance >= _SAME_VARIETY * chance
        for name, chance in chances.items()
    )
    # Columns that depend on each other are fixed together too, so the layout must show a design.
    is_laid_out = likeness.has_counter or are_even(sizes) or likeness.are_adjacent
    is_by_design = is_laid_out and is_repeated_by_design(likeness)
    return shared if is_by_design and not is_a_category else []
