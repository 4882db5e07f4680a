import numpy as np
import pandas as pd
import pytest

from rowkin.errors import DataError

N_ROWS = 400


def cohort(random, end, name="x", mean_life=5, n_rows=N_ROWS):
    life = random.exponential(mean_life, n_rows)
    columns = {
        "age": random.normal(60, 10, n_rows).round(),
        name: np.minimum(life, end).round(2) + 0.01,
        "ill": (life <= end).astype(int),
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize("mean_life", [5, 30])
@pytest.mark.parametrize("first_exit", [3, 6])
def test_a_follow_up_time_is_told_by_its_shape(first_exit, mean_life, random, screened):
    table = cohort(random, random.uniform(first_exit, 6, N_ROWS), mean_life=mean_life)
    with pytest.raises(DataError, match=r"drop='x'.*keep='x'.*say exposure='x'"):
        screened(table)


def test_it_is_told_despite_drop_outs(random, screened):
    end = np.minimum(random.uniform(3, 6, 1_500), random.exponential(30, 1_500))
    with pytest.raises(DataError, match="follow-up time"):
        screened(cohort(random, end, "months_on_book", n_rows=1_500))


def test_each_answer_settles_it(random, screened):
    table = cohort(random, 6)
    assert list(screened(table, drop="x").frame) == ["age"]
    assert list(screened(table, keep="x").frame) == ["age", "x"]
    assert screened(table, exposure="x").task.name == "count"


def test_a_name_tells_where_the_shape_cannot(random, screened):
    end = random.exponential(5, N_ROWS)
    with pytest.raises(DataError, match="follow-up time"):
        screened(cohort(random, end, "days_observed"))


def test_a_last_date_is_a_follow_up_time_too(random, screened):
    table = cohort(random, random.uniform(3, 6, N_ROWS))
    entry = pd.Timestamp("2010-01-01") + pd.to_timedelta(random.integers(900, size=N_ROWS), "D")
    last = entry + pd.to_timedelta((365 * table.pop("x")).round(), "D")
    with pytest.raises(DataError, match="from 'entry' to 'last'"):
        screened(table.assign(entry=entry, last=last))


@pytest.mark.parametrize("slope", [-3, -1, 0, 1, 3])
@pytest.mark.parametrize("shape", ["uniform", "exponential", "lognormal"])
def test_an_ordinary_duration_stays_an_input(shape, slope, random, screened):
    days = 100 * getattr(random, shape)(size=N_ROWS)
    died = random.logistic(slope * (days - days.mean()) / days.std()) > 0
    table = pd.DataFrame({"symptom_days": days.round(), "died": died})
    assert "symptom_days" in screened(table, "died").frame


def test_a_grade_with_a_floor_and_a_ceiling_stays_an_input(random, screened):
    ill = random.random(2_000) < 0.35
    grade = random.normal(np.where(ill, 11, 0), 3.5).round().clip(1, 10)
    assert "grade" in screened(pd.DataFrame({"grade": grade, "ill": ill})).frame


def test_one_message_holds_every_question_and_an_audit_does_not_stop(random, screened, audited):
    table = cohort(random, random.uniform(3, 6, N_ROWS))
    table["in_weeks"] = (52 * table["x"]).round()
    with pytest.raises(DataError, match=r"2 questions open.\n- 'x'.*\n- 'in_weeks'"):
        screened(table)
    assert len(audited(table)["follow_up_time"]) == 2
