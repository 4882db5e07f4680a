import pytest

from rowkin.families import Gaussian
from rowkin.outcome import Outcome
from rowkin.selection.plan import make_plan
from rowkin.tasks import Classification, Regression


@pytest.mark.parametrize("rows", [90, 30_000])
def test_no_group_of_a_test_reaches_its_training_or_its_choosing(rows, random):
    y, group = random.random(rows) < 0.2, random.integers(0, rows // 3, rows)
    plan = make_plan(Outcome.of(y, group=group), Classification.of("ab"), seed=0)
    for outer in plan.outer_folds:
        tested = set(group[outer.test.rows])
        assert y[outer.test.rows].mean() == pytest.approx(y.mean(), abs=0.2 if rows < 100 else 0.01)
        for held in (outer.test, *outer.validation):
            trained = set(group[plan.splits[held.split].train])
            assert not trained & set(group[held.rows])
        assert all(not tested & set(group[held.rows]) for held in outer.validation)


@pytest.mark.parametrize(
    ("rows", "effort", "n_fits"),
    [(2_000, "normal", 5), (4_000, "quick", 1), (30_000, "normal", 1), (30_000, "thorough", 5)],
)
def test_the_effort_sets_how_many_rows_still_get_folds(rows, effort, n_fits, random):
    outcome = Outcome.of(random.random(rows))
    assert len(make_plan(outcome, Regression(Gaussian()), seed=0, effort=effort).splits) == n_fits


def test_time_tests_on_the_latest_rows(random):
    time = random.integers(0, 50, 500)
    plan = make_plan(Outcome.of(random.random(500)), Regression(Gaussian()), seed=0, time=time)
    (outer,) = plan.outer_folds
    assert time[plan.splits[0].train].max() < time[outer.validation[0].rows].min()
    assert time[outer.validation[0].rows].max() < time[outer.test.rows].min()
