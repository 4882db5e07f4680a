"""Classify nodes from their neighbours' labels, all together."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.files import read_table
from rowkin.data.networks.edges import read_graph
from rowkin.data.networks.graphs import Graph
from rowkin.errors import OptionError, listing, require
from rowkin.network.attributes import attribute_matrix
from rowkin.network.nodes.iteration import Labelling, iterate
from rowkin.network.nodes.labels import Classified, Inference, KnownLabels
from rowkin.options.network import Iteration, Pooling, Updates
from rowkin.options.public import public
from rowkin.prepare.adapter import SklearnAdapter
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.spelling import option

# The local classifier has few weights, and more labels than this would only cost time.
_MOST_TRAINING_NODES = 50_000
# Halved, the logarithm of the degree is on a par with the standardised attributes.
_LOG_DEGREE_DIVISOR = 2
# Beyond so many labels, rows weigh less, down to a floor. That keeps the default regression's
# penalty from fading too fast as labels are added.
_LABELS_AT_FULL_WEIGHT = 100
_LEAST_ROW_WEIGHT = 0.1
# Labels follow the likeliest class, which a loose tolerance already settles.
_SOLVER_TOLERANCE = 1e-3
_MOST_SOLVER_STEPS = 500


@public()
def classify_nodes(
    graph: Any,
    labels: Any,
    *,
    attributes: pd.DataFrame | None = None,
    local: Any = None,
    pooling: Pooling = Iteration.pooling,
    updates: Updates = Iteration.updates,
    rounds: int = Iteration.rounds,
    seed: int = 0,
) -> Classified:
    """Label the unknown nodes by iterative classification.

    Each round, every unknown node takes the class that a local classifier gives it from its own
    attributes and its neighbours' current labels, until no label changes.

    Parameters
    ----------
    graph
        Anything that `read_graph` opens.
    labels
        The known classes, as a series or a mapping by node id.
    attributes
        A frame of the nodes' own columns, indexed by id. A rule cannot use them.
    local
        A scikit-learn classifier, by default logistic regression. Or a rule: a function from a
        frame of pooled neighbour labels, with a column for each class, to each row's class.
    pooling
        What the local classifier sees of each class among a node's neighbours: their "count", the
        "sum" of their weights, their share ("mean"), whether there is any ("max"), or whether it
        is the commonest ("mode").
    updates
        Whether all nodes change at once ("synchronous"), or one by one in a fresh "random" order
        each round.
    rounds
        The most rounds.
    seed
        The seed of every random choice.

    Returns
    -------
    Classified
        The `labels` and `probabilities` of the unknown nodes, and whether they `converged`.

    References
    ----------
    Neville and Jensen (2000), Iterative classification in relational data.
    Sen and others (2008), Collective classification in network data.

    Examples
    --------
    >>> path = [(1, 2), (2, 3), (3, 4)]
    >>> known = {1: True, 4: False}
    >>> classify_nodes(path, known, local=lambda seen: seen[True] > 0).labels.to_dict()
    {'2': True, '3': True}
    """
    iteration = Iteration(pooling=pooling, updates=updates, rounds=rounds)
    is_rule = callable(local) and not SklearnAdapter(local).can_fit
    require(
        is_rule or local is None or SklearnAdapter(local).gives_probabilities,
        f"{option('local')} must be a function, or a classifier with predict_proba.",
    )
    require(
        not is_rule or attributes is None,
        f"A rule sees only the neighbours' labels. Leave out {option('attributes')}, or give "
        f"{option('local')} a classifier.",
    )
    graph = read_graph(graph)
    known = KnownLabels.read(graph, labels)
    if is_rule:
        inference = _infer_by_rule(known, local, iteration, seed)
    else:
        matrix = _node_attributes(graph, attributes)
        inference = infer_by_classifier(
            graph, known.one_hot, matrix, iteration=iteration, seed=seed, estimator=local
        )
    return known.classify_unknown(inference)


def infer_by_classifier(
    graph: Graph,
    one_hot: Array,
    attributes: Array,
    *,
    iteration: Iteration,
    seed: int,
    estimator: Any = None,
) -> Inference:
    """Every node's probabilities under a local classifier that is learned from the known nodes.

    A bootstrap classifier sees attributes alone. Its guesses stand in for unknown neighbours, so
    that the relational one learns from neighbourhoods as full as it will meet.
    """
    n_classes = one_hot.shape[1]
    known_nodes = np.flatnonzero(one_hot.any(axis=1))
    train = np.sort(generator(seed).permutation(known_nodes)[:_MOST_TRAINING_NODES])
    y = one_hot[train].argmax(axis=1)
    if len(np.unique(y)) < 2:
        # No classifier can be fitted, so Laplace's rule of succession answers for every node.
        shares = (one_hot.sum(axis=0) + 1) / (one_hot.sum() + n_classes)
        return Inference(np.tile(shares, (len(graph), 1)), rounds=0, converged=True)

    log_degree = np.log1p(graph.degree).astype(np.float32) / _LOG_DEGREE_DIVISOR
    own_inputs = np.column_stack([attributes, log_degree])
    bootstrap = _fit_local(estimator, own_inputs[train], y, seed)
    labelling = Labelling(graph, one_hot, iteration.pooling)
    guesses = bootstrap.probabilities(own_inputs, n_classes)[labelling.unknown].argmax(axis=1)
    labelling.relabel(labelling.unknown, guesses)

    def inputs(nodes: Array, pooled: Array) -> Array:
        # Counts and sums are as skewed as the degrees.
        if iteration.pooling in ("count", "sum"):
            pooled = np.log1p(pooled)
        return np.hstack([own_inputs[nodes], pooled], dtype=np.float32)

    relational = _fit_local(estimator, inputs(train, labelling.pooled(train)), y, seed)

    def classify(nodes: Array, pooled: Array) -> Array:
        return relational.probabilities(inputs(nodes, pooled), n_classes).argmax(axis=1)

    rounds, converged = iterate(labelling, classify, iteration, seed)
    all_nodes = np.arange(len(graph))
    final_inputs = inputs(all_nodes, labelling.pooled(all_nodes))
    probabilities = relational.probabilities(final_inputs, n_classes)
    return Inference(probabilities, rounds, converged)


def _fit_local(estimator: Any, inputs: Array, y: Array, seed: int) -> SklearnAdapter:
    if estimator is not None:
        return SklearnAdapter(estimator).fit(inputs, y, seed=seed)
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(max_iter=_MOST_SOLVER_STEPS, tol=_SOLVER_TOLERANCE)
    row_weight = np.clip(_LABELS_AT_FULL_WEIGHT / len(y), _LEAST_ROW_WEIGHT, 1)
    # Fitted here, since the adapter would drop weights that are all alike.
    return SklearnAdapter(regression.fit(inputs, y, sample_weight=np.full(len(y), row_weight)))


def _infer_by_rule(
    known: KnownLabels, rule: Callable[[pd.DataFrame], Any], iteration: Iteration, seed: int
) -> Inference:
    """One-hot labels under a rule, whose first guesses rest on known neighbours alone."""
    class_names = known.classes.to_numpy()[:, None]
    class_codes = np.arange(len(known.classes))

    def classify(_nodes: Array, pooled: Array) -> Array:
        answers = rule(pd.DataFrame(pooled, columns=known.classes, copy=False))
        # A row for each class, and a column for each node.
        is_answer = np.asarray(answers) == class_names
        if np.count_nonzero(is_answer) != len(pooled):
            raise OptionError(f"The rule must give one of {listing(known.classes)} for each row.")
        # Each column has one mark, so this is its argmax, which numpy is slow to take.
        return np.einsum("c,cn", class_codes, is_answer)

    labelling = Labelling(known.graph, known.one_hot, iteration.pooling)
    unknown = labelling.unknown
    labelling.relabel(unknown, classify(unknown, labelling.pooled(unknown)))
    rounds, converged = iterate(labelling, classify, iteration, seed)
    one_hot = (labelling.labels == class_codes[:, None]).T
    return Inference(one_hot, rounds, converged)


def _node_attributes(graph: Graph, attributes: pd.DataFrame | None) -> Array:
    if attributes is None:
        return np.zeros((len(graph), 0), np.float32)
    nodes = graph.locate(attributes.index)
    is_in_graph = nodes >= 0
    table = read_table(attributes[is_in_graph])
    return attribute_matrix(table, list(table.cells), nodes[is_in_graph], len(graph))
