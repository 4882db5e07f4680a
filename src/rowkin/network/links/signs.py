"""What the signs of other edges say about the sign of a link."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from rowkin.data.networks.adjacency import Adjacency
from rowkin.data.networks.graphs import Graph
from rowkin.network.diffusion import neighbour_mean
from rowkin.network.links.columns import (
    LOCAL_OFFSET,
    PROBABILITY_OFFSET,
    LowRank,
    in_order,
    link_numbers,
)
from rowkin.network.links.measures import Measures
from rowkin.network.links.neighbourhoods import Neighbourhoods
from rowkin.network.links.walk_kernels import PROBABILITY
from rowkin.records import Array

# A node's share of positive edges starts from so many edges of the overall share.
_PRIOR_EDGES = 2
# The ridge penalty on a node's effect, in edges. The sweeps fit the effects well enough to rank.
_EFFECT_PENALTY = 2
_EFFECT_SWEEPS = 12
_FRIENDLY_STEPS = 4


@dataclass(frozen=True)
class SignFeatures:
    """Of a signed graph. A large one has no room for further spectral vectors."""

    graph: Graph
    is_large: bool
    jobs: int | None

    def columns(self, first: Array, second: Array) -> Iterator[tuple[str, Iterator[Array]]]:
        """Each reason, with its columns."""
        first, second = in_order(self.graph, self._effects[0], first, second)
        yield "signs at the ends", self._end_columns(first, second)
        yield "signs of shared neighbours", self._triangle_columns(first, second)
        yield "signs further off", self._wider_columns(first, second)
        yield "signs between them", iter([self.known(first, second), self.known(second, first)])

    def known(self, source: Array, target: Array) -> Array:
        """The sign of each pair's link, or 0 if it has none."""
        links = link_numbers(self.graph, source, target)
        return np.where(links >= 0, self._link_signs[links], 0)

    def rules(self, source: Array, target: Array) -> dict[str, Array]:
        """The baselines: both ends' shares of positive edges, and the balance of triangles."""
        given, received = self._positive_shares
        triangles = list(self._triangles(source, target))
        return {
            "positive_shares": given[source] * received[target],
            "balance": np.sum([sign * sums[:, 0] for sign, sums in triangles], axis=0),
        }

    def _end_columns(self, first: Array, second: Array) -> Iterator[Array]:
        for nodes in (first, second):
            yield from self._node_columns[nodes].T
        given, received = self._positive_shares
        yield given[first] * received[second]
        giving, receiving = self._effects
        yield giving[first] + receiving[second]

    def _triangle_columns(self, first: Array, second: Array) -> Iterator[Array]:
        """By the signs and directions of the two other sides (Leskovec and others, 2010)."""
        balance = np.zeros(len(first))
        total = np.zeros(len(first))
        for sign, sums in self._triangles(first, second):
            rarity = sums[:, 1]
            yield np.log(rarity + LOCAL_OFFSET)
            balance += sign * rarity
            total += rarity
        yield balance / (total + 1)

    def _triangles(self, first: Array, second: Array) -> Iterator[tuple[int, Array]]:
        for (sign, own), (other_sign, other) in product(self._signed_lists, repeat=2):
            yield sign * other_sign, self._neighbourhoods.shared(own, first, other, second)

    def _wider_columns(self, first: Array, second: Array) -> Iterator[Array]:
        """How near the two are by positive edges alone, and by negative ones."""
        for measures in self._walks_by_sign:
            probabilities = measures.walks(first, second)[:, 1:, PROBABILITY]
            yield from np.log(probabilities + PROBABILITY_OFFSET).T
        if not self.is_large:
            for low_rank in self._low_ranks:
                yield from low_rank.columns(first, second)

    @cached_property
    def _link_signs(self) -> Array:
        signs = self.graph.out_links.signs
        assert signs is not None
        return signs[self.graph.links().entries]

    @cached_property
    def _by_sign(self) -> dict[int, Graph]:
        return {sign: self.graph.link_subgraph(self._link_signs == sign) for sign in (1, -1)}

    @cached_property
    def _signed_lists(self) -> list[tuple[int, Adjacency]]:
        return [
            (sign, rows)
            for sign, graph in self._by_sign.items()
            for rows in dict.fromkeys([graph.out_links, graph.in_links])
        ]

    @cached_property
    def _neighbourhoods(self) -> Neighbourhoods:
        lists = [rows for _, rows in self._signed_lists]
        return Neighbourhoods(lists, self.graph.degree, self.jobs)

    @cached_property
    def _walks_by_sign(self) -> list[Measures]:
        graphs = self._by_sign.values()
        return [Measures(graph.undirected(), _FRIENDLY_STEPS, self.jobs) for graph in graphs]

    @cached_property
    def _low_ranks(self) -> list[LowRank]:
        return [LowRank(measures.graph) for measures in self._walks_by_sign]

    @cached_property
    def _positive_shares(self) -> tuple[Array, Array]:
        """Among the edges that each node gave, and among those that it received."""
        graph = self.graph
        positive = self._by_sign[1]
        prior = _PRIOR_EDGES * positive.n_links / graph.n_links
        given = (positive.out_links.degree + prior) / (graph.out_links.degree + _PRIOR_EDGES)
        received = (positive.in_links.degree + prior) / (graph.in_links.degree + _PRIOR_EDGES)
        return given, received

    @cached_property
    def _effects(self) -> tuple[Array, Array]:
        """A ridge fit of each sign as the sum of its giver's effect and its receiver's.

        Unlike a share, it does not hold against a node what it got from those who distrust all.
        """
        rows = self.graph.out_links
        assert rows.signs is not None
        source, target = rows.owners, rows.indices
        centred = rows.signs - rows.signs.mean()
        giving, receiving = np.zeros((2, len(rows)))
        for _ in range(_EFFECT_SWEEPS):
            totals = np.bincount(source, centred - receiving[target], len(rows))
            giving = totals / (rows.degree + _EFFECT_PENALTY)
            totals = np.bincount(target, centred - giving[source], len(rows))
            receiving = totals / (self.graph.in_links.degree + _EFFECT_PENALTY)
        if self.graph.is_directed:
            return giving, receiving
        both = (giving + receiving) / 2
        return both, both

    @cached_property
    def _node_columns(self) -> Array:
        """Each node's own record, and the mean records of its friends and of its foes."""
        n_roles = 2 if self.graph.is_directed else 1
        record = np.column_stack([*self._positive_shares[:n_roles], *self._effects[:n_roles]])
        degrees = [np.log1p(rows.degree) for _, rows in self._signed_lists]
        around = [neighbour_mean(graph, record) for graph in self._by_sign.values()]
        return np.column_stack([record, *degrees, *around]).astype(np.float32)
