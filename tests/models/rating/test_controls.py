"""Time, and other columns that are fitted but are no rating factors."""

import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin.errors import OptionError
from rowkin.models import RatingTables, RatingTablesClassifier


@pytest.fixture(scope="module")
def years():
    """Claims rise by 10% a year, while business moves online, where they are 20% more."""
    random = np.random.default_rng(0)
    elapsed = random.integers(3, size=30_000)
    is_online = random.random(30_000) < 0.2 + 0.3 * elapsed
    inputs = pd.DataFrame({"year": 2021 + elapsed, "channel": np.where(is_online, "web", "agent")})
    return inputs, random.poisson(20 * 1.1**elapsed * np.where(is_online, 1.2, 1))


def by_agent(model, *years):
    return model.predict(pd.DataFrame({"year": years, "channel": "agent"}))


def relativity(model):
    factors = model.tables_["channel"].set_index("channel")["factor"]
    return factors["web"] / factors["agent"]


def test_inflation_is_projected_and_kept_out_of_the_relativities(years):
    model = RatingTables(time="year").fit(*years, exposure=1)
    assert by_agent(model, 2021, 2024, 2025) == pytest.approx(20 * 1.1 ** np.r_[0, 3, 4], rel=0.03)
    assert relativity(model) == pytest.approx(1.2, rel=0.01)
    assert list(model.tables_) == ["(base)", "channel", "(trend)"]


def test_the_file_holds_the_trend(years):
    model = RatingTables(time="year", base_levels={"channel": "agent"}).fit(*years, exposure=1)
    lookup = model.tariff_.lookup
    rows = lookup.query("table == '(trend)'")
    assert rows["level"].fillna("").tolist() == ["", "", "", "(later)", "(per unit)"]
    first, _, latest, step, rate = rows["factor"]
    assert (latest, rows["from"].iloc[-1]) == (1, "2023.0")
    expected = lookup["factor"][0] * np.array([first, 1, step * rate**3])
    assert by_agent(model, 2021, 2023, 2026) == pytest.approx(expected)


@pytest.mark.parametrize("rate", [0.05, 0])
def test_an_imposed_trend_runs_from_the_latest_level(years, rate):
    model = RatingTables(time="year", trend=rate).fit(*years, exposure=1)
    first, latest, *later = by_agent(model, 2021, 2023, 2024, 2025)
    assert later == pytest.approx([latest * (1 + rate), latest * (1 + rate) ** 2])
    assert latest / first == pytest.approx(1.21, rel=0.03)


def test_a_trend_can_be_imposed_on_one_year(years):
    inputs, claims = years
    model = RatingTables(time="year", trend=0.05).fit(inputs.assign(year=2023), claims, exposure=1)
    assert "apply a further factor of 1.05 for each unit after it" in model.tariff_.remarks[0]
    now, later = by_agent(model, 2023, 2025)
    assert later / now == pytest.approx(1.05**2)
    assert model.tables_["(trend)"]["factor"].tolist() == pytest.approx([1, 1, 1.05])


def test_an_imposed_trend_of_dates_is_yearly_and_outlasts_a_last_shock(random):
    days = random.integers(730, size=20_000)
    inputs = pd.DataFrame({"day": pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D")})
    claims = random.poisson(1.05 ** (days / 365.25) * np.where(days > 715, 2, 1))
    model = RatingTables(time="day", trend=0.05, controls="day").fit(inputs, claims, exposure=1)
    near, far = model.predict(pd.DataFrame({"day": pd.to_datetime(["2025-01-01", "2029-01-01"])}))
    assert far / near == pytest.approx(1.05**4)
    assert near == pytest.approx(1.05**3, rel=0.06)


def test_a_study_carries_three_years_on(years):
    inputs, claims = years
    table = inputs.assign(claims=claims, exposure=1.0).head(9_000)
    options = {"exposure": "exposure", "time": "year", "models": "tables", "effort": "quick"}
    study = rowkin.fit(table, "claims", jobs=1, **options)
    later = study.predict(table.head(1).assign(year=2024, channel="agent"))
    assert later["prediction"].item() == pytest.approx(20 * 1.1**3, rel=0.03)


def test_a_control_keeps_the_tables_true_and_changes_no_price(years):
    inputs, claims = years
    model = RatingTables(controls=("year",)).fit(inputs, claims, exposure=1)
    assert list(model.tables_) == ["(base)", "channel"]
    assert relativity(model) == pytest.approx(1.2, rel=0.01)
    assert relativity(RatingTables().fit(inputs[["channel"]], claims, exposure=1)) > 1.27
    assert np.ptp(by_agent(model, 2021, 2023, 2030)) == 0
    assert model.predict(inputs).sum() == pytest.approx(claims.sum())
    low, high = model.tables_["channel"].query("factor != 1").iloc[0][["low", "high"]]
    assert high / low < 1.05


def test_a_control_of_classes_leaves_the_share_of_events_true(random):
    inputs = pd.DataFrame({"site": random.choice([*"abc"], 6_000), "dose": random.random(6_000)})
    y = random.logistic(size=6_000) < 3 * (inputs["site"] == "a") + 2 * inputs["dose"] - 3.5
    model = RatingTablesClassifier(controls="site").fit(inputs, y)
    assert model.predict_proba(inputs)[:, 1].mean() == pytest.approx(y.mean(), rel=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trend": 0.05}, "needs a column of time"),
        ({"time": "year", "trend": -1}, "such as 0.05"),
        ({"time": "channel"}, "date or number"),
        ({"controls": ("yaer",)}, "not an input"),
        ({"time": "year", "forced_pairs": ("year:channel",)}, "cannot be forced"),
    ],
)
def test_impossible_options_are_refused(years, options, message):
    inputs, claims = years
    with pytest.raises(OptionError, match=message):
        RatingTables(**options).fit(inputs.head(200), claims[:200], exposure=1)


def test_an_ordered_category_can_be_monotone(random):
    sizes = ["small", "mid", "large", "huge"]
    rank = random.integers(4, size=4_000)
    inputs = pd.DataFrame({"size": pd.Categorical.from_codes(rank, sizes, ordered=True)})
    y = np.array([0, 2, 1, 3])[rank] + random.normal(size=4_000)
    model = RatingTables(monotone={"size": "increasing"}).fit(inputs, y)
    assert model.predict(pd.DataFrame({"size": sizes})) == pytest.approx([0, 1.5, 1.5, 3], abs=0.1)
