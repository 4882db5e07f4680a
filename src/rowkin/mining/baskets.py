"""Baskets of items, from lists, from a column of items, or from the values in a table's rows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.cells import YES, Texts
from rowkin.data.files import Table, read_table
from rowkin.data.ids import id_texts
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError
from rowkin.prepare.bands import banded
from rowkin.prepare.features import EMPTY
from rowkin.records import Array
from rowkin.spelling import option

# About a fifth of the rows in each, so that a band can still be frequent beside other items.
_N_BANDS = 5
_ITEM_SEPARATORS = r"[,;|]"


class Item(NamedTuple):
    """An item, with the index of each basket that holds it."""

    name: str
    baskets: Array


class Baskets(NamedTuple):
    """The vertical layout that Eclat takes: by item, not by basket."""

    n_baskets: int
    items: list[Item]


def of_lists(lists: pd.Series) -> Baskets:
    """Each cell is a basket, as a list of its items."""
    cells = lists.reset_index(drop=True).explode()
    return _of_pairs(cells.index.to_numpy(), cells, n_baskets=len(lists))


def of_item_column(table: Table, items: str, basket: str | None) -> Baskets:
    """With a `basket` column, each row has one item. Without, each row lists a basket's items."""
    cells = table.cells[table.column(items, option("items"))]
    if basket is None:
        return of_lists(id_texts(cells).str.split(_ITEM_SEPARATORS, regex=True))
    baskets = Texts.of(table.cells[table.column(basket, option("basket"))]).codes
    is_missing = baskets < 0
    if is_missing.any():
        row = table.cells.index[is_missing][0]
        raise DataError(f"Row {row} has no {basket!r}. Give it one, or delete it.")
    return _of_pairs(baskets, cells, n_baskets=baskets.max(initial=-1) + 1)


def of_rows(table: Table, drop: Iterable[str]) -> Baskets:
    """Each row is a basket of its columns' values."""
    dropped = [table.column(name, option("drop")) for name in drop]
    names = [name for name in table.cells if name not in dropped]
    return Baskets(len(table), [item for name in names for item in _column_items(table, name)])


def _of_pairs(baskets: Array, cells: pd.Series, *, n_baskets: int) -> Baskets:
    """Each cell is an item of the basket beside it. Repeats and spellings of an item are merged."""
    _, values = Schema.read_as(read_table(cells.to_frame("item")), Column("item", "category"))
    items = pd.Categorical(values)
    is_present = items.codes >= 0
    # One number for each pair, so that one sort both groups by item and drops the repeats.
    keys = np.unique(items.codes[is_present].astype(np.int64) * n_baskets + baskets[is_present])
    starts = np.searchsorted(keys, np.arange(len(items.categories) + 1) * n_baskets)
    holders = keys % max(n_baskets, 1)
    return Baskets(
        n_baskets,
        [
            Item(name, holders[starts[code] : starts[code + 1]])
            for code, name in enumerate(items.categories.tolist())
        ],
    )


def _column_items(table: Table, name: str) -> Iterator[Item]:
    """A yes/no column is an item only where it says yes, or absences would swamp the itemsets."""
    # Baskets often come as a wide frame of booleans, which need not have their kind inferred.
    if table.cells[name].dtype == bool:
        yield Item(name, np.flatnonzero(table.cells[name].to_numpy()))
        return
    schema, typed = Schema.learn(table, [name])
    column = schema[name]
    cells = typed[name]
    if column.is_numeric and cells.dropna().isin([0, 1]).all():
        yield Item(name, np.flatnonzero(cells == 1))
    elif column.is_numeric:
        yield from _level_items(name, *banded(column, cells, _N_BANDS))
    elif column.kind == "boolean":
        yield Item(name, np.flatnonzero(cells.astype("str").str.lower().isin(YES)))
    elif column.kind != "text":
        yield from _level_items(name, cells.array.codes, cells.array.categories)


def _level_items(name: str, codes: Array, levels: pd.Index) -> Iterator[Item]:
    for code, rows in pd.Series(codes).groupby(codes).indices.items():
        if code >= 0 and levels[code] != EMPTY:
            yield Item(f"{name} = {levels[code]}", rows)
