import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from rowkin.dynamics.opinions.readings import Readings
from rowkin.dynamics.opinions.rivals import Rival, _filter, _smooth, fit_rivals


def test_the_filter_and_smoother_match_the_joint_normal(random):
    n_times = 7
    rival = Rival(noise=0.8, step=0.1, velocity=0.2, reversion=0.3)
    readings = random.normal(size=n_times)
    precision = random.uniform(20, 90, n_times) * [1, 1, 0, 1, 1, 0, 1]
    is_read = precision > 0

    # Each opinion as a sum of the first one, the first velocity and each step.
    time = np.arange(n_times)
    kept = 1 - rival.reversion
    since = time[:, None] - time[:-1] - 1
    response = np.where(since >= 0, kept ** np.abs(since), 0)
    by_velocity = (1 - kept**time) / rival.reversion
    loadings = np.column_stack(
        [np.ones(n_times), rival.velocity * by_velocity, rival.step * response]
    )
    covariance = loadings @ loadings.T
    of_readings = covariance[is_read][:, is_read] + np.diag(rival.noise**2 / precision[is_read])
    solved = np.linalg.solve(of_readings, readings[is_read])

    log_likelihood, filtered = _filter(readings[:, None], precision[:, None], rival)
    opinions, surprises = _smooth(filtered, rival.reversion)
    constant = is_read.sum() * np.log(2 * np.pi) / 2
    expected = multivariate_normal(cov=of_readings).logpdf(readings[is_read])
    assert log_likelihood - constant == pytest.approx(expected)
    assert_allclose(opinions[:, 0], covariance[:, is_read] @ solved)
    assert_allclose(surprises[:-1, 0], response[is_read].T @ solved, atol=1e-9)


@pytest.mark.parametrize(
    ("step", "pull", "name"),
    [(0, 0, "fixed opinions"), (0.1, 0, "drift"), (0, 0.15, "outside sources")],
)
def test_the_rival_that_made_the_opinions_fits_best(step, pull, name, random):
    sources = random.choice([-0.6, 0.6], 80)
    opinions = [random.uniform(-1, 1, 80)]
    for _ in range(11):
        opinions.append(random.normal(opinions[-1] + pull * (sources - opinions[-1]), step))
    gains, _ = fit_rivals(Readings(random.normal(opinions, 0.1), np.full((12, 80), 100.0)))
    assert max(gains, key=gains.get) == name
