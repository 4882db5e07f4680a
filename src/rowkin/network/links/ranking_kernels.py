"""Kernels that keep a node's best few targets, for any measure."""

import numpy as np
from numba import njit

from rowkin.records import Array

# A node's mode is 0 in an ordinary graph, and 1 or 2 in a two-mode one. So two nodes may be linked
# just if their modes add up to one of these.
_LINKABLE_MODE_SUMS = (0, 3)


@njit(cache=True, nogil=True, inline="always")
def empty_rankings(n_sources: int, k: int) -> tuple[Array, Array]:
    """Scores and targets, with -1 for a rank that nothing fills."""
    scores = np.full((n_sources, k), -1.0)
    targets = np.full((n_sources, k), -1, np.int32)
    return scores, targets


@njit(cache=True, nogil=True, inline="always")
def insert_ranked(scores: Array, nodes: Array, score: float, node: int) -> None:
    """Insert into a list of falling scores, whose last drops out. Ties go to the lower node."""
    rank = len(scores)
    while rank and (
        score > scores[rank - 1] or (score == scores[rank - 1] and node < nodes[rank - 1])
    ):
        rank -= 1
        if rank + 1 < len(scores):
            scores[rank + 1] = scores[rank]
            nodes[rank + 1] = nodes[rank]
    if rank < len(scores):
        scores[rank] = score
        nodes[rank] = node


@njit(cache=True, nogil=True)
def rank_touched(
    source: int,
    neighbours: Array,
    modes: Array,
    by_degree: Array,
    touched: Array,
    totals: Array,
    scores: Array,
    targets: Array,
) -> None:
    """Rank a source's touched non-neighbours by their `totals`, into `scores` and `targets`.

    If too few score above zero, the nodes of highest degree fill the list. `totals` is left as
    zeros for the next source, at the cost of only the nodes that this one touched.
    """
    # A negative total rules a node out of both passes.
    totals[source] = -1
    totals[neighbours] = -1
    for node in touched:
        is_contender = totals[node] > 0 and totals[node] >= scores[-1]
        if is_contender and modes[node] + modes[source] in _LINKABLE_MODE_SUMS:
            insert_ranked(scores, targets, totals[node], node)

    n_filled = np.count_nonzero(targets >= 0)
    for node in by_degree:
        if n_filled == len(targets):
            break
        if totals[node] == 0 and modes[node] + modes[source] in _LINKABLE_MODE_SUMS:
            scores[n_filled] = 0
            targets[n_filled] = node
            n_filled += 1

    for node in touched:
        totals[node] = 0
    totals[source] = 0
    totals[neighbours] = 0
