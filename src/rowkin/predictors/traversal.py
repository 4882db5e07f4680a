"""The kernel that sends rows down trees. It is apart so that other models load without numba."""

import numpy as np
from numba import njit

from rowkin.records import Array

# Enough rows to overlap their loads, and few enough for their bins to stay in the cache.
_BLOCK_ROWS = 256


@njit(cache=True, nogil=True)
def add_leaves(
    bins: Array,
    roots: Array,
    outputs: Array,
    feature: Array,
    start: Array,
    children: Array,
    turns: Array,
    value: Array,
    linear_predictor: Array,
) -> None:
    """Add each tree's leaf to `linear_predictor`. `Trees` describes the arrays.

    A block of rows descends one level at a time: the rows' loads are independent, so the processor
    overlaps them, where a single row would wait for each in turn.
    """
    # Indices are unsigned throughout, which spares numba a test for negative ones.
    n_splits = np.uint32(len(feature))
    node_of_row = np.empty(_BLOCK_ROWS, np.uint32)
    descending = np.empty(_BLOCK_ROWS, np.uint32)
    for first in range(0, len(bins), _BLOCK_ROWS):
        block = bins[first : first + _BLOCK_ROWS]
        sums = linear_predictor[first : first + _BLOCK_ROWS]
        for tree in range(len(roots)):
            for row in range(len(block)):
                node_of_row[row] = roots[tree]
                descending[row] = row
            n_descending = len(block) if roots[tree] < n_splits else 0
            while n_descending:
                n_kept = np.uint64(0)
                for index in range(n_descending):
                    row = descending[index]
                    node = node_of_row[row]
                    turn = turns[start[node] + block[row, feature[node]]]
                    child = children[node, turn]
                    node_of_row[row] = child
                    # The next row overwrites one that has reached a leaf, so no branch is needed.
                    descending[n_kept] = row
                    n_kept += np.uint64(child < n_splits)
                n_descending = np.int64(n_kept)  # type: ignore[assignment]
            for row in range(len(block)):
                sums[row, outputs[tree]] += value[node_of_row[row] - n_splits]
