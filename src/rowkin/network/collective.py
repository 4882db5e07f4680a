"""Classify nodes from their neighbours' labels, all together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numba import njit

from rowkin.data.edges import read_graph
from rowkin.data.files import read_table
from rowkin.data.graphs import Graph
from rowkin.data.schema import Schema
from rowkin.errors import DataError, OptionError, listing, require
from rowkin.network.attributes import Attributes
from rowkin.network.structure import diffused, normalised
from rowkin.options.network import Iteration
from rowkin.records import Array
from rowkin.runtime.seeding import generator

_MOST_TRAINED = 50_000
# From some nodes and their pooled labels to their classes.
Local = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Classified:
    """The class and the probabilities of each node whose label was not given, by id."""

    labels: pd.Series
    probabilities: pd.DataFrame
    rounds: int
    converged: bool


@njit(cache=True, nogil=True)
def _relabel(
    indptr: Array,
    indices: Array,
    weights: Array,
    nodes: Array,
    classes: Array,
    labels: Array,
    sums: Array,
) -> int:
    """Move the weight of each node that changes class in its neighbours' `sums`. Counts them."""
    changed = 0
    for place, node in enumerate(nodes):
        old, new = labels[node], classes[place]
        if old != new:
            labels[node], changed = new, changed + 1
            for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                other = np.uint32(indices[edge])
                sums[new, other] += weights[edge]
                if old >= 0:
                    sums[old, other] -= weights[edge]
    return changed


class Tally:
    """Each node's label, or -1, and the weight of each class among its neighbours.

    A round then costs only the edges of the nodes that change. Single-precision weights are summed
    in double precision, so that taking one back leaves nothing behind.
    """

    def __init__(self, graph: Graph, known: Array, pooling: str) -> None:
        self.graph, self.pooling, weights = graph, pooling, graph.matrix.data
        self.weights = (
            np.sign(weights) if pooling == "count" and graph.weights is not None else weights
        )
        self.labels, self.sums = np.full(len(graph), -1), np.zeros(known.shape[::-1])
        self.relabel(*np.divmod(np.flatnonzero(known > 0), known.shape[1]))
        self.unknown = np.flatnonzero(self.labels < 0)

    def relabel(self, nodes: Array, classes: Array) -> int:
        edges = (self.graph.indptr, self.graph.indices, self.weights)
        return _relabel(*edges, nodes, classes, self.labels, self.sums)

    def pooled(self, nodes: Array) -> Array:
        sums = self.sums.take(nodes, 1).astype(np.float32)
        if self.pooling == "mean":
            sums /= np.maximum(sums.sum(0), 1e-30)
        elif self.pooling in ("max", "mode"):
            sums = 1.0 * ((sums > 0) & ((self.pooling == "max") | (sums == sums.max(0))))
        return sums.T


@njit(cache=True, nogil=True)
def _waves(indptr: Array, indices: Array, order: Array) -> Array:
    """Nodes of one wave share no edge, so updating wave by wave is updating one by one."""
    wave = np.zeros(len(indptr) - 1, np.int32)
    for node in order:
        for other in indices[indptr[node] : indptr[node + 1]]:
            wave[node] = max(wave[node], wave[other])
        wave[node] += 1
    return wave[order]


def iterate(tally: Tally, local: Local, how: Iteration, seed: int) -> tuple[int, bool]:
    """Relabel the unknown nodes until none changes. Returns the rounds, and if they settled."""
    graph, unknown, random = tally.graph, tally.unknown, generator(seed)
    if not len(unknown):
        return 0, True
    for done in range(1, how.rounds + 1):
        batches = [unknown]
        if how.updates == "random":
            order = unknown[random.permutation(len(unknown))]
            wave = _waves(graph.indptr, graph.indices, order)
            batches = np.split(
                order[np.argsort(wave, kind="stable")], np.cumsum(np.bincount(wave))[1:-1]
            )
        if not sum(tally.relabel(batch, local(batch, tally.pooled(batch))) for batch in batches):
            return done, True
    return how.rounds, False


def learned_vote(
    graph: Graph, known: Array, attributes: Array, how: Iteration, seed: int, estimator: Any = None
) -> tuple[Array, int, bool]:
    """Every node's probabilities under a local classifier that is learned from the known nodes.

    A first classifier sees attributes alone. Its guesses stand in for unknown neighbours, so that
    the second, which also sees pooled labels, learns from neighbourhoods as full as it will meet.
    """
    from sklearn.base import clone
    from sklearn.linear_model import LogisticRegression

    train = np.sort(generator(seed).permutation(np.flatnonzero(known.any(1)))[:_MOST_TRAINED])
    y = known[train].argmax(1)
    if len(np.unique(y)) < 2:
        return (
            np.tile((known.sum(0) + 1) / (known.sum() + known.shape[1]), (len(graph), 1)),
            0,
            True,
        )
    own = np.column_stack([attributes, np.log1p(graph.degree).astype(np.float32) / 2])

    def fit(inputs: Array) -> Callable[[Array], Array]:
        if estimator is None:
            # Lighter rows make for a stronger penalty.
            weight = np.full(len(y), np.clip(100 / len(y), 0.1, 1))
            model = LogisticRegression(max_iter=500, tol=1e-3).fit(inputs, y, sample_weight=weight)
        else:
            model = clone(estimator).fit(inputs, y)

        def chances(rows: Array) -> Array:
            found = np.zeros((len(rows), known.shape[1]))
            found[:, model.classes_] = model.predict_proba(rows)
            return found

        return chances

    def joined(nodes: Array, pooled: Array) -> Array:
        return np.hstack(
            [own[nodes], np.log1p(pooled) if how.pooling in ("count", "sum") else pooled],
            dtype=np.float32,
        )

    tally, everyone = Tally(graph, known, how.pooling), np.arange(len(graph))
    tally.relabel(tally.unknown, fit(own[train])(own)[tally.unknown].argmax(1))
    second = fit(joined(train, tally.pooled(train)))
    course = iterate(
        tally, lambda nodes, pooled: second(joined(nodes, pooled)).argmax(1), how, seed
    )
    return second(joined(everyone, tally.pooled(everyone))), *course


def _rule_vote(
    graph: Graph, known: Array, classes: pd.Index, rule: Any, how: Iteration, seed: int
) -> tuple[Array, int, bool]:
    """One-hot labels under a rule, whose first guesses rest on known neighbours alone."""
    tally, names = Tally(graph, known, how.pooling), classes.to_numpy()[:, None]
    places = np.arange(len(classes))

    def local(_nodes: Array, pooled: Array) -> Array:
        called = np.asarray(rule(pd.DataFrame(pooled, columns=classes, copy=False))) == names
        if np.count_nonzero(called) != len(pooled):
            raise OptionError(f"The rule must give one of {listing(classes)} for each row.")
        return np.einsum("c,cn", places, called)

    tally.relabel(tally.unknown, local(tally.unknown, tally.pooled(tally.unknown)))
    course = iterate(tally, local, how, seed)
    return (tally.labels == places[:, None]).T, *course


def _known(graph: Graph, labels: Any) -> tuple[Array, pd.Index]:
    given = pd.Series(labels).dropna()
    codes, classes = pd.factorize(given, sort=True)
    nodes = graph.locate(given.index)
    if (nodes < 0).all() or len(classes) < 2:
        raise DataError(
            "labels needs two classes, indexed by the graph's ids, such as "
            f"{listing(graph.ids[:3])}."
        )
    known = np.zeros((len(graph), len(classes)), np.float32, order="F")
    known[nodes[nodes >= 0], codes[nodes >= 0]] = 1
    if (torn := known.sum(1) > 1).any():
        raise DataError(f"The node {graph.ids[torn][0]!r} has two different labels. Keep one.")
    return known, classes


def _result(
    graph: Graph, known: Array, classes: pd.Index, scores: Array, rounds: int, converged: bool
) -> Classified:
    unknown = ~known.any(1)
    # A node that no label reaches gets the classes' shares.
    scores = np.maximum(scores.T.compress(unknown, 1).T, 0) + 1e-30 * known.sum(0, float)
    ids = graph.ids[unknown]
    return Classified(
        pd.Series(classes[scores.argmax(1)], ids),
        pd.DataFrame(scores / scores.sum(1, keepdims=True), ids, classes),
        rounds,
        converged,
    )


def classify_nodes(
    graph: Any,
    labels: Any,
    *,
    attributes: pd.DataFrame | None = None,
    local: Any = None,
    seed: int = 0,
    **how: Any,
) -> Classified:
    """Iterative classification (Neville and Jensen, 2000).

    Parameters
    ----------
    labels
        The known classes, as a series or a mapping by node id.
    attributes
        A frame of the nodes' own columns, indexed by id.
    local
        A scikit-learn classifier, by default logistic regression. Or a rule: a function from a
        frame of pooled neighbour labels, with a column for each class, to each row's class.
    **how
        `pooling`, `updates` and `rounds`, which `rowkin.options.study.Iteration` describes.

    Examples
    --------
    >>> path, known = [(1, 2), (2, 3), (3, 4)], {1: True, 4: False}
    >>> classify_nodes(path, known, local=lambda seen: seen[True] > 0).labels.to_dict()
    {'2': True, '3': True}
    """
    graph, iteration = read_graph(graph), Iteration(**how)
    known, classes = _known(graph, labels)
    if callable(local) and not hasattr(local, "fit"):
        found = _rule_vote(graph, known, classes, local, iteration, seed)
        return _result(graph, known, classes, *found)
    matrix = np.zeros((len(graph), 0), np.float32)
    if attributes is not None:
        nodes = graph.locate(attributes.index)
        table = read_table(attributes[nodes >= 0])
        schema, frame = Schema.learn(table, table.cells.columns)
        matrix = Attributes.learn(schema, frame).of(frame, nodes[nodes >= 0], len(graph))
    return _result(
        graph, known, classes, *learned_vote(graph, known, matrix, iteration, seed, local)
    )


def _settled(graph: Graph, values: Array, share: float) -> tuple[Array, int]:
    require(0 < share <= 0.99, "share must be above 0 and at most 0.99.")
    steps = int(np.ceil(np.log(1e-6) / np.log(share)))
    return diffused(normalised(graph), values, share, steps), steps


def propagate_labels(graph: Any, labels: Any, *, share: float = 0.9) -> Classified:
    """Label spreading (Zhou and others, 2004), run to within a millionth of its fixed point.

    `share` is how much of a node's score comes from its neighbours.
    """
    graph = read_graph(graph)
    known, classes = _known(graph, labels)
    return _result(graph, known, classes, *_settled(graph, known, share), True)


def correct_and_smooth(
    graph: Any, labels: Any, probabilities: pd.DataFrame, *, share: float = 0.8
) -> Classified:
    """Spread a model's errors at the known nodes, then smooth (Huang and others, 2021).

    `probabilities` come from any model, with a row for each node, by id, and a column for each
    class.
    """
    graph = read_graph(graph)
    known, classes = _known(graph, labels)
    require(
        set(classes) <= set(probabilities), f"probabilities needs the columns {listing(classes)}."
    )
    nodes, is_known = graph.locate(probabilities.index), known.any(1, keepdims=True)
    base = np.tile(known.sum(0) / known.sum(), (len(graph), 1))
    base[nodes[nodes >= 0]] = probabilities.loc[nodes >= 0, classes]
    errors = (known - base) * is_known
    spread = _settled(graph, errors, share)[0]
    spread *= (
        np.abs(errors).sum()
        / is_known.sum()
        / np.maximum(np.abs(spread).sum(1, keepdims=True), 1e-6)
    )
    return _result(
        graph,
        known,
        classes,
        *_settled(graph, np.where(is_known, known, base + spread), share),
        True,
    )
