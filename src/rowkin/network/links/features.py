"""What a learned link model sees of a pair of nodes."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from rowkin.data.networks.adjacency import Adjacency
from rowkin.data.networks.graphs import Graph
from rowkin.network.diffusion import neighbour_mean
from rowkin.network.links.columns import (
    LOCAL_OFFSET,
    PROBABILITY_OFFSET,
    WALK_OFFSET,
    LowRank,
    cosine,
    in_blocks,
    in_order,
)
from rowkin.network.links.direction import DirectionFeatures
from rowkin.network.links.history import History
from rowkin.network.links.measures import (
    LOCAL_MEASURES,
    MEASURES,
    WALK_MEASURES,
    Measures,
    Rankings,
)
from rowkin.network.links.signs import SignFeatures
from rowkin.network.links.walk_kernels import COUNT, PROBABILITY
from rowkin.network.structure import node_measures
from rowkin.records import Array

FEATURE_GROUPS = (*MEASURES, "structure", "spectral", "attributes", "direction", "history")
PAST_EVENTS = "past events"

# Each attribute that is compared on its own costs two features. The cosine sees them all.
_ATTRIBUTES_COMPARED = 12
# A walk through a larger hub could end nearly anywhere. It costs much, and tells a model nothing.
_HUB_DEGREE = 500

# Columns, under the name of the reason that they make up.
type Columns = Iterator[tuple[str, Iterable[Array]]]


class Described(NamedTuple):
    """A row of `values` for each pair, and for each column the reason that it is part of."""

    values: Array
    reasons: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class PairFeatures:
    """Features on one graph, which must not hold the links or events that they describe.

    `horizon` is the number of events to look ahead, if the graph has a log.
    """

    graph: Graph
    groups: Collection[str]
    walk_length: int
    attributes: Array | None = None
    horizon: float | None = None
    do_links_recur: bool = False
    is_large: bool = False
    jobs: int | None = None

    def of(self, first: Array, second: Array) -> Described:
        """For whether each pair is linked."""
        return _described(self._columns(first, second))

    def for_signs(self, first: Array, second: Array) -> Described:
        """For the sign that each pair's link would have."""
        return _described([*self.signs.columns(first, second), *self._columns(first, second)])

    def candidates(self, sources: Array, k: int) -> Rankings:
        """The `k` nearest nodes that each source could link to: a first cut for a model."""
        barred = self.graph.out_links
        if self.do_links_recur:
            barred = Adjacency(indptr=np.zeros_like(barred.indptr), indices=barred.indices[:0])
        return self.measures.candidates(sources, k, barred)

    @cached_property
    def measures(self) -> Measures:
        """Of the undirected view."""
        return Measures(
            self._walked.undirected(), self.walk_length, self.jobs, hub_degree=_HUB_DEGREE
        )

    @cached_property
    def direction(self) -> DirectionFeatures:
        return DirectionFeatures(self._walked, self.is_large, self.jobs)

    @cached_property
    def history(self) -> History:
        assert self.horizon is not None
        return History(self.graph, self.horizon)

    @cached_property
    def signs(self) -> SignFeatures:
        return SignFeatures(self._walked, self.is_large, self.jobs)

    @cached_property
    def _walked(self) -> Graph:
        return self.graph if self.horizon is None else self.history.faded_graph()

    def _columns(self, first: Array, second: Array) -> Columns:
        groups = self.groups
        local_names = [name for name in LOCAL_MEASURES if name in groups]
        for name, scores in self.measures.local(first, second, local_names).items():
            reason = "degrees" if name == "preferential_attachment" else "shared neighbours"
            yield reason, [np.log(scores + LOCAL_OFFSET)]
        yield "paths", self._walk_columns(first, second)
        if "structure" in groups:
            structure, _ = self._node_structure
            for nodes in self._in_order(first, second):
                yield "degrees", structure[nodes].T
            yield "paths", [self._components[first] == self._components[second]]
        if "spectral" in groups:
            yield "position", self._low_rank.columns(first, second)
        if "attributes" in groups and self.attributes is not None:
            yield "attributes", in_blocks(self._attribute_columns, first, second)
        if "direction" in groups and self.graph.is_directed:
            yield "reciprocity", self.direction.reciprocity(first, second)
            yield "degrees", self.direction.degrees(first, second)
            yield "shared neighbours", self.direction.shared_neighbours(first, second)
            yield "paths", self.direction.longer_paths(first, second)
            yield "position", self.direction.position(first, second)
        if "history" in groups and self.horizon is not None:
            source, target = self._in_order(first, second)
            yield PAST_EVENTS, self.history.of_pair(source, target)
            yield "recent activity", self.history.of_ends(source, target)

    def _in_order(self, first: Array, second: Array) -> tuple[Array, Array]:
        _, pagerank = self._node_structure
        return in_order(self.graph, pagerank, first, second)

    def _walk_columns(self, first: Array, second: Array) -> Iterator[Array]:
        """Each measure, and its terms by length, so that the model can choose its own decay."""
        names = [name for name in WALK_MEASURES if name in self.groups]
        if not names:
            return
        walks = self.measures.walks(first, second)
        for name in names:
            yield np.log(self.measures.sum_walks(walks, name) + WALK_OFFSET)
        if "katz" in names:
            # Lengths 3 to 5. One step would be the edge itself, and two are common neighbours.
            counts = walks[:, 2:5, COUNT].T
            yield from np.log1p(counts)
        if "rooted_pagerank" in names:
            probabilities = walks[:, 1:, PROBABILITY].T
            yield from np.log(probabilities + PROBABILITY_OFFSET)
            # Walkers drift to strong nodes, so lengths 2 to 4 are also given net of strength.
            strength = self.measures.strength
            pair_strength = strength[first] + strength[second] + PROBABILITY_OFFSET
            yield from np.log(probabilities[:3] / pair_strength + WALK_OFFSET)

    def _attribute_columns(self, first: Array, second: Array) -> list[Array]:
        """Without direction or kinds, only what is the same for either order of the pair."""
        assert self.attributes is not None
        is_ordered = self.graph.is_directed or self.graph.side is not None
        if is_ordered:
            first, second = self._in_order(first, second)
        left = self.attributes[first]
        right = self.attributes[second]
        product = np.sum(left * right, axis=1)
        alike = cosine(product, np.sum(left**2, axis=1), np.sum(right**2, axis=1))
        left = left[:, :_ATTRIBUTES_COMPARED]
        right = right[:, :_ATTRIBUTES_COMPARED]
        ends = [*left.T, *right.T] if is_ordered else (left + right).T
        return [alike, *np.abs(left - right).T, *ends]

    @cached_property
    def _components(self) -> Array:
        # The matrix is symmetric, so these are the plain components, found without a transpose.
        _, components = connected_components(self.measures.graph.matrix, connection="strong")
        return components

    @cached_property
    def _node_structure(self) -> tuple[Array, Array]:
        """The logarithms of each node's measures, and that of its PageRank on its own."""
        graph = self.measures.graph
        table = node_measures(graph)
        table["pagerank"] *= len(graph)
        table["component_size"] = np.bincount(self._components)[self._components]
        table["neighbour_degree"] = neighbour_mean(graph, graph.degree[:, None].astype(float))[:, 0]
        structure = np.log1p(table.to_numpy(np.float32))
        return structure, structure[:, table.columns.get_loc("pagerank")]

    @cached_property
    def _low_rank(self) -> LowRank:
        return LowRank(self.measures.graph, self.is_large)


def _described(parts: Iterable[tuple[str, Iterable[Array]]]) -> Described:
    named = [(reason, column.astype(np.float32)) for reason, part in parts for column in part]
    reasons, columns = zip(*named, strict=True)
    return Described(np.array(columns).T, reasons)
