"""Carry the ridge fit of a sample on to all the rows, by Newton's method on sums over parts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from msgspec import structs
from numba import njit

from rowkin.families import Family
from rowkin.models.linear.laplace import Evidence
from rowkin.models.linear.ridge import LEAST_PENALTY, RidgeFit
from rowkin.models.linear.solvers import Solution
from rowkin.predictors.linear import Spline
from rowkin.prepare.design import Design
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.runtime.shelves import added

# Each lane of parts holds an information matrix, which at this size takes 32 MB.
MOST_COEFFICIENTS = 2_000
# A step of a third of one standard error in all, or of no more than this in any coefficient, is
# taken unchecked. It leaves far less.
_SETTLED_DECREMENT = 0.1
_SETTLED_STEP = 1e-3
# The information takes most of a pass, so it is kept while each step leaves under this share.
_SLOW_PROGRESS = 0.02
_MOST_PASSES = 50
# This share of its diagonal keeps the information invertible, though the intercepts of several
# classes, and a category's indicators, follow from each other.
_JITTER = 1e-11
# In a sum of many rows, a smaller rise of the loss may be rounding.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Columns:
    """An intercept, the columns of a design, and those of some splines."""

    design: Design
    bases: list[Spline]

    @cached_property
    def starts(self) -> Array:
        """Where the design starts, then each spline, and where the last one ends."""
        widths = [each.heights.shape[1] for each in self.bases]
        return np.cumsum([1, self.design.width, *widths])

    def of(self, part: Part) -> _Block:
        """A number's columns are dense, and each category has one entry in a row."""
        places, dense = [0], [np.ones(len(part.outcome))]
        levels = []
        for index, term in enumerate(self.design.terms):
            column = part.column(index)
            if term.centre is None:
                # Any other level goes to a spare place, beyond the last column.
                own = np.where(column < term.width, 1 + term.start + column, self.starts[-1])
                levels.append(own.astype(np.uint32))
                continue
            is_gap = np.isnan(column)
            standardised = term.standardised(column)
            standardised[is_gap] = 0
            dense += [standardised, is_gap][: term.width]
            places += range(1 + term.start, 1 + term.start + term.width)
        for basis in self.bases:
            dense += list(basis.at(part.column(basis.feature), self.design.terms[basis.feature]).T)
        places += range(self.starts[1], self.starts[-1])
        by_category = np.array(levels, np.uint32).reshape(len(levels), len(part.outcome))
        return _Block(np.array(places), np.array(dense), by_category, int(self.starts[-1]))


class _Block(NamedTuple):
    """Some rows of the columns: the `dense` ones at their `places`, and each category's level."""

    places: Array
    dense: Array
    levels: Array
    width: int

    def times(self, coefficients: Array) -> Array:
        padded = np.vstack([coefficients, np.zeros(coefficients.shape[1])])
        product = self.dense.T @ coefficients[self.places]
        for own in self.levels:
            product += padded.take(own, axis=0)
        return product

    def totals(self, gradient: Array) -> Array:
        """Each column's product with each of the gradient's."""
        totals = np.zeros((self.width + 1, gradient.shape[1]))
        totals[self.places] = self.dense @ gradient
        for own in self.levels:
            totals.T[:] += [np.bincount(own, each, len(totals)) for each in gradient.T]
        return totals[:-1]

    def add_gram(self, weight: Array, half: Array) -> None:
        """Add to a matrix, with a spare row and column, that with its transpose makes the Gram."""
        weighted = self.dense * weight
        half[np.ix_(self.places, self.places)] += weighted @ self.dense.T / 2
        _add_levels(self.levels, self.places, weighted, half)


@njit(cache=True, nogil=True)
def _add_levels(levels: Array, places: Array, weighted: Array, half: Array) -> None:
    for category in range(len(levels)):
        for row in range(levels.shape[1]):
            totals = half[levels[category, row]]
            # The first dense column is the intercept's, so it holds the weight itself.
            weight = weighted[0, row]
            totals[levels[category, row]] += weight / 2
            for earlier in range(category):
                totals[levels[earlier, row]] += weight
            for position in range(len(places)):
                totals[np.uint32(places[position])] += weighted[position, row]


class _Sums(NamedTuple):
    """Over the rows. The `information` has a block for each pair of outputs, if it was asked."""

    loss: float
    score: Array
    noise: Array
    squared_residuals: float
    information: Array | None = None


def fit_all_rows(
    rows: Rows, columns: Columns, of_sample: RidgeFit, fixed: float | None
) -> tuple[Solution, tuple[Spline, ...]]:
    """The solution for the design, and the splines. The sample's fit is of the design alone."""
    family = of_sample.mean_family
    start = of_sample.solution.stacked()
    coefficients = np.pad(start, ((0, columns.starts[-1] - len(start)), (0, 0)))
    if columns.bases:
        # Passes over the sample bend the splines, at a fraction of the cost.
        sample = Rows(*rows.sample())
        coefficients, _ = _fit(sample, columns, family, coefficients, fixed)
    coefficients, converged = _fit(rows, columns, family, coefficients, fixed)
    intercept, of_design, *of_bends = np.split(coefficients, columns.starts[:-1])
    splines = tuple(
        structs.replace(basis, heights=basis.heights @ own)
        for basis, own in zip(columns.bases, of_bends, strict=True)
    )
    return Solution(intercept[0], of_design, converged), splines


def _fit(
    rows: Rows, columns: Columns, family: Family, start: Array, penalty: float | None
) -> tuple[Array, bool]:
    """The coefficients, and whether they settled. By default the penalty is the likeliest."""
    sums = rows.sum(_sums, columns, family, start, with_information=True)
    if penalty is None:
        penalty = _evidence(sums, start, family, len(rows)).best_penalty()
    penalties = np.append(0, np.full(len(start) - 1, max(penalty, LEAST_PENALTY)))
    return _newton(rows, columns, family, start, sums, penalties[:, None])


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
        if decrement < _SETTLED_DECREMENT or np.abs(step).max() < _SETTLED_STEP:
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
    width, n_outputs = coefficients.shape
    pairs = list(combinations_with_replacement(range(n_outputs), 2)) if with_information else []
    halves = np.zeros((len(pairs), width + 1, width + 1))
    total = None
    for _, rows in part.blocks():
        outcome, block = rows.outcome, columns.of(rows)
        linear_predictor = block.times(coefficients)
        gradient, hessian = family.gradient_hessian(outcome, linear_predictor)
        probability = family.inverse_link(linear_predictor) if len(pairs) > 1 else hessian
        for (first, second), half in zip(pairs, halves, strict=True):
            covariance = hessian[:, first]
            if first != second:
                covariance = -outcome.weight * probability[:, first] * probability[:, second]
            block.add_gram(covariance, half)
        sums = _Sums(
            loss=float(outcome.weight @ family.loss(outcome, linear_predictor)),
            score=block.totals(gradient),
            noise=family.noise_totals(outcome, gradient, hessian),
            squared_residuals=float(np.sum(gradient**2 / hessian)),
        )
        total = added(total, sums)
    assert total
    return total._replace(information=_information(pairs, halves, n_outputs)) if pairs else total


def _information(pairs: list[tuple[int, int]], halves: Array, n_outputs: int) -> Array:
    width = halves.shape[1] - 1
    blocks = np.empty((n_outputs, width, n_outputs, width))
    for (first, second), half in zip(pairs, halves[:, :-1, :-1], strict=True):
        blocks[first, :, second] = blocks[second, :, first] = half + half.T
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
