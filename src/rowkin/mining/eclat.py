"""Eclat: frequent itemsets, depth first, by intersecting bitmaps of baskets (Zaki, 2000)."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from rowkin.errors import OptionError, require
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map
from rowkin.spelling import option

# A basket of k frequent items has 2^k subsets, so a low threshold would otherwise never end.
_MAX_ITEMSETS = 1_000_000
# The search makes copies of the bitmaps, and all must fit in a laptop's memory.
_MAX_BITMAP_GIGABYTES = 2
_WORD_BITS = 64

Itemset = tuple[int, ...]


def bitmaps_of(holders: Sequence[Array], positions: Array, n_baskets: int) -> Array:
    """A row of words for each item, with a bit for each basket whose position is in range."""
    require(
        len(holders) * n_baskets / 8 <= _MAX_BITMAP_GIGABYTES * 2**30,
        f"So many items are frequent that they would take over {_MAX_BITMAP_GIGABYTES} GB. Raise "
        f"the threshold, or give {option('error')}.",
    )
    n_words = ceil(n_baskets / _WORD_BITS)
    bitmaps = np.empty((len(holders), n_words), np.uint64)
    for item, baskets in enumerate(holders):
        bits = positions[baskets]
        is_held = np.zeros(n_words * _WORD_BITS, bool)
        is_held[bits[bits < n_baskets]] = True
        bitmaps[item] = np.packbits(is_held).view(np.uint64)
    return bitmaps


def eclat(
    bitmaps: Array, *, min_count: int, max_size: int | None, jobs: int | None
) -> list[tuple[Itemset, int]]:
    """Each set of rows that `min_count` baskets hold, with its count, in no fixed order."""
    # The threads share one list, so that the limit holds for all of them together.
    found: list[tuple[Itemset, int]] = []

    def extend(prefix: Itemset, prefix_bitmap: Array, items: Array, item_bitmaps: Array) -> None:
        if len(found) > _MAX_ITEMSETS:
            raise OptionError(
                f"Over {_MAX_ITEMSETS:,} itemsets are frequent. Raise the threshold, or give "
                f"{option('max_size')}."
            )
        if len(prefix) == max_size or not len(items):
            return
        joint = _intersect(item_bitmaps, prefix_bitmap)
        counts = np.bitwise_count(joint).sum(axis=1, dtype=np.uint32)
        is_frequent = counts >= min_count
        joint = joint[is_frequent]
        items = items[is_frequent]
        counts = counts[is_frequent]
        for index, item in enumerate(items.tolist()):
            itemset = (*prefix, item)
            found.append((itemset, int(counts[index])))
            extend(itemset, joint[index], items[index + 1 :], joint[index + 1 :])

    def start(item: int) -> None:
        count = int(np.bitwise_count(bitmaps[item]).sum())
        if count >= min_count:
            found.append(((item,), count))
            extend((item,), bitmaps[item], np.arange(item + 1, len(bitmaps)), bitmaps[item + 1 :])

    parallel_map(start, range(len(bitmaps)), jobs=jobs, stage="Mining itemsets")
    return found


def _intersect(bitmaps: Array, other: Array) -> Array:
    """Words that are zero stay so at every depth. They are dropped once that repays the copy."""
    nonzero = np.flatnonzero(other)
    if 2 * len(nonzero) < len(other):
        return bitmaps.take(nonzero, axis=1) & other[nonzero]
    return bitmaps & other
