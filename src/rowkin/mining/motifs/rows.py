"""A graph as the counting kernels read it, with its nodes numbered by rising degree."""

from typing import NamedTuple

import numpy as np
from numba import njit

from rowkin.mining.motifs.codes import IN, MUTUAL, N_KINDS, OUT, seen_from_other_end
from rowkin.network.rewiring import Links
from rowkin.records import Array


class Rows(NamedTuple):
    """Each node's `neighbours` in rising order, from its entry of `starts`, and the links' `kinds`.

    Those of a higher number than the node begin at its entry of `higher`. No node has more of them
    than the root of twice the links, which is what keeps hubs cheap. Links are of the kinds from
    `first_kind` up, and `degrees` has each node's number of every kind.
    """

    starts: Array
    higher: Array
    neighbours: Array
    kinds: Array
    degrees: Array
    first_kind: int


class Numbering(NamedTuple):
    """What a graph shares with its rewirings: each node's new `number`, and its `degrees`."""

    numbers: Array
    degrees: Array

    @classmethod
    def of(cls, links: Links, n_nodes: int) -> Numbering:
        arcs, mutual = slice(links.n_arcs), slice(links.n_arcs, None)
        degrees = np.zeros((n_nodes, N_KINDS), np.int64)
        degrees[:, OUT] = np.bincount(links.first[arcs], minlength=n_nodes)
        degrees[:, IN] = np.bincount(links.second[arcs], minlength=n_nodes)
        for ends in (links.first, links.second):
            degrees[:, MUTUAL] += np.bincount(ends[mutual], minlength=n_nodes)
        order = np.argsort(degrees.sum(axis=1), kind="stable")
        return cls(np.argsort(order).astype(np.int32), degrees[order])

    def rows(self, links: Links) -> Rows:
        starts = np.append(0, np.cumsum(self.degrees.sum(axis=1)))
        first, second = self.numbers[links.first], self.numbers[links.second]
        higher, neighbours, kinds = _sorted_rows(starts, first, second, links.n_arcs)
        first_kind = OUT if links.n_arcs else MUTUAL
        return Rows(starts, higher, neighbours, kinds, self.degrees, first_kind)


@njit(cache=True, nogil=True)
def _sorted_rows(
    starts: Array, first: Array, second: Array, n_arcs: int
) -> tuple[Array, Array, Array]:
    """The rows are filled in any order, and then transposed, which sorts them."""
    unsorted = np.empty(starts[-1], np.int32)
    unsorted_kinds = np.empty(starts[-1], np.uint8)
    ends = starts.copy()
    for link in range(len(first)):
        kind = OUT if link < n_arcs else MUTUAL
        start, end = first[link], second[link]
        unsorted[ends[start]], unsorted_kinds[ends[start]] = end, kind
        unsorted[ends[end]], unsorted_kinds[ends[end]] = start, seen_from_other_end(kind)
        ends[start] += 1
        ends[end] += 1

    higher = np.empty(len(starts) - 1, np.int64)
    neighbours = np.empty_like(unsorted)
    kinds = np.empty_like(unsorted_kinds)
    ends = starts.copy()
    for node in range(len(higher)):
        higher[node] = ends[node]
        for entry in range(starts[node], starts[node + 1]):
            other = unsorted[entry]
            neighbours[ends[other]] = node
            kinds[ends[other]] = seen_from_other_end(unsorted_kinds[entry])
            ends[other] += 1
    return higher, neighbours, kinds
