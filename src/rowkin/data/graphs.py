"""An undirected graph in compressed rows, with the user's own ids."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.cells import as_text
from rowkin.findings import Finding, counted
from rowkin.records import Array

_WHOLE = r"0|-?[1-9][0-9]{0,17}"


def id_texts(ids: Any) -> pd.Series:
    """Ids as opaque text, but for surrounding spaces. The number 7 is the id "7"."""
    series = ids if isinstance(ids, pd.Series) else pd.Series(ids)
    if series.dtype != "str" and series.dtype.kind not in "iu":
        series = series.astype(object).map(as_text, na_action="ignore")
    return series.astype("str").fillna("").str.strip().reset_index(drop=True)


def number_ids(texts: pd.Series) -> tuple[Array, pd.Index]:
    """Each text's place among the distinct ids, in an order that ignores the order of rows."""
    codes, distinct = pd.factorize(texts)
    order = (
        np.argsort(distinct.astype("int64[pyarrow]").to_numpy(np.int64))
        if distinct.str.fullmatch(_WHOLE).all()
        else distinct.argsort()
    )
    return np.argsort(order).astype(np.int32)[codes], distinct[order]


def lookalikes(ids: pd.Index) -> list[Finding]:
    """Ids stay as they were typed, so a slip in typing one makes a second node.

    >>> lookalikes(pd.Index(["Ann", "Bob", "ann."]))[0].message[:30]
    "'Ann' and 'ann.' look like one"
    """
    texts = ids[~ids.str.isdecimal()].unique()
    keys = texts.str.normalize("NFKC").str.lower().str.rstrip(".")
    if not (repeats := keys.duplicated()).any():
        return []
    first, second = texts[keys == keys[repeats][0]][:2]
    message = (
        f"{first!r} and {second!r} look like one id, but count as two "
        f"({counted(repeats.sum(), 'such id')} in all). "
        "If they are the same, spell them alike."
    )
    return [Finding("similar_ids", message, "medium")]


@dataclass(frozen=True, repr=False, eq=False)
class Graph:
    """Node i is `ids[i]`, and its neighbours, rising, are `indices[indptr[i] : indptr[i + 1]]`.

    `weights` and `values` (times or edge labels) follow `indices`. In a two-mode graph `side` says
    which nodes are of the second mode.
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
    ) -> "Graph":
        """Drop self-loops, and merge repeats: to their mean weight and their least value."""
        size, rows = len(ids), np.flatnonzero(first != second)
        keys = pair_keys(first[rows], second[rows])
        if weights is None and values is None:
            keys.sort()
            keys = keys[np.diff(keys, prepend=-1) > 0]
        else:
            keys, merged = np.unique(keys, return_inverse=True)
            weights, values = (
                each if each is None else pd.Series(each[rows]).groupby(merged).agg(how).to_numpy()
                for each, how in ((weights, "mean"), (values, "min"))
            )
        findings = []
        if loops := len(first) - len(rows):
            findings.append(
                Finding("self_loops", f"Dropped {counted(loops, 'edge')} from a node to itself.")
            )
        if repeats := len(rows) - len(keys):
            findings.append(
                Finding(
                    "repeated_edges",
                    f"Merged {counted(repeats, 'edge')} given twice or in both directions. Edges "
                    "are undirected.",
                )
            )
        keys = np.concatenate([keys, keys >> 32 | (keys & 0xFFFFFFFF) << 32])
        if weights is None and values is None:
            keys.sort()
        else:
            order = np.argsort(keys)
            keys, (weights, values) = (
                keys[order],
                (each if each is None else np.tile(each, 2)[order] for each in (weights, values)),
            )
        return cls(
            ids,
            np.searchsorted(keys, np.arange(size + 1) << 32),
            keys.astype(np.int32),
            weights,
            values,
            findings=tuple(findings),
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
        """The node whose neighbour each of `indices` is."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.degree)

    def edges(self) -> tuple[Array, Array, Array]:
        """Each edge's lower end, its higher end, and its place in `indices`."""
        owners = self.owners
        places = np.flatnonzero(owners < self.indices)
        return owners[places], self.indices[places], places

    @cached_property
    def keys(self) -> Array:
        """The edges' `pair_keys`, rising."""
        return pair_keys(*self.edges()[:2])

    def has_edges(self, first: Array, second: Array) -> Array:
        keys = pair_keys(first, second)
        return np.append(self.keys, -1)[np.searchsorted(self.keys, keys)] == keys

    def keeping(self, kept: Array) -> "Graph":
        """The same nodes, with the edges that a mask in the order of `edges` keeps."""
        first, second, places = (each[kept] for each in self.edges())
        carried = (each if each is None else each[places] for each in (self.weights, self.values))
        return replace(Graph.of_pairs(self.ids, first, second, *carried), side=self.side)

    def with_nodes(self, ids: pd.Series, side: bool = False) -> "Graph":
        """Add, at the end and with no edges, those of the ids that are new."""
        new = pd.Index(ids[self.locate(ids, side) < 0].unique(), dtype="str")
        sides = None if self.side is None else np.append(self.side, np.full(len(new), side))
        return replace(
            self,
            ids=self.ids.append(new),
            indptr=np.pad(self.indptr, (0, len(new)), "edge"),
            side=sides,
        )

    @cached_property
    def matrix(self) -> Any:
        """The weighted adjacency matrix, in scipy's form."""
        from scipy.sparse import csr_array

        data = (
            np.ones(len(self.indices), np.float32)
            if self.weights is None
            else self.weights.astype(np.float32)
        )
        return csr_array((data, self.indices, self.indptr.astype(np.int32)), (len(self), len(self)))

    @cached_property
    def _by_number(self) -> Array | None:
        """The node of each small whole id, so that arrays of numbers need no text."""
        whole = np.flatnonzero(self.ids.str.fullmatch(_WHOLE))
        numbers = self.ids[whole].astype("int64[pyarrow]").to_numpy(np.int64)
        if (
            not len(whole)
            or numbers.min() < 0
            or numbers.max() > 20 * len(self) + 1_000
            or not self.ids.is_unique
        ):
            return None
        table = np.full(numbers.max() + 2, -1, np.int32)
        table[numbers] = whole
        return table

    def locate(self, ids: Any, side: bool = False) -> Array:
        """The node of each id, or -1. `side` matters only where both modes use the same id."""
        if (
            getattr(ids, "dtype", None) is not None
            and isinstance(ids.dtype, np.dtype)
            and ids.dtype.kind == "i"
            and (table := self._by_number) is not None
        ):
            return table[np.clip(np.asarray(ids), -1, len(table) - 1)]
        codes, distinct = pd.factorize(
            ids if isinstance(ids, np.ndarray | pd.Series | pd.Index) else pd.Series(ids),
            use_na_sentinel=False,
        )
        among = (
            np.arange(len(self))
            if self.side is None or self.ids.is_unique
            else np.flatnonzero(self.side == side)
        )
        return np.append(among, -1).astype(np.int32)[
            self.ids[among].get_indexer(id_texts(distinct))
        ][codes]


def pair_keys(first: Array, second: Array) -> Array:
    """One number for each unordered pair of nodes."""
    return np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
