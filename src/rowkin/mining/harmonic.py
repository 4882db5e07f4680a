"""Harmonic centrality: the sum of 1 / distance from every other node, or from a sample of them."""

import numpy as np
from numba import njit

from rowkin.data.networks.graphs import Graph
from rowkin.mining.betweenness import N_BLOCKS, path_rows
from rowkin.mining.bounds import error_bound, union_complexity
from rowkin.mining.weighted_paths import weighted_sums
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map
from rowkin.runtime.seeding import generator

# The searches from so many sources share one pass, with a bit for each.
_BITS = 64
# The sources are as many as visit so many edges, in a second or so, and at least enough for a
# useful estimate. Dijkstra's method takes one source at a time, and is dearer for each edge.
_AFFORDABLE_VISITS = 1e9
_FEWEST_SOURCES = 1_024
_AFFORDABLE_WEIGHTED_VISITS = 5e7
_FEWEST_WEIGHTED_SOURCES = 128
# Keeps the sources apart from the streams that sample paths and clustering.
_SOURCE_STREAM = 2


def affordable_sources(graph: Graph) -> int:
    n_entries = max(len(graph.out_links.indices), 1)
    if graph.weights is None:
        n_sources = max(_AFFORDABLE_VISITS // n_entries, _FEWEST_SOURCES)
    else:
        n_sources = max(_AFFORDABLE_WEIGHTED_VISITS // n_entries, _FEWEST_WEIGHTED_SOURCES)
    return min(int(n_sources), len(graph))


def harmonic(graph: Graph, n_sources: int, *, seed: int, jobs: int | None) -> Array:
    """Exact if every node is a source, and otherwise unbiased.

    What a node's own in-links give is always counted in full. Only the rest is sampled, since
    whether a close neighbour is drawn would otherwise decide the estimate.
    """
    n_nodes = len(graph)
    sources = np.sort(generator(seed, _SOURCE_STREAM).permutation(n_nodes)[:n_sources])
    links = graph.out_links
    rows = None if links.weights is None else path_rows(graph, with_in_links=False)

    def follow(block: Array) -> Array:
        if rows is None:
            return _inverse_distances(links.indptr, links.indices, block)
        return weighted_sums(rows, n_nodes, block, False)[1]

    blocks = np.array_split(sources, N_BLOCKS)
    sampled = np.sum(parallel_map(follow, blocks, jobs=jobs, stage="Measuring distances"), axis=0)
    if n_sources == n_nodes:
        return sampled
    is_source = np.isin(np.arange(n_nodes), sources)
    direct = links.matrix.T
    beyond = np.maximum(sampled - direct @ is_source.astype(float), 0)
    return direct @ np.ones(n_nodes) + beyond * n_nodes / n_sources


def harmonic_error(graph: Graph, n_sources: int, delta: float) -> float:
    """How far any node's estimate can be off, with probability 1 - `delta` (Hoeffding)."""
    # A path of several edges is at least twice as long as the shortest edge.
    weights = graph.out_links.weights
    greatest_term = (1 if weights is None else float(weights.max())) / 2
    return len(graph) * greatest_term * error_bound(n_sources, union_complexity(len(graph)), delta)


@njit(cache=True, nogil=True)
def _inverse_distances(indptr: Array, indices: Array, sources: Array) -> Array:
    """By breadth-first search from many sources at once (Then and others, 2014)."""
    n_nodes = len(indptr) - 1
    totals = np.zeros(n_nodes)
    # For each node, the sources that have reached it: ever, at the last step and at this one.
    seen = np.zeros(n_nodes, np.uint64)
    last = seen.copy()
    now = seen.copy()
    frontier = np.empty(n_nodes, np.int32)
    reached = frontier.copy()
    for start in range(0, len(sources), _BITS):
        seen[:] = 0
        n_frontier = min(_BITS, len(sources) - start)
        for bit in range(n_frontier):
            frontier[bit] = sources[start + bit]
            seen[frontier[bit]] = last[frontier[bit]] = np.uint64(1) << np.uint64(bit)
        distance = 0
        while n_frontier:
            distance += 1
            n_reached = 0
            for node in frontier[:n_frontier]:
                for edge in range(indptr[node], indptr[node + 1]):
                    neighbour = indices[edge]
                    arriving = last[node] & ~seen[neighbour]
                    if arriving:
                        if not now[neighbour]:
                            reached[n_reached] = neighbour
                            n_reached += 1
                        now[neighbour] |= arriving
            for node in reached[:n_reached]:
                totals[node] += _count_bits(now[node]) / distance
                seen[node] |= now[node]
                last[node] = now[node]
                now[node] = 0
            frontier, reached, n_frontier = reached, frontier, n_reached
    return totals


@njit(cache=True, nogil=True)
def _count_bits(bits: np.uint64) -> int:
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count
