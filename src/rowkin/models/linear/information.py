"""The score and Fisher's information of a linear model, at some coefficients.

Coefficients have a row for each equation: one, or one for each class after the first. Flattened,
they run equation by equation.
"""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from rowkin.families import Family
from rowkin.models.linear.products import dense, quadratic_forms, weighted_gram
from rowkin.outcome import Outcome
from rowkin.records import Array

# Residuals are divided by the root of a probability or a weight, which may underflow.
_LEAST_WEIGHT = 1e-100


class SingleEquation:
    """Any family of one output."""

    def __init__(self, matrix: Any, outcome: Outcome, family: Family, coefficients: Array) -> None:
        self.matrix = matrix
        self.outcome = outcome
        self.family = family
        self.linear_predictor = matrix @ coefficients.T
        self.gradient, hessian = family.gradient_hessian(outcome, self.linear_predictor)
        self.hessian = np.maximum(hessian[:, 0], _LEAST_WEIGHT)

    def information(self, inflation: Array | float = 1.0) -> Array:
        return weighted_gram(self.matrix, inflation * self.hessian)

    def firth_adjustment(self, covariance: Array) -> tuple[Array, Array]:
        """What Firth's method adds to each row's gradient, and each row's leverage."""
        leverage = self.hessian * quadratic_forms(self.matrix, covariance)
        adjustment = leverage[:, None] / 2
        if self.family.is_categorical:
            adjustment *= 1 - 2 * self.family.inverse_link(self.linear_predictor)
        return adjustment, leverage

    def whitened(self, rows: Array) -> tuple[Array, Array]:
        """A design and residuals whose least squares have these rows' information and score."""
        root = np.sqrt(self.hessian[rows])
        return dense(self.matrix[rows]) * root[:, None], self.gradient[rows, 0] / root


class Multinomial:
    """Several classes, each on its log odds against the first."""

    def __init__(self, matrix: Any, outcome: Outcome, family: Family, coefficients: Array) -> None:
        self.matrix = matrix
        self.outcome = outcome
        self.family = family
        self.n_equations = len(coefficients)
        self.linear_predictor = np.column_stack([np.zeros(len(outcome)), matrix @ coefficients.T])
        self.probability = np.maximum(family.inverse_link(self.linear_predictor), _LEAST_WEIGHT)
        self.residual = family.observed(outcome) - self.probability
        self.gradient = outcome.weight[:, None] * self.residual[:, 1:]

    def _block(self, first: int, second: int) -> tuple[slice, slice]:
        width = self.matrix.shape[1]
        down = slice(first * width, (first + 1) * width)
        across = slice(second * width, (second + 1) * width)
        return down, across

    def information(self, inflation: Array | float = 1.0) -> Array:
        # Each class is read once for every other, so its probabilities lie together.
        probability = np.ascontiguousarray(self.probability[:, 1:].T)
        weighted = inflation * self.outcome.weight * probability
        size = self.n_equations * self.matrix.shape[1]
        information = np.empty((size, size))
        for first, second in combinations_with_replacement(range(self.n_equations), 2):
            covariance = weighted[first] * ((first == second) - probability[second])
            block = weighted_gram(self.matrix, covariance)
            information[self._block(first, second)] = block
            information[self._block(second, first)] = block
        return information

    def firth_adjustment(self, covariance: Array) -> tuple[Array, Array]:
        """Each class gains half its leverage as a count (Kosmidis and Firth, 2011)."""
        probability = self.probability
        # Of each class's linear predictor: its variance, and its covariance with their mean.
        variance = np.zeros_like(probability)
        with_mean = np.zeros_like(probability)
        for first, second in combinations_with_replacement(range(self.n_equations), 2):
            forms = quadratic_forms(self.matrix, covariance[self._block(first, second)])
            with_mean[:, first + 1] += forms * probability[:, second + 1]
            if first == second:
                variance[:, first + 1] = forms
            else:
                with_mean[:, second + 1] += forms * probability[:, first + 1]
        of_mean = np.sum(probability * with_mean, axis=1, keepdims=True)
        leverages = (
            self.outcome.weight[:, None] * probability * (variance - 2 * with_mean + of_mean)
        )
        leverage = leverages.sum(axis=1)
        adjustment = (leverages - leverage[:, None] * probability) / 2
        return adjustment[:, 1:], leverage

    def whitened(self, rows: Array) -> tuple[Array, Array]:
        """As for one equation, but each row gives a row for each class."""
        probability = self.probability[rows]
        weight = self.outcome.weight[rows, None]
        deviation = np.eye(self.n_equations + 1)[:, 1:] - probability[:, None, 1:]
        loading = np.sqrt(weight * probability)[:, :, None] * deviation
        design = np.einsum("ika,ij->ikaj", loading, dense(self.matrix[rows]))
        residual = np.sqrt(weight / probability) * self.residual[rows]
        return design.reshape(residual.size, -1), residual.ravel()


Linearisation = SingleEquation | Multinomial


def linearise(matrix: Any, outcome: Outcome, family: Family, coefficients: Array) -> Linearisation:
    kind = SingleEquation if family.n_outputs == 1 else Multinomial
    return kind(matrix, outcome, family, coefficients)
