"""The columns that a network adds to a table of its nodes.

Those of structure and attributes use every node and no label, so they are made once. Those of
labels are made anew for each fold.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.graphs import Graph
from rowkin.network.diffusion import diffuse, neighbour_mean, normalised_adjacency, spectrum
from rowkin.network.nodes.label_features import LabelFeatures
from rowkin.network.nodes.layout import NEAR_SOURCES, Layout
from rowkin.network.structure import node_measures
from rowkin.outcome import Outcome
from rowkin.records import Array

DEGREE = "degree in the network"

# Few labels could not sort out many spectral vectors.
_LABELS_PER_VECTOR = 60
_FEWEST_VECTORS = 2
# Every vector and every step multiplies by the whole matrix, so a large graph gets fewer of both.
_MOST_VECTORS = 32
_MOST_VECTORS_IF_LARGE = 16
_NODES_OF_A_LARGE_GRAPH = 200_000
_SPECTRAL_STEPS = 12
_SPECTRAL_STEPS_IF_LARGE = 3
_EDGES_OF_A_LARGE_GRAPH = 1_000_000

# Personalised PageRank with the teleport and the steps of APPNP (Gasteiger and others, 2019).
_ATTRIBUTE_DAMPING = 0.9
_ATTRIBUTE_STEPS = 10
# Averaging shrinks the diffused attributes, and the spectral vectors must not drown them out.
_SPECTRAL_SCALE = 0.3


@dataclass(frozen=True)
class Context:
    """A graph with each node's attributes and spectral vectors."""

    layout: Layout
    graph: Graph
    attributes: Array
    vectors: Array

    @classmethod
    def learn(cls, layout: Layout, graph: Graph, attributes: Array, n_labelled: int) -> Context:
        has_many_nodes = len(graph) >= _NODES_OF_A_LARGE_GRAPH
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

    def label_columns(self, labelled: Array, outcome: Outcome) -> tuple[pd.DataFrame, list[bool]]:
        """Every node's columns when only some are `labelled`, and whether each vote converged."""
        features = LabelFeatures(
            layout=self.layout,
            graph=self.graph,
            adjacency=self._adjacency,
            embedding=self._embedding,
        )
        return features.columns(labelled, outcome)

    def columns(self, labelled: Array, outcome: Outcome, nodes: Array) -> pd.DataFrame:
        """All the network's columns, for some nodes."""
        label_columns, _ = self.label_columns(labelled, outcome)
        parts = [self.fixed_columns.iloc[nodes], label_columns.iloc[nodes]]
        return pd.concat(parts, axis=1).astype(float)

    def _structure_columns(self) -> dict[str, Array]:
        measures = node_measures(self.graph)
        return {
            DEGREE: self.graph.degree,
            "clustering in the network": measures["clustering"].to_numpy(),
            "core number": measures["core"].to_numpy(),
            "PageRank, times the mean": len(self.graph) * measures["pagerank"].to_numpy(),
        }

    def _neighbour_columns(self) -> dict[str, Array]:
        """The means of degree and of the leading attributes, and then the means of those."""
        leading = self.layout.attributes.leading(self.layout.pooled)
        names = ["log degree", *leading]
        own = [np.log1p(self.graph.degree), self.attributes[:, list(leading.values())]]
        means = np.column_stack(own).astype(np.float32)
        columns = {}
        for source in NEAR_SOURCES:
            means = neighbour_mean(self.graph, means)
            for name, column in zip(names, means.T, strict=True):
                columns[f"{name} {source}"] = column
        return columns

    @property
    def _positions(self) -> Array:
        # An eigenvector often has a few huge entries, at hubs.
        return np.arcsinh(self.vectors)

    @cached_property
    def _adjacency(self) -> Any:
        return normalised_adjacency(self.graph)

    @cached_property
    def _embedding(self) -> Array:
        """Each node's own numbers and levels, all attributes diffused, and its spectral position.

        Text gains most from being diffused, so a node's own topics are not kept beside that.
        """
        n_scores = self.layout.attributes.n_scores
        diffused = diffuse(
            self._adjacency, self.attributes, damping=_ATTRIBUTE_DAMPING, steps=_ATTRIBUTE_STEPS
        )
        if diffused.shape[1] > n_scores:
            diffused[:, n_scores:] = _of_equal_length(diffused[:, n_scores:])
        own = self.attributes[:, :n_scores]
        return np.hstack([own, diffused, _SPECTRAL_SCALE * self._positions])


def _of_equal_length(topics: Array) -> Array:
    """A diffused text's length follows the node's degree. Only its direction tells its topic."""
    centred = topics - topics.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    typical_length = np.sqrt(np.mean(lengths**2))
    # The small term leaves a row of zeros as it is.
    return centred * (typical_length / (lengths + 1e-9))
