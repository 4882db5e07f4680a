"""Classify nodes by letting labels, or a model's errors, diffuse along the edges."""

from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.networks.edges import read_graph
from rowkin.data.networks.graphs import Graph
from rowkin.errors import listing, require
from rowkin.network.diffusion import diffuse, normalised_adjacency
from rowkin.network.nodes.labels import Classified, Inference, KnownLabels
from rowkin.options.public import public
from rowkin.records import Array
from rowkin.spelling import option

_TOLERANCE = 1e-6
# The steps needed grow without bound as the share nears 1. This one takes 1,375.
_MOST_SHARE = 0.99


@public()
def propagate_labels(graph: Any, labels: Any, *, share: float = 0.9) -> Classified:
    """Label the unknown nodes by label spreading.

    Parameters
    ----------
    graph
        Anything that `read_graph` opens.
    labels
        The known classes, as a series or a mapping by node id.
    share
        How much of a node's score comes from its neighbours: above 0, and at most 0.99.

    Returns
    -------
    Classified
        The `labels` of the unknown nodes. Their `probabilities` are the scores scaled to add up to
        1, and are not calibrated. A node that no label reaches gets the classes' shares.

    Notes
    -----
    The scores F solve F = (1 - share) Y + share S F, to within a millionth. Y holds the known
    labels, one-hot. S = D^(-1/2) A D^(-1/2), where A is the adjacency matrix and D its row sums.

    References
    ----------
    Zhou and others (2004), Learning with local and global consistency.

    Examples
    --------
    >>> propagate_labels([(1, 2), (2, 3), (3, 4)], {1: "left", 4: "right"}).labels.to_dict()
    {'2': 'left', '3': 'right'}
    """
    graph = read_graph(graph)
    known = KnownLabels.read(graph, labels)
    return known.classify_unknown(_spread(graph, known.one_hot, share))


@public()
def correct_and_smooth(
    graph: Any, labels: Any, probabilities: pd.DataFrame, *, share: float = 0.8
) -> Classified:
    """Improve any model's probabilities by spreading its errors, and then the result.

    Parameters
    ----------
    graph
        Anything that `read_graph` opens.
    labels
        The known classes, as a series or a mapping by node id.
    probabilities
        The model's, with a row for each node, by id, and a column for each class. A node that has
        no row starts from the classes' shares.
    share
        How much of a node's score comes from its neighbours: above 0, and at most 0.99.

    Returns
    -------
    Classified
        The `labels` and `probabilities` of the unknown nodes.

    Notes
    -----
    With P the probabilities and Y the one-hot labels, the errors Y - P of the known nodes are
    spread as in `propagate_labels`. Each node's spread error is scaled to the mean absolute size of
    a known one, and added to P. The known nodes are then reset to Y, and the whole is spread.

    References
    ----------
    Huang and others (2021), Combining label propagation and simple models out-performs graph
    neural networks.

    Examples
    --------
    >>> unsure = pd.DataFrame({"left": 0.5, "right": 0.5}, index=[1, 2, 3, 4])
    >>> path = [(1, 2), (2, 3), (3, 4)]
    >>> correct_and_smooth(path, {1: "left", 4: "right"}, unsure).labels.to_dict()
    {'2': 'left', '3': 'right'}
    """
    graph = read_graph(graph)
    known = KnownLabels.read(graph, labels)
    base = _base_probabilities(known, probabilities)
    is_known = known.is_known[:, None]

    errors = (known.one_hot - base) * is_known
    spread_errors = _spread(graph, errors, share).scores
    mean_error = np.abs(errors).sum() / is_known.sum()
    # An error below the tolerance is noise, and is not scaled up in full.
    sizes = np.maximum(np.abs(spread_errors).sum(axis=1, keepdims=True), _TOLERANCE)
    spread_errors *= mean_error / sizes
    corrected = base + spread_errors

    guesses = np.where(is_known, known.one_hot, corrected)
    return known.classify_unknown(_spread(graph, guesses, share))


def _base_probabilities(known: KnownLabels, probabilities: pd.DataFrame) -> Array:
    require(
        set(known.classes) <= set(probabilities),
        f"probabilities needs the columns {listing(known.classes)}.",
    )
    class_shares = known.one_hot.sum(axis=0) / known.one_hot.sum()
    base = np.tile(class_shares, (len(known.graph), 1))
    nodes = known.graph.locate(probabilities.index)
    is_in_graph = nodes >= 0
    base[nodes[is_in_graph]] = probabilities.loc[is_in_graph, known.classes]
    return base


def _spread(graph: Graph, values: Array, share: float) -> Inference:
    require(
        0 < share <= _MOST_SHARE, f"{option('share')} must be above 0 and at most {_MOST_SHARE}."
    )
    # The distance to the fixed point shrinks by the share at each step.
    steps = int(np.ceil(np.log(_TOLERANCE) / np.log(share)))
    scores = diffuse(normalised_adjacency(graph), values, damping=share, steps=steps)
    return Inference(scores, rounds=steps, converged=True)
