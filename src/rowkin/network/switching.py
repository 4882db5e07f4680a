"""Random graphs in which every node keeps its links of each kind: out, in and mutual.

`rewiring` treats a mutual link as two arcs, and so breaks nearly all of them. Beside such a graph,
any pattern with a mutual link would seem remarkable.
"""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from rowkin.data.adjacency import arc_keys, is_among, pair_keys
from rowkin.data.graphs import Graph
from rowkin.network.pair_table import add_key, has_key, key_of, remove_key, table_of
from rowkin.records import Array
from rowkin.runtime.inlining import inlined

# Swaps cannot turn a directed triangle round, so this share of the moves of arcs try that.
_SHARE_OF_REVERSALS = 1 / 8


@dataclass(frozen=True, kw_only=True, eq=False)
class Links:
    """Each linked pair of nodes once. Without direction, every link is mutual.

    The `n_arcs` one-way links come first, and run from `first` to `second`. In a two-mode graph,
    the first `n_forward` of those start in the first mode, and so does every mutual link.
    """

    first: Array
    second: Array
    n_forward: int
    n_arcs: int
    is_two_mode: bool

    @classmethod
    def of(cls, graph: Graph) -> Links:
        first, second, _ = graph.links()
        is_mutual = np.ones(len(first), bool)
        if graph.is_directed:
            is_mutual = graph.has_links(second, first)
        is_backward = np.zeros(len(first), bool) if graph.side is None else graph.side[first]
        forward = np.flatnonzero(~is_mutual & ~is_backward)
        backward = np.flatnonzero(~is_mutual & is_backward)
        mutual = np.flatnonzero(is_mutual & (first < second))
        first, second = np.where(is_mutual & is_backward, (second, first), (first, second))
        order = np.concatenate([forward, backward, mutual])
        return cls(
            first=first[order].astype(np.int32),
            second=second[order].astype(np.int32),
            n_forward=len(forward),
            n_arcs=len(forward) + len(backward),
            is_two_mode=graph.side is not None,
        )

    def __len__(self) -> int:
        return len(self.first)

    @property
    def is_mutual(self) -> Array:
        return np.arange(len(self)) >= self.n_arcs

    def switched(self, random: np.random.Generator, swaps_per_edge: float) -> Links:
        """The links after random moves that keep each node's number of each kind, and its mode.

        Every move is as likely as the one that undoes it, and a refused move counts as one. So the
        chain is reversible, and in the long run all graphs that it can reach are equally likely.

        References
        ----------
        Milo and others (2002), Network motifs: simple building blocks of complex networks.
        """
        first, second = self.first.copy(), self.second.copy()
        if len(self):
            groups = np.array([0, self.n_forward, self.n_arcs, len(self)])
            # With one mode the arcs are in the order of their first ends, which no move changes.
            n_nodes = max(first.max(), second.max()) + 1
            arc_starts = np.cumsum(np.bincount(first[: self.n_arcs] + 1, minlength=n_nodes + 1))
            n_moves = int(swaps_per_edge * len(self))
            _move(first, second, groups, arc_starts, self.is_two_mode, n_moves, random)
        return replace(self, first=first, second=second)

    def n_absent_from(self, other: Links) -> Array:
        """How many of these arcs, and how many of these mutual links, the other links lack."""
        pairs = zip(self._rising_keys(), other._rising_keys(), strict=True)
        return np.array([np.sum(~is_among(own, theirs)) for own, theirs in pairs])

    def _rising_keys(self) -> tuple[Array, Array]:
        arcs, mutual = slice(self.n_arcs), slice(self.n_arcs, None)
        return (
            np.sort(arc_keys(self.first[arcs], self.second[arcs])),
            np.sort(pair_keys(self.first[mutual], self.second[mutual])),
        )


@njit(cache=True, nogil=True)
def _move(
    first: Array,
    second: Array,
    groups: Array,
    arc_starts: Array,
    is_two_mode: bool,
    n_moves: int,
    random: np.random.Generator,
) -> None:
    """Links trade ends only within a group. Each group starts at an entry of `groups`."""
    table = table_of(first, second, False)
    n_arcs = groups[2]
    for _ in range(n_moves):
        link = int(random.random() * len(first))
        if not is_two_mode:
            choice = random.random()
            if link < n_arcs and choice < _SHARE_OF_REVERSALS:
                _reverse_triangle(table, first, second, arc_starts, link, random.random())
                continue
            if link >= n_arcs and choice < 0.5:
                first[link], second[link] = second[link], first[link]
        group = (link >= groups[1]) + (link >= n_arcs)
        other = groups[group] + int(random.random() * (groups[group + 1] - groups[group]))
        if _swap_keys(table, first[link], second[link], first[other], second[other]):
            second[link], second[other] = second[other], second[link]


@inlined
def _swap_keys(table: Array, start: int, end: int, other_start: int, other_end: int) -> bool:
    """Let two links trade ends, unless that makes a loop or joins two nodes that are linked."""
    if start == other_end or other_start == end:
        return False
    key = key_of(start, other_end, False)
    other_key = key_of(other_start, end, False)
    if has_key(table, key) or has_key(table, other_key):
        return False
    remove_key(table, key_of(start, end, False))
    remove_key(table, key_of(other_start, other_end, False))
    add_key(table, key)
    add_key(table, other_key)
    return True


@inlined
def _reverse_triangle(
    table: Array, first: Array, second: Array, arc_starts: Array, arc: int, draw: float
) -> None:
    """Follow an arc with a random one. If a third leads back to the start, turn all three round."""
    start, middle = first[arc], second[arc]
    n_onward = arc_starts[middle + 1] - arc_starts[middle]
    if not n_onward:
        return
    onward = arc_starts[middle] + int(draw * n_onward)
    end = second[onward]
    if not has_key(table, key_of(end, start, False)):
        return
    for closing in range(arc_starts[end], arc_starts[end + 1]):
        if second[closing] == start:
            second[arc], second[onward], second[closing] = end, start, middle
            return
