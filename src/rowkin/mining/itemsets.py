"""Frequent itemsets: values that go together in a table, or items in baskets."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, log
from typing import Any

import numpy as np
import pandas as pd

import rowkin.mining.bounds as bounds
from rowkin.data.cells import YES, Texts
from rowkin.data.files import Table, read_table
from rowkin.data.graphs import id_texts
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, OptionError, require
from rowkin.options.mining import Bound
from rowkin.prepare.bands import banded
from rowkin.prepare.features import EMPTY
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map
from rowkin.runtime.seeding import generator

MOST_ITEMSETS = 1_000_000
_MOST_BYTES = 2**31
Members = tuple[int, list[str], list[Array]]


@dataclass(frozen=True, repr=False)
class Itemsets:
    """`table` has each itemset's items, size, support, frequency, error and lift.

    Lift is the frequency over what independent items would give. When sampled, with probability
    1 - `delta` no frequent itemset is missing, and each one's frequency is within `error`.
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
        return {
            "itemsets.csv": self.table.assign(
                items=self.table["items"].map("; ".join).astype("str")
            )
        }

    def summary(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "table"} | {
            "itemsets": self.table
        }


def itemsets(
    table: Any,
    *,
    min_frequency: float | None = None,
    min_support: int | None = None,
    max_size: int | None = None,
    basket: str | None = None,
    items: str | None = None,
    drop: Any = (),
    error: float | None = None,
    delta: float = 0.1,
    bound: Bound = "proved",
    seed: int = 0,
    jobs: int | None = None,
    **reading: Any,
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
    items, basket
        The column of items. With `basket` it has one in each row; without, a list separated by
        commas, semicolons or bars.
    drop
        Columns to leave out.
    error, delta, bound
        Mine a sample that is large enough for this error, but for a chance of `delta`.

    Examples
    --------
    >>> baskets = [["tea", "milk"], ["tea", "milk"], ["tea"], ["jam"]]
    >>> itemsets(baskets, min_support=2).table["items"].tolist()
    [('tea',), ('milk',), ('milk', 'tea')]
    """
    require(
        min_frequency is None or (min_support is None and 0 < min_frequency <= 1),
        "Give min_frequency, above 0 and at most 1, or min_support.",
    )
    require(
        all(each is None or each >= 1 for each in (min_support, max_size)),
        "min_support and max_size must be at least 1.",
    )
    require(items or not basket, "--basket needs --items, the column of items.")
    bounds.check_guarantee(error, delta, bound)
    if isinstance(table, list):
        count, names, members = _of_lists(pd.Series(table, dtype=object).map(list))
    else:
        table = read_table(table, **reading)
        # In a typed table an empty row is an empty basket. In text it is only layout.
        table = table.without_empty_rows() if table.is_text else table
        count, names, members = (
            _of_items(table, items, basket)
            if items
            else _of_columns(table, [drop] if isinstance(drop, str) else drop)
        )
    if not count:
        raise DataError("There are no baskets.")
    support = min_support or ceil(Fraction(str(min_frequency or 0.05)) * count)
    frequent = sorted(
        (place for place, rows in enumerate(members) if len(rows) >= support),
        key=lambda place: len(members[place]),
    )
    size, reach, slot = count, 0.0, np.arange(count)
    if error and frequent:
        lengths = np.bincount(
            np.concatenate([members[place] for place in frequent]), minlength=count
        )
        # Each frequent itemset is one of the subsets of `support` baskets, which bounds their
        # number.
        complexity = (
            log(2 / support) + np.logaddexp.reduce(lengths * log(2))
            if bound == "proved"
            else int(np.sum(np.sort(lengths)[::-1] > np.arange(count)))
        )
        reach = min(error, support / count / 2)
        size = min(bounds.size_for(reach, complexity, delta), count)
        slot, reach = generator(seed).permutation(count), reach * (size < count)
    require(
        len(frequent) * size / 8 <= _MOST_BYTES,
        "So many items are frequent that they would take over 2 GB. Raise the threshold, or give "
        "--error.",
    )
    bits = np.array([_packed(slot[members[place]], size) for place in frequent], np.uint64).reshape(
        len(frequent), -(-size // 64)
    )
    found = _eclat(
        bits, ceil(support * size / count - reach * size - 1e-9), max_size or len(frequent), jobs
    )
    shares = [len(members[place]) / count for place in frequent]
    rows = [
        (
            tuple(sorted(names[frequent[each]] for each in own)),
            len(own),
            round(hits * count / size),
            hits / size,
            reach,
            hits / size / np.prod([shares[each] for each in own]),
        )
        for own, hits in found
    ]
    frame = pd.DataFrame(rows, columns=["items", "size", "support", "frequency", "error", "lift"])
    return Itemsets(
        frame.sort_values(
            ["size", "support", "items"], ascending=[True, False, True], ignore_index=True
        ),
        count,
        size,
        support / count,
        reach,
        delta,
        seed,
    )


def _packed(rows: Array, size: int) -> Array:
    mask = np.zeros(-(-size // 64) * 64, bool)
    mask[rows[rows < size]] = True
    return np.packbits(mask).view(np.uint64)


def _eclat(
    bits: Array, least: int, most: int, jobs: int | None
) -> list[tuple[tuple[int, ...], int]]:
    """Depth first over bitmaps of baskets (Zaki, 2000). Words that are all zero are dropped."""
    found: list[tuple[tuple[int, ...], int]] = []

    def extend(prefix: tuple[int, ...], own: Array, others: Array, names: Array) -> None:
        if len(found) > MOST_ITEMSETS:
            raise OptionError(
                f"Over {MOST_ITEMSETS:,} itemsets are frequent. Raise the threshold, or give "
                "--max-size."
            )
        if len(prefix) == most or not len(others):
            return
        words = np.flatnonzero(own)
        joint = others.take(words, 1) & own[words] if 2 * len(words) < len(own) else others & own
        hits = np.bitwise_count(joint).sum(1, np.uint32)
        joint, names, hits = (each[hits >= least] for each in (joint, names, hits))
        for place, name in enumerate(names.tolist()):
            found.append(((*prefix, name), int(hits[place])))
            extend((*prefix, name), joint[place], joint[place + 1 :], names[place + 1 :])

    def start(item: int) -> None:
        if (hits := int(np.bitwise_count(bits[item]).sum())) >= least:
            found.append(((item,), hits))
            extend((item,), bits[item], bits[item + 1 :], np.arange(item + 1, len(bits)))

    parallel_map(start, range(len(bits)), jobs=jobs, stage="Mining itemsets")
    return found


def _grouped(count: int, owners: Array, cells: pd.Series) -> Members:
    """Each item's baskets, once each. Spellings of one item are merged."""
    typed = pd.Categorical(
        Schema.read_as(read_table(cells.to_frame("item")), Column("item", "category"))[1]
    )
    keys = np.unique(
        typed.codes[typed.codes >= 0].astype(np.int64) * count + owners[typed.codes >= 0]
    )
    return (
        count,
        typed.categories.tolist(),
        np.split(
            keys % max(count, 1), np.searchsorted(keys, np.arange(1, len(typed.categories)) * count)
        ),
    )


def _of_lists(lists: pd.Series) -> Members:
    flat = lists.reset_index(drop=True).explode()
    return _grouped(len(lists), flat.index.to_numpy(), flat)


def _of_items(table: Table, items: str, basket: str | None) -> Members:
    cells = table.cells[table.column(items, "--items")]
    if basket is None:
        return _of_lists(id_texts(cells).str.split(r"[,;|]", regex=True))
    owners = Texts.of(table.cells[table.column(basket, "--basket")]).codes
    if (owners < 0).any():
        raise DataError(
            f"Row {table.cells.index[owners < 0][0]} has no {basket!r}. Give it one, or delete it."
        )
    return _grouped(owners.max(initial=-1) + 1, owners, cells)


def _of_columns(table: Table, drop: Any) -> Members:
    dropped = [table.column(name, "--drop") for name in drop]
    pairs = [
        pair for name in table.cells if name not in dropped for pair in _column_items(table, name)
    ]
    return len(table), [name for name, _ in pairs], [rows for _, rows in pairs]


def _column_items(table: Table, name: str) -> Iterator[tuple[str, Array]]:
    if table.cells[name].dtype == bool:
        yield name, np.flatnonzero(table.cells[name].to_numpy())
        return
    schema, typed = Schema.learn(table, [name])
    column, cells = schema[name], typed[name]
    if column.kind == "boolean" or (column.is_numeric and cells.dropna().isin([0, 1]).all()):
        yield (
            name,
            np.flatnonzero(
                cells == 1 if column.is_numeric else cells.astype("str").str.lower().isin(YES)
            ),
        )
    elif column.kind != "text":
        band, labels = (
            banded(column, cells, 5)
            if column.is_numeric
            else (cells.array.codes, cells.array.categories)
        )
        for place, rows in pd.Series(band).groupby(band).indices.items():
            if place >= 0 and labels[place] != EMPTY:
                yield f"{name} = {labels[place]}", rows
