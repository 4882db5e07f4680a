"""Frequent itemsets: values that go together in a table, or items in baskets."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from rowkin.data.files import Table, read_table
from rowkin.errors import DataError, require
from rowkin.mining.baskets import Baskets, Item, of_item_column, of_lists, of_rows
from rowkin.mining.bounds import count_reaching, sample_size_for
from rowkin.mining.eclat import Itemset, bitmaps_of, eclat
from rowkin.options.mining import (
    DEFAULT_DELTA,
    Bound,
    Guarantee,
    Threshold,
    changed_reading,
    present,
    refuse_unused,
    require_positive,
)
from rowkin.options.public import public
from rowkin.options.reading import Reading, ReadingKeywords
from rowkin.options.validation import as_tuple, changed
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.spelling import option

# Low enough for a pair of values to show, and high enough that the list stays readable.
_DEFAULT_MIN_FREQUENCY = 0.05


@dataclass(frozen=True, repr=False)
class Itemsets:
    """`table` has each itemset's items, size, support, frequency, error and lift.

    `sampled` of the `baskets` were mined. If that is not all, then with probability 1 - `delta` no
    frequent itemset is missing, and each one's frequency is within `error`.
    """

    table: pd.DataFrame
    baskets: int
    sampled: int
    min_frequency: float
    error: float
    delta: float
    seed: int

    def __repr__(self) -> str:
        return f"<{len(self.table):,} frequent itemsets: see .table>"

    def files(self) -> dict[str, Any]:
        items = self.table["items"].map("; ".join).astype("str")
        return {"itemsets.csv": self.table.assign(items=items)}

    def summary(self) -> dict[str, Any]:
        return {
            "baskets": self.baskets,
            "sampled": self.sampled,
            "min_frequency": self.min_frequency,
            "error": self.error,
            "delta": self.delta,
            "seed": self.seed,
            "itemsets": self.table,
        }


@public(Reading)
def itemsets(
    table: Any,
    *,
    min_frequency: float | None = None,
    min_support: int | None = None,
    max_size: int | None = None,
    basket: str | None = None,
    items: str | None = None,
    drop: str | Sequence[str] = (),
    error: float | None = None,
    delta: float = DEFAULT_DELTA,
    bound: Bound = "proved",
    seed: int = 0,
    jobs: int | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Itemsets:
    """Find every set of items that enough baskets hold.

    By default each row is a basket, and its items are its columns' values, with numbers in up to
    five bands. A yes/no column is an item only where it says yes.

    Parameters
    ----------
    table
        A path, a data frame, or a list of baskets.
    min_frequency, min_support
        The threshold, as a share of the baskets (by default 0.05) or a number of them.
    max_size
        The most items in a set.
    basket
        The column that names each row's basket.
    items
        The column of items. With `basket` it has one in each row; without, a list separated by
        commas, semicolons or bars.
    drop
        Columns to leave out, where each row is a basket of its values.
    error
        Mine a sample that is large enough for this error in frequency. By default all is exact.
    delta
        When sampling, the probability that the guarantee fails.
    bound
        When sampling, "proved", or "vc", which rests on an unproved constant.
    seed
        The seed of the sample.
    jobs
        How many cores to use; all by default. It never changes a result.

    Returns
    -------
    Itemsets
        Its `table` has a row for each itemset, by size and then by falling support.

    Notes
    -----
    An itemset's support is the number of baskets that hold all of it, and its frequency is their
    share. Its lift is its frequency over the product of its items' frequencies. The search is Eclat
    [1]_. A sample has ``(ln(2 Q) + ln(1 / delta)) / (2 error^2)`` baskets, where Q bounds the
    number of frequent itemsets, and is mined at the threshold less the error. The bound "vc" puts
    a bound on the VC dimension [2]_ in place of ``ln(2 Q)``.

    References
    ----------
    .. [1] Zaki (2000). Scalable algorithms for association mining. IEEE TKDE 12(3).
    .. [2] Riondato and Upfal (2014). Efficient discovery of association rules and frequent itemsets
       through sampling with tight performance guarantees. ACM TKDD 8(4).

    Examples
    --------
    >>> baskets = [["tea", "milk"], ["tea", "milk"], ["tea"], ["jam"]]
    >>> itemsets(baskets, min_support=2).table["items"].tolist()
    [('tea',), ('milk',), ('milk', 'tea')]
    """
    if min_support is None and min_frequency is None:
        min_frequency = _DEFAULT_MIN_FREQUENCY
    threshold = Threshold(min_support=min_support, min_frequency=min_frequency)
    require_positive("max_size", max_size)
    guarantee = Guarantee(error=error, delta=delta, bound=bound)
    if error is None:
        refuse_unused(changed(guarantee), f"without {option('error')}")
    dropped = list(as_tuple(drop))
    baskets = _read_baskets(table, reading, items=items, basket=basket, drop=dropped)
    if not baskets.n_baskets:
        raise DataError("There are no baskets.")
    return _mine(baskets, threshold, guarantee, max_size=max_size, seed=seed, jobs=jobs)


def _basket_table(source: Any, reading: ReadingKeywords) -> Table:
    """In a typed table an empty row is an empty basket. In text it is only layout."""
    table = read_table(source, **reading)
    return table.without_empty_rows() if table.is_text else table


def _read_baskets(
    source: Any, reading: ReadingKeywords, *, items: str | None, basket: str | None, drop: list[str]
) -> Baskets:
    if isinstance(source, list):
        unused = present(items=items, basket=basket, drop=drop or None)
        refuse_unused([*unused, *changed_reading(reading)], "for a list of baskets")
        return of_lists(pd.Series(source, dtype=object).map(list))
    if items:
        refuse_unused(present(drop=drop or None), f"with {option('items')}")
        return of_item_column(_basket_table(source, reading), items, basket)
    require(not basket, f"{option('basket')} needs {option('items')}, the column of items.")
    return of_rows(_basket_table(source, reading), drop)


class _Sample(NamedTuple):
    """The baskets whose `positions` are below `size`."""

    positions: Array
    size: int
    error: float


def _mine(
    baskets: Baskets,
    threshold: Threshold,
    guarantee: Guarantee,
    *,
    max_size: int | None,
    seed: int,
    jobs: int | None,
) -> Itemsets:
    n_baskets = baskets.n_baskets
    min_support = threshold.support_among(n_baskets)
    frequent = [item for item in baskets.items if len(item.baskets) >= min_support]
    # With the rarest first, prefixes have few baskets and few extensions.
    frequent.sort(key=lambda item: len(item.baskets))
    sample = _draw_sample(frequent, n_baskets, min_support, guarantee, seed)
    bitmaps = bitmaps_of([item.baskets for item in frequent], sample.positions, sample.size)
    expected_count = min_support * sample.size / n_baskets
    min_count = count_reaching(expected_count - sample.error * sample.size)
    found = eclat(bitmaps, min_count=min_count, max_size=max_size, jobs=jobs)
    return Itemsets(
        table=_table(found, frequent, sample, n_baskets),
        baskets=n_baskets,
        sampled=sample.size,
        min_frequency=min_support / n_baskets,
        error=sample.error,
        delta=guarantee.delta,
        seed=seed,
    )


def _draw_sample(
    frequent: list[Item], n_baskets: int, min_support: int, guarantee: Guarantee, seed: int
) -> _Sample:
    """Every basket, unless an error is allowed and fewer would give it."""
    if guarantee.error is not None and frequent:
        # An error near the threshold would let nearly every itemset through.
        error = min(guarantee.error, min_support / n_baskets / 2)
        complexity = _complexity(frequent, n_baskets, min_support, guarantee.bound)
        size = sample_size_for(error, complexity, guarantee.delta)
        if size < n_baskets:
            return _Sample(generator(seed).permutation(n_baskets), size, error)
    return _Sample(np.arange(n_baskets), n_baskets, error=0.0)


def _complexity(frequent: list[Item], n_baskets: int, min_support: int, bound: Bound) -> float:
    """That of the frequent itemsets, from how many frequent items each basket holds."""
    lengths = np.bincount(np.concatenate([item.baskets for item in frequent]), minlength=n_baskets)
    if bound == "vc":
        # The largest d for which d baskets each hold at least d items.
        return int(np.sum(np.sort(lengths)[::-1] > np.arange(n_baskets)))
    # A frequent itemset is a subset of `min_support` baskets or more, so there are at most
    # Q = sum(2^length) / min_support of them. This is ln(2 Q), in logs because 2^length overflows.
    log_subsets = np.logaddexp.reduce(lengths * log(2))
    return log(2 / min_support) + log_subsets


def _table(
    found: list[tuple[Itemset, int]], items: list[Item], sample: _Sample, n_baskets: int
) -> pd.DataFrame:
    item_frequencies = [len(item.baskets) / n_baskets for item in items]
    rows = []
    for itemset, count in found:
        names = tuple(sorted(items[index].name for index in itemset))
        support = round(count * n_baskets / sample.size)
        frequency = count / sample.size
        lift = frequency / np.prod([item_frequencies[index] for index in itemset])
        rows.append((names, len(names), support, frequency, sample.error, lift))
    table = pd.DataFrame(rows, columns=["items", "size", "support", "frequency", "error", "lift"])
    return table.sort_values(
        ["size", "support", "items"], ascending=[True, False, True], ignore_index=True
    )
