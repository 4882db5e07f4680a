import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from rowkin.families import Classes, Gamma, Gaussian, NegativeBinomial, Poisson, Tweedie
from rowkin.models.linear.solvers import MOST_COLUMNS_FOR_HESSIAN, Solution, solve
from rowkin.outcome import Outcome

FAMILIES = [Classes(), Gaussian(), Poisson(), Gamma(), Tweedie(), NegativeBinomial(0.5)]


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_a_design_too_wide_for_a_hessian_gets_the_same_coefficients(family, random):
    matrix = random.normal(0, 0.5, (200, 3))
    counts = random.poisson(np.exp(matrix[:, 0]))
    y = {"classes": counts > 0, "gamma": counts + 0.5}.get(family.name, counts)
    exposure = np.ones(200) if family.is_categorical else random.uniform(0.5, 2, 200)
    outcome = Outcome.of(y, weight=random.gamma(4, 0.25, 200), exposure=exposure)

    def solved(columns):
        start = Solution(family.null_predictor(outcome), np.zeros((columns.shape[1], 1)))
        return solve(columns, outcome, family, penalty=3, start=start).stacked()[:4]

    wide = sparse.csr_matrix(np.pad(matrix, ((0, 0), (0, MOST_COLUMNS_FOR_HESSIAN))))
    assert_allclose(solved(wide), solved(matrix), atol=1e-4)
