"""The loop of iterative classification: relabel nodes from their neighbours until none changes."""

from collections.abc import Callable

import numpy as np
from numba import njit

from rowkin.data.networks.graphs import Graph
from rowkin.network.diffusion import TINY
from rowkin.options.network import Iteration, Pooling
from rowkin.records import Array
from rowkin.runtime.seeding import generator

UNLABELLED = -1
# From some nodes and their pooled neighbour labels to their classes.
LocalClassifier = Callable[[Array, Array], Array]


class Labelling:
    """Each node's current label, and the weight of each class among its neighbours.

    The weights are kept up to date, so a round costs only the edges of the nodes that change. They
    come in single precision and are summed in double, so that taking one back leaves no residue.
    """

    def __init__(self, graph: Graph, one_hot: Array, pooling: Pooling) -> None:
        self.graph = graph
        self.pooling = pooling
        self.edge_weights = graph.matrix.data
        if pooling == "count" and graph.weights is not None:
            self.edge_weights = np.sign(self.edge_weights)
        n_classes = one_hot.shape[1]
        self.labels = np.full(len(graph), UNLABELLED)
        # A row for each class, since numpy is slow to sum or search along short rows.
        self.class_weights = np.zeros((n_classes, len(graph)))
        known_nodes, known_classes = np.divmod(np.flatnonzero(one_hot > 0), n_classes)
        self.relabel(known_nodes, known_classes)
        self.unknown = np.flatnonzero(self.labels == UNLABELLED)

    def relabel(self, nodes: Array, classes: Array) -> int:
        """Returns how many of the nodes changed class."""
        edges = (self.graph.indptr, self.graph.indices, self.edge_weights)
        return _relabel(*edges, nodes, classes, self.labels, self.class_weights)

    def pooled(self, nodes: Array) -> Array:
        """What a local classifier sees of the nodes' neighbours, with a column for each class."""
        weights = self.class_weights.take(nodes, axis=1).astype(np.float32)
        if self.pooling == "mean":
            weights /= np.maximum(weights.sum(axis=0), TINY)
        elif self.pooling == "max":
            weights = (weights > 0).astype(float)
        elif self.pooling == "mode":
            is_commonest = weights == weights.max(axis=0)
            weights = (is_commonest & (weights > 0)).astype(float)
        return weights.T


def iterate(
    labelling: Labelling, classify: LocalClassifier, iteration: Iteration, seed: int
) -> tuple[int, bool]:
    """Relabel the unknown nodes until none changes. Returns the rounds, and if they settled."""
    unknown = labelling.unknown
    if not len(unknown):
        return 0, True
    random = generator(seed)
    for n_rounds in range(1, iteration.rounds + 1):
        if iteration.updates == "random":
            order = unknown[random.permutation(len(unknown))]
            batches = _independent_batches(labelling.graph, order)
        else:
            batches = [unknown]
        n_changed = 0
        for batch in batches:
            classes = classify(batch, labelling.pooled(batch))
            n_changed += labelling.relabel(batch, classes)
        if not n_changed:
            return n_rounds, True
    return iteration.rounds, False


def _independent_batches(graph: Graph, order: Array) -> list[Array]:
    """Batches that share no edge within, so that to update each at once is to go one by one."""
    levels = _dependency_levels(graph.indptr, graph.indices, order)
    by_level = order[np.argsort(levels, kind="stable")]
    batch_sizes = np.bincount(levels)[1:]
    return np.split(by_level, np.cumsum(batch_sizes)[:-1])


@njit(cache=True, nogil=True)
def _dependency_levels(indptr: Array, indices: Array, order: Array) -> Array:
    """For each node of `order`, a level from 1 above those of its neighbours that come earlier."""
    levels = np.zeros(len(indptr) - 1, np.int32)
    for node in order:
        for neighbour in indices[indptr[node] : indptr[node + 1]]:
            levels[node] = max(levels[node], levels[neighbour])
        levels[node] += 1
    return levels[order]


@njit(cache=True, nogil=True)
def _relabel(
    indptr: Array,
    indices: Array,
    edge_weights: Array,
    nodes: Array,
    classes: Array,
    labels: Array,
    class_weights: Array,
) -> int:
    n_changed = 0
    for row, node in enumerate(nodes):
        old_class = labels[node]
        new_class = classes[row]
        if old_class == new_class:
            continue
        labels[node] = new_class
        n_changed += 1
        # Unsigned indices spare numba its test for a negative one.
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            neighbour = np.uint32(indices[entry])
            class_weights[new_class, neighbour] += edge_weights[entry]
            if old_class != UNLABELLED:
                class_weights[old_class, neighbour] -= edge_weights[entry]
    return n_changed
