import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import expit
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LogisticRegression

import rowkin
from rowkin.families import Classes
from rowkin.models import BoostedRegressor, KernelClassifier, KernelRegressor
from rowkin.models.kernel import lengths
from rowkin.models.kernel.coefficients import by_newton
from rowkin.outcome import Outcome
from rowkin.predictors.kernel import matern, squared_distances


def test_the_kernel_is_scikit_learns_matern(random):
    points, others = random.normal(size=(2, 20, 3))
    expected = Matern(length_scale=3**0.5, nu=1.5)(points, others)
    assert_allclose(matern(squared_distances(points, others)), expected, atol=1e-12)


def test_the_gradient_of_the_marginal_likelihood_matches_finite_differences(random):
    points = random.normal(size=(25, 3))
    response = random.normal(size=(25, 1))
    noise = random.uniform(0.2, 1, 25)

    def log_likelihood(logs):
        kernel = Matern(length_scale=3**0.5, nu=1.5)(points * np.exp(logs[:3]))
        covariance = 2 * np.exp(logs[3]) * kernel + np.exp(logs[4]) * np.diag(noise)
        return multivariate_normal(cov=covariance).logpdf(response[:, 0])

    found = np.concatenate(lengths._gradient(points, response, 2.0, noise))
    assert_allclose(found, approx_fprime(np.zeros(5), log_likelihood), atol=1e-4)


def test_with_many_rows_newtons_steps_reach_the_logistic_regression(random):
    basis = random.normal(size=(5_000, 3))
    y = random.random(5_000) < expit(basis @ [1.0, -2.0, 0.5])
    found = by_newton(basis, Outcome.of(y), Classes(), noise_ratio=1.0)
    expected = LogisticRegression(fit_intercept=False).fit(basis, y)
    assert_allclose(found.coefficients[:, 0], expected.coef_[0], atol=0.02)


def test_it_beats_trees_on_a_smooth_surface_among_idle_columns(random):
    X = random.uniform(-2, 2, (1_600, 8))
    truth = np.sin(X[:, 0] + X[:, 1]) * X[:, 2]
    y = truth[:600] + 0.2 * random.normal(size=600)
    kernel, trees = (
        np.std(model.fit(X[:600], y).predict(X[600:]) - truth[600:])
        for model in (KernelRegressor(), BoostedRegressor())
    )
    assert kernel < 0.15 < trees / 2


@pytest.mark.parametrize("n_classes", [2, 5])
def test_on_noise_its_probabilities_stay_near_the_shares(n_classes, random):
    X = random.normal(size=(1_000, 5))
    model = KernelClassifier().fit(X[:500], random.integers(n_classes, size=500))
    assert np.abs(model.predict_proba(X[500:]) - 1 / n_classes).mean() < 0.04


def test_its_knots_hold_no_rows_value_and_its_points_no_row(random):
    first = random.normal(size=400)
    X = pd.DataFrame({"a": first, "b": first + 0.01 * random.normal(size=400)})
    machine = KernelRegressor().fit(X, np.sin(2 * first)).predictor_
    for coordinate, name in zip(machine.coordinates, "ab", strict=True):
        assert not np.isin(coordinate.knots, X[name]).any()
    # The rows lie on a line, which points that were made of rows would follow.
    assert abs(np.corrcoef(machine.points.T)[0, 1]) < 0.2


def test_it_is_saved_and_explained_like_the_rest(patients, tmp_path):
    study = rowkin.fit(patients, "outcome", models="kernel")
    study.save(tmp_path / "model.rowkin")
    model = rowkin.load(tmp_path / "model.rowkin")
    rows = patients.head(20)
    pd.testing.assert_frame_equal(model.predict(rows), study.predict(rows))
    found = model.explain(rows).found
    expected = model.linear_predictor(study.problem.frame.head(20), "kernel")
    assert_allclose(found.linear_predictor, expected, atol=1e-9)
