"""How alike two nodes are, by their common neighbours or by the walks between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from rowkin.data.networks.adjacency import Adjacency
from rowkin.data.networks.graphs import Graph
from rowkin.errors import require, suggestion
from rowkin.network.diffusion import TINY
from rowkin.network.links import neighbour_kernels, walk_kernels
from rowkin.network.links.neighbourhoods import Neighbourhoods
from rowkin.network.links.walk_kernels import COUNT, PROBABILITY, Budget
from rowkin.network.structure import DAMPING
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map

LOCAL_MEASURES = (
    "common_neighbours",
    "jaccard",
    "adamic_adar",
    "resource_allocation",
    "preferential_attachment",
)
_WEIGHTED_MEASURES = ("adamic_adar", "resource_allocation")
WALK_MEASURES = ("katz", "rooted_pagerank")
MEASURES = (*LOCAL_MEASURES, *WALK_MEASURES)

# Whose neighbours a directed pair shares: the first end's targets and the second's sources, which
# lie on a path between them, or the targets of both, or the sources of both.
Sharing = Literal["path", "out", "in"]

# Four steps see beyond common neighbours, and longer walks pay only in sparse graphs. In a large
# graph they would cost too much.
_SHORTEST_WALK = 4
_LONGEST_WALK = 10
_MOST_NODES_FOR_LONG_WALKS = 100_000
# The logarithm of the mean degree divides, so it is kept above zero.
_LEAST_MEAN_DEGREE = 1.1

# Walks are exact while following every edge from every node is cheap. Beyond that, the nodes share
# a budget of edges for each step, with a floor so that a huge graph's walks still get somewhere.
_MOST_EDGE_VISITS_FOR_EXACT_WALKS = 1e8
_EDGE_VISITS_PER_STEP = 1e9
_LEAST_EDGE_VISITS_PER_NODE = 1_500

# Katz's series converges for a decay below 1 / (largest eigenvalue). Half of that leaves room for
# the error of a short power iteration.
_KATZ_SHARE_OF_LIMIT = 0.5
_POWER_ITERATIONS = 15

# Candidates need only be near, so their walk is shorter and fades faster than rooted PageRank's.
# Three steps are the fewest that reach a new node of the other mode.
_CANDIDATE_DAMPING = 0.7
_SHORTEST_CANDIDATE_WALK = 3
_LONGEST_CANDIDATE_WALK = 5


class Rankings(NamedTuple):
    """A row for each source, best first. A target of -1 is a rank that nothing fills."""

    scores: Array
    targets: Array

    @property
    def is_filled(self) -> Array:
        return self.targets >= 0

    def pairs(self, sources: Array) -> tuple[Array, Array]:
        """The source and the target of each filled rank, row by row."""
        is_filled = self.is_filled
        rows, _ = np.nonzero(is_filled)
        return sources[rows], self.targets[is_filled]


def measure_names(measures: str | Sequence[str], known: Sequence[str] = MEASURES) -> list[str]:
    """The standard spelling of each name, in a list or between commas.

    >>> measure_names("Adamic-Adar, common_neighbors")
    ['adamic_adar', 'common_neighbours']
    """
    given = measures.split(",") if isinstance(measures, str) else measures
    names = [_standard_spelling(name) for name in given]
    require(names, "Name at least one measure.")
    for name in names:
        require(name in known, f"There is no measure {name!r}. {suggestion(name, known)}")
    return names


def _standard_spelling(name: str) -> str:
    return name.strip().lower().replace("-", "_").replace("neighbors", "neighbours")


def default_walk_length(graph: Graph) -> int:
    """A step more than the typical distance in a random graph of this size and density."""
    n_linked = max(int(np.count_nonzero(graph.degree)), 2)
    if n_linked >= _MOST_NODES_FOR_LONG_WALKS:
        return _SHORTEST_WALK
    mean_degree = max(2 * graph.n_edges / n_linked, _LEAST_MEAN_DEGREE)
    typical_distance = np.log(n_linked) / np.log(mean_degree)
    # One step more, rounded to the nearest.
    return int(np.clip(typical_distance + 1.5, _SHORTEST_WALK, _LONGEST_WALK))


@dataclass(frozen=True)
class Measures:
    """The similarity measures of one graph, for nodes given by index. Walks follow direction.

    Where walks are too many to follow, those through a node of over `hub_degree` are dropped first.
    """

    graph: Graph
    walk_length: int
    jobs: int | None = None
    sharing: Sharing = "path"
    hub_degree: float = np.inf

    def score(self, first: Array, second: Array, names: Sequence[str]) -> dict[str, Array]:
        """Each pair's value of each named measure."""
        scores = self.local(first, second, [name for name in names if name in LOCAL_MEASURES])
        if any(name in WALK_MEASURES for name in names):
            walks = self.walks(first, second)
            scores |= {name: self.sum_walks(walks, name) for name in WALK_MEASURES}
        return {name: scores[name] for name in names}

    def local(self, first: Array, second: Array, names: Sequence[str]) -> dict[str, Array]:
        """Those of the `LOCAL_MEASURES` that are named."""
        if not names:
            return {}
        of_first, of_second = self._compared_lists
        only_count = not any(name in _WEIGHTED_MEASURES for name in names)
        n_common, *weighted = self._neighbourhoods.shared(
            of_first, first, of_second, second, only_count=only_count
        ).T
        scores = {"common_neighbours": n_common}
        scores.update(zip(_WEIGHTED_MEASURES, weighted, strict=False))
        if any(name not in scores for name in names):
            first_degree = of_first.degree.astype(float).take(first)
            second_degree = of_second.degree.astype(float).take(second)
            if "preferential_attachment" in names:
                scores["preferential_attachment"] = first_degree * second_degree
            if "jaccard" in names:
                # In place, since fresh arrays would take as long as the counting.
                union = np.add(first_degree, second_degree, out=first_degree)
                union -= n_common
                scores["jaccard"] = np.divide(n_common, np.maximum(union, 1, out=union), out=union)
        return {name: scores[name] for name in names}

    def walks(self, first: Array, second: Array) -> Array:
        """By pair and length: the `COUNT` of walks, and the `PROBABILITY` of one.

        Without direction, that is the mean of the probabilities from the two ends.
        """
        forward = self.graph.out_links
        backward = self.graph.in_links
        backward_rows = (backward.indptr, backward.indices, backward.matrix.data)
        order = np.argsort(first, kind="stable")
        walk_inputs = self._walk_inputs

        def follow(block: slice) -> Array:
            rows = order[block]
            return walk_kernels.walks_between(
                forward.indptr,
                forward.indices,
                *walk_inputs,
                backward_rows,
                self.walk_length,
                first[rows],
                second[rows],
            )

        pair_blocks = self._blocks(len(first), nodes_per_item=16, least=4_096)
        walks = np.empty((len(first), self.walk_length, 2), np.float32)
        walks[order] = np.concatenate(parallel_map(follow, pair_blocks, jobs=self.jobs))
        if self.graph.is_directed:
            return walks
        # A walk is reversible, so the probability from one end gives that from the other.
        backward_ratio = np.minimum(self.strength[first] / self.strength[second], 1 / TINY)
        walks[..., PROBABILITY] *= (1 + backward_ratio)[:, None] / 2
        return walks

    def sum_walks(self, walks: Array, name: str) -> Array:
        """One of the `WALK_MEASURES`, from the result of `walks`."""
        return np.tensordot(walks, self._walk_coefficients[name], axes=2)

    def top(self, sources: Array, k: int, name: str) -> Rankings:
        """Each source's `k` best non-neighbours by one measure.

        Where too few score above zero, the nodes of highest degree fill the list.
        """
        in_degree = self.graph.in_links.degree
        if name in WALK_MEASURES:
            return self._top_by_walks(sources, k, self._walk_coefficients[name])
        if name == "preferential_attachment":
            # With no walk to score, the whole list is filled by degree.
            targets = self._top_by_walks(sources, k, np.zeros((0, 2))).targets
            out_degree = self.graph.out_links.degree.astype(float)
            return Rankings(out_degree[sources, None] * in_degree[targets], targets)
        node_weights = self._neighbourhoods.node_weights.get(name, np.ones(len(self.graph)))
        kernel = neighbour_kernels.top_by_common_neighbours
        return self._rank(kernel, sources, k, node_weights, in_degree, name == "jaccard")

    def candidates(self, sources: Array, k: int, barred: Adjacency) -> Rankings:
        """Each source's `k` nearest nodes by a short walk, but for those `barred` to it."""
        length = np.clip(self.walk_length - 1, _SHORTEST_CANDIDATE_WALK, _LONGEST_CANDIDATE_WALK)
        coefficients = _coefficients(PROBABILITY, _CANDIDATE_DAMPING ** np.arange(length))
        return self._top_by_walks(sources, k, coefficients, barred)

    @cached_property
    def strength(self) -> Array:
        """Summed from the weights in double precision, and safe to divide by."""
        rows = self.graph.out_links
        totals = np.bincount(rows.owners, weights=rows.weights, minlength=len(rows))
        return np.maximum(totals, TINY)

    @cached_property
    def _compared_lists(self) -> tuple[Adjacency, Adjacency]:
        graph = self.graph
        of_first = graph.in_links if self.sharing == "in" else graph.out_links
        of_second = graph.out_links if self.sharing == "out" else graph.in_links
        return of_first, of_second

    @cached_property
    def _neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self._compared_lists, self.graph.degree, self.jobs)

    @cached_property
    def _walk_inputs(self) -> tuple[Array, Array, Budget]:
        """The edges' weights, the nodes' strengths, and the most edges that one step may follow."""
        graph = self.graph
        if len(graph) * graph.n_edges <= _MOST_EDGE_VISITS_FOR_EXACT_WALKS:
            n_edges = np.inf
        else:
            n_edges = max(_EDGE_VISITS_PER_STEP / len(graph), _LEAST_EDGE_VISITS_PER_NODE)
        # Always floats, or numba would compile the kernels a second time.
        budget = Budget(float(n_edges), float(self.hub_degree))
        return graph.out_links.matrix.data, self.strength, budget

    @cached_property
    def _walk_coefficients(self) -> dict[str, Array]:
        lengths = np.arange(1, self.walk_length + 1)
        katz_decay = _KATZ_SHARE_OF_LIMIT / _largest_eigenvalue(self.graph)
        return {
            "katz": _coefficients(COUNT, katz_decay**lengths),
            "rooted_pagerank": _coefficients(PROBABILITY, (1 - DAMPING) * DAMPING**lengths),
        }

    @cached_property
    def _ranking_inputs(self) -> tuple[Array, Array]:
        """Each node's mode as the ranking kernels code it, and the nodes by falling degree."""
        graph = self.graph
        if graph.side is None:
            modes = np.zeros(len(graph), np.int8)
        else:
            modes = 1 + graph.side.astype(np.int8)
        return modes, np.argsort(-graph.in_links.degree, kind="stable").astype(np.int32)

    def _top_by_walks(
        self, sources: Array, k: int, coefficients: Array, barred: Adjacency | None = None
    ) -> Rankings:
        barred = self.graph.out_links if barred is None else barred
        inputs = (*self._walk_inputs, coefficients, (barred.indptr, barred.indices))
        return self._rank(walk_kernels.top_by_walks, sources, k, *inputs)

    def _rank(
        self, kernel: Callable[..., tuple[Array, Array]], sources: Array, k: int, *inputs: Any
    ) -> Rankings:
        rows = self.graph.out_links
        modes, by_degree = self._ranking_inputs

        def rank(block: slice) -> tuple[Array, Array]:
            return kernel(rows.indptr, rows.indices, modes, by_degree, sources[block], k, *inputs)

        source_blocks = self._blocks(len(sources), nodes_per_item=64, least=256)
        scores, targets = zip(*parallel_map(rank, source_blocks, jobs=self.jobs), strict=True)
        return Rankings(np.concatenate(scores), np.concatenate(targets))

    def _blocks(self, n_items: int, *, nodes_per_item: int, least: int) -> list[slice]:
        """Each call of a kernel makes buffers as long as the graph, so a block must repay that.

        The more work an item is, the more nodes it pays for, and the smaller a block may be.
        """
        return blocks(n_items, max(len(self.graph) // nodes_per_item, least))


def _coefficients(kind: int, by_length: Array) -> Array:
    """Coefficients on one kind of a walk's mass, and zeros on the other."""
    coefficients = np.zeros((len(by_length), 2))
    coefficients[:, kind] = by_length
    return coefficients


def _largest_eigenvalue(graph: Graph) -> float:
    """Of the undirected view, which bounds that of the directed one.

    It is found by power iteration on the matrix's square, which also converges with two modes.
    """
    vector = np.ones(len(graph))
    for _ in range(_POWER_ITERATIONS):
        # Here and below, the small term serves a graph with no edges.
        unit = vector / (np.linalg.norm(vector) + 1e-300)
        vector = graph.matrix @ (graph.matrix @ unit)
    return float(np.linalg.norm(vector) ** 0.5 + 1e-12)
