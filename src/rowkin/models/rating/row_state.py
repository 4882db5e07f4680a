"""What a backfitting keeps of each training row, and the passes over a part that change it."""

from typing import NamedTuple

import numpy as np

from rowkin.families import Family
from rowkin.models.rating.cells import Locator
from rowkin.models.rating.row_passes import apply_step, sum_by_cell, sum_by_square
from rowkin.predictors.tables import Offset
from rowkin.prepare.parts.part import Part
from rowkin.records import Array
from rowkin.runtime.shelves import Key


class Imposed(NamedTuple):
    """Any offset, on the scale of a target that was divided by `scale`."""

    offset: Offset | None = None
    scale: float = 1.0

    def __call__(self, part: Part) -> Array | float:
        if self.offset is None:
            return 0.0
        return self.offset.effect(part.column(self.offset.index)) / self.scale


class RowState(NamedTuple):
    """The keys of three arrays. The gradient and the Hessian are not yet over the dispersion."""

    linear_predictor: Key
    gradient: Key
    hessian: Key

    def start(self, part: Part, constant: Array, imposed: Imposed) -> None:
        start = np.tile(constant, (len(part.outcome), 1)) + imposed(part)
        part.shelf.keep_changing(self.linear_predictor, start)

    def linearise(self, part: Part, family: Family) -> None:
        derivatives = family.gradient_hessian(part.outcome, part.shelf[self.linear_predictor])
        part.shelf.keep_changing(self.gradient, derivatives[0])
        part.shelf.keep_changing(self.hessian, derivatives[1])

    def derivatives(self, part: Part) -> tuple[Array, Array]:
        return part.shelf[self.gradient], part.shelf[self.hessian]

    def noise_totals(self, part: Part, family: Family) -> Array:
        return family.noise_totals(part.outcome, *self.derivatives(part))

    def move(self, part: Part, cells: Locator, step: Array) -> None:
        apply_step(cells(part), step, part.shelf[self.linear_predictor], *self.derivatives(part))

    def by_cell(self, part: Part, cells: Locator, n_cells: int) -> tuple[Array, Array]:
        return sum_by_cell(cells(part), *self.derivatives(part), n_cells)

    def by_square(
        self, part: Part, down: Locator, across: Locator, shape: tuple[int, int]
    ) -> Array:
        return sum_by_square(down(part), across(part), *self.derivatives(part), shape)

    def terms_by_cell(
        self, part: Part, cells: Locator, n_cells: int, of_table: Locator, values: Array
    ) -> Array:
        """The sum of another table's terms in each cell."""
        terms = values.take(of_table(part), axis=0)
        return sum_by_cell(cells(part), terms, part.shelf[self.hessian], n_cells)[0]
