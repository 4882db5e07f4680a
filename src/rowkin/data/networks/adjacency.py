"""Each node's neighbours in compressed sparse rows, and the merging of repeated edges."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rowkin.options.network import Repeats
from rowkin.records import Array

# A pair's key holds one node in its upper half and the other in its lower half.
_NODE_BITS = 32


def arc_keys(source: Array, target: Array) -> Array:
    """One number for each ordered pair of nodes. Keys sort by the source, then the target."""
    return source.astype(np.int64) << _NODE_BITS | target


def pair_keys(first: Array, second: Array) -> Array:
    """One number for each unordered pair of nodes. Keys sort by the lower node, then the higher."""
    return arc_keys(np.minimum(first, second), np.maximum(first, second))


def pair_ends(keys: Array) -> tuple[Array, Array]:
    """The two nodes behind each of some `arc_keys`, or the lower and higher of `pair_keys`.

    >>> [ends.tolist() for ends in pair_ends(pair_keys(np.array([5, 1]), np.array([2, 3])))]
    [[2, 1], [5, 3]]
    """
    return (keys >> _NODE_BITS).astype(np.int32), keys.astype(np.int32)


def is_among(keys: Array, rising: Array) -> Array:
    # A key past the last one lands on the sentinel.
    return np.append(rising, -1)[np.searchsorted(rising, keys)] == keys


class EdgeData(NamedTuple):
    """What some edges carry. See `Adjacency`."""

    weights: Array | None = None
    values: Array | None = None
    signs: Array | None = None

    @property
    def is_empty(self) -> bool:
        return all(column is None for column in self)

    def take(self, rows: Array) -> EdgeData:
        return EdgeData(*(None if column is None else column[rows] for column in self))


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Adjacency:
    """The neighbours of each node.

    Attributes
    ----------
    indptr, indices
        The neighbours of a node are ``indices[indptr[node] : indptr[node + 1]]``, in rising order.
    weights
        The weight of each entry of `indices`, above zero, if there are any.
    values
        Its earliest time, or its edge label.
    signs
        Its sign: 1 or -1.
    """

    indptr: Array
    indices: Array
    weights: Array | None = None
    values: Array | None = None
    signs: Array | None = None

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def degree(self) -> Array:
        return np.diff(self.indptr)

    @property
    def owners(self) -> Array:
        """The row of each entry: the node whose neighbour each of `indices` is."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.degree)

    @property
    def data(self) -> EdgeData:
        return EdgeData(self.weights, self.values, self.signs)

    def weights_at(self, entries: Array) -> Array | None:
        return None if self.weights is None else self.weights[entries]

    @cached_property
    def matrix(self) -> Any:
        """The weighted adjacency matrix, without signs, as a scipy array in single precision."""
        from scipy.sparse import csr_array

        if self.weights is None:
            weights = np.ones(len(self.indices), np.float32)
        else:
            weights = self.weights.astype(np.float32)
        # With a wider `indptr`, scipy would copy `indices` to match it.
        indptr = self.indptr.astype(np.int32)
        return csr_array((weights, self.indices, indptr), shape=(len(self), len(self)))

    def transposed(self) -> Adjacency:
        return adjacency_of(len(self), arc_keys(self.indices, self.owners), self.data)


def adjacency_of(n_nodes: int, keys: Array, data: EdgeData) -> Adjacency:
    """The rows of some distinct `arc_keys`, which this may reorder."""
    if data.is_empty:
        # With nothing to carry along, the keys can be sorted in place.
        keys.sort()
    else:
        order = np.argsort(keys)
        keys, data = keys[order], data.take(order)
    return Adjacency(
        indptr=np.searchsorted(keys, np.arange(n_nodes + 1) << _NODE_BITS),
        indices=keys.astype(np.int32),
        **data._asdict(),
    )


def symmetric_adjacency_of(n_nodes: int, keys: Array, data: EdgeData) -> Adjacency:
    """The rows of some distinct `pair_keys`: each has an entry at both of its ends."""
    lower, higher = pair_ends(keys)
    twice = EdgeData(*(None if column is None else np.tile(column, 2) for column in data))
    return adjacency_of(n_nodes, np.concatenate([keys, arc_keys(higher, lower)]), twice)


def without_repeats(keys: Array, data: EdgeData, repeats: Repeats) -> tuple[Array, EdgeData]:
    """Each key once, with its weights merged, its least value and its commoner sign.

    A tie of signs goes to the negative, which is the rarer and the more telling. This may reorder
    `keys`.
    """
    if data.is_empty:
        keys.sort()
        return keys[np.diff(keys, prepend=-1) > 0], data
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    weights, values, signs = data.take(order)
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    if weights is not None:
        merge = np.maximum if repeats == "max" else np.add
        weights = merge.reduceat(weights.astype(float), starts)
        if repeats == "mean":
            weights /= np.diff(starts, append=len(keys))
    if values is not None:
        values = np.minimum.reduceat(values, starts)
    if signs is not None:
        balance = np.add.reduceat(signs, starts, dtype=np.int64)
        signs = np.where(balance > 0, 1, -1).astype(np.int8)
    return keys[starts], EdgeData(weights, values, signs)
