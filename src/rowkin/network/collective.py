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
from rowkin.errors import DataError, listing, require
from rowkin.network.attributes import Attributes
from rowkin.network.structure import diffused, normalised
from rowkin.records import Array
from rowkin.seeding import generator
from rowkin.settings import Iteration

_MOST_TRAINED = 50_000
# From some nodes and their pooled labels to each class's probability.
Local = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Classified:
    """The class and the probabilities of each node whose label was not given, by id."""

    labels: pd.Series
    probabilities: pd.DataFrame
    rounds: int
    converged: bool


def _pooled(matrix: Any, labels: Array, pooling: str) -> Array:
    """`labels` is one-hot, with a row of zeros for a node that has none."""
    sums = matrix @ labels
    if pooling == "mean":
        return sums / np.maximum(sums.sum(1, keepdims=True), 1e-30)
    if pooling in ("max", "mode"):
        return 1.0 * ((sums > 0) & ((pooling == "max") | (sums == sums.max(1, keepdims=True))))
    return sums


def _pooling_matrix(graph: Graph, pooling: str) -> Any:
    return graph.matrix.sign() if pooling == "count" and graph.weights is not None else graph.matrix


@njit(cache=True, nogil=True)
def _waves(indptr: Array, indices: Array, order: Array) -> Array:
    """Nodes of one wave share no edge, so updating wave by wave is updating one by one."""
    wave = np.zeros(len(indptr) - 1, np.int32)
    for node in order:
        for other in indices[indptr[node] : indptr[node + 1]]:
            wave[node] = max(wave[node], wave[other])
        wave[node] += 1
    return wave[order]


def iterate(
    graph: Graph, known: Array, first: Array | None, local: Local, how: Iteration, seed: int
) -> tuple[Array, int, bool]:
    """Relabel the nodes whose row of the one-hot `known` is empty, until none changes.

    They start from the probabilities `first`, or else from their known neighbours. Returns the
    one-hot labels of all nodes, the rounds, and whether they settled.
    """
    labels, unknown, matrix = (
        known.copy(),
        np.flatnonzero(~known.any(1)),
        _pooling_matrix(graph, how.pooling),
    )
    rows, random, unit = matrix[unknown], generator(seed), np.eye(known.shape[1], dtype=known.dtype)
    if not len(unknown):
        return labels, 0, True
    current = (
        local(unknown, _pooled(rows, labels, how.pooling)) if first is None else first[unknown]
    ).argmax(1)
    labels[unknown] = unit[current]
    for done in range(1, how.rounds + 1):
        before, batches = current.copy(), [np.arange(len(unknown))]
        if how.updates == "random":
            order = random.permutation(len(unknown))
            wave = _waves(graph.indptr, graph.indices, unknown[order])
            batches = np.split(
                order[np.argsort(wave, kind="stable")], np.cumsum(np.bincount(wave))[1:-1]
            )
        for batch in batches:
            current[batch] = local(
                unknown[batch], _pooled(rows[batch] if batches[1:] else rows, labels, how.pooling)
            ).argmax(1)
            labels[unknown[batch]] = unit[current[batch]]
        if np.array_equal(before, current):
            return labels, done, True
    return labels, how.rounds, False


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
    y, matrix = known[train].argmax(1), _pooling_matrix(graph, how.pooling)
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

    first = fit(own[train])(own)
    guessed = np.where(
        known.any(1, keepdims=True),
        known,
        np.eye(known.shape[1], dtype=known.dtype)[first.argmax(1)],
    )
    second = fit(joined(train, _pooled(matrix[train], guessed, how.pooling)))
    labels, rounds, converged = iterate(
        graph, known, first, lambda nodes, pooled: second(joined(nodes, pooled)), how, seed
    )
    return (
        second(joined(np.arange(len(graph)), _pooled(matrix, labels, how.pooling))),
        rounds,
        converged,
    )


def _known(graph: Graph, labels: Any) -> tuple[Array, pd.Index]:
    given = pd.Series(labels).dropna()
    codes, classes = pd.factorize(given, sort=True)
    nodes = graph.locate(given.index)
    if (nodes < 0).all() or len(classes) < 2:
        raise DataError(
            "labels needs two classes, indexed by the graph's ids, such as "
            f"{listing(graph.ids[:3])}."
        )
    known = np.zeros((len(graph), len(classes)), np.float32)
    known[nodes[nodes >= 0], codes[nodes >= 0]] = 1
    if (torn := known.sum(1) > 1).any():
        raise DataError(f"The node {graph.ids[torn][0]!r} has two different labels. Keep one.")
    return known, classes


def _result(
    graph: Graph, known: Array, classes: pd.Index, scores: Array, rounds: int, converged: bool
) -> Classified:
    unknown = ~known.any(1)
    # A node that no label reaches gets the classes' shares.
    scores = np.maximum(scores[unknown], 0) + 1e-30 * known.sum(0, float)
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
        `pooling`, `updates` and `rounds`, which `rowkin.settings.Iteration` describes.

    Examples
    --------
    >>> path, known = [(1, 2), (2, 3), (3, 4)], {1: True, 4: False}
    >>> classify_nodes(path, known, local=lambda seen: seen[True] > 0).labels.to_dict()
    {'2': True, '3': True}
    """
    graph, iteration = read_graph(graph), Iteration(**how)
    known, classes = _known(graph, labels)
    if callable(local) and not hasattr(local, "fit"):

        def rule(_nodes: Array, pooled: Array) -> Array:
            called = (
                np.asarray(local(pd.DataFrame(pooled, columns=classes, copy=False)))[:, None]
                == classes.to_numpy()
            )
            require(
                np.count_nonzero(called) == len(pooled),
                f"The rule must give one of {listing(classes)} for each row.",
            )
            return called

        return _result(graph, known, classes, *iterate(graph, known, None, rule, iteration, seed))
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
