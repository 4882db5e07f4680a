import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import DataError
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
    rows = policies.iloc[held.rows].assign(expected=np.exp(held.link[:, 0]) * held.outcome.exposure)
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


def test_a_premium_is_the_product_of_its_parts_and_balances(policies, claims, tmp_path):
    stranger = pd.DataFrame({"Policy_ID": ["nobody"], "cost": [5.0]})
    made = rowkin.premium(
        policies,
        pd.concat([claims, stranger]),
        id="policy_id",
        amount="cost",
        exposure="years",
        count="claims",
        drop="price",
        cap=8_000,
    )
    assert [each.rows for each in made.findings if each.kind == "unmatched_claims"] == [
        (len(claims) + 1,)
    ]
    assert made.loading.value == pytest.approx(
        claims["cost"].sum() / claims["cost"].clip(upper=8_000).sum()
    )
    rowkin.write(made, tmp_path)
    premiums = rowkin.predict(tmp_path / "model.rowkin", policies)["prediction"]
    assert premiums.sum() == pytest.approx(claims["cost"].sum())
    values = made.model.encoder.encode(made.model.schema.apply(rowkin.read_table(policies))).values
    parts = np.exp(made.frequency.predictor.link(values) + made.severity.predictor.link(values))[
        :, 0
    ]
    assert_allclose(premiums, parts * made.loading.value * made.balance * policies["years"])
    assert "power_kw" in made.severity.tables
    assert made.balance == pytest.approx(1, abs=0.02)


def test_a_premium_refuses_repeated_policies(policies, claims):
    with pytest.raises(DataError, match="Row 3 of the policies"):
        rowkin.premium(
            policies.iloc[[0, 1, 0]], claims, id="policy_id", amount="cost", exposure="years"
        )


def test_the_french_premium_balances(shared):
    policies, claims = (
        pd.read_csv(shared / f"claims/freMTPL2{name}.csv.gz") for name in ("freq", "sev")
    )
    made = rowkin.premium(
        policies, claims, id="IDpol", amount="ClaimAmount", exposure="Exposure", count="ClaimNb"
    )
    matched = claims["ClaimAmount"][claims["IDpol"].isin(policies["IDpol"])].sum()
    assert made.predict(policies)["prediction"].sum() == pytest.approx(matched)
    assert "counts_differ" in {each.kind for each in made.findings}


def test_a_numbers_factor_is_for_a_step_that_suits_its_spread(random):
    z = random.normal(size=(4_000, 3))
    table = pd.DataFrame(z * [12, 20_000, 3e-6], columns=["age", "income", "dose"])
    table = table.assign(years=1.0, claims=random.poisson(np.exp(0.3 * z.sum(1))))
    effects = rowkin.fit(table, "claims", exposure="years", models="glm").effects
    assert effects["level"].tolist() == ["+1", "+10,000", "+1e-06"]
    assert np.log(effects["factor"]).tolist() == pytest.approx([0.025, 0.15, 0.1], rel=0.15)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "tweedie", "gaussian"])
@pytest.mark.parametrize("name", ["GLMRegressor", "RatingTables", "BoostedRegressor"])
def test_the_unit_of_exposure_changes_no_prediction(name, family, random):
    X, years = random.normal(size=(2_000, 3)), random.uniform(0.2, 1, 2_000)
    y = random.poisson(years * np.exp(X[:, 0] / 2 + random.normal(0, 0.5, 2_000)))
    no_holdout = {"patience": None, "rounds": 50} if name == "BoostedRegressor" else {}
    model = getattr(rowkin.models, name)(family=family, **no_holdout)
    usual, *others = (
        model.fit(X, y, exposure=years * unit).predict(X, exposure=years * unit)
        for unit in (1, 1e8, 1e-6)
    )
    assert np.abs(others - usual).mean() < 0.005 * usual.mean()


def test_the_negative_binomial_glm_matches_statsmodels_under_unequal_exposure(random):
    import statsmodels.api as sm

    X, years = random.normal(size=(3_000, 2)), np.exp(random.normal(size=3_000))
    y = random.poisson(years * np.exp(X[:, 0] / 2) * random.gamma(1, size=3_000))
    theirs = sm.NegativeBinomial(y, sm.add_constant(X), exposure=years).fit(disp=0).params[1:3]
    model = rowkin.models.GLMRegressor(family="negative_binomial", penalty=0)
    ours = model.fit(X, y, exposure=years).tables_["effects"]["effect"]
    assert ours.tolist() == pytest.approx(theirs, abs=1e-3)
