"""Random graphs with the degrees of a given one: the null model of links and of motifs."""

from dataclasses import replace

import numpy as np
from numba import njit

from rowkin.data.graphs import Graph
from rowkin.records import Array

# A few accepted swaps for each edge leave almost none in place. Ten attempts allow for the many
# that a dense graph rejects.
SWAPS_PER_EDGE = 10
# Swaps of two cannot turn a directed triangle round, so one move in so many takes three edges.
_MOVES_PER_TRIPLE = 8
_EMPTY = -1
# Fibonacci hashing: 2**64 over the golden ratio.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def rewired(
    graph: Graph, random: np.random.Generator, swaps_per_edge: float = SWAPS_PER_EDGE
) -> Graph:
    """A random graph in which every node has its degree: in and out, if edges are directed.

    Edges of a two-mode graph still cross the modes. An edge takes along its weight, its sign and
    all its events.

    References
    ----------
    Maslov and Sneppen (2002), Specificity and stability in topology of protein networks.
    """
    first, second, entries = graph.links()
    if graph.side is None:
        first, second = _rewired_ends(first, second, graph.is_directed, random, swaps_per_edge)
    else:
        first, second = _rewired_across_modes(graph, random, swaps_per_edge)
    log = graph.log
    if log is None:
        return graph.with_links(first, second, graph.out_links.data.take(entries))
    link = np.searchsorted(graph.link_keys, graph.keys_of(log.source, log.target))
    return graph.of_log(replace(log, source=first[link], target=second[link]))


def _rewired_across_modes(
    graph: Graph, random: np.random.Generator, swaps_per_edge: float
) -> tuple[Array, Array]:
    """Only edges that start in the same mode trade ends."""
    assert graph.side is not None
    first, second, _ = graph.links()
    if not graph.is_directed:
        is_backward = graph.side[first]
        first, second = np.where(is_backward, (second, first), (first, second))
    second = second.copy()
    for rows in (graph.side[first], ~graph.side[first]):
        _, second[rows] = _rewired_ends(first[rows], second[rows], True, random, swaps_per_edge)
    return first, second


def _rewired_ends(
    first: Array,
    second: Array,
    is_ordered: bool,
    random: np.random.Generator,
    swaps_per_edge: float,
) -> tuple[Array, Array]:
    """The ends of distinct edges, after random swaps that make no self-loop and no repeat.

    If pairs are ordered, every edge keeps its first end, so in- and out-degrees both stay. A
    rejected swap counts as a move, which makes every graph of these degrees equally likely.
    """
    first = first.astype(np.int32)
    second = second.astype(np.int32)
    if len(first) >= 2:
        _swap(first, second, is_ordered, int(swaps_per_edge * len(first)), random)
    return first, second


@njit(cache=True, nogil=True)
def _swap(
    first: Array, second: Array, is_ordered: bool, n_moves: int, random: np.random.Generator
) -> None:
    n_edges = len(first)
    # A power of two, and at most half full, so that probes are short.
    table = np.full(2 ** int(np.log2(n_edges) + 2), _EMPTY, np.int64)
    for edge in range(n_edges):
        _add(table, _key(first[edge], second[edge], is_ordered))
    chosen = np.empty(3, np.int64)
    for move in range(n_moves):
        size = 3 if is_ordered and move % _MOVES_PER_TRIPLE == 0 else 2
        for place in range(size):
            chosen[place] = int(random.random() * n_edges)
        if chosen[0] == chosen[1] or (size == 3 and chosen[2] in (chosen[0], chosen[1])):
            continue
        if not is_ordered and random.random() < 0.5:
            edge = chosen[0]
            first[edge], second[edge] = second[edge], first[edge]
        _rotate(table, first, second, chosen[:size], is_ordered)


@njit(cache=True, nogil=True)
def _rotate(table: Array, first: Array, second: Array, chosen: Array, is_ordered: bool) -> None:
    """Give each chosen edge the next one's second end, unless that makes a loop or a repeat."""
    size = len(chosen)
    for place in range(size):
        start = first[chosen[place]]
        end = second[chosen[(place + 1) % size]]
        if start == end or table[_slot(table, _key(start, end, is_ordered))] != _EMPTY:
            return
    # Two new edges cannot be alike: each would then equal an old one, which was just ruled out.
    for edge in chosen:
        _remove(table, _key(first[edge], second[edge], is_ordered))
    wrapped = second[chosen[0]]
    for place, edge in enumerate(chosen):
        second[edge] = second[chosen[place + 1]] if place + 1 < size else wrapped
        _add(table, _key(first[edge], second[edge], is_ordered))


@njit(cache=True, nogil=True, inline="always")
def _key(start: int, end: int, is_ordered: bool) -> np.int64:
    if is_ordered or start < end:
        return np.int64(start) << 32 | end
    return np.int64(end) << 32 | start


@njit(cache=True, nogil=True, inline="always")
def _home(table: Array, key: np.int64) -> np.int64:
    return np.int64(np.uint64(key) * _MULTIPLIER >> np.uint64(32)) & (len(table) - 1)


@njit(cache=True, nogil=True)
def _slot(table: Array, key: np.int64) -> np.int64:
    """Where the key is, or else the empty slot where it would go, by linear probing."""
    slot = _home(table, key)
    while table[slot] != key and table[slot] != _EMPTY:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@njit(cache=True, nogil=True, inline="always")
def _add(table: Array, key: np.int64) -> None:
    table[_slot(table, key)] = key


@njit(cache=True, nogil=True)
def _remove(table: Array, key: np.int64) -> None:
    """Later keys move back into the gap, so that no probe stops short of them."""
    mask = len(table) - 1
    gap = _slot(table, key)
    slot = (gap + 1) & mask
    while table[slot] != _EMPTY:
        if (slot - _home(table, table[slot])) & mask >= (slot - gap) & mask:
            table[gap] = table[slot]
            gap = slot
        slot = (slot + 1) & mask
    table[gap] = _EMPTY
