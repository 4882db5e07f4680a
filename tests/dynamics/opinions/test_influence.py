from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.honesty.agents import assess, read
from benchmarks.opinion_worlds import WITHOUT_INFLUENCE, World
from rowkin.dynamics.opinions.influence import Rule, _strata

INFLUENTIAL = World(meeting="thresholds", attraction=0.1, repulsion=0.1, actors=100)


@pytest.mark.parametrize(
    "name", ["fixed opinions", "one broadcaster", "a source for each community"]
)
def test_what_fools_a_regression_on_the_partners_pull_is_not_influence(name, random):
    world = replace(WITHOUT_INFLUENCE[name], actors=200)
    tables = world.log(random)
    opinions = read(world, tables).opinions
    time, source, target = tables["interactions"].query("time < 11").to_numpy().T
    gap = opinions[time, source] - opinions[time, target]
    move = opinions[time + 1, target] - opinions[time, target]
    assert np.corrcoef(gap, move)[0, 1] > 0.1

    test = assess(world, tables, Rule(0.9, 0.9, attraction=0.1, repulsion=0))
    assert not test.found
    assert test.share.high < 0.3


def test_opinions_that_swing_by_themselves_get_no_share_in_a_log_of_effective_meetings(random):
    swinging = WITHOUT_INFLUENCE["news cycles and loud leaders"]
    world = replace(swinging, meeting="thresholds", actors=100)
    shares = [assess(world, world.log(random)).share.value for _ in range(20)]
    assert np.mean(shares) == pytest.approx(0, abs=0.1)


def test_influence_peaks_at_the_meeting_with_the_size_of_the_true_rule(random):
    test = assess(INFLUENTIAL, INFLUENTIAL.log(random))
    assert test.found
    assert test.share.value == pytest.approx(1, abs=0.25)
    assert test.lags.set_index("lag")["value"].idxmax() == 0


def test_a_rule_that_is_four_times_too_strong_gets_a_quarter(random):
    world = replace(INFLUENTIAL, attraction=0.03, repulsion=0, actors=400)
    test = assess(world, world.log(random), Rule(0.9, 0.9, attraction=0.12, repulsion=0))
    assert test.found
    assert test.share.value == pytest.approx(0.25, abs=0.1)


def test_meetings_at_the_wrong_times_show_no_influence(random):
    tables = INFLUENTIAL.log(random)
    meetings = tables["interactions"]
    tables["interactions"] = meetings.assign(time=random.permutation(meetings["time"]))
    assert not assess(INFLUENTIAL, tables).found


def test_two_waves_or_unchanging_partners_allow_no_test(random):
    two_waves = replace(INFLUENTIAL, waves=12)
    assert "fewer than three" in assess(two_waves, two_waves.log(random)).obstacle

    tables = INFLUENTIAL.log(random)
    first = tables["interactions"].query("time == 0")
    tables["interactions"] = pd.concat([first.assign(time=time) for time in range(12)])
    test = assess(INFLUENTIAL, tables)
    assert "changes too little" in test.obstacle
    assert not test.found


def test_each_step_between_the_readings_is_in_one_small_stratum(random):
    for _ in range(30):
        times = np.sort(random.choice(150, random.integers(3, 60), replace=False))
        strata = _strata(times)
        assert sorted(np.concatenate(strata)) == list(range(times[0], times[-1]))
        assert max(map(len, strata)) <= 12
