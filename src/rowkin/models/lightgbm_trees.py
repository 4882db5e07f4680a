"""Features into LightGBM, and its trees out as flat arrays."""

import re
from collections.abc import Sequence
from typing import Any

import lightgbm
import numpy as np

from rowkin.predictors.trees import Binning, Trees
from rowkin.prepare.features import Features
from rowkin.records import Array
from rowkin.runtime.parallel import count_jobs

# On more rows, growing trees anew for each control of a study would take longer than the study.
QUICK_UP_TO = 49_999
_MOST_LEVELS = 1_000
_ROWS_A_THREAD = 20_000


def common_options(
    features: Features, seed: int, jobs: int | None, leaf_rows: int
) -> dict[str, Any]:
    """Options under which the trees ignore the number of threads."""
    return {
        "verbosity": -1,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": min(count_jobs(jobs), len(features) // _ROWS_A_THREAD + 1),
        "feature_pre_filter": False,
        "min_data_in_leaf": leaf_rows,
        "min_data_in_bin": 1 if len(features) < 1_000 else 3,
        "min_data_per_group": int(np.clip(len(features) // 50, 5, 100)),
    }


def dataset(features: Features, label: Array, weight: Array, options: dict[str, Any]) -> Any:
    values, categorical = features.values, np.flatnonzero(features.categorical)
    if any(len(features.info[index].levels or ()) > _MOST_LEVELS for index in categorical):
        values = np.where(features.categorical & (values >= _MOST_LEVELS), np.nan, values)
    return lightgbm.Dataset(
        values, label, weight=weight, categorical_feature=categorical.tolist(), params=options
    ).construct()


def flatten(
    texts: Sequence[str], base: Array, serves: Sequence[int] | None = None
) -> tuple[Trees, Array]:
    """Join boosters, given as LightGBM's model text. Also returns each leaf's output.

    `serves` names the output of each booster. Without it, trees serve the outputs in turn.
    """
    bodies = [each[each.find("\nTree=") : each.find("end of trees")] for each in texts]
    text = "".join(bodies)

    def field(name: str, dtype: type = np.int64) -> Array:
        return np.fromstring(" ".join(re.findall(rf"\n{name}=(.*)", text)).strip(), dtype, sep=" ")

    sizes = field("num_leaves")
    tree_of_split, tree_of_leaf = (np.repeat(np.arange(len(sizes)), n) for n in (sizes - 1, sizes))
    first_split = np.cumsum(sizes - 1) - (sizes - 1)
    first_leaf = len(tree_of_split) + np.cumsum(sizes) - sizes
    children = np.column_stack([field("left_child"), field("right_child")])
    trees = tree_of_split[:, None]
    children = np.where(children >= 0, first_split[trees] + children, first_leaf[trees] + ~children)
    outputs = np.arange(len(sizes)) % len(base)
    if serves is not None:
        outputs = np.repeat(serves, [body.count("\nTree=") for body in bodies])
    sets = _category_sets(field("num_cat"), field("cat_boundaries"), field("cat_threshold"))
    binnings, feature, start, turns = _turns(
        field("split_feature"), field("threshold", float), field("decision_type"), sets
    )
    flat = Trees(
        base,
        binnings,
        roots=np.where(sizes > 1, first_split, first_leaf).astype(np.uint32),
        outputs=outputs.astype(np.uint32),
        feature=feature,
        start=start,
        children=children.astype(np.uint32),
        turns=turns,
        value=field("leaf_value", float),
        cover=np.maximum(field("leaf_count", float), 1),
    )
    return flat, outputs[tree_of_leaf]


def _category_sets(counts: Array, boundaries: Array, words: Array) -> Array:
    """For each categorical split, in order, which categories go left."""
    ends = np.cumsum(counts[counts > 0] + 1)
    lengths = np.delete(np.diff(boundaries), ends[:-1] - 1)
    packed = np.zeros((len(lengths), lengths.max(initial=1)), "<u4")
    packed[np.arange(packed.shape[1]) < lengths[:, None]] = words
    return np.unpackbits(packed.view(np.uint8), 1, bitorder="little").astype(bool)


def _turns(
    indices: Array, thresholds: Array, kinds: Array, sets: Array
) -> tuple[tuple[Binning, ...], Array, Array, Array]:
    """Tabulate, for each distinct split, which bins turn right."""
    is_category = (kinds & 1) == 1
    set_number = np.cumsum(is_category) - 1
    # Bits 2 and 3 say whether training saw gaps. If not, LightGBM reads a gap as zero.
    gap_right = np.where(kinds >> 2 == 2, (kinds & 2) == 0, thresholds < 0)
    used, feature = np.unique(indices, return_inverse=True)
    binnings, tables, start, filled = [], [np.zeros(0, bool)], np.zeros(len(indices), np.int64), 0
    for number, index in enumerate(used.tolist()):
        splits = np.flatnonzero(feature == number)
        if is_category[splits[0]]:
            left = sets[set_number[splits]]
            levels = int(np.flatnonzero(left.any(0)).max(initial=0)) + 1
            binnings.append(Binning(index, np.zeros(0), levels))
            table = ~np.column_stack([left[:, :levels], np.zeros(len(splits), bool)])
            row = np.arange(len(splits))
        else:
            edges, rank = np.unique(thresholds[splits], return_inverse=True)
            binnings.append(Binning(index, edges))
            keys, row = np.unique(2 * rank + gap_right[splits], return_inverse=True)
            table = np.column_stack([np.arange(len(edges) + 1) > keys[:, None] // 2, keys % 2 == 1])
        start[splits] = filled + row * table.shape[1]
        tables.append(table.ravel())
        filled += table.size
    turns = np.concatenate(tables).astype(np.uint8)
    return tuple(binnings), feature.astype(np.uint32), start.astype(np.uint32), turns
