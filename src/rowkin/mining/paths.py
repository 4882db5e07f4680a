"""Kernels for betweenness: every shortest path from some sources, or a sample of paths."""

from typing import NamedTuple

import numpy as np
from numba import njit

from rowkin.mining.weighted_paths import Rows
from rowkin.records import Array
from rowkin.runtime.inlining import inlined


@njit(cache=True, nogil=True)
def dependencies(indptr: Array, indices: Array, sources: Array) -> Array:
    """Each node's summed share of the shortest paths from these sources (Brandes, 2001)."""
    n_nodes = len(indptr) - 1
    totals = np.zeros(n_nodes)
    n_paths = np.zeros(n_nodes)
    # (1 + dependency) / n_paths, which spares a division for each edge.
    credit = np.zeros(n_nodes)
    distance = np.full(n_nodes, -1, np.int32)
    queue = np.empty(n_nodes, np.int32)
    for source in sources:
        queue[0] = source
        distance[source] = 0
        n_paths[source] = 1
        head = 0
        tail = 1
        while head < tail:
            node = queue[head]
            head += 1
            for neighbour in indices[indptr[node] : indptr[node + 1]]:
                if distance[neighbour] < 0:
                    distance[neighbour] = distance[node] + 1
                    n_paths[neighbour] = 0
                    queue[tail] = neighbour
                    tail += 1
                if distance[neighbour] == distance[node] + 1:
                    n_paths[neighbour] += n_paths[node]
        # From the furthest node back, leaving out the source.
        for node in queue[tail - 1 : 0 : -1]:
            successors_credit = 0.0
            for neighbour in indices[indptr[node] : indptr[node + 1]]:
                if distance[neighbour] == distance[node] + 1:
                    successors_credit += float(credit[neighbour])
            totals[node] += n_paths[node] * successors_credit
            credit[node] = 1 / n_paths[node] + successors_credit
        distance[queue[:tail]] = -1
    return totals


class _Bidirectional(NamedTuple):
    """A breadth-first search from each end of a pair, which are sides 0 and 1.

    `distance` is 0 at a node not yet reached. It counts from 1 on side 0 and from -1 on side 1, so
    that one array serves both. A side's frontier runs from `heads` to `tails` in its queue, and
    `frontier_edges` is the work of expanding it. `bridge` is an edge between the two sides.
    Side 1 follows in-links, whose rows start at `reverse`.
    """

    distance: Array
    n_paths: Array
    queues: Array
    heads: Array
    tails: Array
    frontier_edges: Array
    bridge: Array
    reverse: int


@njit(cache=True, nogil=True)
def path_hits(rows: Rows, n_nodes: int, n_samples: int, random: np.random.Generator) -> Array:
    """How often each node is inside a random shortest path between a random pair.

    A ball grows around each end, the cheaper one first, until they touch. All is NaN if the paths
    are too many to count.
    """
    indptr, indices = rows.indptr, rows.indices
    hits = np.zeros(n_nodes)
    search = _Bidirectional(
        distance=np.zeros(n_nodes, np.int32),
        n_paths=np.zeros(n_nodes),
        queues=np.empty((2, n_nodes), np.int32),
        heads=np.zeros(2, np.int64),
        tails=np.zeros(2, np.int64),
        frontier_edges=np.zeros(2, np.int64),
        bridge=np.zeros(2, np.int64),
        reverse=rows.reverse,
    )
    for _ in range(n_samples):
        source = random.integers(0, n_nodes)
        target = (source + random.integers(1, n_nodes)) % n_nodes
        _start_side(indptr, search, 0, source)
        _start_side(indptr, search, 1, target)
        n_joining = _join_sides(indptr, indices, search, random)
        if n_joining == np.inf:
            return hits * np.nan
        if n_joining > 0:
            _walk_back(indptr, indices, search, hits, random)
        _clear(search)
    return hits


@inlined
def _direction(side: int) -> int:
    return 1 - 2 * side


@inlined
def _start_side(indptr: Array, search: _Bidirectional, side: int, end: int) -> None:
    search.distance[end] = _direction(side)
    search.n_paths[end] = 1
    search.queues[side, 0] = end
    search.heads[side] = 0
    search.tails[side] = 1
    row = end + side * search.reverse
    search.frontier_edges[side] = indptr[row + 1] - indptr[row]


@inlined
def _join_sides(
    indptr: Array, indices: Array, search: _Bidirectional, random: np.random.Generator
) -> float:
    """Expand until the sides touch, and count the shortest paths; 0 if the ends are not connected.

    The bridge is drawn in proportion to the paths that cross it, by reservoir sampling.
    """
    distance, n_paths, queues, heads, tails, frontier_edges, bridge, reverse = search
    n_joining = 0.0
    while n_joining == 0 and heads[0] < tails[0] and heads[1] < tails[1]:
        side = int(frontier_edges[1] < frontier_edges[0])
        step = _direction(side)
        offset = side * reverse
        frontier = range(heads[side], tails[side])
        heads[side] = tails[side]
        frontier_edges[side] = 0
        # On a long, thin graph, making slices here would cost more than the search.
        for position in frontier:
            node = queues[side, position]
            for edge in range(indptr[node + offset], indptr[node + offset + 1]):
                neighbour = indices[edge]
                is_on_other_side = distance[neighbour] * step < 0
                if is_on_other_side:
                    n_crossing = n_paths[node] * n_paths[neighbour]
                    n_joining += n_crossing
                    if random.random() * n_joining < n_crossing:
                        bridge[0] = node
                        bridge[1] = neighbour
                elif n_joining == 0:
                    if distance[neighbour] == 0:
                        distance[neighbour] = distance[node] + step
                        n_paths[neighbour] = 0
                        queues[side, tails[side]] = neighbour
                        tails[side] += 1
                        row = neighbour + offset
                        frontier_edges[side] += indptr[row + 1] - indptr[row]
                    if distance[neighbour] == distance[node] + step:
                        n_paths[neighbour] += n_paths[node]
    return n_joining


@inlined
def _walk_back(
    indptr: Array, indices: Array, search: _Bidirectional, hits: Array, random: np.random.Generator
) -> None:
    """From the bridge to each end, drawing each predecessor in proportion to its paths."""
    for node in search.bridge:
        # Back to the source by in-links, and on to the target by out-links.
        offset = search.reverse if search.distance[node] > 0 else 0
        while abs(search.distance[node]) > 1:
            hits[node] += 1
            remaining = random.random() * search.n_paths[node]
            nearer = search.distance[node] - np.sign(search.distance[node])
            predecessor = node
            for edge in range(indptr[node + offset], indptr[node + offset + 1]):
                neighbour = indices[edge]
                if search.distance[neighbour] == nearer:
                    predecessor = neighbour
                    remaining -= search.n_paths[neighbour]
                    if remaining < 0:
                        break
            node = predecessor


@inlined
def _clear(search: _Bidirectional) -> None:
    """Only the nodes that were reached, which are usually a small part of the graph."""
    for side in range(2):
        for position in range(search.tails[side]):
            search.distance[search.queues[side, position]] = 0
