"""The kernel that sends rows down trees. It is apart so that other models load without numba."""

import numpy as np
from numba import njit

from rowkin.records import Array

_BLOCK = 256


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
    """Add each tree's leaf to `linear_predictor`.

    A block of rows descends one level at a time: the rows' loads are independent, so the processor
    overlaps them, where a single row would wait for each in turn.
    """
    splits = np.uint32(len(feature))
    at, moving = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32)
    for first in range(0, len(bins), _BLOCK):
        block, sums = bins[first : first + _BLOCK], linear_predictor[first : first + _BLOCK]
        for tree in range(len(roots)):
            for row in range(len(block)):
                at[row], moving[row] = roots[tree], row
            count = len(block) if roots[tree] < splits else 0
            while count:
                still = np.uint64(0)
                for index in range(count):
                    row = moving[index]
                    node = at[row]
                    node = children[node, turns[start[node] + block[row, feature[node]]]]
                    at[row], moving[still] = node, row
                    still += np.uint64(node < splits)
                count = np.int64(still)  # type: ignore[assignment]
            for row in range(len(block)):
                sums[row, outputs[tree]] += value[at[row] - splits]
