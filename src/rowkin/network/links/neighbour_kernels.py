"""Kernels over the common neighbours of pairs of nodes.

Inner loops index by unsigned integers, which spares numba its test for a negative index.
"""

import numpy as np
from numba import njit

from rowkin.network.links.ranking_kernels import empty_rankings, insert_ranked, rank_touched
from rowkin.records import Array


@njit(cache=True, nogil=True)
def group_by_hub(first: Array, second: Array, degree: Array) -> tuple[Array, Array, Array]:
    """A counting sort of pairs by their hub, the end of higher degree.

    Returns the hubs, the other ends, and each pair's original row.
    """
    hub_of_pair = np.empty(len(first), np.int32)
    counts = np.zeros(len(degree) + 1, np.int64)
    for pair in range(len(first)):
        left = first[pair]
        right = second[pair]
        # One comparison orders by degree and then by node, with no second branch to mispredict.
        is_left = degree[left] * 2**31 + left >= degree[right] * 2**31 + right
        hub_of_pair[pair] = left if is_left else right
        counts[hub_of_pair[pair] + 1] += 1

    next_slot = np.cumsum(counts)
    hubs = np.empty_like(hub_of_pair)
    others = np.empty_like(hub_of_pair)
    rows = np.empty_like(hub_of_pair)
    for pair in range(len(first)):
        hub = hub_of_pair[pair]
        slot = next_slot[hub]
        hubs[slot] = hub
        others[slot] = first[pair] + second[pair] - hub
        rows[slot] = pair
        next_slot[hub] += 1
    return hubs, others, rows


@njit(cache=True, nogil=True)
def sum_over_common_neighbours(
    indptr: Array,
    indices: Array,
    hubs: Array,
    others: Array,
    rows: Array,
    node_weights: Array,
    sums: Array,
) -> None:
    """Fill `rows` of `sums` with common neighbours, Adamic-Adar and resource allocation.

    `node_weights` has what a node adds to the last two. A hub's neighbours are marked once for all
    its pairs, so a pair costs only the shorter of its two lists.
    """
    # Unmarked nodes add zeros, which is quicker than to ask whether each is marked.
    marks = np.zeros((len(node_weights), 3))
    hub = 0
    for pair in range(len(hubs)):
        if pair == 0 or hubs[pair] != hub:
            for neighbour in indices[indptr[hub] : indptr[hub + 1]]:
                marks[neighbour] = 0
            hub = hubs[pair]
            for neighbour in indices[indptr[hub] : indptr[hub + 1]]:
                marks[neighbour, 0] = 1
                marks[neighbour, 1] = node_weights[neighbour, 0]
                marks[neighbour, 2] = node_weights[neighbour, 1]
        n_common = 0.0
        adamic_adar = 0.0
        resource_allocation = 0.0
        for entry in range(indptr[others[pair]], indptr[others[pair] + 1]):
            node = np.uint32(indices[np.uint64(entry)])
            n_common += marks[node, 0]
            adamic_adar += marks[node, 1]
            resource_allocation += marks[node, 2]
        row = rows[pair]
        sums[row, 0] = n_common
        sums[row, 1] = adamic_adar
        sums[row, 2] = resource_allocation


@njit(cache=True, nogil=True)
def count_common_neighbours(
    indptr: Array,
    indices: Array,
    hubs: Array,
    others: Array,
    rows: Array,
    n_nodes: int,
    counts: Array,
) -> None:
    """Only the count of `sum_over_common_neighbours`, for which a byte marks a node."""
    marks = np.zeros(n_nodes, np.uint8)
    hub = 0
    for pair in range(len(hubs)):
        if pair == 0 or hubs[pair] != hub:
            marks[indices[indptr[hub] : indptr[hub + 1]]] = 0
            hub = hubs[pair]
            marks[indices[indptr[hub] : indptr[hub + 1]]] = 1
        other = np.uint32(others[pair])
        n_common = 0
        for entry in range(indptr[other], indptr[other + 1]):
            n_common += marks[np.uint32(indices[np.uint64(entry)])]
        # Most pairs share nothing, and a write to a far row costs more than the branch.
        if n_common:
            counts[rows[pair]] = n_common


@njit(cache=True, nogil=True)
def rarest_common_neighbours(
    indptr: Array, indices: Array, first: Array, second: Array, most: int
) -> tuple[Array, Array]:
    """Each pair's number of common neighbours, and the `most` of least degree, padded with -1."""
    degree = np.diff(indptr)
    n_common = np.zeros(len(first), np.int64)
    rarest = np.full((len(first), most), -1, np.int32)
    rarities = np.empty(most)
    for pair in range(len(first)):
        shorter = indices[indptr[first[pair]] : indptr[first[pair] + 1]]
        longer = indices[indptr[second[pair]] : indptr[second[pair] + 1]]
        if len(shorter) > len(longer):
            shorter, longer = longer, shorter
        rarities[:] = -np.inf
        for neighbour in shorter:
            position = np.searchsorted(longer, neighbour)
            if position < len(longer) and longer[position] == neighbour:
                n_common[pair] += 1
                insert_ranked(rarities, rarest[pair], -degree[neighbour], neighbour)
    return n_common, rarest


@njit(cache=True, nogil=True)
def top_by_common_neighbours(
    indptr: Array,
    indices: Array,
    modes: Array,
    by_degree: Array,
    sources: Array,
    k: int,
    node_weights: Array,
    in_degree: Array,
    is_jaccard: bool,
) -> tuple[Array, Array]:
    """Each source's `k` best non-neighbours, by the summed weights of their common neighbours."""
    scores, targets = empty_rankings(len(sources), k)
    totals = np.zeros(len(node_weights))
    # Every node met is written here, but the end moves on only for a new one. That needs no
    # branch, and one spare slot.
    touched = np.empty(len(node_weights) + 1, np.uint32)
    for row, source in enumerate(sources):
        n_touched = np.uint64(0)
        for neighbour in indices[indptr[source] : indptr[source + 1]]:
            weight = node_weights[neighbour]
            for entry in range(indptr[neighbour], indptr[neighbour + 1]):
                node = np.uint32(indices[np.uint64(entry)])
                touched[n_touched] = node
                n_touched += np.uint64(totals[node] == 0)
                totals[node] += weight
        if is_jaccard:
            source_degree = indptr[source + 1] - indptr[source]
            for node in touched[:n_touched]:
                union = source_degree + in_degree[node] - totals[node]
                totals[node] /= union
        neighbours = indices[indptr[source] : indptr[source + 1]]
        reached = touched[:n_touched]
        rank_touched(
            source, neighbours, modes, by_degree, reached, totals, scores[row], targets[row]
        )
    return scores, targets
