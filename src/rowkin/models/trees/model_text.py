"""LightGBM's model text, read into flat arrays.

The text lists each field of a tree as an array, so numpy reads all trees at once. `dump_model`
gives a dictionary for each node instead, and that call alone takes longer than a whole fit of
3,000 rows: 0.6 s against 0.5 s for a forest, and 0.4 s against 0.3 s for 2,000 rounds of boosting.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rowkin.models.trees.target_statistics import LevelStatistic
from rowkin.predictors.trees import Binning, Trees
from rowkin.records import Array

_TREE_HEADING = "\nTree="
# The bits of a split's `decision_type`. Those above the first two are its missing type.
_CATEGORICAL_BIT = 1
_DEFAULT_LEFT_BIT = 2
_MISSING_TYPE_SHIFT = 2
_MISSING_TYPE_NAN = 2


class ParsedTrees(NamedTuple):
    """Trees, and the output to which each of their leaves adds."""

    trees: Trees
    output_of_leaf: Array


class _Turns(NamedTuple):
    """The fields of `Trees` that say which way a row goes at each split."""

    binnings: tuple[Binning, ...]
    feature: Array
    start: Array
    turns: Array


class _TurnTable(NamedTuple):
    """One feature's distinct splits (down) by its bins (across), and the row of each split."""

    binning: Binning
    goes_right: Array
    row_of_split: Array


def parse_trees(
    texts: Sequence[str],
    base: Array,
    output_of_booster: Sequence[int] | None = None,
    statistics: Mapping[int, LevelStatistic] | None = None,
) -> ParsedTrees:
    """Join boosters into one sum of trees.

    Without `output_of_booster`, the trees serve the outputs in turn, as in a multiclass booster.
    A split on a column of `statistics` becomes one on the levels that the column stands for.
    """
    bodies = [text[text.find(_TREE_HEADING) : text.find("end of trees")] for text in texts]
    text = "".join(bodies)
    n_leaves = _field(text, "num_leaves")
    if output_of_booster is None:
        outputs = np.arange(len(n_leaves)) % len(base)
    else:
        outputs = np.repeat(output_of_booster, [body.count(_TREE_HEADING) for body in bodies])
    roots, children = _renumbered_nodes(text, n_leaves)
    turns = _tabulate_turns(text, statistics or {})
    trees = Trees(
        base=base,
        binnings=turns.binnings,
        roots=roots.astype(np.uint32),
        outputs=outputs.astype(np.uint32),
        feature=turns.feature.astype(np.uint32),
        start=turns.start.astype(np.uint32),
        children=children.astype(np.uint32),
        turns=turns.turns.astype(np.uint8),
        value=_field(text, "leaf_value", float),
        # Explanations divide by the cover, and LightGBM's count of a leaf can be zero.
        cover=np.maximum(_field(text, "leaf_count", float), 1),
    )
    return ParsedTrees(trees, np.repeat(outputs, n_leaves))


def _field(text: str, name: str, dtype: type = np.int64) -> Array:
    """The numbers on every tree's line `name=...`, end to end."""
    lines = re.findall(rf"\n{name}=(.*)", text)
    return np.fromstring(" ".join(lines).strip(), dtype, sep=" ")


def _renumbered_nodes(text: str, n_leaves: Array) -> tuple[Array, Array]:
    """Each tree's root and each split's children, with all splits numbered before any leaf."""
    n_splits = n_leaves - 1
    first_split = np.cumsum(n_splits) - n_splits
    first_leaf = n_splits.sum() + np.cumsum(n_leaves) - n_leaves
    roots = np.where(n_splits > 0, first_split, first_leaf)

    tree = np.repeat(np.arange(len(n_leaves)), n_splits)[:, None]
    # LightGBM numbers within a tree, and writes a leaf as the complement of its number.
    local = np.column_stack([_field(text, "left_child"), _field(text, "right_child")])
    children = np.where(local >= 0, first_split[tree] + local, first_leaf[tree] + ~local)
    return roots, children


def _tabulate_turns(text: str, statistics: Mapping[int, LevelStatistic]) -> _Turns:
    """Tabulate, for each distinct split, which bins turn right."""
    threshold = _field(text, "threshold", float)
    decision_type = _field(text, "decision_type")
    is_categorical = (decision_type & _CATEGORICAL_BIT) != 0
    left_levels = _left_levels(text)
    row_of_left_levels = np.cumsum(is_categorical) - 1
    missing_goes_right = _missing_goes_right(decision_type, threshold)
    used_indices, feature = np.unique(_field(text, "split_feature"), return_inverse=True)

    binnings = []
    turns = [np.zeros(0, bool)]
    start = np.zeros(len(feature), np.int64)
    n_filled = 0
    for number, index in enumerate(used_indices.tolist()):
        splits = np.flatnonzero(feature == number)
        if is_categorical[splits[0]]:
            table = _categorical_table(index, left_levels[row_of_left_levels[splits]])
        else:
            table = _numeric_table(index, threshold[splits], missing_goes_right[splits])
        if index in statistics:
            table = _by_level(table, statistics[index])
        binnings.append(table.binning)
        turns.append(table.goes_right.ravel())
        start[splits] = n_filled + table.row_of_split * table.binning.size
        n_filled += table.goes_right.size
    return _Turns(
        binnings=tuple(binnings), feature=feature, start=start, turns=np.concatenate(turns)
    )


def _missing_goes_right(decision_type: Array, threshold: Array) -> Array:
    learned_direction = (decision_type >> _MISSING_TYPE_SHIFT) == _MISSING_TYPE_NAN
    default_is_right = (decision_type & _DEFAULT_LEFT_BIT) == 0
    # Where training saw no missing value, LightGBM reads one as zero.
    return np.where(learned_direction, default_is_right, threshold < 0)


def _left_levels(text: str) -> Array:
    """For each categorical split, in order, a mask of the levels that go left."""
    # A split has a bitset of 32-bit words. A tree with n such splits lists their n + 1 boundaries.
    splits_by_tree = _field(text, "num_cat")
    tree_ends = np.cumsum(splits_by_tree[splits_by_tree > 0] + 1)
    between_trees = tree_ends[:-1] - 1
    n_words = np.delete(np.diff(_field(text, "cat_boundaries")), between_trees)

    bitsets = np.zeros((len(n_words), n_words.max(initial=1)), "<u4")
    is_listed = np.arange(bitsets.shape[1]) < n_words[:, None]
    bitsets[is_listed] = _field(text, "cat_threshold")
    return np.unpackbits(bitsets.view(np.uint8), axis=1, bitorder="little").astype(bool)


def _categorical_table(index: int, left_levels: Array) -> _TurnTable:
    named_levels = np.flatnonzero(left_levels.any(axis=0))
    n_levels = int(named_levels.max(initial=0)) + 1
    n_splits = len(left_levels)
    others_go_right = np.ones(n_splits, bool)
    return _TurnTable(
        binning=Binning(index, thresholds=np.zeros(0), levels=n_levels),
        goes_right=np.column_stack([~left_levels[:, :n_levels], others_go_right]),
        row_of_split=np.arange(n_splits),
    )


def _numeric_table(index: int, threshold: Array, missing_goes_right: Array) -> _TurnTable:
    thresholds, rank = np.unique(threshold, return_inverse=True)
    # Splits share a row if they agree in their threshold and in the way of a missing value.
    keys, row_of_split = np.unique(2 * rank + missing_goes_right, return_inverse=True)
    rank_of_row, missing_turn_of_row = np.divmod(keys, 2)
    is_above = np.arange(len(thresholds) + 1) > rank_of_row[:, None]
    return _TurnTable(
        binning=Binning(index, thresholds=thresholds),
        goes_right=np.column_stack([is_above, missing_turn_of_row == 1]),
        row_of_split=row_of_split,
    )


def _by_level(table: _TurnTable, statistic: LevelStatistic) -> _TurnTable:
    n_levels = len(statistic.by_level) - 1
    return _TurnTable(
        binning=Binning(statistic.index_of_feature, thresholds=np.zeros(0), levels=n_levels),
        goes_right=table.goes_right[:, table.binning.bins(statistic.by_level)],
        row_of_split=table.row_of_split,
    )
