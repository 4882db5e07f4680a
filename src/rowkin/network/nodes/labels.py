"""The known labels that a node classifier starts from, and the result that it ends with."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.networks.graphs import Graph
from rowkin.errors import DataError, listing
from rowkin.network.diffusion import TINY
from rowkin.records import Array


@dataclass(frozen=True)
class Classified:
    """The class and the probabilities of each node whose label was not given, by id.

    Attributes
    ----------
    labels
        The likeliest class of each node.
    probabilities
        A row for each node, and a column for each class.
    rounds, converged
        How many rounds were run, and whether the answer had settled by then.
    """

    labels: pd.Series
    probabilities: pd.DataFrame
    rounds: int
    converged: bool


class Inference(NamedTuple):
    """Every node's score for each class, the rounds that they took, and whether they settled."""

    scores: Array
    rounds: int
    converged: bool


@dataclass(frozen=True)
class KnownLabels:
    """`one_hot` has a row for each node of the graph, of zeros if its class is unknown."""

    graph: Graph
    one_hot: Array
    classes: pd.Index

    @classmethod
    def read(cls, graph: Graph, labels: Any) -> KnownLabels:
        """From a series or a mapping by id. Ids that the graph lacks are passed over."""
        given = pd.Series(labels).dropna()
        codes, classes = pd.factorize(given, sort=True)
        nodes = graph.locate(given.index)
        is_in_graph = nodes >= 0
        if not is_in_graph.any() or len(classes) < 2:
            raise DataError(
                "labels needs two classes, indexed by the graph's ids, such as "
                f"{listing(graph.ids[:3])}."
            )
        # Stored by column, since numpy is slow to sum or search along short rows.
        one_hot = np.zeros((len(graph), len(classes)), np.float32, order="F")
        one_hot[nodes[is_in_graph], codes[is_in_graph]] = 1
        is_conflicting = one_hot.sum(axis=1) > 1
        if is_conflicting.any():
            node = graph.ids[is_conflicting][0]
            raise DataError(f"The node {node!r} has two different labels. Keep one.")
        return cls(graph, one_hot, classes)

    @property
    def is_known(self) -> Array:
        return np.asarray(self.one_hot.any(axis=1))

    def classify_unknown(self, inference: Inference) -> Classified:
        is_unknown = ~self.is_known
        # By way of the transpose, the rows that are picked stay stored by column.
        scores = inference.scores.T.compress(is_unknown, axis=1).T
        # A trace of each class's count gives their shares to a node that no label reaches.
        class_counts = self.one_hot.sum(axis=0, dtype=float)
        scores = np.maximum(scores, 0) + TINY * class_counts
        probabilities = scores / scores.sum(axis=1, keepdims=True)
        ids = self.graph.ids[is_unknown]
        return Classified(
            labels=pd.Series(self.classes[scores.argmax(axis=1)], index=ids),
            probabilities=pd.DataFrame(probabilities, index=ids, columns=self.classes),
            rounds=inference.rounds,
            converged=inference.converged,
        )
