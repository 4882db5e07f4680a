import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin.data.examples import motor_portfolio, motor_truth


@pytest.fixture(scope="module")
def policies():
    policies = motor_portfolio(30_000).dropna().drop(columns="paid")
    return policies.assign(price=900 * motor_truth(policies)["power_kw"])


@pytest.fixture(scope="module")
def study(policies):
    return rowkin.fit(
        policies, "claims", exposure="years", current="price", models="glm,tables,boosted"
    )


def test_views_agree_with_plain_sums(study, policies):
    sums = policies.groupby("region")[["claims", "years"]].sum().astype(float)
    assert_allclose(study.views.one_way("Region")["actual"], sums["claims"] / sums["years"])
    held = study.views.models["glm"][0]
    rows = policies.iloc[held.rows].assign(
        expected=np.exp(held.linear_predictor[:, 0]) * held.outcome.exposure
    )
    sums = rows.groupby(["region", "fuel"])[["expected", "years"]].sum()
    rates = sums["expected"] / sums["years"]
    assert_allclose(study.views.multi_way("region", "fuel", use="glm")["expected"], rates)
    rebased = study.views.multi_way("region", "fuel", use="glm", rebased=True)["expected"]
    assert_allclose(rebased, rates / rates.groupby("fuel").transform("min"))
    table = study.views.actual_vs_expected("driver_age", use="glm")
    assert table["expected"] @ table["exposure"] == pytest.approx(rows["expected"].sum())
    assert table["actual"] @ table["exposure"] == pytest.approx(rows["claims"].sum())


def test_the_double_lift_favours_the_model_over_a_crude_price(study):
    table = study.views.double_lift("price")
    assert "price" not in study.model.schema.names
    assert (table["expected"] - table["actual"]).abs().sum() < (
        table["other"] - table["actual"]
    ).abs().sum() / 1.5


def test_every_view_has_a_figure_and_only_seeded_models_move(study):
    views = study.views
    frames = [views.lift(), views.lorenz(), views.counts(), study.effects, study.seed_movement]
    frames += [views.one_way("price"), views.multi_way("driver_age", "power_kw", "fuel")]
    assert [len(rowkin.plot(frame).axes) for frame in frames] == [1, 1, 1, 1, 1, 1, 2]
    assert "<svg" in rowkin.plot(frames[0])._repr_svg_()
    moved = study.seed_movement.loc[0.01]
    assert moved["glm"] == moved["tables"] == 0 < moved["boosted"]
    assert {"Lift", "Double lift against price", "Table: region", "One-way: fuel"} <= set(
        rowkin.report(study).figures
    )


@pytest.mark.parametrize("truth", ["poisson", "negative_binomial", "zero_inflated"])
def test_the_count_check_names_the_family_that_made_the_data(truth, random):
    x = random.normal(size=30_000)
    mixing = {
        "poisson": 1,
        "negative_binomial": random.gamma(2, 0.5, len(x)),
        "zero_inflated": 1.5 * (random.random(len(x)) < 2 / 3),
    }
    table = pd.DataFrame({"x": x, "y": random.poisson(np.exp(0.5 + 0.3 * x) * mixing[truth])})
    check = rowkin.fit(table, "y", task="count", models="glm").views.count_check
    worthwhile = {name: gain.value for name, gain in check.gains.items() if gain.low > 0}
    assert max(worthwhile, key=worthwhile.get, default="poisson") == truth
    assert_allclose(check.table[truth][:3], check.table["observed"][:3], rtol=0.08)


def test_a_zigzag_is_flagged_and_priced_and_can_be_forbidden(cli, results, random):
    level = random.integers(0, 20, 30_000)
    claims = random.poisson(0.1 * np.exp(0.05 * level + level % 2))
    pd.DataFrame({"bonus-level": level, "claims": claims}).to_csv("table.csv", index=False)
    line = "fit table.csv --target claims --task count --models tables --out out"
    assert cli(line).status == 0
    zigzag = results("out")["zigzags"]["bonus-level"]
    assert (zigzag["turns"], zigzag["direction"]) == (18, "increasing")
    free = results("out")["scores"]["deviance"]["value"]
    assert cli(line, "--set", "tables.monotone.bonus-level=increasing").status == 0
    assert not results("out")["zigzags"]
    assert results("out")["scores"]["deviance"]["value"] - free == pytest.approx(
        zigzag["cost"]["value"]
    )


@pytest.fixture(scope="module")
def claims(policies):
    owners = policies.loc[policies.index.repeat(policies["claims"])]
    size = np.random.default_rng(1).lognormal(7, 1, len(owners)) * (owners["power_kw"] / 85)
    return pd.DataFrame({"Policy_ID": owners["policy_id"], "cost": size})
