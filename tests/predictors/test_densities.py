import numpy as np
import pytest
from msgspec import structs
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.neighbors import KernelDensity

from rowkin.predictors.densities import Kernels, Mixture, SharedGaussian


@pytest.mark.parametrize("n_rows", [6, 200])
def test_the_gaussian_matches_scipy_and_can_be_fitted_in_pieces(n_rows, random):
    scores = random.normal(size=(n_rows, 8))
    y = np.arange(n_rows) % 2
    weight = np.ones(n_rows)
    density = structs.replace(SharedGaussian.empty(2, 8), shrinkage=0.3)
    for piece in (slice(3), slice(3, None)):
        density = density.updated(scores[piece], y[piece], weight[piece])

    means = np.array([scores[y == label].mean(axis=0) for label in (0, 1)])
    covariance = 0.7 * np.cov((scores - means[y]).T, bias=True) + 0.3 * np.eye(8)
    expected = [stats.multivariate_normal(mean, covariance).logpdf(scores + 1) for mean in means]
    assert_allclose(density.log_densities(scores + 1), np.transpose(expected))


def test_a_mixture_of_one_component_is_updated_to_the_normal_of_all_rows(random):
    scores = random.normal(size=(50, 3))
    earlier, later = np.split(scores, [30])
    ridge = 0.1 * np.eye(3)
    density = Mixture(
        classes=1,
        labels=np.zeros(1, int),
        masses=np.array([30.0]),
        means=earlier.mean(axis=0)[None],
        covariances=(np.cov(earlier.T, bias=True) + ridge)[None],
        kind="full",
        ridge=0.1,
    ).updated(later, np.zeros(20, int), np.ones(20))
    expected = stats.multivariate_normal(scores.mean(axis=0), np.cov(scores.T, bias=True) + ridge)
    assert_allclose(density.log_densities(scores)[:, 0], expected.logpdf(scores))


def test_kernels_match_scikit_learn(random):
    points = random.normal(size=(300, 4))
    weight = random.uniform(1, 2, 300)
    rows = 2 * random.normal(size=(50, 4))
    ours = Kernels(points=(points,), weights=(weight,), bandwidth=0.7)
    theirs = KernelDensity(bandwidth=0.7, leaf_size=999).fit(points, sample_weight=weight)
    assert_allclose(ours.log_densities(rows)[:, 0], theirs.score_samples(rows))
