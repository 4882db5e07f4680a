"""How far shares in a sample can stray from the true ones, for a whole family of sets at once.

The error is sqrt((complexity + ln(1 / delta)) / (2 size)). With ln(2 Q) as the complexity of Q
sets, that is Hoeffding's inequality and a union bound, and is proved. With a VC dimension, it
rests on a constant of 0.5 that is an experimental estimate (Löffler and Phillips, 2009).
"""

from collections.abc import Sequence
from math import ceil, comb, log, sqrt

import numpy as np

from rowkin.errors import require
from rowkin.records import Array


def error_of(size: int, complexity: float, delta: float) -> float:
    return sqrt((complexity + log(1 / delta)) / (2 * size))


def size_for(error: float, complexity: float, delta: float) -> int:
    return ceil((complexity + log(1 / delta)) / (2 * error**2))


def of_count(sets: float) -> float:
    """The proved complexity of so many sets."""
    return log(2 * max(sets, 1))


def check_guarantee(error: float | None, delta: float, bound: str) -> None:
    require(
        error is None or 1e-4 <= error < 1,
        f"error must be at least 0.0001 and below 1, not {error}.",
    )
    require(0 < delta < 1, f"delta must be between 0 and 1, not {delta}.")
    require(bound in ("proved", "vc"), f"bound must be proved or vc, not {bound!r}.")


def empirical_dimension(sets: Sequence[Array], *, are_supersets: bool) -> int:
    """An upper bound on the VC dimension of sets of sampled points, packed as bits.

    To shatter d points, some set must hold d points that each lie in 2^(d-1) sets, and the sets
    must be as many and as large as the subsets of d points. Equal supersets may hide different
    sets, so they count apart.
    """
    counts = np.zeros(8 * len(sets[0]), np.int32)
    for each in sets:
        counts += np.unpackbits(each)
    distinct = sets if are_supersets else list({each.tobytes(): each for each in sets}.values())
    sizes, packed = np.sort(np.bitwise_count(distinct).sum(1))[::-1], np.array(sets)
    for d in range(int(np.log2(len(sizes) + 1)), 1, -1):
        needed = np.repeat(np.arange(d, 0, -1), [comb(d, size) for size in range(d, 0, -1)])
        if (sizes[: len(needed)] >= needed).all() and np.bitwise_count(
            packed & np.packbits(counts >= 2 ** (d - 1))
        ).sum(1).max() >= d:
            return d
    return 1
