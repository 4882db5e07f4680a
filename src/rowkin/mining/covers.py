"""A few sets that cover every element."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, log, log2
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rowkin.options.public import public
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# With a large enough guess k among n sets, the theory allows 4 k log2(n / k) doublings. A round
# whose draw is not a net doubles nothing, so there are twice as many rounds.
_ROUNDS_FACTOR = 8
# A net takes of the order of d k log(d k) draws. The VC dimension d is not known, so this constant
# stands in for it; if it is too small, the guess k grows to make up for it.
_NET_FACTOR = 4


@dataclass(frozen=True)
class Covers:
    """The names of the sets in each of two covers. `best` is the smaller."""

    by_nets: list[Hashable]
    greedy: list[Hashable]

    @property
    def best(self) -> list[Hashable]:
        return min(self.greedy, self.by_nets, key=len)


@public()
def set_cover(
    sets: Mapping[Any, Collection[Hashable]] | Sequence[Collection[Hashable]], *, seed: int = 0
) -> Covers:
    """Cover the union of some sets with few of them, by epsilon-nets and greedily.

    Parameters
    ----------
    sets
        The sets by name, or a sequence of them, whose names are then their positions.
    seed
        The seed of the nets.

    Returns
    -------
    Covers
        The names in each cover, in the order given. `best` is the smaller cover.

    Notes
    -----
    Say that the smallest cover has k sets. The greedy cover of n elements has at most
    ``k (ln(n) + 1)`` [1]_. That by nets has ``O(d k log(d k))``, where d is the dual VC dimension
    [2]_, so it can win where the sets are simple shapes.

    References
    ----------
    .. [1] Chvátal (1979). A greedy heuristic for the set-covering problem. Mathematics of
       Operations Research 4(3).
    .. [2] Brönnimann and Goodrich (1995). Almost optimal set covers in finite VC-dimension.
       Discrete & Computational Geometry 14.

    Examples
    --------
    >>> set_cover({"a": {1, 2}, "b": {2, 3}, "c": {3, 4}}).best
    ['a', 'c']
    """
    named = dict(sets if isinstance(sets, Mapping) else enumerate(sets))
    if not any(map(len, named.values())):
        return Covers(by_nets=[], greedy=[])
    names = list(named)
    incidence = _incidence(named.values())
    return Covers(
        by_nets=[names[index] for index in sorted(_cover_by_nets(incidence, seed))],
        greedy=[names[index] for index in sorted(_greedy_cover(incidence))],
    )


def _incidence(sets: Iterable[Collection[Hashable]]) -> csr_array:
    """A row for each set and a column for each element, with a 1 where the set holds it."""
    distinct = [list(dict.fromkeys(elements)) for elements in sets]
    flat = pd.Series([element for elements in distinct for element in elements], dtype=object)
    indices, universe = pd.factorize(flat, use_na_sentinel=False)
    indptr = np.cumsum([0, *map(len, distinct)])
    return csr_array((np.ones(len(indices)), indices, indptr), (len(distinct), len(universe)))


def _row(matrix: csr_array, row: int) -> Array:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def _greedy_cover(incidence: csr_array) -> list[int]:
    uncovered = np.ones(incidence.shape[1])
    cover = []
    while uncovered.any():
        best = int(np.argmax(incidence @ uncovered))
        cover.append(best)
        uncovered[_row(incidence, best)] = 0
    return cover


def _cover_by_nets(incidence: csr_array, seed: int) -> list[int]:
    """Guess the optimum, draw a net by weight, and double the sets around an element it misses."""
    random = generator(seed)
    holders = incidence.T.tocsr()
    n_sets = incidence.shape[0]
    guess = 1
    while True:
        weights = np.ones(n_sets)
        # Adding 2 keeps each logarithm positive.
        n_rounds = ceil(_ROUNDS_FACTOR * guess * log2(n_sets / guess + 2))
        net_size = ceil(_NET_FACTOR * guess * log(2 * guess + 2))
        for _ in range(n_rounds):
            is_drawn = random.multinomial(net_size, weights / weights.sum()) > 0
            coverage = holders @ is_drawn.astype(float)
            if coverage.all():
                return _without_redundant(incidence, np.flatnonzero(is_drawn), weights, coverage)
            missed_weights = np.where(coverage == 0, holders @ weights, np.inf)
            lightest = int(missed_weights.argmin())
            # A true net, with epsilon = 1 / (2 guess), can only miss an element lighter than this.
            if missed_weights[lightest] < weights.sum() / (2 * guess):
                weights[_row(holders, lightest)] *= 2
                weights /= weights.mean()  # Or the doubling would overflow.
        guess *= 2


def _without_redundant(
    incidence: csr_array, cover: Array, weights: Array, coverage: Array
) -> list[int]:
    """Drop each set whose elements others cover too, trying the small and light ones first."""
    usefulness = weights * np.diff(incidence.indptr)
    kept = []
    for index in cover[np.argsort(usefulness[cover], kind="stable")].tolist():
        elements = _row(incidence, index)
        if (coverage[elements] > 1).all():
            coverage[elements] -= 1
        else:
            kept.append(index)
    return kept
