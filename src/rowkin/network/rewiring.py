"""Random graphs with the degrees of a given one: the null of links, motifs and communities."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from rowkin.data.networks.adjacency import arc_keys, is_among, pair_keys
from rowkin.data.networks.graphs import Graph
from rowkin.network.pair_table import add_key, has_key, key_of, remove_key, table_of
from rowkin.records import Array
from rowkin.runtime.inlining import inlined

# A few accepted swaps for each edge leave almost none in place. Ten attempts allow for the many
# that a dense graph rejects.
SWAPS_PER_EDGE = 10
# Swaps cannot turn a directed triangle round, so this share of the moves of arcs try that.
_SHARE_OF_REVERSALS = 1 / 8


def rewired(
    graph: Graph, random: np.random.Generator, swaps_per_edge: float = SWAPS_PER_EDGE
) -> Graph:
    """A random graph in which every node has its degree: in and out, if edges are directed.

    Edges of a two-mode graph still cross the modes. An edge takes along its weight, its sign and
    all its events. Mutual links are not kept, since they are more than the degrees.
    """
    links = Links.of(graph, keeps_mutual=False).switched(random, swaps_per_edge)
    first, second = np.empty_like(links.first), np.empty_like(links.second)
    first[links.origins], second[links.origins] = links.first, links.second
    log = graph.log
    if log is None:
        return graph.with_links(first, second, graph.out_links.data.take(graph.links().entries))
    link = np.searchsorted(graph.link_keys, graph.keys_of(log.source, log.target))
    return graph.of_log(replace(log, source=first[link], target=second[link]))


@dataclass(frozen=True, kw_only=True, eq=False)
class Links:
    """A graph's links in the groups that may trade ends. Without direction, every link is mutual.

    The `n_arcs` one-way links come first, and run from `first` to `second`. In a two-mode graph,
    the first `n_forward` of those start in the first mode, and so does every mutual link.

    Attributes
    ----------
    origins
        The position of each among the `links` of the graph that they came from.
    is_ordered
        Whether a pair of nodes may have an arc each way. Otherwise it has one link at most.
    """

    first: Array
    second: Array
    origins: Array
    n_forward: int
    n_arcs: int
    is_two_mode: bool
    is_ordered: bool

    @classmethod
    def of(cls, graph: Graph, *, keeps_mutual: bool = True) -> Links:
        """Without `keeps_mutual`, a mutual link is two arcs, and swaps part nearly all of those.

        Beside such a graph, any pattern with a mutual link would seem remarkable.
        """
        first, second, _ = graph.links()
        is_mutual = np.full(len(first), not graph.is_directed)
        if graph.is_directed and keeps_mutual:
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
            origins=order,
            n_forward=len(forward),
            n_arcs=len(forward) + len(backward),
            is_two_mode=graph.side is not None,
            is_ordered=graph.is_directed and not keeps_mutual,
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
        Maslov and Sneppen (2002), Specificity and stability in topology of protein networks.
        Milo and others (2002), Network motifs: simple building blocks of complex networks.
        """
        first, second = self.first.copy(), self.second.copy()
        if len(self):
            groups = np.array([0, self.n_forward, self.n_arcs, len(self)])
            # With one mode the arcs are in the order of their first ends, which no move changes.
            n_nodes = max(first.max(), second.max()) + 1
            arc_starts = np.cumsum(np.bincount(first[: self.n_arcs] + 1, minlength=n_nodes + 1))
            n_moves = int(swaps_per_edge * len(self))
            _move(
                first,
                second,
                groups,
                arc_starts,
                self.is_two_mode,
                self.is_ordered,
                n_moves,
                random,
            )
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
    is_ordered: bool,
    n_moves: int,
    random: np.random.Generator,
) -> None:
    """Links trade ends only within a group. Each group starts at an entry of `groups`."""
    table = table_of(first, second, is_ordered)
    n_arcs = groups[2]
    for _ in range(n_moves):
        link = int(random.random() * len(first))
        if not is_two_mode:
            choice = random.random()
            if link < n_arcs and choice < _SHARE_OF_REVERSALS:
                _reverse_triangle(
                    table, first, second, arc_starts, link, random.random(), is_ordered
                )
                continue
            if link >= n_arcs and choice < 0.5:
                first[link], second[link] = second[link], first[link]
        group = (link >= groups[1]) + (link >= n_arcs)
        other = groups[group] + int(random.random() * (groups[group + 1] - groups[group]))
        if _swap_keys(table, first[link], second[link], first[other], second[other], is_ordered):
            second[link], second[other] = second[other], second[link]


@inlined
def _swap_keys(
    table: Array, start: int, end: int, other_start: int, other_end: int, is_ordered: bool
) -> bool:
    """Let two links trade ends, unless that makes a loop or a link that is there already."""
    if start == other_end or other_start == end:
        return False
    key = key_of(start, other_end, is_ordered)
    other_key = key_of(other_start, end, is_ordered)
    if has_key(table, key) or has_key(table, other_key):
        return False
    remove_key(table, key_of(start, end, is_ordered))
    remove_key(table, key_of(other_start, other_end, is_ordered))
    add_key(table, key)
    add_key(table, other_key)
    return True


@inlined
def _reverse_triangle(
    table: Array,
    first: Array,
    second: Array,
    arc_starts: Array,
    arc: int,
    draw: float,
    is_ordered: bool,
) -> None:
    """Follow an arc with a random one. If a third leads back to the start, turn all three round."""
    start, middle = first[arc], second[arc]
    n_onward = arc_starts[middle + 1] - arc_starts[middle]
    if not n_onward:
        return
    onward = arc_starts[middle] + int(draw * n_onward)
    end = second[onward]
    if not has_key(table, key_of(end, start, is_ordered)):
        return
    if is_ordered and not _reverse_keys(table, start, middle, end):
        return
    for closing in range(arc_starts[end], arc_starts[end + 1]):
        if second[closing] == start:
            second[arc], second[onward], second[closing] = end, start, middle
            return


@inlined
def _reverse_keys(table: Array, start: int, middle: int, end: int) -> bool:
    """Turn round a cycle of ordered pairs, unless one of them has an arc each way."""
    arcs = ((start, middle), (middle, end), (end, start))
    for source, target in arcs:
        if has_key(table, key_of(target, source, True)):
            return False
    for source, target in arcs:
        remove_key(table, key_of(source, target, True))
        add_key(table, key_of(target, source, True))
    return True
