"""Kernels over shortest paths and over pairs of neighbours."""

import numpy as np
from numba import njit

from rowkin.records import Array


@njit(cache=True, nogil=True)
def dependencies(indptr: Array, indices: Array, sources: Array) -> Array:
    """Each node's summed share of the shortest paths from these sources (Brandes, 2001)."""
    size = len(indptr) - 1
    totals, paths, owed = np.zeros(size), np.zeros(size), np.zeros(size)
    distance, queue = np.full(size, -1, np.int32), np.empty(size, np.int32)
    for source in sources:
        queue[0], distance[source], paths[source], head, tail = source, 0, 1, 0, 1
        while head < tail:
            node, head = queue[head], head + 1
            for other in indices[indptr[node] : indptr[node + 1]]:
                if distance[other] < 0:
                    distance[other], queue[tail], paths[other], tail = (
                        distance[node] + 1,
                        other,
                        0,
                        tail + 1,
                    )
                if distance[other] == distance[node] + 1:
                    paths[other] += paths[node]
        for node in queue[tail - 1 : 0 : -1]:
            below = 0.0
            for other in indices[indptr[node] : indptr[node + 1]]:
                if distance[other] == distance[node] + 1:
                    below += float(owed[other])
            totals[node] += paths[node] * below
            owed[node] = 1 / paths[node] + below
        distance[queue[:tail]] = -1
    return totals


@njit(cache=True, nogil=True)
def path_hits(indptr: Array, indices: Array, count: int, random: np.random.Generator) -> Array:
    """How often each node is inside a random shortest path between a random pair.

    A ball grows around each end, the cheaper one first, until they touch. All is NaN if the paths
    are too many to count.
    """
    size = len(indptr) - 1
    hits, paths = np.zeros(size), np.zeros(size)
    # The second end's distances are negative, and both count from 1.
    distance, queues = np.zeros(size, np.int32), np.empty((2, size), np.int32)
    heads, tails, costs, meeting = (
        np.zeros(2, np.int64),
        np.zeros(2, np.int64),
        np.zeros(2, np.int64),
        np.zeros(2, np.int64),
    )
    for _ in range(count):
        queues[0, 0] = random.integers(0, size)
        queues[1, 0] = (queues[0, 0] + random.integers(1, size)) % size
        for side in range(2):
            end = queues[side, 0]
            distance[end], paths[end], heads[side], tails[side], costs[side] = (
                1 - 2 * side,
                1,
                0,
                1,
                indptr[end + 1] - indptr[end],
            )
        total = 0.0
        while total == 0 and heads[0] < tails[0] and heads[1] < tails[1]:
            side = int(costs[1] < costs[0])
            step, first = 1 - 2 * side, heads[side]
            heads[side], costs[side] = tails[side], 0
            # On a long, thin graph, making slices here would cost more than the search.
            for place in range(first, heads[side]):
                node = queues[side, place]
                for edge in range(indptr[node], indptr[node + 1]):
                    other = indices[edge]
                    if distance[other] * step < 0:
                        total += paths[node] * paths[other]
                        if random.random() * total < paths[node] * paths[other]:
                            meeting[0], meeting[1] = node, other
                    elif total == 0:
                        if distance[other] == 0:
                            distance[other], paths[other], queues[side, tails[side]] = (
                                distance[node] + step,
                                0,
                                other,
                            )
                            tails[side], costs[side] = (
                                tails[side] + 1,
                                costs[side] + indptr[other + 1] - indptr[other],
                            )
                        if distance[other] == distance[node] + step:
                            paths[other] += paths[node]
        if total == np.inf:
            return hits * np.nan
        for node in meeting[: 2 * (total > 0)]:
            while abs(distance[node]) > 1:
                hits[node] += 1
                left, nearer, chosen = (
                    random.random() * paths[node],
                    distance[node] - np.sign(distance[node]),
                    node,
                )
                for edge in range(indptr[node], indptr[node + 1]):
                    other = indices[edge]
                    if distance[other] == nearer:
                        left, chosen = left - paths[other], other
                        if left < 0:
                            break
                node = chosen
        for side in range(2):
            for node in queues[side, : tails[side]]:
                distance[node] = 0
    return hits


@njit(cache=True, nogil=True)
def closed_shares(
    indptr: Array, indices: Array, nodes: Array, count: int, random: np.random.Generator
) -> Array:
    """The share of each node's pairs of neighbours that are linked, from `count` pairs at most."""
    shares = np.zeros(len(nodes))
    for place, node in enumerate(nodes):
        own = indices[indptr[node] : indptr[node + 1]]
        pairs, first, second = len(own) * (len(own) - 1) // 2, 1, -1
        for _ in range(min(pairs, count)):
            if pairs > count:
                first = int(random.integers(0, len(own)))
                second = (first + int(random.integers(1, len(own)))) % len(own)
            else:
                first, second = (first, second + 1) if second + 1 < first else (first + 1, 0)
            theirs = indices[indptr[own[first]] : indptr[own[first] + 1]]
            at = np.searchsorted(theirs, own[second])
            shares[place] += (at < len(theirs) and theirs[at] == own[second]) / min(pairs, count)
    return shares
