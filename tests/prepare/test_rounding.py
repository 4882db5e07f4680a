import numpy as np
import pytest

from rowkin.prepare.features import quantile_cuts
from rowkin.prepare.rounding import middle_value, outer_bounds


@pytest.fixture(params=[1e-200, 1e-3, 1, 1e9, -40])
def values(request):
    return request.param * np.random.default_rng(0).lognormal(size=101)


def test_bounds_hold_every_value_and_are_none_of_them(values):
    low, high = outer_bounds(values)
    assert low < values.min()
    assert values.max() < high
    assert (low > 0) == (values.min() > 0)
    assert high - low < 2 * np.ptp(values)


def test_an_extreme_that_five_rows_share_is_its_own_bound():
    assert outer_bounds(np.array([18.0] * 5 + [40, 100])) == (18, 110)


def test_the_middle_value_is_near_the_median_but_no_rows_own(values):
    middle = middle_value(values)
    assert middle not in values
    assert 49 <= (values < middle).sum() <= 52


def test_five_rows_lie_on_either_side_of_every_cut(values):
    below = np.searchsorted(np.sort(values), quantile_cuts(values, 250))
    assert below.tolist() == list(range(5, 97))


def test_times_are_cut_on_the_minute():
    hours = np.repeat([7, 8, 17, 18], 5)
    assert (quantile_cuts(hours / 24, 4, is_time=True) * 1_440 % 10).round(6).tolist() == [0] * 3
    groups = np.searchsorted(quantile_cuts(hours / 24, 4, is_time=True), hours / 24, "right")
    assert groups.tolist() == np.repeat(range(4), 5).tolist()
