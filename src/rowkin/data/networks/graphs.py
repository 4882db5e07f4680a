"""A graph in compressed sparse rows, with the user's own ids."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.ids import INTEGER_ID, as_integers, id_texts
from rowkin.data.networks.adjacency import (
    Adjacency,
    EdgeData,
    adjacency_of,
    arc_keys,
    is_among,
    pair_keys,
    symmetric_adjacency_of,
    without_repeats,
)
from rowkin.findings import Finding, counted
from rowkin.options.network import Repeats
from rowkin.records import Array

# A lookup table has an entry for every integer up to the largest id, so sparse ids go without one.
_LOOKUP_ENTRIES_PER_NODE = 20
_LOOKUP_SPARE_ENTRIES = 1_000


class EdgeArrays(NamedTuple):
    """Each edge once: its two ends, and its entry in the `indices` that it came from."""

    first: Array
    second: Array
    entries: Array


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Log:
    """Every row of a timed edge list, repeats included, from the earliest to the latest.

    With `is_date`, times are in the unit of a date column: days.
    """

    source: Array
    target: Array
    times: Array
    weights: Array | None = None
    signs: Array | None = None
    is_date: bool = False

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: Array | slice) -> Log:
        return replace(
            self,
            source=self.source[rows],
            target=self.target[rows],
            times=self.times[rows],
            weights=None if self.weights is None else self.weights[rows],
            signs=None if self.signs is None else self.signs[rows],
        )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Graph(Adjacency):
    """A graph without self-loops or repeated edges.

    Its own rows, `degree`, `matrix` and `edges` are the undirected view, in which an edge has two
    entries, one for each end. `out_links` and `in_links` are the directed views.

    Attributes
    ----------
    ids
        The id of each node, as text. Everything else knows a node by its index here.
    arcs
        In a directed graph, the targets of each node.
    is_direction_guessed
        Whether the graph has `arcs` only because some pairs were given both ways and others not.
    log
        The events behind the edges, if they have times.
    repeats
        How the weights of repeated edges were merged.
    side, kinds
        In a two-mode (bipartite) graph, whether each node is of the second kind, and the names of
        the two kinds.
    node_table
        The attributes that the source gave its nodes, with their ids in the first column.
    findings
        What was taken as what, and what was merged or dropped, in reading.
    """

    ids: pd.Index
    arcs: Adjacency | None = None
    is_direction_guessed: bool = False
    log: Log | None = None
    repeats: Repeats = "sum"
    side: Array | None = None
    kinds: tuple[str, str] = ("source", "target")
    node_table: pd.DataFrame | None = None
    findings: tuple[Finding, ...] = ()

    @classmethod
    def of_pairs(
        cls,
        ids: pd.Index,
        first: Array,
        second: Array,
        weights: Array | None = None,
        values: Array | None = None,
        *,
        signs: Array | None = None,
        directed: bool = False,
        repeats: Repeats = "sum",
    ) -> Graph:
        """Drop self-loops, and merge repeats. If `directed`, edges run from first to second."""
        is_link = first != second
        first, second = first[is_link], second[is_link]
        data = EdgeData(weights, values, signs).take(is_link)
        pairs = without_repeats(pair_keys(first, second), data, repeats)
        both_ways = symmetric_adjacency_of(len(ids), *pairs)
        arcs = None
        if directed:
            arcs = adjacency_of(len(ids), *without_repeats(arc_keys(first, second), data, repeats))
        return cls(
            ids=ids,
            indptr=both_ways.indptr,
            indices=both_ways.indices,
            **both_ways.data._asdict(),
            arcs=arcs,
            repeats=repeats,
        )

    def __repr__(self) -> str:
        return f"<Graph of {self.size_in_words}>"

    @property
    def size_in_words(self) -> str:
        edges = counted(self.n_links, "directed edge" if self.is_directed else "edge")
        return f"{counted(len(self), 'node')} and {edges}"

    @property
    def is_directed(self) -> bool:
        return self.arcs is not None

    @property
    def n_edges(self) -> int:
        """How many pairs of nodes are linked, either way or both."""
        return len(self.indices) // 2

    @property
    def n_links(self) -> int:
        """The length of `links`."""
        return self.n_edges if self.arcs is None else len(self.arcs.indices)

    @property
    def out_links(self) -> Adjacency:
        """Whom each node points to. An undirected edge points both ways."""
        return self if self.arcs is None else self.arcs

    @property
    def in_links(self) -> Adjacency:
        """Who points to each node."""
        return self if self.arcs is None else self._reversed_arcs

    @cached_property
    def _reversed_arcs(self) -> Adjacency:
        return self.out_links.transposed()

    def undirected(self) -> Graph:
        return replace(self, arcs=None, is_direction_guessed=False) if self.is_directed else self

    def edges(self) -> EdgeArrays:
        """Each linked pair once, with its lower end first."""
        owners = self.owners
        entries = np.flatnonzero(owners < self.indices)
        return EdgeArrays(owners[entries], self.indices[entries], entries)

    def links(self) -> EdgeArrays:
        """Each arc's source, target and entry in `out_links`. Without direction, `edges`."""
        if self.arcs is None:
            return self.edges()
        return EdgeArrays(self.arcs.owners, self.arcs.indices, np.arange(self.n_links))

    @cached_property
    def keys(self) -> Array:
        """The `pair_keys` of the edges, which rise in the order of `edges`."""
        first, second, _ = self.edges()
        return pair_keys(first, second)

    @cached_property
    def link_keys(self) -> Array:
        """The `keys_of` the links, which rise in the order of `links`."""
        return self.keys if self.arcs is None else arc_keys(self.arcs.owners, self.arcs.indices)

    def keys_of(self, source: Array, target: Array) -> Array:
        """One number for each pair, whose order matters only in a directed graph."""
        return arc_keys(source, target) if self.is_directed else pair_keys(source, target)

    def has_edges(self, first: Array, second: Array) -> Array:
        """Whether each pair is linked, either way."""
        return is_among(pair_keys(first, second), self.keys)

    def has_links(self, source: Array, target: Array) -> Array:
        """Whether each source points to its target."""
        return is_among(self.keys_of(source, target), self.link_keys)

    def with_links(self, source: Array, target: Array, data: EdgeData) -> Graph:
        """The same nodes, with other edges, directed if these are, and with no log."""
        graph = Graph.of_pairs(
            self.ids,
            source,
            target,
            **data._asdict(),
            directed=self.is_directed,
            repeats=self.repeats,
        )
        return replace(graph, side=self.side, kinds=self.kinds)

    def link_subgraph(self, is_kept: Array) -> Graph:
        """All the nodes, with the links that a mask in the order of `links` keeps."""
        source, target, entries = (column[is_kept] for column in self.links())
        return self.with_links(source, target, self.out_links.data.take(entries))

    def edge_subgraph(self, is_kept: Array) -> Graph:
        """All the nodes, with the pairs that a mask in the order of `edges` keeps, both ways."""
        if self.is_directed:
            source, target, _ = self.links()
            is_kept = is_among(pair_keys(source, target), self.keys[is_kept])
        return self.link_subgraph(is_kept)

    def of_log(self, log: Log) -> Graph:
        """All the nodes, with the edges that some events make, such as the earlier ones."""
        data = EdgeData(log.weights, log.times, log.signs)
        return replace(self.with_links(log.source, log.target, data), log=log)

    def with_nodes(self, ids: pd.Series, side: bool = False) -> Graph:
        """Add, at the end and with no edges, those of the ids that are new."""
        is_new = self.locate(ids, side) < 0
        new_ids = pd.Index(ids[is_new].unique(), dtype="str")
        sides = None if self.side is None else np.append(self.side, np.full(len(new_ids), side))

        def padded(rows: Adjacency) -> Array:
            return np.pad(rows.indptr, (0, len(new_ids)), "edge")

        arcs = None if self.arcs is None else replace(self.arcs, indptr=padded(self.arcs))
        return replace(
            self, ids=self.ids.append(new_ids), indptr=padded(self), arcs=arcs, side=sides
        )

    def kinds_of(self, nodes: Array | slice) -> Array | None:
        """The name of each node's kind, in a two-mode graph."""
        return None if self.side is None else np.where(self.side[nodes], *self.kinds[::-1])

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
