"""Carry the ridge fit of a sample on to all the rows, by Newton's method on sums over parts."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from scipy import sparse

from rowkin.families import Family
from rowkin.models.linear.laplace import Evidence
from rowkin.models.linear.products import weighted_gram
from rowkin.models.linear.ridge import LEAST_PENALTY, RidgeFit
from rowkin.models.linear.solvers import Solution
from rowkin.predictors.linear import Spline
from rowkin.prepare.design import Design
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array

# Each lane of parts holds an information matrix, which at this size takes 32 MB.
MOST_COEFFICIENTS = 2_000
# A step of a third of one standard error in all is taken unchecked. It leaves far less.
_SETTLED_DECREMENT = 0.1
# The information takes most of a pass, so it is kept while each step leaves under this share.
_SLOW_PROGRESS = 0.02
_MOST_PASSES = 50
# This share of its diagonal keeps the information invertible, though the intercepts of several
# classes, and a category's indicators, follow from each other.
_JITTER = 1e-11
# In a sum of many rows, a smaller rise of the loss may be rounding.
_ROUNDING = 1e-12


class Columns(NamedTuple):
    """An intercept, the columns of a design, and those of some splines."""

    design: Design
    bases: list[Spline]

    @property
    def starts(self) -> Array:
        """Where the design starts, then each spline, and where the last one ends."""
        widths = [each.heights.shape[1] for each in self.bases]
        return np.cumsum([1, self.design.width, *widths])

    def entries(self, part: Part) -> Iterator[tuple[Array | int, Array]]:
        """Pairs of a column, for each row or for all, and each row's value in it."""
        yield 0, np.ones(len(part.outcome))
        for index, term in enumerate(self.design.terms):
            columns, values = term.entries(part.column(index))
            yield 1 + (columns if term.width > 1 else term.start), values
        for basis, start in zip(self.bases, self.starts[1:], strict=False):
            curves = basis.at(part.column(basis.feature), self.design.terms[basis.feature])
            yield from enumerate(np.ascontiguousarray(curves.T), int(start))


class _Sums(NamedTuple):
    """Over the rows. The `information` has a block for each pair of outputs, if it was asked."""

    loss: float
    score: Array
    noise: Array
    squared_residuals: float
    information: Array | None


def fit_all_rows(
    rows: Rows, columns: Columns, of_sample: RidgeFit, fixed: float | None
) -> tuple[Solution, tuple[Spline, ...]]:
    """The solution for the design, and the splines. The sample's fit is of the design alone."""
    family = of_sample.mean_family
    start = of_sample.solution.stacked()
    coefficients = np.pad(start, ((0, columns.starts[-1] - len(start)), (0, 0)))
    sums = rows.sum(_sums, columns, family, coefficients, with_information=True)
    if fixed is None:
        fixed = _evidence(sums, coefficients, family, len(rows)).best_penalty()
    penalties = np.append(0, np.full(len(coefficients) - 1, max(fixed, LEAST_PENALTY)))
    coefficients, converged = _newton(rows, columns, family, coefficients, sums, penalties[:, None])
    intercept, of_design, *of_bends = np.split(coefficients, columns.starts[:-1])
    splines = tuple(
        structs.replace(basis, heights=basis.heights @ own)
        for basis, own in zip(columns.bases, of_bends, strict=True)
    )
    return Solution(intercept[0], of_design, converged), splines


def _newton(
    rows: Rows, columns: Columns, family: Family, coefficients: Array, sums: _Sums, penalties: Array
) -> tuple[Array, bool]:
    def objective(sums: _Sums, at: Array) -> float:
        return sums.loss + np.sum(penalties * at**2) / 2

    information = sums.information
    earlier_decrement, share = np.inf, 1.0
    for _ in range(_MOST_PASSES):
        assert information is not None
        score = (sums.score - penalties * coefficients).ravel("F")
        ridge = np.resize(penalties, len(score)) + _JITTER * np.diag(information)
        step = np.linalg.solve(information + np.diag(ridge), score)
        decrement = score @ step / family.dispersion_from(sums.noise, len(rows))
        trial = coefficients + share * step.reshape(coefficients.shape, order="F")
        if decrement < _SETTLED_DECREMENT:
            return trial, True
        is_slow = decrement > _SLOW_PROGRESS * earlier_decrement
        tried = rows.sum(_sums, columns, family, trial, with_information=is_slow)
        earlier_decrement = decrement
        if objective(tried, trial) <= objective(sums, coefficients) + _ROUNDING * abs(sums.loss):
            coefficients, sums, share = trial, tried, 1.0
            information = sums.information if is_slow else information
        else:
            share /= 2
    return coefficients, False


def _sums(
    part: Part, columns: Columns, family: Family, coefficients: Array, *, with_information: bool
) -> _Sums:
    outcome = part.outcome
    entries = list(columns.entries(part))
    linear_predictor = np.zeros((len(outcome), coefficients.shape[1]))
    for column, values in entries:
        linear_predictor += coefficients.take(column, axis=0) * values[:, None]
    gradient, hessian = family.gradient_hessian(outcome, linear_predictor)
    score = np.zeros(coefficients.shape)
    for column, values in entries:
        if isinstance(column, int):
            score[column] += values @ gradient
        else:
            score.T[:] += [np.bincount(column, values * each, len(score)) for each in gradient.T]
    information = None
    if with_information:
        matrix = _matrix(entries, len(score))
        information = _information(matrix, hessian, outcome.weight, family, linear_predictor)
    return _Sums(
        loss=float(outcome.weight @ family.loss(outcome, linear_predictor)),
        score=score,
        noise=family.noise_totals(outcome, gradient, hessian),
        squared_residuals=float(np.sum(gradient**2 / hessian)),
        information=information,
    )


def _matrix(entries: list[tuple[Array | int, Array]], width: int) -> Any:
    n_rows = len(entries[0][1])
    indices = np.empty((len(entries), n_rows), np.int32)
    for position, (column, _) in enumerate(entries):
        indices[position] = column
    values = np.array([values for _, values in entries])
    row_starts = np.arange(n_rows + 1) * len(entries)
    return sparse.csr_matrix((values.T.ravel(), indices.T.ravel(), row_starts), (n_rows, width))


def _information(
    matrix: Any, hessian: Array, weight: Array, family: Family, linear_predictor: Array
) -> Array:
    n_outputs, width = hessian.shape[1], matrix.shape[1]
    probability = family.inverse_link(linear_predictor)
    blocks = np.empty((n_outputs, width, n_outputs, width))
    for first, second in combinations_with_replacement(range(n_outputs), 2):
        covariance = hessian[:, first]
        if first != second:
            covariance = -weight * probability[:, first] * probability[:, second]
        blocks[first, :, second] = blocks[second, :, first] = weighted_gram(matrix, covariance)
    return blocks.reshape(n_outputs * width, -1)


def _evidence(sums: _Sums, coefficients: Array, family: Family, n_rows: int) -> Evidence:
    """Each output by itself, with its intercept taken out by centring."""
    assert sums.information is not None
    width, n_outputs = coefficients.shape
    blocks = sums.information.reshape(n_outputs, width, n_outputs, width)
    eigenvalues, squared_scores = np.empty((2, width - 1, n_outputs))
    total_squares = sums.squared_residuals
    for output, (own, score) in enumerate(zip(coefficients.T, sums.score.T, strict=True)):
        block = blocks[output, :, output]
        # The columns' products with the working response.
        products = block @ own + score
        means = block[0, 1:] / block[0, 0]
        values, vectors = np.linalg.eigh(block[1:, 1:] - np.outer(means, block[0, 1:]))
        eigenvalues[:, output] = np.maximum(values, 0)
        squared_scores[:, output] = (vectors.T @ (products[1:] - means * products[0])) ** 2
        total_squares += own @ (products + score) - products[0] ** 2 / block[0, 0]
    dispersion = None if family.has_free_dispersion else family.dispersion_from(sums.noise, n_rows)
    return Evidence(eigenvalues, squared_scores, total_squares, n_rows, dispersion)
