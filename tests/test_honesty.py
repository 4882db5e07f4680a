"""A quick, seeded slice of the standing check in benchmarks/honesty."""

import pytest
from scipy.stats import binom

from benchmarks.honesty import settings

RUNS = 40
# A sound claim fails more often than this allows once in a thousand seeds.
CHANCE = 1e-3


@pytest.mark.parametrize(
    "setting", [each for each in settings() if each.is_quick], ids=lambda each: each.name
)
def test_intervals_cover_and_verdicts_stay_quiet(setting):
    shares = setting.shares(RUNS)
    assert shares
    for claim, (share, count) in shares.items():
        failing = share if setting.measure == "false alarms" else 1 - share
        assert round(failing * count) <= binom.isf(CHANCE, count, 0.05), claim
