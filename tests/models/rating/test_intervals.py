import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import rowkin
from rowkin.models import RatingTables


@pytest.fixture
def drivers(random):
    is_young = random.random(30_000) < 0.45
    is_new = is_young ^ (random.random(30_000) < 0.07)
    return pd.DataFrame(
        {"age": np.where(is_young, "young", "old"), "licence": np.where(is_new, "new", "full")}
    )


def evenly_spread(drivers):
    """Uniform numbers that are alike in every cell, so that chance makes no table."""
    cells = drivers.groupby(list(drivers))
    return (cells.cumcount() + 0.5) / cells["age"].transform("size")


def standard_error(tables, column, level):
    row = tables[column].set_index(column).loc[level]
    return np.log(row["high"] / row["low"]) / 3.92


@pytest.mark.parametrize("licence_factor", [1.0, 1.5])
def test_an_interval_allows_for_a_correlated_column_with_a_table_or_not(licence_factor, drivers):
    design = (drivers == ["young", "new"]).astype(float)
    rate = 0.1 * 1.6 ** design["age"] * licence_factor ** design["licence"]
    y = stats.poisson.ppf(evenly_spread(drivers), rate)
    tables = RatingTables(family="poisson", pairs=0).fit(drivers, y).tables_
    assert ("licence" in tables) == (licence_factor > 1)
    expected = sm.Poisson(y, sm.add_constant(design)).fit(disp=0).bse["age"]
    assert 0.9 < standard_error(tables, "age", "young") / expected < 1.5


def test_copies_within_a_group_are_no_further_evidence(drivers, random):
    X = drivers[["age"]][:3_000]
    y = random.poisson(0.3 * 2.0 ** (X["age"] == "young"))
    rows = np.tile(np.arange(3_000), 5)
    once = RatingTables(family="poisson").fit(X, y).tables_
    copied = RatingTables(family="poisson").fit(X.iloc[rows], y[rows], groups=rows).tables_
    expected = standard_error(once, "age", "young")
    assert standard_error(copied, "age", "young") == pytest.approx(expected, rel=0.05)


def test_thousands_of_levels_cover_their_own_factors(random):
    level = random.integers(2_500, size=60_000)
    truth = random.normal(0, 0.5, 2_500)
    X = pd.DataFrame({"postcode": pd.Categorical([f"p{each}" for each in level])})
    model = RatingTables().fit(X, truth[level] + random.normal(size=60_000))
    zones = model.tables_["postcode"].rename(columns={"postcode": "group"})
    cells = model.tariff_.groups.merge(zones, on="group")
    base = X["postcode"][X["postcode"].isin(cells.query("effect == 0")["level"])].mode()
    cells = cells.query("effect != 0")
    true = truth[cells["level"].str[1:].astype(int)] - truth[int(base[0][1:])]
    assert ((cells["low"] < true) & (true < cells["high"])).mean() > 0.92


def test_a_premium_allows_for_a_severity_that_got_no_table(drivers, random):
    policies = drivers[["age"]].assign(id=np.arange(30_000), years=1.0)
    counts = random.poisson(0.1 * 2.0 ** (policies["age"] == "young"))
    claims = policies.loc[policies.index.repeat(counts)].reset_index(drop=True)
    claims["cost"] = -1_000 * np.log(evenly_spread(claims[["age"]])).to_numpy()
    made = rowkin.premium(policies, claims, id="id", amount="cost", exposure="years")
    assert "age" not in made.severity.tables
    # An exponential size adds as much variance as a Poisson count has.
    expected = np.sqrt(2) * standard_error(made.frequency.tables, "age", "young")
    assert standard_error(made.tariff.tables, "age", "young") == pytest.approx(expected, rel=0.2)
