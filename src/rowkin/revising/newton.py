"""The most likely values of some cells of rating tables, with the other cells held.

All free cells move at once, by Newton's method. Backfitting would crawl here, since a pair and its
columns' own tables trade one effect back and forth.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from rowkin.records import Array
from rowkin.revising.likelihood import Likelihood

HELD = -1

_MOST_STEPS = 60
# The information costs as much as eight steps, and changes little once the first few are taken.
_STEPS_ON_ONE_INFORMATION = 8
# On the scale of the link. Factors are filed to four decimals.
_TOLERANCE = 1e-6
# The quadratic model of a log link is of no use beyond this.
_LONGEST_STEP = 2.0
_MOST_HALVINGS = 30


class Design:
    """The cell of each row in some tables. The cells of all are numbered in one run."""

    def __init__(self, cells: Sequence[Array], sizes: Sequence[int]) -> None:
        self._cells = cells
        self._sizes = sizes
        self.spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]).tolist())]

    def terms(self, values: Array) -> Array:
        """Each row's sum of its cells' values."""
        total = np.zeros(len(self._cells[0]))
        for cells, span in zip(self._cells, self.spans, strict=True):
            total += values[span].take(cells)
        return total

    def totals(self, by_row: Array) -> Array:
        """Each cell's sum over its rows."""
        tables = zip(self._cells, self._sizes, strict=True)
        return np.concatenate([np.bincount(cells, by_row, size) for cells, size in tables])

    def cross_totals(self, by_row: Array) -> Array:
        """For each two cells, the sum over the rows that are in both."""
        matrix = np.diag(self.totals(by_row))
        for first, second in combinations(range(len(self._cells)), 2):
            height, width = self._sizes[first], self._sizes[second]
            square = self._cells[first] * width + self._cells[second]
            block = np.bincount(square, by_row, height * width).reshape(height, width)
            matrix[self.spans[first], self.spans[second]] = block
            matrix[self.spans[second], self.spans[first]] = block.T
        return matrix


@dataclass
class Curvature:
    """Each row's information, and its sums over pairs of cells."""

    by_row: Array
    matrix: Array


class CellFit:
    """A fit in progress.

    Attributes
    ----------
    values, linear_predictor
        Those of each cell, and of each row. `solve` moves them.
    stiffness
        For each cell, the share of its own information with which it is pulled back to its start.
        That settles which of two tables moves, where either could.
    """

    def __init__(
        self,
        design: Design,
        likelihood: Likelihood,
        *,
        values: Array,
        linear_predictor: Array,
        stiffness: Array,
    ) -> None:
        self.design = design
        self.likelihood = likelihood
        self.values = values
        self.linear_predictor = linear_predictor
        self._start = values
        self._curvature = self._measured()
        self._ridge = stiffness * np.diag(self._curvature.matrix)
        self._is_linked = likelihood.family.scale.is_multiplicative

    @property
    def information(self) -> Array:
        """Each cell's own. That of a cell with no rows is zero."""
        return np.diag(self._curvature.matrix)

    def _measured(self) -> Curvature:
        by_row = self.likelihood.information(self.linear_predictor)
        return Curvature(by_row, self.design.cross_totals(by_row))

    def move_to(self, values: Array) -> None:
        self.linear_predictor = self.linear_predictor + self.design.terms(values - self.values)
        self.values = values

    def solve(self, parameter: Array) -> bool:
        """Cells of one `parameter` move as one, unless it is `HELD`. Says whether they settled."""
        unit = 1.0 if self._is_linked else float(np.abs(self.linear_predictor).max())
        gradient = self.likelihood.gradient(self.linear_predictor)
        for step in range(_MOST_STEPS):
            if step % _STEPS_ON_ONE_INFORMATION == 0:
                self._curvature = self._measured() if step else self._curvature
                inverse = self._inverse(parameter)
            direction = inverse @ (self.design.totals(gradient) - self._pull(self.values))
            if np.abs(direction).max() <= _TOLERANCE * unit:
                return True
            gradient = self._step(direction, gradient)
        return False

    def _pull(self, values: Array) -> Array:
        return self._ridge * (values - self._start)

    def _inverse(self, parameter: Array) -> Array:
        """What turns the cells' gradient into their Newton step."""
        free = np.flatnonzero((parameter != HELD) & (self.information > 0))
        _, of_free = np.unique(parameter[free], return_inverse=True)
        matrix = np.zeros((of_free.max() + 1,) * 2)
        penalised = self._curvature.matrix[np.ix_(free, free)] + np.diag(self._ridge[free])
        np.add.at(matrix, np.ix_(of_free, of_free), penalised)
        # Cells differ in size by many orders of magnitude.
        scale = np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))
        inverse = np.zeros_like(self._curvature.matrix)
        inverse[np.ix_(free, free)] = (np.linalg.inv(matrix / scale) / scale)[
            np.ix_(of_free, of_free)
        ]
        return inverse

    def _step(self, direction: Array, gradient: Array) -> Array:
        """Go along a direction, but not far past the top. Returns the rows' gradient there."""
        by_row = self.design.terms(direction)
        first_slope = gradient @ by_row - self._pull(self.values) @ direction
        share = min(_LONGEST_STEP / np.abs(direction).max(), 1.0) if self._is_linked else 1.0
        for _ in range(_MOST_HALVINGS):
            values = self.values + share * direction
            linear_predictor = self.linear_predictor + share * by_row
            gradient = self.likelihood.gradient(linear_predictor)
            if gradient @ by_row - self._pull(values) @ direction >= -first_slope / 2:
                break
            share /= 2
        self.values = values
        self.linear_predictor = linear_predictor
        return gradient

    def answer(self, by_row: Array, is_free: Array) -> tuple[Array, Array]:
        """These cells' Newton step for a gradient in the rows, and what it leaves of that."""
        inverse = self._inverse(np.where(is_free, np.arange(len(is_free)), HELD))
        step = inverse @ self.design.totals(by_row)
        return step, by_row - self._curvature.by_row * self.design.terms(step)
