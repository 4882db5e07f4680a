import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin.data.files import read_table
from rowkin.explanation.shapley import contributions
from rowkin.persistence.later_tables import read_inputs
from rowkin.reporting.sections.verdict import study_verdict


@pytest.fixture(scope="module")
def sales():
    random = np.random.default_rng(1)
    day = pd.date_range("2021-01-01", periods=500)
    promo = random.normal(size=500)
    mean = 100 + 0.1 * np.arange(500) + 15 * (day.day_of_week == 2) + 2 * promo
    return pd.DataFrame({"day": day, "promo": promo, "sales": random.normal(mean, 2)})


@pytest.fixture(scope="module")
def study(sales):
    return rowkin.fit(sales[:400], "sales", time="day", models="glm,tables,boosted,blend", jobs=1)


@pytest.mark.parametrize("use", ["tables", "boosted", "blend"])
def test_trend_and_calendar_carry_on_in_every_model(study, sales, use):
    errors = study.predict(sales[400:], use=use)["prediction"].to_numpy() - sales["sales"][400:]
    # The noise is 2, and staying flat would make it over 6.
    assert np.sqrt(np.mean(errors**2)) < 3


def test_the_baseline_knows_the_trend_and_the_verdict_says_so(study, sales):
    predicted = study.predict(sales[400:], use="baseline")["prediction"].to_numpy()
    assert np.diff(predicted) == pytest.approx(0.1, rel=0.1)
    assert "knows only the trend over 'day'" in study_verdict(study)[0]


def test_later_explanations_add_up_and_the_model_file_keeps_the_trend(study, sales, tmp_path):
    later = sales[-5:]
    predicted = study.predict(later, use="blend")["prediction"].to_numpy()
    study.save(tmp_path / "model")
    loaded = rowkin.load(tmp_path / "model")
    assert_allclose(loaded.predict(later, use="blend")["prediction"], predicted)
    found = contributions(loaded.subject("blend"), read_inputs(loaded, read_table(later)).frame)
    assert_allclose(found.linear_predictor[:, 0], predicted)


def test_a_table_without_the_time_is_predicted_as_at_the_end_of_training(study, sales):
    predicted = study.predict(sales[400:].drop(columns="day"))
    assert predicted["prediction"].mean() == pytest.approx(141, abs=3)
    assert "no time" in str(predicted.attrs["findings"][0])


def test_a_dropped_time_is_no_input_and_its_study_file_says_so(sales, tmp_path):
    study = rowkin.fit(sales, "sales", time="day", drop="day", models="glm", jobs=1)
    study.config.save(tmp_path / "study.toml")
    again = rowkin.fit(sales, config=tmp_path / "study.toml")
    assert study.problem.schema.names == again.problem.schema.names == ["promo"]


def test_a_time_that_counts_the_rows_is_no_identifier(sales):
    table = sales.assign(day=np.arange(500))
    assert rowkin.fit(table, "sales", time="day", models="glm", jobs=1).model.time == "day"


def test_a_line_stops_where_the_drift_has_stopped(random):
    week = np.arange(300)
    table = pd.DataFrame({"week": week, "y": random.normal(np.minimum(week, 100) / 10)})
    study = rowkin.fit(table, "y", time="week", models="glm", jobs=1)
    later = study.predict(pd.DataFrame({"week": [310, 400]}))["prediction"].to_numpy()
    assert later == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize("drop", [(), "year"])
def test_drift_is_not_called_skill(drop, random):
    year = np.sort(random.integers(2005, 2020, 900))
    died = random.random(900) < np.interp(year, [2005, 2019], [0.5, 0.08])
    table = pd.DataFrame({"year": year, "noise": random.normal(size=900), "died": died})
    study = rowkin.fit(table, "died", time="year", drop=drop, models="glm,tables,blend", jobs=1)
    assert study.gain.low <= 0
    assert study.gain.value < 0.01


def test_a_few_early_events_make_no_trend(random):
    week = np.arange(200)
    table = pd.DataFrame(
        {"week": week, "x": random.normal(size=200), "y": np.isin(week, [3, 5, 7])}
    )
    study = rowkin.fit(table, "y", time="week", models="glm", jobs=1)
    later = study.predict(pd.DataFrame({"week": [300], "x": 0}), use="baseline")
    assert later.select_dtypes(float).iloc[0, -1] == pytest.approx(3 / 200)
