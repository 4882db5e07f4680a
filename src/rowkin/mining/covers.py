"""A few sets that cover every element."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, log, log2
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rowkin.records import Array
from rowkin.runtime.seeding import generator


@dataclass(frozen=True)
class Covers:
    """The names of the sets in each of two covers. `best` is the smaller."""

    by_nets: list[Hashable]
    greedy: list[Hashable]

    @property
    def best(self) -> list[Hashable]:
        return min(self.greedy, self.by_nets, key=len)


def set_cover(
    sets: Mapping[Any, Collection[Hashable]] | Sequence[Collection[Hashable]], *, seed: int = 0
) -> Covers:
    """Cover the union of some sets, by epsilon-nets and greedily.

    The greedy cover is within a factor ln(elements) + 1 of the smallest, of k sets. That by nets
    (Brönnimann and Goodrich, 1995) is within O(d log(d k)), where d is the dual VC dimension, so it
    can win where sets are simple shapes.

    >>> set_cover({"a": {1, 2}, "b": {2, 3}, "c": {3, 4}}).best
    ['a', 'c']
    """
    named = dict(sets if isinstance(sets, Mapping) else enumerate(sets))
    names, members = list(named), [list(dict.fromkeys(each)) for each in named.values()]
    codes, elements = pd.factorize(
        pd.Series([each for own in members for each in own], dtype=object), use_na_sentinel=False
    )
    if not len(elements):
        return Covers([], [])
    holds = csr_array(
        (np.ones(len(codes)), codes, np.cumsum([0, *map(len, members)])),
        (len(names), len(elements)),
    )
    by_nets, greedy = (
        [names[place] for place in sorted(cover)]
        for cover in (_by_nets(holds, seed), _greedy(holds))
    )
    return Covers(by_nets, greedy)


def _members(matrix: Any, row: int) -> Array:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def _greedy(holds: Any) -> list[int]:
    uncovered, cover = np.ones(holds.shape[1]), []
    while uncovered.any():
        cover.append(int(np.argmax(holds @ uncovered)))
        uncovered[_members(holds, cover[-1])] = 0
    return cover


def _by_nets(holds: Any, seed: int) -> list[int]:
    """Guess the optimum, draw a net by weight, and double the sets around an element it misses."""
    random, held_by, size, guess = generator(seed), holds.T.tocsr(), holds.shape[0], 1
    while True:
        weight = np.ones(size)
        for _ in range(ceil(8 * guess * log2(size / guess + 2))):
            drawn = (
                random.multinomial(ceil(4 * guess * log(2 * guess + 2)), weight / weight.sum()) > 0
            )
            times = held_by @ drawn.astype(float)
            if times.all():
                return _without_spares(holds, np.flatnonzero(drawn), weight, times)
            mass = np.where(times == 0, held_by @ weight, np.inf)
            if mass.min() < weight.sum() / (2 * guess):
                weight[_members(held_by, int(mass.argmin()))] *= 2
                weight /= weight.mean()
        guess *= 2


def _without_spares(holds: Any, cover: Array, weight: Array, times: Array) -> list[int]:
    kept = []
    for place in cover[np.argsort((weight * np.diff(holds.indptr))[cover], kind="stable")].tolist():
        if (times[_members(holds, place)] > 1).all():
            times[_members(holds, place)] -= 1
        else:
            kept.append(place)
    return kept
