"""How far frequencies in a sample can stray from the true ones, for a whole family of sets at once.

With probability 1 - delta, a sample of n points gives every frequency to within

    sqrt((complexity + ln(1 / delta)) / (2 n)).

With ln(2 Q) as the complexity of Q sets, that is Hoeffding's inequality and a union bound, and is
proved. With a VC dimension, it rests on a constant of 0.5 that is an experimental estimate (Löffler
and Phillips, 2009).
"""

from collections.abc import Sequence
from math import ceil, comb, log, sqrt

import numpy as np

from rowkin.records import Array

# A count that is whole but for floating-point error must not be rounded up to the next one.
_ROUNDING_SLACK = 1e-9


def error_bound(sample_size: int, complexity: float, delta: float) -> float:
    return sqrt((complexity + log(1 / delta)) / (2 * sample_size))


def sample_size_for(error: float, complexity: float, delta: float) -> int:
    return ceil((complexity + log(1 / delta)) / (2 * error**2))


def union_complexity(n_sets: float) -> float:
    """The proved complexity of so many sets, each of which can stray in two directions."""
    return log(2 * max(n_sets, 1))


def count_reaching(threshold: float) -> int:
    """The least whole count that reaches a threshold computed in floating point."""
    return ceil(threshold - _ROUNDING_SLACK)


def empirical_vc_dimension(sets: Sequence[Array], *, are_supersets: bool) -> int:
    """An upper bound, of at least 1, on the VC dimension of sets of points that are packed as bits.

    To shatter d points, the sets must be as many and as large as the subsets of d points, and some
    set must hold d points that each lie in 2^(d-1) sets. Equal supersets may hide different sets,
    so they count apart.
    """
    n_holders = np.zeros(8 * len(sets[0]), np.int32)
    for members in sets:
        n_holders += np.unpackbits(members)
    distinct = sets if are_supersets else list({each.tobytes(): each for each in sets}.values())
    falling_sizes = np.sort(np.bitwise_count(distinct).sum(axis=1))[::-1]
    packed = np.array(sets)

    # d points have 2^d - 1 subsets that are not empty.
    highest = int(np.log2(len(distinct) + 1))
    for dimension in range(highest, 1, -1):
        needed_sizes = _subset_sizes(dimension)
        if (falling_sizes[: len(needed_sizes)] < needed_sizes).any():
            continue
        often_held = np.packbits(n_holders >= 2 ** (dimension - 1))
        if np.bitwise_count(packed & often_held).sum(axis=1).max() >= dimension:
            return dimension
    return 1


def _subset_sizes(n_points: int) -> Array:
    """The sizes of the subsets that are not empty, largest first.

    >>> _subset_sizes(3).tolist()
    [3, 2, 2, 2, 1, 1, 1]
    """
    sizes = range(n_points, 0, -1)
    return np.repeat(sizes, [comb(n_points, size) for size in sizes])
