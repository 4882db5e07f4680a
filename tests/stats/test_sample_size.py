"""The expected values are those of pmsampsize 0.1.0."""

import math

import pytest

from rowkin.stats import sample_size


@pytest.mark.parametrize(
    ("n_parameters", "r_squared", "share", "expected"),
    [
        (24, 0.288, 0.174, [623, 662, 221]),
        (8, 0.05, 0.03, [1400, 657, 45]),
        (30, 0.4, 0.5, [511, 609, 385]),
    ],
)
def test_the_criteria_for_classes_match_pmsampsize(n_parameters, r_squared, share, expected):
    greatest = sample_size.greatest_r_squared_of_share(share)
    assert [
        sample_size.rows_for_shrinkage(n_parameters, r_squared),
        sample_size.rows_for_optimism(n_parameters, r_squared, greatest),
        sample_size.rows_for_share(share),
    ] == expected


@pytest.mark.parametrize(
    ("n_parameters", "r_squared", "events_a_row", "expected"),
    [(30, 0.051, 0.1346, [5143, 1039]), (12, 0.3, 0.4, [296, 251])],
)
def test_the_criteria_for_times_match_pmsampsize(n_parameters, r_squared, events_a_row, expected):
    greatest = sample_size.greatest_r_squared_of_times(events_a_row)
    assert [
        sample_size.rows_for_shrinkage(n_parameters, r_squared),
        sample_size.rows_for_optimism(n_parameters, r_squared, greatest),
    ] == expected


def test_the_rows_for_a_risk_are_the_fewest_that_bring_its_upper_end_within_five_points():
    def margin(n_rows):
        highest_rate = 0.1 + 1.96 * math.sqrt(0.1 / (4 * n_rows))
        return math.exp(-0.1 * 5) - math.exp(-highest_rate * 5)

    # pmsampsize gives a risk of 0.393, and an upper end of 0.446, at 296 rows.
    assert margin(296) == pytest.approx(0.446 - 0.393, abs=1e-3)
    needed = sample_size.rows_for_risk_by(5, rate=0.1, mean_follow_up=4)
    assert margin(needed) <= 0.05 < margin(needed - 1)
