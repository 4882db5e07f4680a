import numpy as np
import pandas as pd
import pytest

from rowkin.checks.second_outcomes import second_outcomes
from rowkin.data.files import read_table
from rowkin.options.task import TaskSpec
from rowkin.problem.problem import build_problem


@pytest.fixture(scope="module")
def patients():
    random = np.random.default_rng(0)
    frailty = random.normal(size=400)
    operated = random.integers(0, 3_000, 400)
    end = 3_500 - operated
    relapse, death = np.ceil(random.exponential(2_500 / np.exp(frailty), (2, 400)))
    days = np.minimum(death, end)
    start = pd.Timestamp("2010-01-01") + pd.to_timedelta(operated, unit="D")
    age = random.normal(60, 9, 400).round(1)
    return pd.DataFrame(
        {
            "died": (death <= end).astype(int),
            "days": days,
            "frailty": frailty,
            "operated": start,
            "age": age,
            "prior_relapse": random.choice(2, 400),
            "smoking_status": random.choice(2, 400),
            "rtime": np.minimum(relapse, days),
            "came_back": (relapse < days).astype(int),
            "months": (days / 30.4).round(),
            "last_seen": start + pd.to_timedelta(days, unit="D"),
            "age_at_end": (age + days / 365.25).round(1),
        }
    )


def found(table, target="died", follow_up="days"):
    problem = build_problem(read_table(table), TaskSpec(target=target, follow_up=follow_up))
    return {leak.columns[0] for leak in second_outcomes(problem)}


def test_other_times_and_their_flags_are_found_and_honest_inputs_are_not(patients):
    assert found(patients) == {"rtime", "came_back", "months", "last_seen", "age_at_end"}
    assert found(patients.iloc[:, :7]) == set()


def test_a_later_event_leaks_into_an_earlier_one(patients):
    table = patients[["came_back", "rtime", "died", "days", "frailty", "prior_relapse"]]
    assert found(table, "came_back", "rtime") == {"died", "days"}


def test_a_part_of_a_combined_endpoint_is_found_without_its_time(patients):
    either = patients[["died", "rtime", "age"]].assign(
        either=patients["died"] | patients["came_back"]
    )
    assert found(either, "either", "rtime") == {"died"}
