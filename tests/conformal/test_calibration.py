import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.honesty import predictions as simulated
from rowkin.conformal.classes import ClassSets, calibrate_sets
from rowkin.conformal.intervals import calibrate, expected
from rowkin.conformal.noise import Contrasts
from rowkin.conformal.quantiles import LEVELS, Ranking, band_cuts, independent_rows
from rowkin.outcome import Outcome
from rowkin.prepare.features import Features


def calibrated(random, make, n_rows):
    task, held_out, features = simulated.draw(random, make, n_rows)
    return task, held_out, features, calibrate(task, held_out, Contrasts.of(features))


def test_of_n_scores_the_kth_is_at_k_over_n_plus_one():
    ranking = Ranking(np.arange(19.0, 0, -1), np.ones(19), worth=1)
    assert_allclose(ranking.quantiles(np.array([0.05, 0.5, 0.9])), [1, 10, 18])


def test_copies_within_a_group_are_worth_one_row(random):
    group = np.repeat(np.arange(50), 4)
    values = random.normal(size=50)[group]
    assert independent_rows(values, Outcome.of(values, group=group)) == pytest.approx(50)


@pytest.mark.parametrize("n_distinct", [1, 2, 3, 7, 5_000])
def test_no_band_is_nearly_empty_however_the_predictions_tie(random, n_distinct):
    values = random.zipf(1.5, 5_000).clip(max=n_distinct).astype(float)
    sizes = np.bincount(np.searchsorted(band_cuts(values, 250), values, "right"))
    assert sizes.min() >= 50


@pytest.mark.parametrize("name", ["skewed", "grouped", "weighted", "counts", "classes", "grades"])
def test_nine_in_ten_new_rows_are_covered(name):
    shares = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        _, trial, later = simulated.later_trial(random, getattr(simulated, name), 1_000, 2_000, 0.9)
        shares.append(np.average(trial.is_covered, weights=later.weight))
    assert 0.885 < np.mean(shares) < (0.94 if name in ("classes", "grades") else 0.915)


def test_noise_that_follows_a_feature_widens_the_intervals_there(random):
    task, _, _, intervals = calibrated(random, simulated.skewed, 4_000)
    _, later, features = simulated.draw(random, simulated.skewed, 20_000)
    y = later.outcome.y
    prediction = expected(task, later.linear_predictor, later.outcome.exposure)
    low, high = intervals.ends(prediction, later.outcome.exposure, features.values, 0.9)
    is_calm, is_noisy = features.values[:, 1] < -1, features.values[:, 1] > 1
    assert np.mean((high - low)[is_noisy]) > 2 * np.mean((high - low)[is_calm])
    for rows in (is_calm, is_noisy):
        assert 0.86 < np.mean(((low <= y) & (y <= high))[rows]) < 0.94


def test_noise_that_follows_no_feature_seldom_gets_a_table():
    found = [calibrated(np.random.default_rng(seed), simulated.weighted, 500) for seed in range(20)]
    assert sum(intervals.reads_features for *_, intervals in found) <= 6


@pytest.mark.parametrize("name", ["skewed", "counts", "claims"])
def test_a_higher_level_holds_the_interval_of_a_lower(random, name):
    task, rows, features, intervals = calibrated(random, getattr(simulated, name), 3_000)
    exposure = rows.outcome.exposure
    prediction = expected(task, rows.linear_predictor, exposure)
    levels = np.linspace(0.5, intervals.highest_level, 60)
    low, high = np.stack(
        [intervals.ends(prediction, exposure, features.values, level) for level in levels], axis=1
    )
    assert (np.diff(low, axis=0) <= 1e-12).all()
    assert (np.diff(high, axis=0) >= -1e-12).all()
    centre = np.floor(prediction + 0.5) if name == "counts" else prediction
    assert (low <= centre).all()
    assert (centre <= high).all()


def test_an_amount_that_is_often_zero_has_intervals_from_zero(random):
    task, rows, features, intervals = calibrated(random, simulated.claims, 3_000)
    prediction = expected(task, rows.linear_predictor, rows.outcome.exposure)
    low, _ = intervals.ends(prediction, rows.outcome.exposure, features.values, 0.9)
    assert not low.any()


def test_the_few_high_predictions_of_a_rare_count_are_covered_too(random):
    def rare(random, x):
        task, _, _ = simulated.counts(random, x)
        log_mean = 0.8 * x[:, :1] - 3.8
        return task, Outcome.of(random.poisson(np.exp(log_mean[:, 0]))), log_mean

    _, trial, _ = simulated.later_trial(random, rare, 20_000, 200_000, 0.9)
    assert trial.is_covered[trial.prediction > 0.2].mean() > 0.87


def test_a_perfect_model_has_intervals_of_no_width(random):
    def exact(random, x):
        task, _, _ = simulated.skewed(random, x)
        return task, Outcome.of(x[:, 0]), x[:, :1]

    _, rows, features, intervals = calibrated(random, exact, 1_000)
    low, high = intervals.ends(rows.outcome.y, rows.outcome.exposure, features.values, 0.9)
    assert_allclose(high, low, atol=1e-9)


def test_the_greatest_error_is_not_saved(random):
    task, rows, features = simulated.draw(random, simulated.weighted, 41)
    rows.outcome.y[0] = 1_234.5
    no_features = Features(features.values[:, :0], ())
    intervals = calibrate(task, rows, Contrasts.of(no_features))
    prediction = rows.linear_predictor[:, 0]
    for level in LEVELS[intervals.highest_level >= LEVELS]:
        _, high = intervals.ends(prediction, np.ones(41), no_features.values, level)
        assert abs(high[0] - 1_234.5) > 5


def test_a_set_of_grades_has_no_holes():
    probabilities = np.array([[0.5, 0.05, 0.4, 0.05]])
    members = [
        ClassSets(cuts=np.zeros(0), n_rows=9, limits=np.array([[0.6]]), is_ordered=is_ordered)
        .members(probabilities, np.array([0]), 0.5)
        .tolist()
        for is_ordered in (False, True)
    ]
    assert members == [[[True, False, True, False]], [[True, True, True, False]]]


def test_a_model_that_is_always_right_gives_sets_of_one(random):
    y = random.integers(3, size=200)
    probabilities = 0.2 + 0.4 * np.eye(3)[y]
    sets = calibrate_sets(probabilities, Outcome.of(y), is_ordered=False)
    assert_array_equal(sets.members(probabilities, y, 0.99), np.eye(3)[y])
