"""The sums over a part's rows on which the posteriors of filed tables rest."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rowkin.families import Family
from rowkin.models.linear.products import weighted_gram
from rowkin.models.rating.cells import Locator, add_terms
from rowkin.models.rating.row_passes import sum_by_cell
from rowkin.models.rating.row_state import Imposed
from rowkin.prepare.parts.part import Part
from rowkin.records import Array
from rowkin.runtime.shelves import Key


class Indicators(NamedTuple):
    """A design with a column for the base, and one for each of so many cells of each table."""

    tables: list[tuple[Locator, int]]

    def matrix(self, part: Part) -> Any:
        cells = [locator(part) for locator, _ in self.tables]
        n_rows = len(cells[0])
        starts = np.cumsum([1, *(n_cells for _, n_cells in self.tables)])
        indices = np.zeros((n_rows, 1 + len(cells)), np.int32)
        for position, of_table in enumerate(cells):
            indices[:, 1 + position] = of_table + np.uint32(starts[position])
        row_starts = np.arange(n_rows + 1) * indices.shape[1]
        entries = np.ones(indices.size)
        return sparse.csr_matrix((entries, indices.ravel(), row_starts), (n_rows, starts[-1]))

    def times(self, part: Part, coefficients: Array) -> Array:
        """The matrix's product, which takes far less time than building it."""
        starts = np.cumsum([1, *(n_cells for _, n_cells in self.tables)])
        base, *by_table = np.split(coefficients, starts[:-1])
        pairs = zip(self.tables, by_table, strict=True)
        return sum((values.take(cells(part)) for (cells, _), values in pairs), base)

    def longest(self, part: Part, step: Array) -> float:
        """The furthest that a step moves any row."""
        return float(np.abs(self.times(part, step)).max())


class FiledRows(NamedTuple):
    """One `output` of the rows, whose linear predictor under the filed tables is `kept`."""

    kept: Key
    family: Family
    dispersion: float = 1.0
    output: int = 0

    def keep(
        self, part: Part, base: Array, imposed: Imposed, terms: list[tuple[Locator, Array]]
    ) -> None:
        start = np.tile(base, (len(part.outcome), 1)) + imposed(part)
        part.shelf.keep_changing(self.kept, add_terms(start, part, terms))

    def _gradient_hessian(self, part: Part, change: Array | float = 0.0) -> tuple[Array, Array]:
        moved = part.shelf[self.kept].copy()
        moved[:, self.output] += change
        gradient, hessian = self.family.gradient_hessian(part.outcome, moved)
        return gradient[:, self.output] / self.dispersion, hessian[:, self.output] / self.dispersion

    def by_cell(self, part: Part, tables: list[tuple[Locator, int]]) -> list[tuple[Array, Array]]:
        """The gradient and the Hessian in each cell of each table."""
        gradient, hessian = (each.reshape(-1, 1) for each in self._gradient_hessian(part))
        return [sum_by_cell(cells(part), gradient, hessian, n_cells) for cells, n_cells in tables]

    def score_and_information(
        self, part: Part, indicators: Indicators, change: Array
    ) -> tuple[Array, Array]:
        matrix = indicators.matrix(part)
        gradient, hessian = self._gradient_hessian(part, matrix @ change)
        return matrix.T @ gradient, weighted_gram(matrix, hessian)

    def score_variances(
        self, part: Part, indicators: Indicators, change: Array, *, is_grouped: bool
    ) -> tuple[Array, Array]:
        """What the weights add to the information, and the covariance of the observed scores."""
        outcome = part.outcome
        matrix = indicators.matrix(part)
        gradient, hessian = self._gradient_hessian(part, matrix @ change)
        of_weights = np.zeros((len(change), len(change)))
        if (outcome.weight != 1).any():
            of_weights = weighted_gram(matrix, (outcome.weight - 1) * hessian)
        if not is_grouped:
            return of_weights, weighted_gram(matrix, gradient**2)
        membership = sparse.csr_matrix((gradient, (outcome.group, np.arange(len(outcome)))))
        scores = membership @ matrix
        return of_weights, weighted_gram(scores, np.ones(scores.shape[0]))
