"""Which cell of a table each training row is in. Each part keeps that for its own rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.runtime.shelves import Key

# It gives the cell of each row of a part.
type Locator = Callable[[Part], Array]


@dataclass(frozen=True)
class Kept:
    """Cells that were located once."""

    key: Key

    def __call__(self, part: Part) -> Array:
        return part.shelf.as_kept(self.key)


@dataclass(frozen=True)
class Crossed:
    """The cells of a pair: a term for the cell of each of its two columns, added."""

    first: Locator
    second: Locator
    of_first: Array
    of_second: Array

    def __call__(self, part: Part) -> Array:
        return self.of_first.take(self.first(part)) + self.of_second.take(self.second(part))


def crossed(first: Locator, second: Locator, down: Array, across: Array, width: int) -> Crossed:
    """`down` and `across` give the row and the column of a grid in which each cell falls."""
    return Crossed(first, second, (down * width).astype(np.uint32), across.astype(np.uint32))


def keep_cells(rows: Rows, locator: Locator, n_cells: int) -> tuple[Kept, Array]:
    """The cells, located once and for all, and the number of rows in each."""
    kept = Kept(rows.new_key())
    rows.update(_keep, kept.key, locator)
    return kept, rows.sum(_counts, kept, n_cells)


def _keep(part: Part, key: Key, locator: Locator) -> None:
    part.shelf.keep(key, locator(part).astype(np.uint32, copy=False))


def _counts(part: Part, cells: Locator, n_cells: int) -> Array:
    return np.bincount(cells(part), minlength=n_cells)


def volumes(part: Part, cells: Locator, n_cells: int) -> Array:
    """The weighted exposure in each cell."""
    return np.bincount(cells(part), part.outcome.volume, n_cells)


def feature_totals(part: Part, cells: Locator, n_cells: int, index: int) -> Array:
    """The sum of a feature in each cell. A gap adds nothing."""
    column = part.column(index)
    is_gap = np.isnan(column)
    return np.bincount(
        cells(part), np.where(is_gap, 0, column) if is_gap.any() else column, n_cells
    )


def add_terms(total: Array, part: Part, terms: list[tuple[Locator, Array]]) -> Array:
    """Add each row's value in each table to `total`, which is changed and returned."""
    for cells, values in terms:
        total += values.take(cells(part), axis=0)
    return total
