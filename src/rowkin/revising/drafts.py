"""An edited table beside the one that it came from, before any refit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from msgspec import structs

from rowkin.handover.tariff import Tariff
from rowkin.persistence.revisions import EditKind, TableLocks
from rowkin.predictors.tables import RatingTable
from rowkin.records import Array
from rowkin.revising.division import Division
from rowkin.revising.entries import Entries
from rowkin.revising.numbers import term_of
from rowkin.revising.parts import Part, Partition
from rowkin.revising.rates import Rate


@dataclass(frozen=True, kw_only=True)
class Cell:
    """A set of pieces with one value. In a pair, it may fill several squares of the grid.

    Attributes
    ----------
    value
        Its term of the linear predictor: the one imposed, or else the one to start from.
    old_cells
        Those that it was made from.
    kind
        What was done to it, if anything.
    is_empty
        Whether the file asks for it to be fitted.
    """

    value: float
    old_cells: Array
    kind: EditKind | None = None
    is_locked: bool = False
    is_empty: bool = False
    reason: str = ""

    @property
    def is_changed(self) -> bool:
        """Whether its edit is its own, and not one that leaves the whole table's prices alone."""
        return self.kind not in (None, "rebased", "locked")


@dataclass(frozen=True, kw_only=True)
class Draft:
    """One table, with its new axes and its cells.

    Attributes
    ----------
    grid
        The table with the new axes. Its values mean nothing yet.
    cell_of_square
        For each square of that grid, flattened, its index in `cells`.
    base_cell
        The index of the cell that stays at zero.
    shift
        What the table handed to the base rate, so that its base cell could stay at zero.
    was_edited
        Whether an earlier revision edited it.
    """

    old: RatingTable
    grid: RatingTable
    cells: Sequence[Cell]
    cell_of_square: Array
    base_cell: int
    shift: float = 0.0
    was_edited: bool = False

    @property
    def values(self) -> Array:
        return np.array([cell.value for cell in self.cells])

    @property
    def is_touched(self) -> bool:
        """Whether anything was done to it, if only locking or rebasing."""
        return any(cell.kind for cell in self.cells)

    @property
    def is_edited(self) -> bool:
        """Whether any of its cells changes."""
        return any(cell.is_changed for cell in self.cells)

    @property
    def is_rebased(self) -> bool:
        return self.cells[self.base_cell].kind == "rebased"

    @property
    def has_new_axes(self) -> bool:
        return self.grid.axes is not self.old.axes

    def marked(self, kind: EditKind) -> Self:
        """With what was done to the whole table noted on its base cell."""
        cells = list(self.cells)
        base = cells[self.base_cell]
        cells[self.base_cell] = replace(base, kind=base.kind or kind)
        return replace(self, cells=cells)

    def locked(self) -> Self:
        """With every cell locked that is not to be fitted."""
        cells = [
            cell if cell.is_empty or index == self.base_cell else replace(cell, is_locked=True)
            for index, cell in enumerate(self.cells)
        ]
        is_new = any(
            old.is_locked != new.is_locked for old, new in zip(self.cells, cells, strict=True)
        )
        return replace(self, cells=cells).marked("locked") if is_new else self

    def released(self, old_cells: Sequence[int]) -> Self:
        """With these cells to be fitted again, unless the file gives them new values."""
        cells = [
            replace(cell, is_empty=True, kind=cell.kind or "released")
            if index != self.base_cell
            and not cell.is_locked
            and np.isin(cell.old_cells, old_cells).any()
            else cell
            for index, cell in enumerate(self.cells)
        ]
        return replace(self, cells=cells)

    def locks(self) -> TableLocks:
        is_locked = np.array([cell.is_locked for cell in self.cells])[self.cell_of_square]
        is_judged = any(cell.kind not in (None, "rebased", "released") for cell in self.cells)
        return TableLocks(
            base_cell=int(np.argmax(self.cell_of_square == self.base_cell)),
            locked_cells=tuple(np.flatnonzero(is_locked).tolist()),
            is_edited=self.was_edited or is_judged,
        )


@dataclass(frozen=True, kw_only=True)
class TariffDraft:
    """A draft of each of a tariff's tables, and the base rate and trend, if they are imposed."""

    tariff: Tariff
    tables: Sequence[Draft]
    rates: Sequence[Rate]

    @property
    def has_edits(self) -> bool:
        return bool(self.rates) or any(each.is_touched for each in self.tables)


def draft_of(tariff: Tariff, read: Entries, found: Partition, locks: TableLocks) -> Draft:
    table = read.table
    old_cells = read.cells()
    old_sizes = np.bincount(old_cells.ravel(), minlength=table.exposure.size)
    columns = [tariff.info[index].own_name for index in table.feature_indices]
    cells = []
    for index, part in enumerate(found.parts):
        sources, sizes = np.unique(old_cells[found.owner == index], return_counts=True)
        reasons = filter(None, (entry.row.reason(columns) for entry in part.entries))
        cell = Cell(
            value=mean_value(table, sources),
            old_cells=sources,
            kind=_change_of_extent(sizes == old_sizes[sources]),
            reason=next(reasons, ""),
        )
        cells.append(_with_value(cell, part, tariff, table, locks))
    cells = _without_remainders(cells, found.parts)
    if all(len(cell.old_cells) == 1 for cell in cells) and len(cells) == table.exposure.size:
        grid, cell_of_square = table, np.argsort([cell.old_cells[0] for cell in cells])
    else:
        grid, cell_of_square = _new_grid(read, found.owner)
    return _with_base_at_zero(
        Draft(
            old=table,
            grid=grid,
            cells=cells,
            cell_of_square=cell_of_square,
            base_cell=_heir(found, old_cells == locks.base_cell, locks.base_cell),
            was_edited=locks.is_edited,
        )
    )


def mean_value(table: RatingTable, cells: Array) -> float:
    """That of some cells, by exposure."""
    exposure = table.exposure.ravel()[cells]
    values = table.values.ravel()[cells]
    if len(cells) == 1:
        return float(values[0])
    return float(np.average(values, weights=exposure if exposure.any() else None))


def _change_of_extent(is_whole: Array) -> EditKind | None:
    """Given, for each old cell that a new one reaches into, whether it holds all of it."""
    if len(is_whole) == 1:
        return None if is_whole[0] else "split"
    return "merged" if is_whole.all() else "moved"


def _with_value(
    cell: Cell, part: Part, tariff: Tariff, table: RatingTable, locks: TableLocks
) -> Cell:
    if part.typed is not None:
        value = term_of(tariff, part.typed)
        return replace(cell, value=value, is_locked=True, kind=cell.kind or "set")
    if part.kept_cell is None:
        return replace(cell, is_empty=True, kind=cell.kind or "released")
    value = float(table.values.ravel()[part.kept_cell])
    return replace(cell, value=value, is_locked=part.kept_cell in locks.locked_cells)


def _without_remainders(cells: Sequence[Cell], parts: Sequence[Part]) -> list[Cell]:
    """What is left of a cell, once a level has been given a value of its own, is no edit."""
    untyped = [cell for cell, part in zip(cells, parts, strict=True) if part.typed is None]
    n_heirs = Counter(old for cell in untyped for old in cell.old_cells.tolist())
    return [
        replace(cell, kind=None)
        if cell.kind == "split" and part.kept_cell is not None and n_heirs[part.kept_cell] == 1
        else cell
        for cell, part in zip(cells, parts, strict=True)
    ]


def _heir(found: Partition, is_of_base: Array, old_base: int) -> int:
    """The part that goes on as the base cell: of those that reach into it, one that shows 1."""
    candidates, sizes = np.unique(found.owner[is_of_base], return_counts=True)
    parts = [found.parts[each] for each in candidates]
    is_typed = [part.typed is not None for part in parts]
    shows_another = [part.kept_cell != old_base for part in parts]
    return int(candidates[np.lexsort(np.array([-sizes, is_typed, shows_another]))[0]])


def _with_base_at_zero(draft: Draft) -> Draft:
    """A value in the base cell moves every other cell against it, and so locks them too."""
    base = draft.cells[draft.base_cell]
    if not (base.is_locked and base.kind and base.value):
        cells = list(draft.cells)
        kind = None if base.kind == "released" else base.kind
        cells[draft.base_cell] = replace(base, value=0.0, is_empty=False, kind=kind)
        return replace(draft, cells=cells)
    cells = [
        replace(cell, value=cell.value - base.value, is_locked=cell.is_locked or not cell.kind)
        for cell in draft.cells
    ]
    return replace(draft, cells=cells, shift=base.value)


def _new_grid(read: Entries, owner: Array) -> tuple[RatingTable, Array]:
    """The fewest rows along each axis that keep the cells apart, and each square's cell."""
    rows = [
        _new_rows(division, np.moveaxis(owner, side, 0).reshape(len(division.old_rows), -1))
        for side, division in enumerate(read.divisions)
    ]
    axes = tuple(division.axis(each) for division, each in zip(read.divisions, rows, strict=True))
    squares = owner[np.ix_(*(np.unique(each, return_index=True)[1] for each in rows))]
    stand_in = read.table.stand_in
    if stand_in:
        new_rows = read.divisions[0].rows_of_zones(rows[0])
        stand_in = structs.replace(stand_in, rows=new_rows[stand_in.rows])
    unknown = np.full((*squares.shape, 1), np.nan)
    grid = structs.replace(
        read.table,
        axes=axes,
        values=unknown,
        errors=unknown,
        exposure=unknown[..., 0],
        stand_in=stand_in,
    )
    return grid, squares.ravel()


def _new_rows(division: Division, owners: Array) -> Array:
    """Pieces whose cells are the same share a row. Rows keep the order of the old ones."""
    _, first_piece, row = np.unique(owners, axis=0, return_index=True, return_inverse=True)
    first_old_row = np.full(len(first_piece), len(row))
    np.minimum.at(first_old_row, row, division.home_rows)
    rows = np.argsort(np.lexsort((first_piece, first_old_row)))[row]
    axis = division.axis(rows)
    if axis.size < len(first_piece):
        # An axis is as long as its highest row with a level, and the last zones have none.
        last = axis.groups[-1]
        rows = np.where(rows == last, len(first_piece) - 1, rows - (rows > last))
    return rows
