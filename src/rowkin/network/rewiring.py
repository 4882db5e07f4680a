"""Random graphs with the degrees of a given one: the null model of links and of motifs."""

from dataclasses import replace

import numpy as np
from numba import njit

from rowkin.data.graphs import Graph
from rowkin.network.pair_table import add_key, has_key, key_of, remove_key, table_of
from rowkin.records import Array

# A few accepted swaps for each edge leave almost none in place. Ten attempts allow for the many
# that a dense graph rejects.
SWAPS_PER_EDGE = 10
# Swaps of two cannot turn a directed triangle round, so one move in so many takes three edges.
_MOVES_PER_TRIPLE = 8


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
    table = table_of(first, second, is_ordered)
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
        if start == end or has_key(table, key_of(start, end, is_ordered)):
            return
    # Two new edges cannot be alike: each would then equal an old one, which was just ruled out.
    for edge in chosen:
        remove_key(table, key_of(first[edge], second[edge], is_ordered))
    wrapped = second[chosen[0]]
    for place, edge in enumerate(chosen):
        second[edge] = second[chosen[place + 1]] if place + 1 < size else wrapped
        add_key(table, key_of(first[edge], second[edge], is_ordered))
