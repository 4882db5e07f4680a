"""What the direction of edges says about a link from one node to another."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rowkin.data.networks.graphs import Graph
from rowkin.network.links.columns import LOCAL_OFFSET, PROBABILITY_OFFSET, WALK_OFFSET, LowRank
from rowkin.network.links.measures import Measures
from rowkin.network.links.neighbourhoods import stacked
from rowkin.network.links.walk_kernels import COUNT, PROBABILITY
from rowkin.records import Array

_OVERLAPS = ("jaccard", "resource_allocation")
# Forward, back and forward again: to the targets of those who share the source's targets.
_ZIGZAG_STEPS = 3
_PATH_STEPS = 3


@dataclass(frozen=True)
class DirectionFeatures:
    """Of a directed graph. A large one has no room for a second set of spectral vectors."""

    graph: Graph
    is_large: bool
    jobs: int | None

    def reciprocity(self, source: Array, target: Array) -> Iterator[Array]:
        """Whether the target points back already, and how often each end's links are returned."""
        yield self.graph.has_links(target, source)
        for nodes in (source, target):
            yield from self._returned_shares[nodes].T

    def degrees(self, source: Array, target: Array) -> Iterator[Array]:
        out_degree = self.graph.out_links.degree
        in_degree = self.graph.in_links.degree
        for nodes in (source, target):
            yield np.log1p(out_degree[nodes])
            yield np.log1p(in_degree[nodes])
        yield np.log1p(out_degree[source] * in_degree[target])

    def shared_neighbours(self, source: Array, target: Array) -> Iterator[Array]:
        """Each of the four ways in which a third node can join the two."""
        n_nodes = len(self.graph)
        for measures, first, second in (
            (self._paths, source, target),
            (self._paths, target, source),
            (self._roles, source, target),
            (self._roles, source + n_nodes, target + n_nodes),
        ):
            for scores in measures.local(first, second, _OVERLAPS).values():
                yield np.log(scores + LOCAL_OFFSET)

    def longer_paths(self, source: Array, target: Array) -> Iterator[Array]:
        yield np.log(self._paths.walks(source, target)[:, -1, PROBABILITY] + PROBABILITY_OFFSET)
        zigzags = self._zigzags(source, target)
        yield np.log1p(zigzags[:, COUNT])
        yield np.log(zigzags[:, PROBABILITY] + PROBABILITY_OFFSET)
        yield np.log(self._normalised(zigzags, source, target) + WALK_OFFSET)

    def position(self, source: Array, target: Array) -> Iterator[Array]:
        if not self.is_large:
            yield from self._low_rank.columns(source, target + len(self.graph))

    def shared_targets(self, source: Array, target: Array) -> Array:
        """The pair's entry of B Bᵀ B, where B is the matrix over the roots of both degrees."""
        return self._normalised(self._zigzags(source, target), source, target)

    def _zigzags(self, source: Array, target: Array) -> Array:
        return self._roles.walks(source, target + len(self.graph))[:, -1]

    def _normalised(self, zigzags: Array, source: Array, target: Array) -> Array:
        """From the arithmetic mean of the two ends' probabilities to their geometric mean."""
        sent = self._roles.strength[source]
        received = self._roles.strength[target + len(self.graph)]
        return zigzags[:, PROBABILITY] * 2 * np.sqrt(sent * received) / (sent + received)

    @cached_property
    def _paths(self) -> Measures:
        return Measures(self.graph, _PATH_STEPS, self.jobs)

    @cached_property
    def _roles(self) -> Measures:
        """Of the undirected graph that has each node twice: as a sender, then as a receiver."""
        n_nodes = len(self.graph)
        sent, received = self.graph.out_links, self.graph.in_links
        rows = stacked([sent, received])
        rows.indices[: len(sent.indices)] += n_nodes
        weights = None
        if sent.weights is not None and received.weights is not None:
            weights = np.append(sent.weights, received.weights)
        ids = pd.RangeIndex(2 * n_nodes)
        roles = Graph(ids=ids, indptr=rows.indptr, indices=rows.indices, weights=weights)
        return Measures(roles, _ZIGZAG_STEPS, self.jobs)

    @cached_property
    def _low_rank(self) -> LowRank:
        return LowRank(self._roles.graph)

    @cached_property
    def _returned_shares(self) -> Array:
        """The mutual links of each node, as shares of its links out and in, by Laplace's rule."""
        graph = self.graph
        degrees = np.column_stack([graph.out_links.degree, graph.in_links.degree])
        n_mutual = degrees.sum(axis=1) - graph.degree
        return ((n_mutual[:, None] + 1) / (degrees + 2)).astype(np.float32)
