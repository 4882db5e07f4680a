"""What a learned link model sees of a pair of nodes."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from rowkin.data.graphs import Graph
from rowkin.network.diffusion import Spectrum, neighbour_mean, spectrum
from rowkin.network.links.measures import LOCAL_MEASURES, MEASURES, WALK_MEASURES, Measures
from rowkin.network.links.walk_kernels import COUNT, PROBABILITY
from rowkin.network.structure import node_measures
from rowkin.records import Array
from rowkin.runtime.parallel import blocks

FEATURE_GROUPS = (*MEASURES, "structure", "spectral", "attributes")

# The first few vectors tell large communities apart, and all of them smaller ones.
_SPECTRAL_RANKS = (8, 32)
# Each step multiplies by the whole matrix twice, so a large graph makes do with rougher vectors.
_SPECTRAL_STEPS = 6
_SPECTRAL_STEPS_IF_LARGE = 2
_EDGES_OF_A_LARGE_GRAPH = 1_000_000
# Each attribute that is compared on its own costs two features. The cosine sees them all.
_ATTRIBUTES_COMPARED = 12
# Both ends' vectors are copied for each pair, so only so many pairs are held at once.
_PAIRS_PER_BLOCK = 8_192

# Measures span orders of magnitude, so the model sees their logarithms. An offset below a measure's
# usual values keeps zero finite, and apart from them.
_LOCAL_OFFSET = 1e-3
_PROBABILITY_OFFSET = 1e-9
_WALK_OFFSET = 1e-12
# Keeps a cosine with a vector of zeros at zero.
_NORM_OFFSET = 1e-12


@dataclass(frozen=True)
class PairFeatures:
    """Features on one graph, which must not hold the edges that they describe."""

    measures: Measures
    groups: Collection[str]
    attributes: Array | None

    @property
    def graph(self) -> Graph:
        return self.measures.graph

    def of(self, first: Array, second: Array) -> Array:
        """A row for each pair."""
        return np.array(list(self._columns(first, second)), np.float32).T

    def _columns(self, first: Array, second: Array) -> Iterator[Array]:
        local_names = [name for name in LOCAL_MEASURES if name in self.groups]
        for scores in self.measures.local(first, second, local_names).values():
            yield np.log(scores + _LOCAL_OFFSET)
        yield from self._walk_columns(first, second)
        if "structure" in self.groups:
            yield from self._structure_columns(first, second)
        if "spectral" in self.groups:
            yield from _in_blocks(self._spectral_columns, first, second)
        if "attributes" in self.groups and self.attributes is not None:
            yield from _in_blocks(self._attribute_columns, first, second)

    def _walk_columns(self, first: Array, second: Array) -> Iterator[Array]:
        """Each measure, and its terms by length, so that the model can choose its own decay."""
        names = [name for name in WALK_MEASURES if name in self.groups]
        if not names:
            return
        walks = self.measures.walks(first, second)
        for name in names:
            yield np.log(self.measures.sum_walks(walks, name) + _WALK_OFFSET)
        if "katz" in names:
            # Lengths 3 to 5. One step would be the edge itself, and two are common neighbours.
            counts = walks[:, 2:5, COUNT].T
            yield from np.log1p(counts)
        if "rooted_pagerank" in names:
            probabilities = walks[:, 1:, PROBABILITY].T
            yield from np.log(probabilities + _PROBABILITY_OFFSET)
            # Walkers drift to strong nodes, so lengths 2 to 4 are also given net of strength.
            strength = self.measures.strength
            pair_strength = strength[first] + strength[second] + _PROBABILITY_OFFSET
            yield from np.log(probabilities[:3] / pair_strength + _WALK_OFFSET)

    def _structure_columns(self, first: Array, second: Array) -> Iterator[Array]:
        # A pair has no order, so its end of lower PageRank always comes first.
        structure, pagerank = self._node_structure
        is_in_order = pagerank[first] <= pagerank[second]
        yield from structure[np.where(is_in_order, first, second)].T
        yield from structure[np.where(is_in_order, second, first)].T
        yield self._components[first] == self._components[second]

    def _spectral_columns(self, first: Array, second: Array) -> list[Array]:
        """The pair's entry in a low-rank copy of the matrix, and the same as a cosine."""
        eigenvalues, vectors = self._spectrum
        first_vectors = vectors[first]
        second_vectors = vectors[second]
        columns = []
        for rank in _SPECTRAL_RANKS:
            left = first_vectors[:, :rank]
            right = second_vectors[:, :rank]
            weights = eigenvalues[:rank]
            product = (left * right) @ weights
            left_square = (left * left) @ np.abs(weights)
            right_square = (right * right) @ np.abs(weights)
            columns += [np.arcsinh(product), _cosine(product, left_square, right_square)]
        return columns

    def _attribute_columns(self, first: Array, second: Array) -> list[Array]:
        """Only what is the same for either order of the pair."""
        assert self.attributes is not None
        left = self.attributes[first]
        right = self.attributes[second]
        product = np.sum(left * right, axis=1)
        cosine = _cosine(product, np.sum(left**2, axis=1), np.sum(right**2, axis=1))
        left = left[:, :_ATTRIBUTES_COMPARED]
        right = right[:, :_ATTRIBUTES_COMPARED]
        return [cosine, *np.abs(left - right).T, *(left + right).T]

    @cached_property
    def _components(self) -> Array:
        # The matrix is symmetric, so these are the plain components, found without a transpose.
        _, components = connected_components(self.graph.matrix, connection="strong")
        return components

    @cached_property
    def _node_structure(self) -> tuple[Array, Array]:
        """The logarithms of each node's measures, and that of its PageRank on its own."""
        graph = self.graph
        table = node_measures(graph)
        table["pagerank"] *= len(graph)
        table["component_size"] = np.bincount(self._components)[self._components]
        table["neighbour_degree"] = neighbour_mean(graph, graph.degree[:, None].astype(float))[:, 0]
        structure = np.log1p(table.to_numpy(np.float32))
        return structure, structure[:, table.columns.get_loc("pagerank")]

    @cached_property
    def _spectrum(self) -> Spectrum:
        is_large = self.graph.n_edges >= _EDGES_OF_A_LARGE_GRAPH
        steps = _SPECTRAL_STEPS_IF_LARGE if is_large else _SPECTRAL_STEPS
        return spectrum(self.graph, rank=max(_SPECTRAL_RANKS), steps=steps)


def _cosine(product: Array, left_square: Array, right_square: Array) -> Array:
    return product / np.sqrt(left_square * right_square + _NORM_OFFSET)


def _in_blocks(
    columns_of: Callable[[Array, Array], list[Array]], first: Array, second: Array
) -> Array:
    pair_blocks = blocks(len(first), _PAIRS_PER_BLOCK)
    return np.hstack([columns_of(first[block], second[block]) for block in pair_blocks])
