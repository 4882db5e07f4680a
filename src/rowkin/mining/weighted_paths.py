"""Kernels for the shortest paths where edges have lengths, by Dijkstra's method."""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np
from numba import njit

from rowkin.records import Array

# Paths whose lengths differ by a smaller share than this are equally short: 1/2 + 1/3 + 1/6 is 1.
_TIE = 1e-12


class Rows(NamedTuple):
    """Each node's out-links, and from the row `reverse` on, each node's in-links.

    `reverse` is 0 in an undirected graph, where those are the same.
    """

    indptr: Array
    indices: Array
    lengths: Array
    reverse: int


class _Search(NamedTuple):
    """From one node. `rank` is a node's place, from 1, in the `order` of settling, or 0."""

    distance: Array
    n_paths: Array
    rank: Array
    order: Array


@njit(cache=True, nogil=True)
def _new_search(n_nodes: int) -> _Search:
    return _Search(
        np.full(n_nodes, np.inf),
        np.zeros(n_nodes),
        np.zeros(n_nodes, np.int32),
        np.empty(n_nodes, np.int32),
    )


@njit(cache=True, nogil=True)
def _start(search: _Search, node: int) -> list[tuple[float, np.int64]]:
    search.distance[node] = 0
    search.n_paths[node] = 1
    return [(0.0, np.int64(node))]


@njit(cache=True, nogil=True, inline="always")
def _is_tie(length: float, shortest: float) -> bool:
    return abs(length - shortest) <= _TIE * length


@njit(cache=True, nogil=True)
def _settle(
    rows: Rows, offset: int, search: _Search, heap: list[tuple[float, np.int64]], n_settled: int
) -> np.int64:
    """Settle the nearest open node, and return it. The heap's top is then open again."""
    distance, n_paths, rank, order = search
    node = heappop(heap)[1]
    order[n_settled] = node
    rank[node] = n_settled + 1
    for edge in range(rows.indptr[node + offset], rows.indptr[node + offset + 1]):
        neighbour = rows.indices[edge]
        length = distance[node] + rows.lengths[edge]
        if rank[neighbour]:
            continue
        if _is_tie(length, distance[neighbour]):
            n_paths[neighbour] += n_paths[node]
        elif length < distance[neighbour]:
            distance[neighbour] = length
            n_paths[neighbour] = n_paths[node]
            heappush(heap, (length, np.int64(neighbour)))
    while heap and rank[heap[0][1]]:
        heappop(heap)
    return node


@njit(cache=True, nogil=True)
def _clear(search: _Search, heap: list[tuple[float, np.int64]], n_settled: int) -> None:
    for node in search.order[:n_settled]:
        search.distance[node] = np.inf
        search.rank[node] = 0
    for _, node in heap:
        search.distance[node] = np.inf


@njit(cache=True, nogil=True)
def weighted_sums(rows: Rows, n_nodes: int, sources: Array, with_dependencies: bool) -> Array:
    """Two rows: each node's summed share of the paths from the sources, and its 1 / distance."""
    sums = np.zeros((2, n_nodes))
    # (1 + dependency) / n_paths, as in `paths.dependencies`.
    credit = np.zeros(n_nodes)
    search = _new_search(n_nodes)
    distance, n_paths, rank, order = search
    for source in sources:
        heap = _start(search, source)
        n_settled = 0
        while heap:
            _settle(rows, 0, search, heap, n_settled)
            n_settled += 1
        for node in order[n_settled - 1 : 0 : -1]:
            sums[1, node] += 1 / distance[node]
            if not with_dependencies:
                continue
            successors_credit = 0.0
            for edge in range(rows.indptr[node], rows.indptr[node + 1]):
                neighbour = rows.indices[edge]
                length = distance[node] + rows.lengths[edge]
                if rank[neighbour] > rank[node] and _is_tie(length, distance[neighbour]):
                    successors_credit += float(credit[neighbour])
            sums[0, node] += n_paths[node] * successors_credit
            credit[node] = 1 / n_paths[node] + successors_credit
        _clear(search, heap, n_settled)
    return sums


@njit(cache=True, nogil=True)
def weighted_path_hits(
    rows: Rows, n_nodes: int, n_samples: int, random: np.random.Generator
) -> Array:
    """How often each node is inside a random shortest path between a random pair.

    A ball grows around each end, the one that has cost less first, until their radii add up to more
    than the shortest path seen. All is NaN if the paths are too many to count.
    """
    hits = np.zeros(n_nodes)
    searches = (_new_search(n_nodes), _new_search(n_nodes))
    for _ in range(n_samples):
        source = random.integers(0, n_nodes)
        ends = (source, (source + random.integers(1, n_nodes)) % n_nodes)
        heaps = (_start(searches[0], ends[0]), _start(searches[1], ends[1]))
        n_settled = np.zeros(2, np.int64)
        shortest = _grow(rows, searches, heaps, n_settled)
        if shortest < np.inf:
            last, first, n_joining = _bridge(rows, searches, n_settled[0], shortest, random)
            if n_joining == np.inf:
                return hits * np.nan
            _walk_back(rows, rows.reverse, searches[0], last, hits, random)
            _walk_back(rows, 0, searches[1], first, hits, random)
        for side in range(2):
            _clear(searches[side], heaps[side], n_settled[side])
    return hits


@njit(cache=True, nogil=True)
def _grow(
    rows: Rows,
    searches: tuple[_Search, _Search],
    heaps: tuple[list[tuple[float, np.int64]], list[tuple[float, np.int64]]],
    n_settled: Array,
) -> float:
    """The distance between the ends. Each end is settled by its own side, and by no other."""
    shortest = np.inf
    work = np.zeros(2, np.int64)
    while heaps[0] and heaps[1]:
        side = int(work[1] < work[0])
        other = searches[1 - side]
        radii = heaps[0][0][0] + heaps[1][0][0]
        if n_settled[1] and (radii > shortest * (1 + _TIE) or other.rank[heaps[side][0][1]] == 1):
            break
        offset = side * rows.reverse
        node = _settle(rows, offset, searches[side], heaps[side], n_settled[side])
        n_settled[side] += 1
        start, stop = rows.indptr[node + offset], rows.indptr[node + offset + 1]
        work[side] += 1 + stop - start
        for edge in range(start, stop):
            beyond = rows.lengths[edge] + other.distance[rows.indices[edge]]
            shortest = min(shortest, searches[side].distance[node] + beyond)
    return shortest


@njit(cache=True, nogil=True)
def _bridge(
    rows: Rows,
    searches: tuple[_Search, _Search],
    n_settled: int,
    shortest: float,
    random: np.random.Generator,
) -> tuple[int, int, float]:
    """An edge by which shortest paths leave the source's ball, and how many such paths there are.

    Each leaves it once. The edge is drawn in proportion to its paths, by reservoir sampling.
    """
    forward, backward = searches
    last, first = forward.order[0], backward.order[0]
    n_joining = 0.0
    for node in forward.order[:n_settled]:
        for edge in range(rows.indptr[node], rows.indptr[node + 1]):
            neighbour = rows.indices[edge]
            if forward.rank[neighbour] or not backward.rank[neighbour]:
                continue
            length = forward.distance[node] + rows.lengths[edge] + backward.distance[neighbour]
            if _is_tie(length, shortest):
                n_crossing = forward.n_paths[node] * backward.n_paths[neighbour]
                n_joining += n_crossing
                if random.random() * n_joining < n_crossing:
                    last, first = node, neighbour
    return last, first, n_joining


@njit(cache=True, nogil=True)
def _walk_back(
    rows: Rows, offset: int, search: _Search, node: int, hits: Array, random: np.random.Generator
) -> None:
    """From a node to the search's end, drawing each predecessor in proportion to its paths."""
    while search.rank[node] > 1:
        hits[node] += 1
        remaining = random.random() * search.n_paths[node]
        predecessor = search.order[0]
        for edge in range(rows.indptr[node + offset], rows.indptr[node + offset + 1]):
            neighbour = rows.indices[edge]
            length = search.distance[neighbour] + rows.lengths[edge]
            is_earlier = 0 < search.rank[neighbour] < search.rank[node]
            if is_earlier and _is_tie(length, search.distance[node]):
                predecessor = neighbour
                remaining -= search.n_paths[neighbour]
                if remaining < 0:
                    break
        node = predecessor
