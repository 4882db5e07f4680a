"""What a learned link model sees of a pair, and the non-edges that it learns from."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from rowkin.data.graphs import Graph, pair_keys
from rowkin.network.measures import LOCAL, MEASURES, WALKS, Measurer
from rowkin.network.structure import neighbour_mean, node_measures, spectrum
from rowkin.prepare.features import Feature, Features
from rowkin.records import Array
from rowkin.runtime.parallel import blocks

INPUTS = (*MEASURES, "structure", "spectral", "attributes")
_RANK = 32
_COLUMNS_COMPARED = 12


@dataclass(frozen=True)
class PairFeatures:
    """Features on one graph, which must not hold the edges that they describe."""

    measurer: Measurer
    inputs: Collection[str]
    attributes: Array | None

    @cached_property
    def _nodes(self) -> tuple[Array, Array]:
        graph = self.measurer.graph
        table, component = (
            node_measures(graph),
            connected_components(graph.matrix, connection="strong")[1],
        )
        table["pagerank"] *= len(graph)
        table["component"] = np.bincount(component)[component]
        table["neighbours"] = neighbour_mean(graph, 1.0 * graph.degree[:, None])[:, 0]
        return np.log1p(table.to_numpy(np.float32)), component

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        graph = self.measurer.graph
        return spectrum(graph, _RANK, 6 if graph.n_edges < 1_000_000 else 2)

    def _columns(self, first: Array, second: Array) -> Iterator[Array]:
        measurer = self.measurer
        if names := [name for name in LOCAL if name in self.inputs]:
            yield from (
                np.log(each + 1e-3) for each in measurer.local(first, second, names).values()
            )
        if names := [name for name in WALKS if name in self.inputs]:
            walks = measurer.walks(first, second)
            yield from (np.log(measurer.of_walks(walks, name) + 1e-12) for name in names)
            yield from np.log1p(walks[:, 2:5, 0].T) if "katz" in names else ()
            if "rooted_pagerank" in names:
                yield from np.log(walks[:, 1:, 1].T + 1e-9)
                yield from np.log(
                    walks[:, 1:4, 1].T / (measurer.out[first] + measurer.out[second] + 1e-9) + 1e-12
                )
        if "structure" in self.inputs:
            table, component = self._nodes
            is_lower = (table[first, 3] <= table[second, 3])[:, None]
            yield from np.hstack(
                [
                    np.where(is_lower, table[first], table[second]),
                    np.where(is_lower, table[second], table[first]),
                ]
            ).T
            yield component[first] == component[second]
        if "spectral" in self.inputs:
            yield from _by_blocks(self._spectral, first, second)
        if "attributes" in self.inputs and self.attributes is not None:
            yield from _by_blocks(self._likeness, first, second)

    def _spectral(self, first: Array, second: Array) -> list[Array]:
        values, vectors = self._spectrum
        own, other, found = vectors[first], vectors[second], []
        for rank in (_RANK // 4, _RANK):
            a, b, weights = own[:, :rank], other[:, :rank], values[:rank]
            product = (a * b) @ weights
            found += [
                np.arcsinh(product),
                product / np.sqrt((a * a) @ np.abs(weights) * ((b * b) @ np.abs(weights)) + 1e-12),
            ]
        return found

    def _likeness(self, first: Array, second: Array) -> list[Array]:
        assert self.attributes is not None
        own, other = self.attributes[first], self.attributes[second]
        cosine = np.sum(own * other, 1) / np.sqrt(np.sum(own**2, 1) * np.sum(other**2, 1) + 1e-12)
        own, other = own[:, :_COLUMNS_COMPARED], other[:, :_COLUMNS_COMPARED]
        return [cosine, *np.abs(own - other).T, *(own + other).T]

    def __call__(self, first: Array, second: Array) -> Features:
        values = np.array(list(self._columns(first, second)), np.float32).T
        return Features(
            values, tuple(Feature(str(place), str(place)) for place in range(values.shape[1]))
        )


def _by_blocks(
    function: Callable[[Array, Array], list[Array]], first: Array, second: Array
) -> Array:
    return np.hstack([function(first[part], second[part]) for part in blocks(len(first), 8_192)])


def non_edges(
    graph: Graph,
    count: int,
    random: np.random.Generator,
    *,
    taken: Array | None = None,
    degree: Array | None = None,
) -> Array:
    """The keys of up to `count` distinct pairs that are no edge of `graph` and not yet `taken`.

    Ends are drawn uniformly, or in proportion to `degree`. In a two-mode graph they cross modes.
    """
    mass = np.ones(len(graph)) if degree is None else degree + 1e-9
    masses = [mass, mass] if graph.side is None else [mass * ~graph.side, mass * graph.side]
    keys = np.zeros(0, np.int64)
    for _ in range(12):
        first, second = (
            random.choice(len(graph), 2 * count + 50, p=each / each.sum()) for each in masses
        )
        drawn = pair_keys(first, second)[(first != second) & ~graph.has_edges(first, second)]
        keys = pd.unique(
            np.append(keys, drawn if taken is None else drawn[~pd.Series(drawn).isin(taken)])
        )
        if len(keys) >= count:
            break
    return keys[:count]


def ends_of(keys: Array) -> tuple[Array, Array]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)
