"""The cells of a rating table that the rows of a part are in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rowkin.predictors.tables import Axis, RatingTable, StandIn, look_up
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array


@dataclass(frozen=True)
class OnAxes:
    """The cells of a table of this `shape`, as the rows' features place them."""

    axes: tuple[Axis, ...]
    shape: tuple[int, ...]
    stand_in: StandIn | None = None

    @classmethod
    def of(cls, table: RatingTable) -> Self:
        return cls(table.axes, table.exposure.shape, table.stand_in)

    def __call__(self, part: Part) -> Array:
        if self.stand_in:
            columns = [part.column(axis.index) for axis in (*self.axes, *self.stand_in.axes)]
            return look_up(self.axes, self.stand_in, columns)[0]
        places = [part.apply(axis.rows, axis.index) for axis in self.axes]
        return places[0] if len(places) == 1 else places[0] * self.shape[1] + places[1]


def rows_and_volumes(table: RatingTable, rows: Rows) -> tuple[Array, Array]:
    """The number of rows in each cell, and their weighted exposure."""
    return rows.sum(_rows_and_volumes, OnAxes.of(table))


def _rows_and_volumes(part: Part, locator: OnAxes) -> tuple[Array, Array]:
    cells, n_cells = locator(part), int(np.prod(locator.shape))
    return (
        np.bincount(cells, minlength=n_cells).reshape(locator.shape),
        np.bincount(cells, part.outcome.volume, n_cells).reshape(locator.shape),
    )
