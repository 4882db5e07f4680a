"""How alike two nodes are, by their common neighbours or by the walks between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import rowkin.network.pair_kernels as kernels
from rowkin.data.edges import read_graph
from rowkin.data.graphs import Graph, id_texts
from rowkin.errors import require, suggestion
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map

LOCAL = (
    "common_neighbours",
    "jaccard",
    "adamic_adar",
    "resource_allocation",
    "preferential_attachment",
)
WALKS = ("katz", "rooted_pagerank")
MEASURES = (*LOCAL, *WALKS)
_EDGES_FOLLOWED = 1e9
_DAMPING = 0.85


def checked_measures(measures: str | Sequence[str], known: Sequence[str] = MEASURES) -> list[str]:
    given = measures.split(",") if isinstance(measures, str) else measures
    names = [
        name.strip().lower().replace("-", "_").replace("neighbors", "neighbours") for name in given
    ]
    require(names, "Name at least one measure.")
    for name in names:
        require(name in known, f"There is no measure {name!r}. {suggestion(name, known)}")
    return names


def walk_length(graph: Graph) -> int:
    """A step more than the usual distance in a random graph of this size and density."""
    linked = max(int(np.count_nonzero(graph.degree)), 2)
    return int(
        np.clip(
            np.log(linked) / np.log(max(2 * graph.n_edges / linked, 1.1)) + 1.5,
            4,
            10 if linked < 100_000 else 4,
        )
    )


@dataclass(frozen=True)
class Measurer:
    """Measures on the positions of a graph's nodes. Walks have up to `length` steps."""

    graph: Graph
    length: int
    jobs: int | None = None

    @cached_property
    def _worth(self) -> Array:
        degree = np.maximum(self.graph.degree, 2)
        return np.column_stack([1 / np.log(degree), 1 / np.maximum(self.graph.degree, 1)])

    @cached_property
    def out(self) -> Array:
        return np.maximum(
            np.bincount(self.graph.owners, self.graph.weights, len(self.graph)), 1e-30
        )

    @cached_property
    def _walking(self) -> tuple[Array, Array, float]:
        """Walks are exact where following every edge from every node is cheap."""
        graph = self.graph
        budget = (
            np.inf
            if len(graph) * graph.n_edges <= _EDGES_FOLLOWED / 10
            else max(_EDGES_FOLLOWED / len(graph), 1_500)
        )
        return graph.matrix.data, self.out, budget

    @cached_property
    def _factors(self) -> dict[str, Array]:
        """Katz's decay is half the inverse of the largest eigenvalue."""
        vector = np.ones(len(self.graph))
        for _ in range(15):
            vector = self.graph.matrix @ (
                self.graph.matrix @ (vector / (np.linalg.norm(vector) + 1e-300))
            )
        steps = np.arange(1, self.length + 1)[:, None]
        decay = 0.5 / (np.linalg.norm(vector) ** 0.5 + 1e-12)
        return {
            "katz": decay**steps * [1, 0],
            "rooted_pagerank": (1 - _DAMPING) * _DAMPING**steps * [0, 1],
        }

    def local(self, first: Array, second: Array, names: Sequence[str] = LOCAL) -> dict[str, Array]:
        graph, sums, worth = self.graph, np.empty((len(first), 3)), self._worth
        grouped = kernels.by_busier_end(first, second, graph.degree)

        def add(part: slice) -> None:
            kernels.shared_sums(
                graph.indptr, graph.indices, *(each[part] for each in grouped), worth, sums
            )

        parallel_map(add, blocks(len(first), max(len(graph), 2**16)), jobs=self.jobs)
        found = {
            "common_neighbours": sums[:, 0],
            "adamic_adar": sums[:, 1],
            "resource_allocation": sums[:, 2],
        }
        if not found.keys() >= set(names):
            own, other = (graph.degree.astype(float)[each] for each in (first, second))
            found |= {
                "jaccard": sums[:, 0] / np.maximum(own + other - sums[:, 0], 1),
                "preferential_attachment": own * other,
            }
        return {name: found[name] for name in names}

    def walks(self, first: Array, second: Array) -> Array:
        """(pairs, lengths, 2): the count of walks, and the mean of the chance from each end."""
        graph, order, walking = self.graph, np.argsort(first, kind="stable"), self._walking

        def follow(part: slice) -> Array:
            return kernels.walks_between(
                graph.indptr,
                graph.indices,
                *walking,
                self.length,
                first[order[part]],
                second[order[part]],
            )

        found = np.empty((len(first), self.length, 2), np.float32)
        found[order] = np.concatenate(
            parallel_map(follow, blocks(len(first), max(len(graph) // 16, 4_096)), jobs=self.jobs)
        )
        # A walk is reversible, so one end's chance gives the other's.
        found[..., 1] *= (1 + np.minimum(self.out[first] / self.out[second], 1e30))[:, None] / 2
        return found

    def of_walks(self, walks: Array, name: str) -> Array:
        return np.tensordot(walks, self._factors[name], 2)

    def score(self, first: Array, second: Array, names: Sequence[str]) -> dict[str, Array]:
        found = self.local(first, second, [name for name in names if name in LOCAL])
        if set(names) & set(WALKS):
            walks = self.walks(first, second)
            found |= {name: self.of_walks(walks, name) for name in WALKS}
        return {name: found[name] for name in names}

    @cached_property
    def _ranking(self) -> tuple[Array, Array]:
        """Sides add up to 0 or 3 where a link is possible."""
        side = (
            np.zeros(len(self.graph), np.int8)
            if self.graph.side is None
            else 1 + self.graph.side.astype(np.int8)
        )
        return side, np.argsort(-self.graph.degree, kind="stable").astype(np.int32)

    def best(self, sources: Array, count: int, name: str) -> tuple[Array, Array]:
        """Each source's best scores and non-neighbours, with -1 where it has too few.

        Where too few score above zero, the nodes of highest degree fill the list. "candidates"
        ranks by a short walk, as a first cut for a learned model.
        """
        graph, (side, popular) = self.graph, self._ranking
        kernel, rest = kernels.best_by_walks, tuple[Any, ...]()
        if name in LOCAL[:4]:
            worth = (
                self._worth[:, LOCAL.index(name) - 2].copy()
                if name in LOCAL[2:]
                else np.ones(len(graph))
            )
            kernel, rest = kernels.best_by_shared, (worth, name == "jaccard")
        elif name == "candidates":
            rest = (
                *self._walking,
                0.7 ** np.arange(min(max(self.length - 1, 3), 5))[:, None] * [0, 1],
            )
        else:
            rest = (*self._walking, self._factors[name] if name in WALKS else np.zeros((0, 2)))

        def rank(part: slice) -> tuple[Array, Array]:
            return kernel(graph.indptr, graph.indices, side, sources[part], popular, count, *rest)

        parts = parallel_map(rank, blocks(len(sources), max(len(graph) // 64, 256)), jobs=self.jobs)
        scores, nodes = map(np.concatenate, zip(*parts, strict=True))
        return (
            1.0 * graph.degree[sources, None] * graph.degree[nodes] if name == LOCAL[4] else scores
        ), nodes


def located_pairs(graph: Graph, pairs: Any) -> tuple[Graph, Array, Array]:
    """The positions of pairs of ids, in a graph that gains any id it lacked as a lone node."""
    if isinstance(pairs, pd.DataFrame):
        ends = [pairs.iloc[:, 0], pairs.iloc[:, 1]]
    else:
        array = (
            pairs
            if isinstance(pairs, np.ndarray)
            else np.array(pairs, object).reshape(len(pairs), -1 if len(pairs) else 2)
        )
        require(
            array.ndim == 2 and array.shape[1] == 2,
            f"pairs must have two columns, not the shape {array.shape}.",
        )
        ends = list(array.T)
    found = []
    for side, ids in enumerate(ends):
        found.append(graph.locate(ids, bool(side)))
        if (unknown := found[-1] < 0).any():
            graph = graph.with_nodes(id_texts(ids[unknown]), bool(side))
            found[-1][unknown] = graph.locate(ids[unknown], bool(side))
    return graph, found[0], found[1]


def similarity(
    graph: Any,
    pairs: Any,
    measures: str | Sequence[str] = LOCAL,
    *,
    length: int | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Score pairs of nodes, with a column for each measure.

    With N the neighbours of a node: common_neighbours is |N(a) ∩ N(b)|, and jaccard is that over
    the union. adamic_adar sums 1 / log(degree) over them, and resource_allocation 1 / degree.
    preferential_attachment is the product of the degrees. These ignore weights. katz counts walks,
    each step decaying by half the inverse of the largest eigenvalue. rooted_pagerank is the chance
    that a walker who goes on with probability 0.85 stops at the other node, averaged both ways.

    Parameters
    ----------
    pairs
        An n × 2 array of ids. An id that the graph lacks is a node with no edges.
    length
        The most steps in a walk. By default 4 to 10, and longer for a sparse graph. In a large
        graph, walks of negligible chance are dropped.

    Examples
    --------
    >>> similarity([(1, 2), (2, 3), (3, 4)], [(1, 3)], ["jaccard", "resource_allocation"])
       jaccard  resource_allocation
    0      0.5                  0.5
    """
    graph, names = read_graph(graph), checked_measures(measures)
    require(length is None or 2 <= length <= 100, "length must be from 2 to 100.")
    graph, first, second = located_pairs(graph, pairs)
    return pd.DataFrame(
        Measurer(graph, length or walk_length(graph), jobs).score(first, second, names), copy=False
    )


def listed(graph: Graph, sources: Array, scores: Array, nodes: Array) -> pd.DataFrame:
    """Ranked lists as rows of source, rank, target and score."""
    row, rank = np.nonzero(nodes >= 0)
    return pd.DataFrame(
        {
            "source": graph.ids[sources[row]],
            "rank": rank + 1,
            "target": graph.ids[nodes[row, rank]],
            "score": scores[row, rank],
        }
    )


def top_links(
    graph: Any, k: int = 10, measure: str = "adamic_adar", *, jobs: int | None = None
) -> pd.DataFrame:
    """Each node's `k` best non-neighbours by one measure. Walkers start from the source."""
    graph, (name,) = read_graph(graph), checked_measures([measure])
    require(1 <= k <= 1_000, "k must be from 1 to 1,000.")
    sources = np.arange(len(graph), dtype=np.int32)
    return listed(graph, sources, *Measurer(graph, walk_length(graph), jobs).best(sources, k, name))
