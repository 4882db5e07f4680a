"""Shapes of four nodes, estimated from random paths of three links.

Every shape but a star holds such a path, so its count is a known multiple of the chance that a
random path's nodes induce it. The stars are what is left of the exact number of their copies.

References
----------
Jha, Seshadhri and Pinar (2015), Path sampling: a fast and provable method for estimating 4-vertex
subgraph counts.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rowkin.mining.motifs.codes import N_CODES, NO_LINK, code_of
from rowkin.mining.motifs.rows import Rows
from rowkin.mining.motifs.shapes import Catalogue
from rowkin.records import Array
from rowkin.runtime.inlining import inlined

# The probability that all the counts are within their bounds at once.
CONFIDENCE = 0.95


class PathSample(NamedTuple):
    """How many of `n_paths` draws hit each shape, and what one hit adds to each shape's count.

    Like those of `Census`, the counts lack the copies of stars.
    """

    hits: Array
    n_paths: int
    worth: Array

    @classmethod
    def of(
        cls, rows: Rows, catalogue: Catalogue, n_paths: int, random: np.random.Generator
    ) -> PathSample:
        degrees = np.diff(rows.starts)
        owners = np.repeat(np.arange(len(degrees), dtype=np.int32), degrees)
        middles = np.flatnonzero(owners < rows.neighbours)
        # The walks with each link in the middle. One that closes a triangle hits nothing.
        walks = (degrees[owners[middles]] - 1.0) * (degrees[rows.neighbours[middles]] - 1)
        middles, walks = middles[walks > 0], walks[walks > 0]
        tally = np.zeros(N_CODES, np.int64)
        if len(middles):
            draws = random.multinomial(n_paths, walks / walks.sum())
            tally = _draw_paths(rows, owners[middles], middles, draws, random)
        return cls(catalogue.totals(tally), n_paths, _worth(catalogue) * walks.sum() / n_paths)

    @property
    def counts(self) -> Array:
        return self.worth @ self.hits

    @property
    def resolution(self) -> Array:
        """The most that one draw changes each count."""
        return np.abs(self.worth).max(axis=1)

    def bounds(self) -> tuple[Array, Array]:
        """Clopper and Pearson's exact interval for each shape's hits, joined by a union bound."""
        from scipy.special import betaincinv

        tail = (1 - CONFIDENCE) / (2 * len(self.hits))
        hits, misses = self.hits, self.n_paths - self.hits
        fewest = self.n_paths * np.where(hits, betaincinv(hits, misses + 1, tail), 0)
        most = self.n_paths * np.where(misses, betaincinv(hits + 1, misses, 1 - tail), 1)
        gains, losses = np.maximum(self.worth, 0), np.minimum(self.worth, 0)
        return gains @ fewest + losses @ most, gains @ most + losses @ fewest


def _worth(catalogue: Catalogue) -> Array:
    """What one path in the column's shape adds to the count of the row's."""
    copies = catalogue.copies
    n_paths = copies[catalogue.skeletons == "path"].sum(axis=0)
    is_star = catalogue.skeletons == "star"
    change = np.where(is_star[:, np.newaxis], -copies, np.eye(len(copies)))
    return np.where(is_star, 0, change / np.maximum(n_paths, 1))


@njit(cache=True, nogil=True)
def _draw_paths(
    rows: Rows, owners: Array, middles: Array, draws: Array, random: np.random.Generator
) -> Array:
    """Extend each middle link at both ends, so many times, and tally what the nodes induce."""
    tally = np.zeros(N_CODES, np.int64)
    for link in range(len(middles)):
        left, right = owners[link], rows.neighbours[middles[link]]
        for _ in range(draws[link]):
            before = _entry_besides(rows, left, right, random.random())
            after = _entry_besides(rows, right, left, random.random())
            start, end = rows.neighbours[before], rows.neighbours[after]
            if start != end:
                code = code_of(
                    rows.kinds[middles[link]],
                    rows.kinds[before],
                    _kind_between(rows, right, start),
                    _kind_between(rows, left, end),
                    rows.kinds[after],
                    _kind_between(rows, start, end),
                )
                tally[code] += 1
    return tally


@inlined
def _entry_besides(rows: Rows, node: int, excluded: int, draw: float) -> int:
    """One of a node's entries at random. The last stands in for that of `excluded`."""
    last = rows.starts[node + 1] - 1
    entry = rows.starts[node] + int(draw * (last - rows.starts[node]))
    return last if rows.neighbours[entry] == excluded else entry


@inlined
def _kind_between(rows: Rows, node: int, other: int) -> int:
    entry, length = rows.starts[node], rows.starts[node + 1] - rows.starts[node]
    while length > 1:
        half = length >> 1
        entry += half * (rows.neighbours[entry + half] <= other)
        length -= half
    return rows.kinds[entry] if rows.neighbours[entry] == other else NO_LINK
