import lightgbm
import pytest

from rowkin.models.trees import rounds

OPTIONS = {"objective": "regression", "verbosity": -1, "num_threads": 1, "feature_fraction": 0.5}


@pytest.mark.parametrize("work_a_call", [0, 600, 10**6])
def test_rounds_in_one_call_are_those_of_lightgbms_own_loop(random, monkeypatch, work_a_call):
    monkeypatch.setattr(rounds, "_WORK_A_CALL", work_a_call)
    values = random.normal(size=(200, 4))
    ours, theirs = (
        lightgbm.Booster(OPTIONS, lightgbm.Dataset(values, values.sum(axis=1))) for _ in range(2)
    )
    rounds.add_rounds(ours, 11)
    for _ in range(11):
        theirs.update()
    assert ours.model_to_string() == theirs.model_to_string()


def test_the_installed_lightgbm_can_be_run_without_the_gil(random):
    booster = lightgbm.Booster(OPTIONS, lightgbm.Dataset(random.random((50, 2)), random.random(50)))
    assert rounds._repeat(rounds._update_function(), booster._handle.value, 3) == 3
