"""The marginal likelihood of a ridge penalty.

Along the eigenvectors of the Hessian, with eigenvalues h and squared scores s, twice the log
marginal likelihood of a penalty p is, but for a constant (MacKay, 1992):

    sum(s / (h + p)) / dispersion - sum(log(1 + h / p))

One decomposition thus prices every penalty, though only near the fit that it was made at.
"""

from typing import Any, NamedTuple

import numpy as np

from rowkin.families import Family
from rowkin.models.linear.products import dense, weighted_gram
from rowkin.outcome import Outcome
from rowkin.records import Array

# Eight to a decade, from next to no penalty to one that leaves little but the intercept.
_PENALTIES = np.geomspace(1e-3, 1e5, 65)
# An exact fit leaves no residual, whose logarithm is needed.
_LEAST_RESIDUAL_SHARE = 1e-12


class _Spectrum(NamedTuple):
    """Of the Hessian of the centred columns."""

    eigenvalues: Array
    squared_scores: Array


class Evidence(NamedTuple):
    """What prices every penalty. The `dispersion` is None where it is free."""

    eigenvalues: Array
    squared_scores: Array
    total_squares: float
    n_rows: int
    dispersion: float | None

    def best_penalty(self) -> float:
        """The penalty of greatest marginal likelihood."""
        penalties = _PENALTIES[:, None, None]
        explained = np.sum(self.squared_scores / (self.eigenvalues + penalties), axis=(1, 2))
        complexity = np.sum(np.log1p(self.eigenvalues / penalties), axis=(1, 2))
        if self.dispersion is None:
            # Each penalty is judged under the dispersion that suits it best.
            least = _LEAST_RESIDUAL_SHARE * self.total_squares
            residual_squares = np.maximum(self.total_squares - explained, least)
            goodness = -(self.n_rows - 1) * np.log(residual_squares)
        else:
            goodness = explained / self.dispersion
        return float(_PENALTIES[np.argmax(goodness - complexity)])


class LaplaceApproximation:
    """The quadratic approximation of the log likelihood around a linear predictor."""

    def __init__(
        self, matrix: Any, outcome: Outcome, family: Family, linear_predictor: Array
    ) -> None:
        self.family = family
        self.outcome = outcome
        self.linear_predictor = linear_predictor
        gradient, hessian = family.gradient_hessian(outcome, linear_predictor)
        working_response = linear_predictor + gradient / hessian
        # Centring takes out the intercept, which has no penalty.
        working_response -= np.sum(hessian * working_response, axis=0) / hessian.sum(axis=0)
        weighted_response = hessian * working_response
        self.total_squares = float(np.sum(weighted_response * working_response))
        # The classes of a multinomial share their eigenvectors, each with its own overall size.
        spectrum = _decompose(matrix, hessian.mean(axis=1), weighted_response)
        output_size = hessian.sum(axis=0) / hessian.sum() * linear_predictor.shape[1]
        self.eigenvalues = np.maximum(spectrum.eigenvalues, 0)[:, None] * output_size
        self.squared_scores = spectrum.squared_scores

    def best_penalty(self) -> float:
        dispersion = None
        if not self.family.has_free_dispersion:
            dispersion = self.family.dispersion(self.outcome, self.linear_predictor)
        n_rows = len(self.outcome)
        return Evidence(
            self.eigenvalues, self.squared_scores, self.total_squares, n_rows, dispersion
        ).best_penalty()

    def log_evidence(self, penalty: float, coefficients: Array, dispersion: float) -> float:
        """That of the penalty under which this fit was made, from its true loss."""
        loss = self.outcome.weight @ self.family.loss(self.outcome, self.linear_predictor)
        penalised_loss = loss + penalty * np.sum(coefficients**2) / 2
        complexity = np.sum(np.log1p(self.eigenvalues / penalty))
        return float(-penalised_loss / dispersion - complexity / 2)


def _decompose(matrix: Any, weight: Array, weighted_response: Array) -> _Spectrum:
    """Decompose the Gram matrix of the columns or of the rows, whichever is smaller."""
    column_means = weight @ matrix / weight.sum()
    n_rows, n_columns = matrix.shape
    if n_columns <= n_rows:
        # Centring after the product keeps a sparse matrix sparse.
        gram = weighted_gram(matrix, weight) - weight.sum() * np.outer(column_means, column_means)
        eigenvalues, eigenvectors = np.linalg.eigh(gram)
        scores = eigenvectors.T @ (matrix.T @ weighted_response)
        return _Spectrum(eigenvalues, scores**2)
    root_weight = np.sqrt(weight)[:, None]
    centred = root_weight * (dense(matrix) - column_means)
    eigenvalues, row_vectors = np.linalg.eigh(centred @ centred.T)
    projections = row_vectors.T @ (weighted_response / root_weight)
    return _Spectrum(eigenvalues, np.abs(eigenvalues[:, None]) * projections**2)
