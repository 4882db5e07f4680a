"""A network inside a saved model, and its columns for later rows."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rowkin.data.graphs import Graph, id_texts
from rowkin.errors import DataError, listing
from rowkin.findings import Finding, counted
from rowkin.network.layout import Layout
from rowkin.outcome import Outcome
from rowkin.records import Array, Record

if TYPE_CHECKING:
    from rowkin.network.context import Context


class KeptNetwork(Record, frozen=True):
    """The graph, its nodes' attributes, and the `outcome` of the nodes in `labelled`."""

    layout: Layout
    ids: tuple[str, ...]
    ends: Array
    weights: Array | None
    attributes: Array
    vectors: Array
    labelled: Array
    outcome: Outcome

    def __post_init__(self) -> None:
        # The kernels check no bounds, and a model file may come from anywhere.
        size, classes = len(self.ids), len(self.layout.task.classes)
        if not (
            self.ends.ndim == self.attributes.ndim == self.vectors.ndim == 2
            and (len(self.ends), len(self.attributes), len(self.vectors)) == (2, size, size)
            and all(each.shape == self.labelled.shape for each in self.outcome.arrays.values())
            and (self.weights is None or self.weights.shape == self.ends.shape[1:])
            and all(
                each.dtype.kind == "i" and ((each >= 0) & (each < size)).all()
                for each in (self.ends, self.labelled)
            )
            and len(set(self.ids)) == size
            and (not classes or np.isin(self.outcome.y, range(classes)).all())
        ):
            raise ValueError("the arrays do not form a network")

    @classmethod
    def of(cls, context: "Context", nodes: Array, outcome: Outcome) -> "KeptNetwork":
        graph, (*ends, places) = context.graph, context.graph.edges()
        weights = None if graph.weights is None else graph.weights[places]
        return cls(
            context.layout,
            tuple(graph.ids),
            np.array(ends),
            weights,
            context.attributes,
            context.vectors,
            nodes,
            replace(outcome, group=nodes),
        )

    def columns(
        self, cells: pd.Series, frame: pd.DataFrame, later: Graph | None
    ) -> tuple[pd.DataFrame, list[Finding]]:
        """The network columns of rows with these ids, in the kept graph or a `later` one.

        A later graph that shares most of its old nodes' edges has grown from the kept one, whose
        labels still hold. Any other is a new world, in which the same id means someone else.
        """
        from rowkin.network.context import Context
        from rowkin.network.structure import neighbour_mean

        kept, ids = (
            Graph.of_pairs(
                pd.Index(self.ids, dtype="str"), self.ends[0], self.ends[1], self.weights
            ),
            id_texts(cells),
        )
        graph, offset, findings = kept, 0, list(later.findings if later else ())
        if later:
            if (later.weights is None) != (kept.weights is None):
                raise DataError(
                    "Give the edges a weight if, and only if, the model was fitted with one."
                )
            first, second, places = later.edges()
            old = later.locate(kept.ids)[self.ends]
            is_grown = later.has_edges(*old[:, (old >= 0).all(0)]).sum() >= 0.5 * max(
                min((old >= 0).all(0).sum(), later.n_edges), 1
            )
            weights = None if later.weights is None else later.weights[places]
            if is_grown:
                grown = kept.with_nodes(pd.Series(later.ids))
                at = grown.locate(later.ids)
                graph = Graph.of_pairs(grown.ids, at[first], at[second], weights)
            else:
                # The kept graph stays beside the new one, for the collective model to learn from.
                offset, ends = (
                    len(kept),
                    np.hstack([self.ends, len(kept) + np.array([first, second])]),
                )
                graph = Graph.of_pairs(
                    (" " + kept.ids).append(later.ids),
                    ends[0],
                    ends[1],
                    None
                    if weights is None or self.weights is None
                    else np.append(self.weights, weights),
                )
                findings.append(
                    Finding(
                        "new_network",
                        "These edges are of another network, so no label or position carries over. "
                        "Expect a lower score than fit reported.",
                        "medium",
                    )
                )
        if (lone := graph.locate(ids) < 0).any():
            message = (
                f"{counted(lone.sum(), 'row')} have an id that no edge names "
                f"({listing(ids[lone][:5], 4)}), and count as lone nodes. Give their edges with "
                "--edges."
            )
            findings.append(
                Finding("unknown_nodes", message, "medium", rows=tuple(frame.index[lone].tolist()))
            )
        graph = graph.with_nodes(ids)
        nodes, more = graph.locate(ids), ((0, len(graph) - len(kept)), (0, 0))
        attributes, vectors = np.pad(self.attributes, more), np.pad(self.vectors, more)
        first_rows = np.unique(nodes, return_index=True)[1]
        attributes[nodes[first_rows]] = self.layout.attributes.of(
            frame.iloc[first_rows], np.arange(len(first_rows)), len(first_rows)
        )
        for _ in range(3 if len(graph) > len(kept) and not offset else 0):
            vectors[len(kept) :] = neighbour_mean(graph, vectors)[len(kept) :]
        found = Context(self.layout, graph, attributes, vectors).columns(
            self.labelled, self.outcome, nodes
        )
        return found.set_axis(frame.index), findings
