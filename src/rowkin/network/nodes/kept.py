"""A network inside a saved model, and its columns for later rows."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rowkin.data.graphs import Graph
from rowkin.data.ids import id_texts
from rowkin.errors import DataError, listing
from rowkin.findings import Finding, counted
from rowkin.network.diffusion import neighbour_mean
from rowkin.network.nodes.layout import Layout
from rowkin.outcome import Outcome
from rowkin.records import Array, Record
from rowkin.spelling import option

# Every model file is read through this module, and only one with a network should load numba.
if TYPE_CHECKING:
    from rowkin.network.nodes.context import Context

# Two networks that merely number their nodes alike share almost no edge, and one that has grown
# keeps almost all. Half lies far from both.
_LEAST_SHARE_OF_EDGES_KEPT = 0.5
# A new node takes its neighbours' mean position, and each round reaches a step further out.
_POSITION_ROUNDS = 3
_IDS_QUOTED = 4


class KeptNetwork(Record, frozen=True):
    """The graph, its nodes' attributes and spectral vectors, and the training labels.

    Attributes
    ----------
    ends, weights
        The two nodes of each edge, in two rows, and the edges' weights.
    labelled, outcome
        The nodes that have a label, and what is known of them.
    further
        Any fields that the task's own outcome adds.
    """

    layout: Layout
    ids: tuple[str, ...]
    ends: Array
    weights: Array | None
    attributes: Array
    vectors: Array
    labelled: Array
    outcome: Outcome
    further: dict[str, Array] = {}  # noqa: RUF012

    def __post_init__(self) -> None:
        # The kernels check no bounds, and a model file may come from anywhere.
        if not (self._shapes_agree() and self._values_are_valid()):
            raise ValueError("the arrays do not form a network")

    @classmethod
    def of(cls, context: Context, labelled: Array, outcome: Outcome) -> KeptNetwork:
        graph = context.graph
        edges = graph.edges()
        # The groups of the study served only to split it.
        further = replace(outcome, group=labelled).arrays
        usual = {field.name: further.pop(field.name) for field in fields(Outcome)}
        return cls(
            layout=context.layout,
            ids=tuple(graph.ids),
            ends=np.array([edges.first, edges.second]),
            weights=graph.weights_at(edges.entries),
            attributes=context.attributes,
            vectors=context.vectors,
            labelled=labelled,
            outcome=Outcome(**usual),
            further=further,
        )

    @property
    def _arrays(self) -> dict[str, Array]:
        return self.outcome.arrays | self.further

    def columns(
        self, cells: pd.Series, frame: pd.DataFrame, later: Graph | None
    ) -> tuple[pd.DataFrame, list[Finding]]:
        """The network columns of rows with these ids, in the kept graph or a `later` one.

        A later graph that shares most of its old nodes' edges has grown from the kept one, whose
        labels still hold. Any other is another network, in which the same id means someone else.
        In each case the kept nodes come first, under the same numbers.
        """
        from rowkin.network.nodes.context import Context

        first, second = self.ends
        graph = Graph.of_pairs(pd.Index(self.ids, dtype="str"), first, second, self.weights)
        findings: list[Finding] = []
        is_same_network = True
        if later:
            self._check_weights(later)
            findings += later.findings
            is_same_network = self._has_grown_into(later)
            graph = _grown(graph, later) if is_same_network else _disjoint_union(graph, later)
        if not is_same_network:
            message = (
                "These edges are of another network, so no label or position carries over. "
                "Expect a lower score than fit reported."
            )
            findings.append(Finding("new_network", message, "medium"))

        ids = id_texts(cells)
        findings += _unknown_id_findings(graph, ids, frame.index)
        graph = graph.with_nodes(ids)
        nodes = graph.locate(ids)
        context = Context(
            layout=self.layout,
            graph=graph,
            attributes=self._updated_attributes(graph, nodes, frame),
            vectors=self._extended_vectors(graph, place_new_nodes=is_same_network),
        )
        columns = context.columns(
            self.labelled, self.layout.task.outcome_type(**self._arrays), nodes
        )
        return columns.set_axis(frame.index), findings

    def _shapes_agree(self) -> bool:
        return (
            self.ends.ndim == self.attributes.ndim == self.vectors.ndim == 2
            and len(self.ends) == 2
            and len(self.attributes) == len(self.vectors) == len(self.ids)
            and all(array.shape == self.labelled.shape for array in self._arrays.values())
            and (self.weights is None or self.weights.shape == self.ends.shape[1:])
        )

    def _values_are_valid(self) -> bool:
        n_nodes = len(self.ids)
        # A target that is a plain number has no classes to index.
        n_classes = len(self.layout.task.classes)
        return bool(
            len(set(self.ids)) == n_nodes
            and _are_indices(self.ends, n_nodes)
            and _are_indices(self.labelled, n_nodes)
            and (not n_classes or np.isin(self.outcome.y, range(n_classes)).all())
        )

    def _check_weights(self, later: Graph) -> None:
        if (later.weights is None) != (self.weights is None):
            raise DataError(
                "Give the edges a weight if, and only if, the model was fitted with one."
            )

    def _has_grown_into(self, later: Graph) -> bool:
        ends = later.locate(pd.Index(self.ids, dtype="str"))[self.ends]
        has_both_ends = (ends >= 0).all(axis=0)
        n_kept = later.has_edges(*ends[:, has_both_ends]).sum()
        n_possible = min(has_both_ends.sum(), later.n_edges)
        return bool(n_kept >= _LEAST_SHARE_OF_EDGES_KEPT * max(n_possible, 1))

    def _updated_attributes(self, graph: Graph, nodes: Array, frame: pd.DataFrame) -> Array:
        """A node's first row in the frame replaces what was kept of it."""
        attributes = _padded(self.attributes, len(graph))
        distinct_nodes, first_rows = np.unique(nodes, return_index=True)
        attributes[distinct_nodes] = self.layout.attributes.of_rows(frame.iloc[first_rows])
        return attributes

    def _extended_vectors(self, graph: Graph, *, place_new_nodes: bool) -> Array:
        vectors = _padded(self.vectors, len(graph))
        n_kept = len(self.ids)
        if place_new_nodes and len(graph) > n_kept:
            for _ in range(_POSITION_ROUNDS):
                vectors[n_kept:] = neighbour_mean(graph, vectors)[n_kept:]
        return vectors


def _are_indices(array: Array, length: int) -> bool:
    return array.dtype.kind == "i" and bool(((array >= 0) & (array < length)).all())


def _padded(matrix: Array, n_rows: int) -> Array:
    return np.pad(matrix, ((0, n_rows - len(matrix)), (0, 0)))


def _grown(kept: Graph, later: Graph) -> Graph:
    """The later graph's edges, among the kept nodes and then the new ones."""
    extended = kept.with_nodes(pd.Series(later.ids))
    renumbered = extended.locate(later.ids)
    first, second, entries = later.edges()
    weights = later.weights_at(entries)
    return Graph.of_pairs(extended.ids, renumbered[first], renumbered[second], weights)


def _disjoint_union(kept: Graph, later: Graph) -> Graph:
    """The kept graph stays beside the new one, for the collective model to learn from."""
    # Ids are stripped as they are read, so none can match one that starts with a space.
    hidden_ids = " " + kept.ids
    old = kept.edges()
    new = later.edges()
    weights = None
    if kept.weights is not None and later.weights is not None:
        weights = np.append(kept.weights[old.entries], later.weights[new.entries])
    return Graph.of_pairs(
        ids=hidden_ids.append(later.ids),
        first=np.append(old.first, len(kept) + new.first),
        second=np.append(old.second, len(kept) + new.second),
        weights=weights,
    )


def _unknown_id_findings(graph: Graph, ids: pd.Series, row_numbers: pd.Index) -> list[Finding]:
    is_unknown = graph.locate(ids) < 0
    if not is_unknown.any():
        return []
    message = (
        f"{counted(int(is_unknown.sum()), 'row')} have an id that no edge names "
        f"({listing(ids[is_unknown], _IDS_QUOTED)}), and count as lone nodes. Give their edges "
        f"with {option('edges')}."
    )
    rows = tuple(row_numbers[is_unknown].tolist())
    return [Finding("unknown_nodes", message, "medium", rows=rows)]
