"""Betweenness as a share of all ordered pairs: exact, or sampled to within an error."""

from math import ceil, log2

import numpy as np

from rowkin.data.networks.graphs import Graph
from rowkin.errors import DataError
from rowkin.mining.bounds import sample_size_for, union_complexity
from rowkin.mining.paths import dependencies, path_hits
from rowkin.mining.weighted_paths import Rows, weighted_path_hits, weighted_sums
from rowkin.options.mining import Bound
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map
from rowkin.runtime.seeding import generator

# Fixed, so that results ignore the number of cores, and few, since each returns a value per node.
N_BLOCKS = 16
# Keeps the paths apart from the stream that samples the clustering.
_PATH_STREAM = 0


def path_rows(graph: Graph, *, with_in_links: bool) -> Rows:
    """The links as the kernels take them. A heavy edge is a short one: its length is 1 / weight."""
    views = [graph.out_links]
    indptr = graph.out_links.indptr
    if graph.is_directed and with_in_links:
        views.append(graph.in_links)
        indptr = np.append(indptr[:-1], graph.n_links + graph.in_links.indptr)
    lengths = [np.zeros(0) if view.weights is None else 1 / view.weights for view in views]
    return Rows(
        indptr=indptr,
        indices=np.concatenate([view.indices for view in views]),
        lengths=np.concatenate(lengths),
        reverse=len(graph) * (len(views) - 1),
    )


def exact_betweenness(graph: Graph, *, jobs: int | None) -> Array:
    rows = path_rows(graph, with_in_links=False)

    def follow(sources: Array) -> Array:
        if graph.weights is None:
            return dependencies(rows.indptr, rows.indices, sources)
        return weighted_sums(rows, len(graph), sources, True)[0]

    n_nodes = len(graph)
    sources = np.array_split(np.arange(n_nodes), N_BLOCKS)
    totals = _finite_sum(parallel_map(follow, sources, jobs=jobs, stage="Following paths"))
    n_ordered_pairs = max(n_nodes * (n_nodes - 1), 1)
    return totals / n_ordered_pairs


def sampled_betweenness(
    graph: Graph, *, error: float, delta: float, bound: Bound, seed: int, jobs: int | None
) -> Array:
    """The share of random shortest paths through each node (Riondato and Kornaropoulos, 2016)."""
    complexity = _vc_dimension(graph) if bound == "vc" else union_complexity(len(graph))
    block_size = ceil(sample_size_for(error, complexity, delta) / N_BLOCKS)
    rows = path_rows(graph, with_in_links=True)
    count_hits = path_hits if graph.weights is None else weighted_path_hits

    def sample(block: int) -> Array:
        random = generator(seed, _PATH_STREAM, block)
        return count_hits(rows, len(graph), block_size, random)

    hits = _finite_sum(parallel_map(sample, range(N_BLOCKS), jobs=jobs, stage="Sampling paths"))
    return hits / block_size / N_BLOCKS


def _finite_sum(blocks: list[Array]) -> Array:
    totals = np.sum(blocks, axis=0)
    if not np.isfinite(totals).all():
        raise DataError(
            "Two nodes are joined by over 1e308 shortest paths, as in a large lattice, so "
            "betweenness cannot be counted. Take a part of the graph."
        )
    return totals


def _vc_dimension(graph: Graph) -> int:
    """At most floor(log2(k)) + 1, where no shortest path has over k nodes inside it."""
    from scipy.sparse.csgraph import connected_components, dijkstra

    # The matrix is symmetric, so strong components are the same as weak ones.
    _, components = connected_components(graph.matrix, connection="strong")
    if graph.is_directed or graph.weights is not None:
        # A shortest path may then wind through all of its component.
        return int(log2(max(int(np.bincount(components).max()) - 2, 1))) + 1
    _, roots = np.unique(components, return_index=True)
    eccentricity = dijkstra(graph.matrix, indices=roots, unweighted=True, min_only=True).max()
    # No shortest path is longer than the way through its component's root.
    max_inner_nodes = max(2 * eccentricity - 1, 1)
    return int(log2(max_inner_nodes)) + 1
