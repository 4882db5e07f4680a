"""The sums over a part's rows on which the posteriors of filed tables rest."""

from collections.abc import Iterator
from functools import reduce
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
from rowkin.runtime.parallel import blocks
from rowkin.runtime.shelves import Key, added

# Its matrix stays in the processor's cache.
_ROWS_A_BLOCK = 2**14


class Indicators(NamedTuple):
    """A design with a column for the base, and one for each of so many cells of each table."""

    tables: list[tuple[Locator, int]]

    def matrices(self, part: Part) -> Iterator[tuple[slice, Any]]:
        """A block of the rows at a time."""
        cells = [locator(part) for locator, _ in self.tables]
        starts = np.cumsum([1, *(n_cells for _, n_cells in self.tables)], dtype=np.int32)
        # A wide design's sums take longer to add up than a block's rows do.
        for rows in blocks(len(cells[0]), max(_ROWS_A_BLOCK, int(starts[-1]) ** 2 // 16)):
            n_rows = rows.stop - rows.start
            indices = np.zeros((n_rows, 1 + len(cells)), np.int32)
            for position, of_table in enumerate(cells):
                indices[:, 1 + position] = of_table[rows] + starts[position]
            row_starts = np.arange(n_rows + 1, dtype=np.int32) * indices.shape[1]
            content = (np.ones(indices.size), indices.ravel(), row_starts)
            matrix = sparse.csr_matrix(content, (n_rows, starts[-1]))
            matrix.has_sorted_indices = True
            yield rows, matrix

    def times(self, part: Part, coefficients: Array) -> Array:
        """The matrix's product, which takes far less time than building it."""
        if not coefficients.any():
            return np.zeros(1)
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
        gradient, hessian = self._gradient_hessian(part, indicators.times(part, change))
        sums = (
            (gradient[rows] @ matrix, weighted_gram(matrix, hessian[rows]))
            for rows, matrix in indicators.matrices(part)
        )
        return reduce(added, sums)

    def score_variances(
        self, part: Part, indicators: Indicators, change: Array, *, is_grouped: bool
    ) -> tuple[Array, Array]:
        """What the weights add to the information, and the covariance of the observed scores."""
        outcome = part.outcome
        gradient, hessian = self._gradient_hessian(part, indicators.times(part, change))
        of_weights, observed = np.zeros((2, len(change), len(change)))
        by_block = []
        for rows, matrix in indicators.matrices(part):
            if (outcome.weight[rows] != 1).any():
                of_weights += weighted_gram(matrix, (outcome.weight[rows] - 1) * hessian[rows])
            if is_grouped:
                by_block.append(matrix)
            else:
                observed += weighted_gram(matrix, gradient[rows] ** 2)
        if is_grouped:
            membership = sparse.csr_matrix((gradient, (outcome.group, np.arange(len(outcome)))))
            scores = membership @ sparse.vstack(by_block, "csr")
            observed = weighted_gram(scores, np.ones(scores.shape[0]))
        return of_weights, observed
