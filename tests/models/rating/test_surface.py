import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from rowkin.families import Gaussian
from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.row_state import Imposed
from rowkin.models.rating.smooth_pairs import mixture_weights
from rowkin.models.rating.surface import VARIANCES, Surface
from rowkin.models.rating.surface_kernels import Side
from rowkin.outcome import Outcome
from rowkin.predictors.tables import Axis
from rowkin.prepare.features import Features
from rowkin.prepare.parts.rows import Rows

N_ROWS = 200
N_BANDS = 9
MIDDLE = len(VARIANCES) * 3 // 4


def side(index, cells):
    table = FineTable(
        axes=(Axis(index=index, cuts=None, groups=np.arange(N_BANDS + 1)),),
        cells=lambda _part: cells.astype(np.uint32),
        counts=np.bincount(cells, minlength=N_BANDS + 1),
        values=np.zeros((N_BANDS + 1, 1)),
        centres=np.arange(float(N_BANDS)),
    )
    return Side.of(table)


def gaussian_backfitting(y):
    rows = Rows(Features(np.empty((len(y), 0)), ()), Outcome.of(y))
    return Backfitting(rows, Gaussian(), Imposed())


@pytest.fixture
def process(random):
    """A surface of full rank, with its rows' residuals, noise and prior covariance."""
    down, across = random.integers(N_BANDS, size=(2, N_ROWS))
    y = 0.1 * (down - 4) * (across - 4) + random.normal(size=N_ROWS)
    backfitting = gaussian_backfitting(y)
    sides = side(0, down), side(1, across)
    first, second = (
        each.basis[cells] @ each.basis[cells].T
        for each, cells in zip(sides, (down, across), strict=True)
    )
    noise = backfitting.dispersion * np.eye(N_ROWS)
    surface = Surface(sides, backfitting, N_BANDS**2)
    surface.measure(surface.totals())
    return surface, y - y.mean(), noise, VARIANCES[MIDDLE] * first * second


def test_the_gain_is_the_log_ratio_of_two_densities_of_the_rows(process):
    surface, residuals, noise, covariance = process
    with_table, without = (multivariate_normal(cov=each) for each in (noise + covariance, noise))
    expected = with_table.logpdf(residuals) - without.logpdf(residuals)
    assert surface.gains[MIDDLE] == pytest.approx(expected)


def test_a_step_reaches_the_mean_of_the_gaussian_process(process):
    surface, residuals, noise, covariance = process
    surface.step(np.where(np.arange(len(VARIANCES)) == MIDDLE, 1, 1e-300))
    smoother = covariance @ np.linalg.inv(covariance + noise)
    assert_allclose(surface.values[surface.squares(None), 0], smoother @ residuals, atol=1e-8)
    assert surface.freedom == pytest.approx(np.trace(smoother))


def test_the_mixture_counts_pairs_whose_variance_is_certain():
    gains = np.full((6, len(VARIANCES)), -100.0)
    gains[np.arange(6), [0, 0, 5, 5, 5, 9]] = 0
    weights = mixture_weights(gains, n_null=3, pseudo_count=1e-9)
    assert_allclose(weights[[0, 5, 9]], [0.6, 0.3, 0.1], atol=1e-6)


def test_a_pair_cannot_fit_one_column_through_the_common_value_of_another(random):
    down = np.where(np.arange(N_ROWS) < 10, 8, 0)
    across = np.where(down > 0, 4, random.integers(N_BANDS, size=N_ROWS))
    backfitting = gaussian_backfitting(across - 4.0)
    surface = Surface((side(0, down), side(1, across)), backfitting, N_BANDS**2)
    surface.measure(surface.totals())
    surface.step(np.ones(len(VARIANCES)))
    assert np.abs(surface.values).max() < 0.5
