"""What a node's position in the graph says about it."""

from typing import Any

import numpy as np
import pandas as pd
from numba import njit

from rowkin.data.networks.adjacency import arc_keys, is_among
from rowkin.data.networks.edges import read_graph
from rowkin.data.networks.graphs import Graph
from rowkin.network.diffusion import positive_strength
from rowkin.options.public import public
from rowkin.records import Array

# The probability that a random walker goes on, as in Brin and Page (1998).
DAMPING = 0.85
_PAGERANK_TOLERANCE = 1e-7
# The error shrinks by the damping at each step, so this many always reach the tolerance.
_MOST_PAGERANK_STEPS = 150


@public()
def node_measures(graph: Any, clustering: Array | None = None) -> pd.DataFrame:
    """Each node's degree, local clustering, core number and PageRank.

    Parameters
    ----------
    graph
        Anything that `read_graph` opens.
    clustering
        Each node's local clustering, in the order of the graph's ids, if it is known already.

    Returns
    -------
    DataFrame
        A row for each node, by id. Only `pagerank` follows the weights, if there are any. In a
        directed graph, a link each way counts twice, and the clustering is Fagiolo's.

        - `degree`: the number of neighbours, d.
        - `clustering`: the triangles through the node over d (d - 1) / 2, or 0 if d < 2.
        - `core`: the largest k such that the node is in a subgraph whose degrees are all k or more.
        - `pagerank`: the share of time spent there by a walker who follows an edge with
          probability 0.85, and otherwise jumps to any node. It adds up to 1.

    References
    ----------
    Watts and Strogatz (1998), Collective dynamics of 'small-world' networks.
    Fagiolo (2007), Clustering in complex directed networks.
    Batagelj and Zaveršnik (2003), An O(m) algorithm for cores decomposition of networks.
    Brin and Page (1998), The anatomy of a large-scale hypertextual web search engine.

    Examples
    --------
    >>> node_measures([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])["core"].to_dict()
    {'a': 2, 'b': 2, 'c': 2, 'd': 1}
    """
    graph = read_graph(graph)
    n_ways = _ways(graph)
    indptr, indices = graph.indptr, graph.indices
    if graph.is_directed:
        indptr = graph.out_links.indptr + graph.in_links.indptr
        indices = np.repeat(indices, n_ways)
    degree = np.diff(indptr)
    if clustering is None:
        clustering = _local_clustering(graph, degree, n_ways)
    columns = {
        "degree": degree,
        "clustering": clustering,
        "core": _core_numbers(indptr, indices),
        "pagerank": _pagerank(graph),
    }
    return pd.DataFrame(columns, index=graph.ids.rename("id"))


def _ways(graph: Graph) -> Array:
    """For each entry of the undirected view, how many links it stands for: 1, or 2 if mutual."""
    n_ways = np.ones(len(graph.indices), np.int8)
    if graph.is_directed:
        backward = arc_keys(graph.in_links.owners, graph.in_links.indices)
        mutual = backward[is_among(backward, graph.link_keys)]
        n_ways += is_among(arc_keys(graph.owners, graph.indices), mutual)
    return n_ways


def _local_clustering(graph: Graph, degree: Array, n_ways: Array) -> Array:
    n_possible = degree * (degree - 1) / 2
    if graph.is_directed:
        # The two links of a mutual pair make no triangle. Any other two can be closed either way.
        n_possible = 2 * (n_possible - (degree - graph.degree))
    return _count_triangles(graph.indptr, graph.indices, n_ways) / np.maximum(n_possible, 1)


def _pagerank(graph: Graph) -> Array:
    strength = positive_strength(graph.out_links)
    has_edges = graph.out_links.degree > 0
    rank = np.full(len(graph), 1 / len(graph))
    for _ in range(_MOST_PAGERANK_STEPS):
        previous = rank
        followed = DAMPING * (graph.in_links.matrix @ (previous / strength * has_edges))
        # What follows no edge, an isolated node's whole rank included, is shared among all.
        teleported = (1 - followed.sum()) / len(graph)
        rank = followed + teleported
        if np.abs(rank - previous).sum() < _PAGERANK_TOLERANCE:
            break
    return rank


@njit(cache=True, nogil=True)
def _count_triangles(indptr: Array, indices: Array, n_ways: Array) -> Array:
    """The triangles through each node. Each counts as the product of its entries' `n_ways`."""
    n_nodes = len(indptr) - 1
    degree = np.diff(indptr)
    # Each edge is made to point at its end of higher degree. So a triangle is met once, and no
    # hub's list is walked from each of its neighbours.
    out_indptr = np.zeros(n_nodes + 1, np.int64)
    out_indices = np.empty(len(indices) // 2, np.int32)
    out_ways = np.empty(len(indices) // 2, np.int8)
    for node in range(n_nodes):
        entry = out_indptr[node]
        for edge in range(indptr[node], indptr[node + 1]):
            neighbour = indices[edge]
            if (degree[neighbour], neighbour) > (degree[node], np.int32(node)):
                out_indices[entry] = neighbour
                out_ways[entry] = n_ways[edge]
                entry += 1
        out_indptr[node + 1] = entry

    triangles = np.zeros(n_nodes)
    # The links between the current node and each of its successors, and 0 elsewhere.
    closing = np.zeros(n_nodes, np.int8)
    for node in range(n_nodes):
        entries = slice(out_indptr[node], out_indptr[node + 1])
        closing[out_indices[entries]] = out_ways[entries]
        for second in out_indices[entries]:
            for entry in range(out_indptr[second], out_indptr[second + 1]):
                third = out_indices[entry]
                if closing[third]:
                    count = closing[second] * out_ways[entry] * closing[third]
                    triangles[node] += count
                    triangles[second] += count
                    triangles[third] += count
        closing[out_indices[entries]] = 0
    return triangles


@njit(cache=True, nogil=True)
def _core_numbers(indptr: Array, indices: Array) -> Array:
    """Peel nodes in order of their remaining degree, which ends as their core number."""
    degree = np.diff(indptr)
    # The nodes stay sorted by remaining degree, in a bucket for each degree.
    order = np.argsort(degree, kind="mergesort")
    position = np.argsort(order, kind="mergesort")
    bucket_start = np.searchsorted(degree[order], np.arange(degree.max() + 1))
    for n_peeled in range(len(order)):
        node = order[n_peeled]
        for neighbour in indices[indptr[node] : indptr[node + 1]]:
            if degree[neighbour] > degree[node]:
                # Swapped to the front of its bucket, it joins the one below as the border moves.
                front = bucket_start[degree[neighbour]]
                displaced = order[front]
                order[position[neighbour]] = displaced
                order[front] = neighbour
                position[displaced] = position[neighbour]
                position[neighbour] = front
                bucket_start[degree[neighbour]] += 1
                degree[neighbour] -= 1
    return degree
