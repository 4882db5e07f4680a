"""Communities by the Leiden method (Traag, Waltman and van Eck, 2019)."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.networks.graphs import Graph
from rowkin.network.rewiring import rewired
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# Each round starts from the communities of the last. Where they are faint, ten still add to the
# modularity of three. A large graph gets as many as visit so many edges in all, and at least two.
_MOST_ROUNDS = 10
_FEWEST_ROUNDS = 2
_AFFORDABLE_VISITS = 500_000
# The comparison with a rewiring more than doubles the time.
_MOST_EDGES_REWIRED = 1_000_000
# Keeps the communities apart from the streams of the sampled measures.
_COMMUNITY_STREAM = 3


class Communities(NamedTuple):
    """Each node's community, from 1 for the largest.

    Even a random graph has communities, so `modularity` is to be read beside `rewired_modularity`:
    that of the communities of a random graph with the same degrees, or None on a large graph.
    """

    labels: Array
    modularity: float
    rewired_modularity: float | None


def find_communities(graph: Graph, *, resolution: float, seed: int) -> Communities:
    """Those of the undirected view, with its weights."""
    graph = graph.undirected()
    random = generator(seed, _COMMUNITY_STREAM)
    labels = leiden(graph, resolution, random)
    by_chance = None
    if graph.n_edges <= _MOST_EDGES_REWIRED:
        shuffled = rewired(graph, random)
        by_chance = modularity(shuffled, leiden(shuffled, resolution, random))
    return Communities(labels, modularity(graph, labels), by_chance)


def modularity(graph: Graph, labels: Array) -> float:
    """The share of the weight within communities, less what the degrees lead to expect."""
    own = labels[graph.owners]
    totals = np.bincount(own, graph.weights)
    within = np.average(own == labels[graph.indices], weights=graph.weights)
    return float(within - np.sum((totals / totals.sum()) ** 2))


def leiden(graph: Graph, resolution: float, random: np.random.Generator) -> Array:
    from graspologic_native import leiden_csr

    # The method's randomness is on the scale of the weights, whose unit must not matter.
    weights = np.ones(len(graph.indices)) if graph.weights is None else graph.weights
    _, by_node = leiden_csr(
        graph.indptr.astype(np.int64),
        graph.indices,
        weights / weights.mean(),
        len(graph),
        resolution=resolution,
        iterations=min(max(_AFFORDABLE_VISITS // graph.n_edges, _FEWEST_ROUNDS), _MOST_ROUNDS),
        seed=int(random.integers(2**63)),
    )
    # Numbered first by their first nodes, so that communities of one size have a fixed order.
    labels, _ = pd.factorize(np.array([by_node[node] for node in range(len(graph))]))
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(by_size)[labels] + 1
