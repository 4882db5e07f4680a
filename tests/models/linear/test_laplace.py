import numpy as np
import pytest
from scipy import sparse

from rowkin.families import Gaussian
from rowkin.models.linear.laplace import LaplaceApproximation
from rowkin.outcome import Outcome


def log_marginal_likelihood(X, y, penalty):
    """Of ridge regression with a flat intercept, at its best noise variance."""
    centred = X - X.mean(axis=0)
    residual = y - y.mean()
    covariance = np.eye(len(y)) + centred @ centred.T / penalty
    squares = residual @ np.linalg.solve(covariance, residual)
    return -((len(y) - 1) * np.log(squares) + np.linalg.slogdet(covariance)[1]) / 2


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("n_columns", [8, 90])
def test_the_penalty_is_that_of_greatest_marginal_likelihood(form, n_columns, random):
    X = random.normal(size=(60, n_columns)) + 1
    y = X @ random.normal(0, 0.3, n_columns) + random.normal(size=60)
    penalties = np.geomspace(1e-3, 1e5, 65)
    expected = max(penalties, key=lambda penalty: log_marginal_likelihood(X, y, penalty))
    posterior = LaplaceApproximation(form(X), Outcome.of(y), Gaussian(), np.zeros((60, 1)))
    assert posterior.best_penalty() == pytest.approx(expected)
