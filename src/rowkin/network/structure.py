"""What a node's place in the graph says about it."""

from typing import Any

import numpy as np
import pandas as pd
from numba import njit

from rowkin.data.graphs import Graph
from rowkin.records import Array
from rowkin.runtime.seeding import generator

_DAMPING = 0.85
_DENSE_NODES = 300


def node_measures(graph: Graph, clustering: Array | None = None) -> pd.DataFrame:
    """Each node's degree, local clustering, core number and PageRank, by id.

    PageRank follows the weights, if any, and adds up to 1. `clustering` is used if known already.
    """
    pairs = graph.degree * (graph.degree - 1) / 2
    columns = {
        "degree": graph.degree,
        "clustering": _triangles(graph.indptr, graph.indices) / np.maximum(pairs, 1)
        if clustering is None
        else clustering,
        "core": _cores(graph.indptr, graph.indices),
        "pagerank": _pagerank(graph),
    }
    return pd.DataFrame(columns, graph.ids.rename("id"))


def strength(graph: Graph) -> Array:
    return graph.matrix @ np.ones(len(graph))


def neighbour_mean(graph: Graph, values: Array) -> Array:
    """Of each column, weighted by the edges; 0 for a node with none."""
    return graph.matrix @ values / np.maximum(strength(graph), 1e-30)[:, None].astype(values.dtype)


def normalised(graph: Graph, softening: float = 0.0) -> Any:
    """The adjacency matrix over the root of both ends' strengths, each raised by `softening`."""
    root = np.maximum(strength(graph) + softening, 1e-30).astype(np.float32) ** -0.5
    matrix = graph.matrix.copy()
    matrix.data *= root[graph.owners] * root[graph.indices]
    return matrix


def diffused(matrix: Any, values: Array, share: float, steps: int) -> Array:
    """Steps towards the fixed point of x = (1 - share) values + share matrix x."""
    spread = values
    for _ in range(steps):
        spread = (1 - share) * values + share * (matrix @ spread)
    return spread


def spectrum(graph: Graph, rank: int, steps: int) -> tuple[Array, Array]:
    """The largest eigenvalues, by size, and vectors of the regularised normalised adjacency.

    Softening by the mean strength keeps small components from taking the leading vectors (Qin and
    Rohe, 2013). They come from so many steps of subspace iteration, or exactly for a small graph.
    """
    matrix = normalised(graph, strength(graph).mean())
    if len(graph) <= _DENSE_NODES:
        values, vectors = np.linalg.eigh(matrix.toarray())
    else:
        basis = generator(0).standard_normal((len(graph), rank + 8), np.float32)
        for _ in range(steps):
            basis = matrix @ (matrix @ basis)
            spreads, turn = np.linalg.eigh((basis.T @ basis).astype(float))
            basis = basis @ (
                turn / np.sqrt(np.maximum(spreads, 1e-6 * spreads.max() + 1e-30))
            ).astype(np.float32)
        values, turn = np.linalg.eigh(basis.T @ (matrix @ basis))
        vectors = basis @ turn
    order = np.argsort(-np.abs(values), kind="stable")[:rank]
    return values[order], np.ascontiguousarray(vectors[:, order]) * np.float32(len(graph) ** 0.5)


def _pagerank(graph: Graph) -> Array:
    """The error shrinks by the damping at each step, so 150 steps always settle it."""
    out, rank = np.maximum(strength(graph), 1e-30), np.full(len(graph), 1 / len(graph))
    for _ in range(150):
        passed = _DAMPING * (graph.matrix @ (rank / out * (graph.degree > 0)))
        rank, before = passed + (1 - passed.sum()) / len(graph), rank
        if np.abs(rank - before).sum() < 1e-7:
            break
    return rank


@njit(cache=True, nogil=True)
def _triangles(indptr: Array, indices: Array) -> Array:
    """Edges point to the end of higher degree, so no hub's list is walked from each neighbour."""
    size, degree = len(indptr) - 1, np.diff(indptr)
    starts, higher = np.zeros(size + 1, np.int64), np.empty(len(indices) // 2, np.int32)
    for node in range(size):
        filled = starts[node]
        for other in indices[indptr[node] : indptr[node + 1]]:
            if (degree[other], other) > (degree[node], np.int32(node)):
                higher[filled] = other
                filled += 1
        starts[node + 1] = filled
    counts, marked = np.zeros(size), np.full(size, -1, np.int32)
    for node in range(size):
        own = higher[starts[node] : starts[node + 1]]
        marked[own] = node
        for second in own:
            for third in higher[starts[second] : starts[second + 1]]:
                if marked[third] == node:
                    counts[node] += 1
                    counts[second] += 1
                    counts[third] += 1
    return counts


@njit(cache=True, nogil=True)
def _cores(indptr: Array, indices: Array) -> Array:
    """Peel nodes in order of their remaining degree (Batagelj and Zaveršnik, 2003)."""
    degree = np.diff(indptr)
    order = np.argsort(degree, kind="mergesort")
    place, first = (
        np.argsort(order, kind="mergesort"),
        np.searchsorted(degree[order], np.arange(degree.max() + 1)),
    )
    for at in range(len(order)):
        node = order[at]
        for other in indices[indptr[node] : indptr[node + 1]]:
            if degree[other] > degree[node]:
                front = first[degree[other]]
                swapped = order[front]
                order[place[other]], order[front] = swapped, other
                place[swapped], place[other] = place[other], front
                first[degree[other]] += 1
                degree[other] -= 1
    return degree
