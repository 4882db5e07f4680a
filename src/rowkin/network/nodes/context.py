"""The columns that a network adds to a table of its nodes.

Those of structure and attributes use every node and no label, so they are made once. Those of
labels are made anew for each fold.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rowkin.data.networks.graphs import Graph
from rowkin.network.diffusion import neighbour_mean, spectrum
from rowkin.network.nodes.label_features import LabelFeatures
from rowkin.network.nodes.layout import Layout, Source
from rowkin.network.nodes.sources import NODES_OF_A_LARGE_GRAPH, Sources
from rowkin.network.structure import node_measures
from rowkin.outcome import Outcome
from rowkin.records import Array

DEGREE = "degree in the network"
IN_DEGREE = "number of in-links"
OUT_DEGREE = "number of out-links"

# Few labels could not sort out many spectral vectors.
_LABELS_PER_VECTOR = 60
_FEWEST_VECTORS = 2
# Every vector and every step multiplies by the whole matrix, so a large graph gets fewer of both.
_MOST_VECTORS = 32
_MOST_VECTORS_IF_LARGE = 16
_SPECTRAL_STEPS = 12
_SPECTRAL_STEPS_IF_LARGE = 3
_EDGES_OF_A_LARGE_GRAPH = 1_000_000


@dataclass(frozen=True)
class Context:
    """A graph with each node's attributes and spectral vectors."""

    layout: Layout
    graph: Graph
    attributes: Array
    vectors: Array

    @classmethod
    def learn(cls, layout: Layout, graph: Graph, attributes: Array, n_labelled: int) -> Context:
        has_many_nodes = len(graph) >= NODES_OF_A_LARGE_GRAPH
        most_vectors = _MOST_VECTORS_IF_LARGE if has_many_nodes else _MOST_VECTORS
        rank = int(np.clip(n_labelled // _LABELS_PER_VECTOR, _FEWEST_VECTORS, most_vectors))
        has_many_edges = graph.n_edges >= _EDGES_OF_A_LARGE_GRAPH
        steps = _SPECTRAL_STEPS_IF_LARGE if has_many_edges else _SPECTRAL_STEPS
        return cls(layout, graph, attributes, spectrum(graph, rank=rank, steps=steps).vectors)

    @cached_property
    def fixed_columns(self) -> pd.DataFrame:
        """The columns that need no label, for every node."""
        columns = self._structure_columns() | self._neighbour_columns()
        for number, vector in enumerate(self._positions.T, start=1):
            columns[f"network position {number}"] = vector
        return pd.DataFrame(columns, dtype=np.float32)

    @cached_property
    def label_features(self) -> LabelFeatures:
        sources = Sources(
            graph=self.graph,
            coding=self.layout.attributes,
            attributes=self.attributes,
            positions=self._positions,
            pooled=list(self._pooled.values()),
        )
        return LabelFeatures(self.layout, sources)

    def without_edges(self) -> Context:
        no_edges = self.graph.edge_subgraph(np.zeros(self.graph.n_edges, bool))
        return replace(self, graph=no_edges, vectors=self.vectors[:, :0])

    def columns(self, labelled: Array, outcome: Outcome, nodes: Array) -> pd.DataFrame:
        """All the network's columns, for some nodes."""
        label_columns, _ = self.label_features.columns(labelled, outcome)
        parts = [self.fixed_columns.iloc[nodes], label_columns.iloc[nodes]]
        return pd.concat(parts, axis=1).astype(float)

    def _structure_columns(self) -> dict[str, Array]:
        graph = self.graph
        measures = node_measures(graph.undirected())
        columns = {
            DEGREE: graph.degree,
            "clustering in the network": measures["clustering"].to_numpy(),
            "core number": measures["core"].to_numpy(),
            "PageRank, times the mean": len(graph) * measures["pagerank"].to_numpy(),
        }
        if graph.is_directed:
            columns |= {IN_DEGREE: graph.in_links.degree, OUT_DEGREE: graph.out_links.degree}
        return columns

    def _neighbour_columns(self) -> dict[str, Array]:
        """The means of degree and of the leading attributes, and then the means of those."""
        graph = self.graph
        own = [np.log1p(graph.degree), self.attributes[:, list(self._pooled.values())]]
        values = np.column_stack(own).astype(np.float32)
        one_step = neighbour_mean(graph, values)
        by_source = {Source.NEIGHBOURS: one_step}
        if graph.is_directed:
            by_source = {
                Source.IN_LINKS: neighbour_mean(graph.in_links, values),
                Source.OUT_LINKS: neighbour_mean(graph.out_links, values),
            }
        by_source[Source.TWO_STEPS] = neighbour_mean(graph, one_step)
        return {
            f"{name} {source}": column
            for source, means in by_source.items()
            for name, column in zip(["log degree", *self._pooled], means.T, strict=True)
        }

    @cached_property
    def _pooled(self) -> dict[str, int]:
        return self.layout.attributes.leading(self.layout.pooled)

    @property
    def _positions(self) -> Array:
        # An eigenvector often has a few huge entries, at hubs.
        return np.arcsinh(self.vectors)
