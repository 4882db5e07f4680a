"""An undirected graph in compressed sparse rows, with the user's own ids."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.ids import INTEGER_ID, as_integers, id_texts
from rowkin.findings import Finding, counted
from rowkin.records import Array

# A pair's key holds one node in its upper half and the other in its lower half.
_NODE_BITS = 32
_LOWER_HALF = 2**_NODE_BITS - 1
# A lookup table has an entry for every integer up to the largest id, so sparse ids go without one.
_LOOKUP_ENTRIES_PER_NODE = 20
_LOOKUP_SPARE_ENTRIES = 1_000


def pair_keys(first: Array, second: Array) -> Array:
    """One number for each unordered pair of nodes. Keys sort by the lower node, then the higher."""
    return np.minimum(first, second).astype(np.int64) << _NODE_BITS | np.maximum(first, second)


def pair_ends(keys: Array) -> tuple[Array, Array]:
    """The lower and the higher node behind each of some `pair_keys`.

    >>> [ends.tolist() for ends in pair_ends(pair_keys(np.array([5, 1]), np.array([2, 3])))]
    [[2, 1], [5, 3]]
    """
    return (keys >> _NODE_BITS).astype(np.int32), keys.astype(np.int32)


class EdgeArrays(NamedTuple):
    """Each edge once: its lower end, its higher end, and its entry in the graph's `indices`."""

    first: Array
    second: Array
    entries: Array


@dataclass(frozen=True, repr=False, eq=False)
class Graph:
    """An undirected graph without self-loops or repeated edges.

    Attributes
    ----------
    ids
        The id of each node, as text. Everything else knows a node by its index here.
    indptr, indices
        The neighbours of a node are ``indices[indptr[node] : indptr[node + 1]]``, in rising order.
        So an edge has two entries, one for each end.
    weights, values
        The weight of each entry, and its time or its edge label, if there are any.
    side
        In a two-mode (bipartite) graph, whether each node is of the second mode.
    findings
        What was merged or dropped in reading.
    """

    ids: pd.Index
    indptr: Array
    indices: Array
    weights: Array | None = None
    values: Array | None = None
    side: Array | None = None
    findings: tuple[Finding, ...] = ()

    @classmethod
    def of_pairs(
        cls,
        ids: pd.Index,
        first: Array,
        second: Array,
        weights: Array | None = None,
        values: Array | None = None,
    ) -> Graph:
        """Drop self-loops, and merge repeats: to their mean weight and their least value."""
        rows = np.flatnonzero(first != second)
        keys = pair_keys(first[rows], second[rows])
        if weights is None and values is None:
            # With nothing to carry along, the keys can be sorted in place.
            keys.sort()
            keys = keys[np.diff(keys, prepend=-1) > 0]
            keys = _in_both_directions(keys)
            keys.sort()
        else:
            keys, edge_of_row = np.unique(keys, return_inverse=True)
            keys = _in_both_directions(keys)
            order = np.argsort(keys)
            keys = keys[order]

            def by_entry(column: Array, aggregate: str) -> Array:
                by_edge = pd.Series(column[rows]).groupby(edge_of_row).agg(aggregate).to_numpy()
                return np.tile(by_edge, 2)[order]

            weights = None if weights is None else by_entry(weights, "mean")
            values = None if values is None else by_entry(values, "min")
        n_loops = len(first) - len(rows)
        n_repeats = len(rows) - len(keys) // 2
        return cls(
            ids=ids,
            indptr=np.searchsorted(keys, np.arange(len(ids) + 1) << _NODE_BITS),
            indices=keys.astype(np.int32),
            weights=weights,
            values=values,
            findings=_cleaning_findings(n_loops, n_repeats),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Graph of {counted(len(self), 'node')} and {counted(self.n_edges, 'edge')}>"

    @property
    def n_edges(self) -> int:
        return len(self.indices) // 2

    @cached_property
    def degree(self) -> Array:
        return np.diff(self.indptr)

    @property
    def owners(self) -> Array:
        """The row of each entry: the node whose neighbour each of `indices` is."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.degree)

    def edges(self) -> EdgeArrays:
        owners = self.owners
        entries = np.flatnonzero(owners < self.indices)
        return EdgeArrays(owners[entries], self.indices[entries], entries)

    def weights_at(self, entries: Array) -> Array | None:
        return None if self.weights is None else self.weights[entries]

    @cached_property
    def keys(self) -> Array:
        """The `pair_keys` of the edges, which rise in the order of `edges`."""
        first, second, _ = self.edges()
        return pair_keys(first, second)

    def has_edges(self, first: Array, second: Array) -> Array:
        keys = pair_keys(first, second)
        # A key past the last edge lands on the sentinel.
        candidates = np.append(self.keys, -1)
        return candidates[np.searchsorted(self.keys, keys)] == keys

    def edge_subgraph(self, is_kept: Array) -> Graph:
        """All the nodes, with the edges that a mask in the order of `edges` keeps."""
        first, second, entries = (column[is_kept] for column in self.edges())
        values = None if self.values is None else self.values[entries]
        subgraph = Graph.of_pairs(self.ids, first, second, self.weights_at(entries), values)
        return replace(subgraph, side=self.side)

    def with_nodes(self, ids: pd.Series, side: bool = False) -> Graph:
        """Add, at the end and with no edges, those of the ids that are new."""
        is_new = self.locate(ids, side) < 0
        new_ids = pd.Index(ids[is_new].unique(), dtype="str")
        sides = None if self.side is None else np.append(self.side, np.full(len(new_ids), side))
        return replace(
            self,
            ids=self.ids.append(new_ids),
            indptr=np.pad(self.indptr, (0, len(new_ids)), "edge"),
            side=sides,
        )

    @cached_property
    def matrix(self) -> Any:
        """The weighted adjacency matrix, as a scipy array in single precision."""
        from scipy.sparse import csr_array

        if self.weights is None:
            weights = np.ones(len(self.indices), np.float32)
        else:
            weights = self.weights.astype(np.float32)
        # With a wider `indptr`, scipy would copy `indices` to match it.
        indptr = self.indptr.astype(np.int32)
        return csr_array((weights, self.indices, indptr), shape=(len(self), len(self)))

    def locate(self, ids: Any, side: bool = False) -> Array:
        """The node of each id, or -1. `side` matters only where both modes use the same id."""
        dtype = getattr(ids, "dtype", None)
        are_integers = isinstance(dtype, np.dtype) and dtype.kind == "i"
        if are_integers and self._node_by_integer is not None:
            # An id out of range, on either side, reads the table's last entry.
            last = len(self._node_by_integer) - 1
            return self._node_by_integer[np.clip(np.asarray(ids), -1, last)]

        if not isinstance(ids, np.ndarray | pd.Series | pd.Index):
            ids = pd.Series(ids)
        codes, distinct = pd.factorize(ids, use_na_sentinel=False)
        if self.side is None or self.ids.is_unique:
            candidates = np.arange(len(self))
        else:
            candidates = np.flatnonzero(self.side == side)
        matches = self.ids[candidates].get_indexer(id_texts(distinct))
        nodes = np.append(candidates, -1).astype(np.int32)[matches]
        return nodes[codes]

    @cached_property
    def _node_by_integer(self) -> Array | None:
        """A lookup table that ends in -1, so that arrays of integers need not become text."""
        nodes = np.flatnonzero(self.ids.str.fullmatch(INTEGER_ID))
        if not len(nodes) or not self.ids.is_unique:
            return None
        integers = as_integers(self.ids[nodes])
        limit = _LOOKUP_ENTRIES_PER_NODE * len(self) + _LOOKUP_SPARE_ENTRIES
        if integers.min() < 0 or integers.max() > limit:
            return None
        table = np.full(integers.max() + 2, -1, np.int32)
        table[integers] = nodes
        return table


def _in_both_directions(keys: Array) -> Array:
    swapped = keys >> _NODE_BITS | (keys & _LOWER_HALF) << _NODE_BITS
    return np.concatenate([keys, swapped])


def _cleaning_findings(n_loops: int, n_repeats: int) -> tuple[Finding, ...]:
    findings = []
    if n_loops:
        message = f"Dropped {counted(n_loops, 'edge')} from a node to itself."
        findings.append(Finding("self_loops", message))
    if n_repeats:
        message = (
            f"Merged {counted(n_repeats, 'edge')} given twice or in both directions. "
            "Edges are undirected."
        )
        findings.append(Finding("repeated_edges", message))
    return tuple(findings)
