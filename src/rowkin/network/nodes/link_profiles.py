"""Learn from which neighbours a node has, whatever their labels are.

Two pages that point to the same pages are alike, even if they point to pages unlike themselves.
See Zheleva and Getoor (2009), To join or not to join, whose LINK is a regression on the rows of
the adjacency matrix.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import njit

from rowkin.data.networks.adjacency import Adjacency
from rowkin.network.diffusion import TINY
from rowkin.network.nodes.visible import VisibleLabels
from rowkin.records import Array

# Where a tenth of the nodes are labelled, so many still hold several labels.
_N_NEAREST = 64
# A node that is 2% less similar than the nearest counts half. The regression is the blunt view.
_SHARPNESS = 32
# Finding the nearest walks every pair of nodes that share a neighbour. Beyond so many pairs, the
# commonest neighbours, which tell least, are passed over.
_MOST_PAIRS_WALKED = 200_000_000
# Profiles have unit length, so this shrinks the label of a lone exact match by half.
_RIDGE_PENALTY = 1.0
# Stopping early only shrinks a little more, and each step passes twice over the edges.
_SOLVER_STEPS = 10


@dataclass(frozen=True)
class LinkProfiles:
    """Each node as the set of its `links`, in which a rare neighbour counts for more."""

    links: Adjacency

    def among_nearest(self, labels: VisibleLabels, nodes: Array) -> Array:
        """The deviation of the most similar labelled nodes, times their cosine similarity."""
        nearest, similarity = (array[nodes] for array in self._nearest)
        similarity = similarity * (labels.volume[nearest] > 0)
        highest = similarity.max(axis=1, keepdims=True)
        weights = (similarity / np.maximum(highest, TINY)) ** _SHARPNESS
        summed = np.einsum("nk,nko->no", weights, labels.signal[nearest])
        return highest * summed[:, :-1] / np.maximum(summed[:, -1:], TINY)

    def by_regression(self, labels: VisibleLabels, nodes: Array) -> Array:
        """A weighted ridge regression on the profiles, by conjugate gradients on its dual."""
        root_volume = np.sqrt(labels.volume[labels.nodes])[:, None]
        train = self._profiles[labels.nodes].multiply(root_volume).tocsr()
        transposed = train.T
        residual = root_volume * labels.deviations[labels.nodes]
        direction = residual
        dual = np.zeros_like(residual)
        size = np.sum(residual**2, axis=0)
        for _ in range(_SOLVER_STEPS):
            image = train @ (transposed @ direction) + _RIDGE_PENALTY * direction
            step = size / np.maximum(np.sum(direction * image, axis=0), TINY)
            dual += step * direction
            residual = residual - step * image
            previous_size, size = size, np.sum(residual**2, axis=0)
            direction = residual + size / np.maximum(previous_size, TINY) * direction
        return self._profiles[nodes] @ (transposed @ dual)

    @cached_property
    def _profiles(self) -> Any:
        """The adjacency matrix as tf-idf: a row of unit length for each node that has a link."""
        links = self.links
        n_linking = np.bincount(links.indices, minlength=len(links))
        rarity = np.log1p(len(links) / np.maximum(n_linking, 1))
        entries = links.matrix.data * rarity[links.indices]
        owners = links.owners
        lengths = np.sqrt(np.bincount(owners, entries**2, minlength=len(links)))
        profiles = links.matrix.copy()
        profiles.data[:] = entries / np.maximum(lengths[owners], TINY)
        return profiles

    @cached_property
    def _nearest(self) -> tuple[Array, Array]:
        rows = self._profiles
        columns = rows.T.tocsr()
        sizes = np.sort(np.diff(columns.indptr)).astype(float)
        largest = sizes[np.cumsum(sizes**2) <= _MOST_PAIRS_WALKED].max(initial=0)
        return _most_similar(
            (rows.indptr, rows.indices, rows.data),
            (columns.indptr, columns.indices, columns.data),
            largest,
        )


@njit(cache=True, nogil=True)
def _most_similar(
    rows: tuple[Array, Array, Array], columns: tuple[Array, Array, Array], largest_column: float
) -> tuple[Array, Array]:
    """For each row, the others of highest dot product, and those products. Spare places hold 0."""
    row_starts, row_indices, row_values = rows
    column_starts, column_indices, column_values = columns
    n_nodes = len(row_starts) - 1
    nearest = np.zeros((n_nodes, _N_NEAREST), np.int32)
    similarity = np.zeros((n_nodes, _N_NEAREST), np.float32)
    products = np.zeros(n_nodes, np.float32)
    met_by = np.full(n_nodes, -1, np.int32)
    met = np.empty(n_nodes, np.int32)
    for node in range(n_nodes):
        n_met = 0
        # As if met already, so that a node is never among its own nearest.
        met_by[node] = node
        for entry in range(row_starts[node], row_starts[node + 1]):
            start, stop = column_starts[row_indices[entry]], column_starts[row_indices[entry] + 1]
            if stop - start > largest_column:
                continue
            for back in range(start, stop):
                other = column_indices[back]
                if met_by[other] != node:
                    met_by[other] = node
                    products[other] = 0
                    met[n_met] = other
                    n_met += 1
                products[other] += row_values[entry] * column_values[back]
        for other in met[:n_met]:
            _insert(nearest[node], similarity[node], other, products[other])
    return nearest, similarity


@njit(cache=True, nogil=True)
def _insert(nodes: Array, values: Array, node: int, value: float) -> None:
    """Into a list that falls by value, whose last entry then drops out."""
    place = len(values) - 1
    if value <= values[place]:
        return
    while place and values[place - 1] < value:
        nodes[place] = nodes[place - 1]
        values[place] = values[place - 1]
        place -= 1
    nodes[place] = node
    values[place] = value
