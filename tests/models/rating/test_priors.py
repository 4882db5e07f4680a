import numpy as np
import pytest
from numpy.testing import assert_allclose

from rowkin.models.rating.priors import band_kernels, choose_prior

N_CELLS = 21
# So wide a prior on the constant is as good as none.
FLAT = 1e6


@pytest.fixture(params=["levels", "bands"])
def chosen(request, random):
    """An estimate with a jump, its precision, the chosen prior and that prior's covariance."""
    precision = random.uniform(50, 200, N_CELLS)
    estimate = 2.0 * (np.arange(N_CELLS) >= 8) + random.normal(size=N_CELLS) / np.sqrt(precision)
    if request.param == "levels":
        prior = choose_prior(estimate, precision, None)
        return estimate, precision, prior, prior.variance * np.eye(N_CELLS)
    prior = choose_prior(estimate, precision, band_kernels(np.arange(N_CELLS - 1.0)))
    return estimate, precision, prior, prior.covariance


def log_density(estimate, covariance):
    _, log_determinant = np.linalg.slogdet(covariance)
    return -(estimate @ np.linalg.solve(covariance, estimate) + log_determinant) / 2


def test_the_gain_is_the_log_ratio_of_two_gaussian_densities(chosen):
    estimate, precision, prior, covariance = chosen
    null = np.diag(1 / precision) + FLAT
    expected = log_density(estimate, null + covariance) - log_density(estimate, null)
    assert prior.gain == pytest.approx(expected, abs=1e-3)


def test_the_posterior_mean_is_that_of_gaussian_conditioning(chosen):
    estimate, precision, prior, covariance = chosen
    signal = covariance + FLAT
    expected = signal @ np.linalg.solve(signal + np.diag(1 / precision), estimate)
    assert_allclose(prior.posterior_mean(estimate, precision), expected, atol=1e-5)
