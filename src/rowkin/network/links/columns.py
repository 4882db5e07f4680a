"""Pieces that several kinds of pair feature share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowkin.data.networks.graphs import Graph
from rowkin.network.diffusion import Spectrum, spectrum
from rowkin.records import Array
from rowkin.runtime.parallel import blocks

# Measures span orders of magnitude, so the model sees their logarithms. An offset below a measure's
# usual values keeps zero finite, and apart from them.
LOCAL_OFFSET = 1e-3
PROBABILITY_OFFSET = 1e-9
WALK_OFFSET = 1e-12
# Keeps a cosine with a vector of zeros at zero.
_NORM_OFFSET = 1e-12

# The first few vectors tell large communities apart, and all of them smaller ones.
_SPECTRAL_RANKS = (8, 32)
# Each step multiplies by the whole matrix twice, so a large graph makes do with rougher vectors.
_SPECTRAL_STEPS = 6
_SPECTRAL_STEPS_IF_LARGE = 2
# Both ends' vectors are copied for each pair, so only so many pairs are held at once.
_PAIRS_PER_BLOCK = 8_192


@dataclass(frozen=True)
class LowRank:
    """A low-rank copy of a graph's matrix."""

    graph: Graph
    is_large: bool = False

    def columns(self, first: Array, second: Array) -> Array:
        """For each rank, the pair's entry, and the same as a cosine."""
        return in_blocks(self._columns, first, second)

    def _columns(self, first: Array, second: Array) -> list[Array]:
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
            columns += [np.arcsinh(product), cosine(product, left_square, right_square)]
        return columns

    @cached_property
    def _spectrum(self) -> Spectrum:
        steps = _SPECTRAL_STEPS_IF_LARGE if self.is_large else _SPECTRAL_STEPS
        return spectrum(self.graph, rank=max(_SPECTRAL_RANKS), steps=steps)


def cosine(product: Array, left_square: Array, right_square: Array) -> Array:
    return product / np.sqrt(left_square * right_square + _NORM_OFFSET)


def in_blocks(
    columns_of: Callable[[Array, Array], list[Array]], first: Array, second: Array
) -> Array:
    pair_blocks = blocks(len(first), _PAIRS_PER_BLOCK)
    return np.hstack([columns_of(first[block], second[block]) for block in pair_blocks])


def link_numbers(graph: Graph, source: Array, target: Array) -> Array:
    """Each pair's place among the graph's `links`, or -1."""
    keys = graph.keys_of(source, target)
    places = np.minimum(np.searchsorted(graph.link_keys, keys), graph.n_links - 1)
    return np.where(graph.link_keys[places] == keys, places, -1)


def in_order(graph: Graph, rank: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """The ends of each pair, so that one without direction looks the same from either end.

    They go by their kind if there are two, and otherwise by their `rank`.
    """
    if graph.is_directed:
        return first, second
    rank = rank if graph.side is None else graph.side
    is_in_order = rank[first] <= rank[second]
    return np.where(is_in_order, first, second), np.where(is_in_order, second, first)
