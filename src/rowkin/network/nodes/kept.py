"""A network inside a saved model, and its columns for later rows."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rowkin.data.ids import id_texts
from rowkin.data.networks.graphs import Graph
from rowkin.errors import listing, require
from rowkin.findings import Finding, counted
from rowkin.network.diffusion import neighbour_mean
from rowkin.network.nodes.later_edges import joined
from rowkin.network.nodes.layout import Layout
from rowkin.options.network import Edges, Repeats
from rowkin.outcome import Outcome
from rowkin.records import Array, Record
from rowkin.spelling import option

# Every model file is read through this module, and only one with a network should load numba.
if TYPE_CHECKING:
    from rowkin.network.nodes.context import Context

# A new node takes its neighbours' mean position, and each round reaches a step further out.
_POSITION_ROUNDS = 3
_IDS_QUOTED = 4


class KeptNetwork(Record, frozen=True):
    """The graph, its nodes' attributes and spectral vectors, and the training labels.

    Attributes
    ----------
    ends, weights
        The two nodes of each edge, in two rows, and the edges' weights.
    is_directed, repeats
        Whether edges run from the first row to the second, and how repeated ones were merged. Later
        edges are read alike.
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
    is_directed: bool = False
    repeats: Repeats = "mean"

    def __post_init__(self) -> None:
        # The kernels check no bounds, and a model file may come from anywhere.
        if not (self._shapes_agree() and self._values_are_valid()):
            raise ValueError("the arrays do not form a network")

    @classmethod
    def of(cls, context: Context, labelled: Array, outcome: Outcome) -> KeptNetwork:
        graph = context.graph
        edges = graph.links()
        # The groups of the study served only to split it.
        further = replace(outcome, group=labelled).arrays
        usual = {field.name: further.pop(field.name) for field in fields(Outcome)}
        return cls(
            layout=context.layout,
            ids=tuple(graph.ids),
            ends=np.array([edges.first, edges.second]),
            weights=graph.out_links.weights_at(edges.entries),
            attributes=context.attributes,
            vectors=context.vectors,
            labelled=labelled,
            outcome=Outcome(**usual),
            further=further,
            is_directed=graph.is_directed,
            repeats=graph.repeats,
        )

    @property
    def _arrays(self) -> dict[str, Array]:
        return self.outcome.arrays | self.further

    def read_alike(self, edges: Edges) -> Edges:
        """Later edges mean what the kept ones did, however they look."""
        meaning = "directed" if self.is_directed else "undirected"
        require(
            edges.directed in (None, self.is_directed),
            f"The model was fitted on {meaning} edges. Leave out "
            f"{option('directed', edges.directed)}, or fit it again with that.",
        )
        # Without weights, to name a way of merging repeats would make their number a weight.
        repeats = None if edges.edge_weight is None else self.repeats
        return replace(edges, directed=self.is_directed, repeats=edges.repeats or repeats)

    def columns(
        self, cells: pd.Series, frame: pd.DataFrame, later: Graph | None
    ) -> tuple[pd.DataFrame, list[Finding]]:
        """The network columns of rows with these ids, in the kept graph or a `later` one.

        The kept nodes come first, under the same numbers.
        """
        from rowkin.network.nodes.context import Context

        first, second = self.ends
        kept_ids = pd.Index(self.ids, dtype="str")
        graph = Graph.of_pairs(
            kept_ids, first, second, self.weights, directed=self.is_directed, repeats=self.repeats
        )
        findings: list[Finding] = []
        is_same_network = True
        if later:
            graph, is_same_network, findings = joined(graph, later)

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


def _unknown_id_findings(graph: Graph, ids: pd.Series, row_numbers: pd.Index) -> list[Finding]:
    is_unknown = graph.locate(ids) < 0
    if not is_unknown.any():
        return []
    message = (
        f"No edge names the id of {counted(int(is_unknown.sum()), 'row')} "
        f"({listing(ids[is_unknown], _IDS_QUOTED)}). Such a row counts as a lone node, unless you "
        f"give its edges with {option('edges')}."
    )
    rows = tuple(row_numbers[is_unknown].tolist())
    return [Finding("unknown_nodes", message, "medium", rows=rows)]
