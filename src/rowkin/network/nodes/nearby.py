"""Many attributes, such as topics, smoothed over the graph so that few labels can sort them out."""

from typing import Any

import numpy as np
from scipy.sparse import diags_array

from rowkin.data.networks.graphs import Graph
from rowkin.network.diffusion import diffuse, normalised_adjacency, strength
from rowkin.records import Array

# These were chosen on random splits of two citation networks, and accuracy is flat around them.
_STEPS = 10
_POWER_OF_SMOOTHNESS = 0.25
_N_LOOKALIKES = 10
_LOOKALIKE_DAMPING = 0.4
_LOOKALIKE_STEPS = 4

# Self-training inverts a matrix of this size for each fold.
_MOST_AXES = 300
# Lookalikes are sought among so many nodes, for so many at a time.
_MOST_CANDIDATES = 5_000
_NODES_A_BLOCK = 2_000
# Leaves a row of zeros as it is.
_LEAST_LENGTH = 1e-9


def nearby_attributes(graph: Graph, attributes: Array, damping: float) -> Array:
    """A centred row of unit length for each node.

    Attributes are diffused as in a graph convolution. An axis then counts for more if neighbours
    agree on it. Last, lookalikes are averaged, which reaches across gaps in the graph.
    """
    adjacency = _with_loops(graph)
    own = directions(attributes)
    diffused = diffuse(adjacency, own, damping=damping, steps=_STEPS)
    agreement = own.T @ (adjacency @ diffused)
    smoothness, axes = np.linalg.eigh((agreement + agreement.T) / 2)
    scaled_axes = axes * np.maximum(smoothness, 0) ** _POWER_OF_SMOOTHNESS
    rows = directions(diffused @ scaled_axes[:, -_MOST_AXES:])
    lookalikes = normalised_adjacency(_lookalike_graph(graph, rows))
    return directions(diffuse(lookalikes, rows, damping=_LOOKALIKE_DAMPING, steps=_LOOKALIKE_STEPS))


def directions(rows: Array) -> Array:
    """Each row's difference from the mean row, at unit length."""
    centred = rows - rows.mean(axis=0)
    return np.asarray(centred / (np.linalg.norm(centred, axis=1, keepdims=True) + _LEAST_LENGTH))


def mean_weight(graph: Graph) -> float:
    return float(graph.weights.mean()) if graph.weights is not None and graph.n_edges else 1.0


def _with_loops(graph: Graph) -> Any:
    """The normalised adjacency matrix, once each node has an ordinary edge to itself."""
    loop = mean_weight(graph)
    loops = diags_array(loop / (strength(graph) + loop), dtype=np.float32)
    return normalised_adjacency(graph, regularisation=loop) + loops


def _lookalike_graph(graph: Graph, rows: Array) -> Graph:
    """The same nodes, each linked to those whose rows are nearest."""
    candidates = np.arange(len(rows))[:: len(rows) // _MOST_CANDIDATES + 1]
    # One more, since a node mostly finds itself, and that loop is dropped.
    n_found = min(_N_LOOKALIKES + 1, len(candidates))
    found = []
    for start in range(0, len(rows), _NODES_A_BLOCK):
        similarity = rows[start : start + _NODES_A_BLOCK] @ rows[candidates].T
        found.append(candidates[np.argpartition(similarity, -n_found, axis=1)[:, -n_found:]])
    owners = np.repeat(np.arange(len(rows)), n_found)
    return Graph.of_pairs(graph.ids, owners, np.concatenate(found).ravel())
