import numpy as np
import pandas as pd
import pytest

from rowkin.families import Classes, Gaussian, Outcome
from rowkin.scoring.groups import keep_together
from rowkin.scoring.splits import make_plan


def outcome(y, weight=None, exposure=None, group=None):
    ones = np.ones(len(y))
    given = [ones if each is None else each for each in (weight, exposure)]
    return Outcome(np.asarray(y, float), *given, np.arange(len(y)) if group is None else group)


@pytest.mark.parametrize("rows", [90, 30_000])
def test_no_group_of_a_test_reaches_its_training_or_its_choosing(rows, random):
    y, group = random.random(rows) < 0.2, random.integers(0, rows // 3, rows)
    plan = make_plan(outcome(y, group=group), Classes(), 0)
    for outer in plan.outer_folds:
        tested = set(group[outer.test.rows])
        assert y[outer.test.rows].mean() == pytest.approx(y.mean(), abs=0.2 if rows < 100 else 0.01)
        for held in (outer.test, *outer.validation):
            trained = set(group[plan.splits[held.split].train])
            assert not trained & (tested | set(group[held.rows]))
        assert all(not tested & set(group[held.rows]) for held in outer.validation)


def test_time_tests_on_the_latest_rows(random):
    time = random.integers(0, 50, 500)
    plan = make_plan(outcome(random.random(500)), Gaussian(), 0, time)
    (outer,) = plan.outer_folds
    assert time[plan.splits[0].train].max() < time[outer.validation[0].rows].min()
    assert time[outer.validation[0].rows].max() < time[outer.test.rows].min()


def test_twins_stay_together_unless_profiles_are_few():
    frame = pd.DataFrame({"x": np.repeat(np.arange(100.0), 3)})
    assert keep_together(frame)[0].tolist() == frame["x"].tolist()
    group, together = keep_together(frame % 4)
    assert not together
    assert len(set(group)) == 300
