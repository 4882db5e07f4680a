import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mean_tweedie_deviance

import rowkin
from rowkin import DataError, OptionError
from rowkin.data.examples import motor_portfolio, motor_truth


@pytest.fixture(scope="module")
def policies():
    policies = motor_portfolio(15_000).dropna().drop(columns="paid")
    return policies.assign(price=900 * motor_truth(policies)["power_kw"])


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
        effort="quick",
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
    values = made.model.baseline.encoder.encode(
        made.model.schema.apply(rowkin.read_table(policies))
    ).values
    parts = np.exp(
        made.frequency.predictor.linear_predictor(values)
        + made.severity.predictor.linear_predictor(values)
        + made.large.predictor.linear_predictor(values)
    )[:, 0]
    assert_allclose(premiums, parts * made.balance * policies["years"])
    assert "power_kw" in made.severity.tables
    assert made.balance == pytest.approx(1, abs=0.02)


def test_a_premium_refuses_repeated_policies(policies, claims):
    with pytest.raises(DataError, match="Row 3 of the policies"):
        rowkin.premium(
            policies.iloc[[0, 1, 0]], claims, id="policy_id", amount="cost", exposure="years"
        )


@pytest.mark.slow
def test_the_french_premium_balances(shared):
    policies, claims = (
        pd.read_csv(shared / f"claims/freMTPL2{name}.csv.gz") for name in ("freq", "sev")
    )
    made = rowkin.premium(
        policies,
        claims,
        id="IDpol",
        amount="ClaimAmount",
        exposure="Exposure",
        count="ClaimNb",
        effort="quick",
    )
    matched = claims["ClaimAmount"][claims["IDpol"].isin(policies["IDpol"])].sum()
    assert made.predict(policies)["prediction"].sum() == pytest.approx(matched)
    assert "counts_differ" in {each.kind for each in made.findings}


@pytest.mark.slow
def test_pg17s_recoveries_are_netted_and_its_tables_stay_small(shared, tmp_path):
    files = [shared / f"review/pg17_{name}.csv.gz" for name in ("policies", "claims")]
    keys = ["id_client", "id_vehicle"]
    made = rowkin.premium(*files, id=keys, amount="claim_amount", exposure="expo", effort="quick")
    net = pd.read_csv(files[1])["claim_amount"].sum()
    assert made.predict(files[0])["prediction"].sum() == pytest.approx(net)
    made.tariff.save(tmp_path / "tables.csv")
    assert (tmp_path / "tables.csv").stat().st_size < 2e6


def book(years=(2021, 2022), n_cars=3_000, seed=0):
    """The young crash thrice as often, and towns have thrice the thefts. Some claims recover."""
    random = np.random.default_rng(seed)
    cars = pd.DataFrame(
        {
            "client": [f"C{number // 2}" for number in range(n_cars)],
            "car": np.arange(n_cars) % 2 + 1,
            "age": random.integers(18, 80, n_cars),
            "area": random.choice(["town", "country", "coast"], n_cars),
            "sex": random.choice(["f", "m"], n_cars),
        }
    )
    policies = pd.concat([cars.assign(year=year) for year in years], ignore_index=True)
    n_rows = len(policies)
    policies["days"] = random.integers(100, 366, n_rows)
    policies["own_price"], policies["tax"] = random.uniform(1, 3, (2, n_rows)).round(2)
    policies["price"] = (policies["own_price"] + policies["tax"]).round(2)
    rates = {
        "crash": np.where(policies["age"] < 30, 0.6, 0.2),
        "theft": np.where(policies["area"] == "town", 0.3, 0.1),
    }
    by_peril = [
        policies.loc[policies.index.repeat(random.poisson(rate * policies["days"] / 365))].assign(
            peril=peril
        )
        for peril, rate in rates.items()
    ]
    claims = pd.concat(by_peril, ignore_index=True)[["client", "car", "year", "peril"]]
    sign = np.where(random.random(len(claims)) < 0.05, -0.3, 1)
    return policies, claims.assign(cost=(sign * random.gamma(2, 500, len(claims))).round(2))


ROLES = {"id": ["client", "car"], "amount": "cost", "exposure": "days", "time": "year"}


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    for name, table in zip(("policies", "claims"), book(), strict=True):
        table.to_csv(folder / f"{name}.csv", index=False)
    made = rowkin.premium(
        folder / "policies.csv",
        folder / "claims.csv",
        **ROLES,
        peril="peril",
        current="price",
        sensitive="sex",
        models="tables,glm",
        cap={"Theft": 2_000},
        options=["tables.monotone.age=decreasing", "theft.base_levels.area=town"],
        jobs=1,
    )
    return made, folder, rowkin.write(made, folder / "out")


def test_each_peril_has_its_own_factors_and_adds_up_to_its_net_cost(review):
    made, folder, _ = review
    policies, claims = book()
    predicted = rowkin.predict(folder / "out/model.rowkin", policies, perils=True)
    assert list(predicted) == [
        "client",
        "car",
        "prediction",
        "prediction_crash",
        "prediction_theft",
    ]
    by_peril = predicted.filter(like="prediction_")
    assert_allclose(by_peril.sum(axis=1), predicted["prediction"])
    assert_allclose(by_peril.sum(), claims.groupby("peril")["cost"].sum())
    rates = by_peril.div(policies["days"], axis=0)
    by_age = rates.groupby(policies["age"] < 30).mean()
    assert_allclose(by_age.loc[True] / by_age.loc[False], [3, 1], rtol=0.2)
    by_area = made.tariff.tables["theft: area"].set_index("area")["factor"]
    assert by_area["town"] == 1
    assert by_area.min() == pytest.approx(1 / 3, rel=0.2)
    assert made.cap["theft"] == 2_000 != made.cap["crash"]


def test_the_tariff_is_compared_with_the_models_and_prices_that_were_named(review):
    made, *_ = review
    validation = made.validation
    assert set(validation.gains) == {"baseline", "direct", "glm", "current prices"}
    assert set(made.model.models) == {"tables", "baseline", "direct", "glm"}
    assert validation.gains["baseline"].low > 0
    assert validation.gains["current prices"].low > 0
    assert list(validation.groups["sex"].index) == ["f", "m"]
    assert set(made.model.schema.names) == {"age", "area", "year"}


def test_held_out_figures_equal_those_worked_out_by_hand(review):
    made, *_ = review
    policies, claims = book()
    (held_out,) = made.views.procedure
    premium = np.exp(held_out.linear_predictor[:, 0])
    actual = held_out.outcome.y
    assert made.scores["deviance"].value * len(actual) == pytest.approx(
        policies["days"].sum()
        * mean_tweedie_deviance(
            actual / policies["days"], premium, sample_weight=policies["days"], power=1.5
        )
    )
    assert (pd.Series(held_out.fold).groupby(policies["client"]).nunique() == 1).all()
    by_peril = made.validation.by_peril
    assert_allclose(by_peril["actual"], claims.groupby("peril")["cost"].sum())
    assert by_peril["expected"].sum() == pytest.approx(premium @ policies["days"])
    totals = pd.DataFrame({"actual": actual, "expected": premium * policies["days"]})
    by_year = (
        totals.groupby(policies["year"]).sum().div(policies.groupby("year")["days"].sum(), axis=0)
    )
    assert_allclose(made.validation.by_period[["actual", "expected"]], by_year)


def test_each_factor_stands_beside_its_observed_relativity(review):
    _, folder, _ = review
    policies, claims = book()
    thefts = claims[claims["peril"] == "theft"].groupby(["client", "car", "year"])["cost"].sum()
    policies = policies.join(thefts.clip(lower=0), on=["client", "car", "year"])
    town = policies.query("area == 'town'")
    cells = pd.read_csv(folder / "out/relativities.csv").query(
        "table == 'theft: area' and exposure > 0"
    )
    assert len(cells) > 1
    for cell in cells.itertuples():
        own = policies[policies["area"].isin(cell.level.split(", "))]
        rates = [each["cost"].sum() / each["days"].sum() for each in (own, town)]
        assert (cell.exposure, cell.observed) == pytest.approx(
            (own["days"].sum(), rates[0] / rates[1])
        )
        assert cell.frequency * cell.severity * cell.large == pytest.approx(cell.factor)


def test_the_filing_records_the_data_the_exclusions_and_the_options(review):
    _, folder, written = review
    assert hashlib.sha256((folder / "claims.csv").read_bytes()).hexdigest() in written.html
    filing = rowkin.load(folder / "out/model.rowkin").filing
    assert filing.options["tables.monotone.age"] == "decreasing"
    assert filing.left_out["tax"] == "a part of the current price"
    grids = {each.title: each.cells for each in written.page.blocks if hasattr(each, "cells")}
    assert grids["The claims"]["amount"].iloc[-1] == f"{book()[1]['cost'].sum():,.2f}"
    # A frequency for one day must not be shown as nothing.
    assert grids["The parts of the premium"]["frequency"].astype(float).between(1e-4, 1e-3).all()


def test_the_study_file_gives_the_same_tariff_from_the_command_line(review, cli):
    _, folder, _ = review
    ran = cli("premium --effort quick --models glm --out again --config", folder / "out/study.toml")
    assert ran.status == 0, ran.err
    assert "(direct)" not in ran.out
    assert (
        Path("again/rating_tables.csv").read_bytes()
        == (folder / "out/rating_tables.csv").read_bytes()
    )


def test_evaluate_takes_later_claims_and_knows_the_training_rows(review):
    made, *_ = review
    policies, claims = book(years=[2023], n_cars=2_000, seed=1)
    later = rowkin.evaluate(made, policies, claims=claims, recalibrate="intercept")
    assert_allclose(later.by_peril["actual"], claims.groupby("peril")["cost"].sum())
    expected = made.predict(policies)["prediction"].sum()
    assert later.observed_over_expected.value == pytest.approx(claims["cost"].sum() / expected)
    assert later.recalibrated.predict(policies)["prediction"].sum() == pytest.approx(
        claims["cost"].sum()
    )
    assert list(later.recalibrated.tariffs) == ["crash", "theft"]
    with pytest.raises(OptionError, match="Give its claims with `claims`"):
        rowkin.evaluate(made, policies)
    policies, claims = book()
    with pytest.raises(DataError, match="repeat rows that the model was trained on"):
        rowkin.evaluate(made, policies[:2_000], claims=claims)


def test_explanations_of_a_sum_of_perils_add_up(review):
    made, *_ = review
    policies = book()[0][:20]
    why = made.explain(policies).contributions
    rate = made.predict(policies, rate=True)["rate"]
    assert_allclose(np.exp(why[["base", "age", "area", "year"]].sum(axis=1)), rate)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"amount": None}, "needs `amount`"),
        ({"amount": "costs"}, "claims have no column 'costs'.*Did you mean 'cost'"),
        ({"cap": 0}, "must be above zero"),
        ({"cap": "theft=9"}, "needs `peril`"),
        ({"cap": "thief=9", "peril": "peril"}, "Did you mean 'theft'"),
        ({"peril": "client"}, "at most 30 perils"),
        ({"options": "severty.pairs=0"}, "Did you mean 'severity'"),
        ({"options": "severity.offset=price"}, "offset to the frequency"),
        ({"models": "glm,blend"}, "no blend"),
    ],
)
def test_bad_options_are_refused_with_a_remedy(options, message):
    with pytest.raises(rowkin.InputError, match=message):
        rowkin.premium(*book(n_cars=200), **ROLES | options)


def inflating(random, n_rows=24_000):
    """Three claims a policy, whose heavy-tailed size rises by a tenth a year."""
    policies = pd.DataFrame(
        {"id": np.arange(n_rows), "year": random.choice([2021, 2022, 2023], n_rows)}
    )
    policies["age"] = random.integers(18, 80, n_rows)
    policies["exposure"] = 1.0
    claims = policies.loc[policies.index.repeat(random.poisson(3, n_rows)), ["id", "year"]]
    sizes = random.lognormal(6, 1, len(claims)) * 1.1 ** (claims["year"] - 2021)
    return policies, claims.assign(cost=sizes)


def later_premiums(tables, **options):
    roles = {"id": "id", "amount": "cost", "exposure": "exposure", "time": "year"}
    made = rowkin.premium(*tables, **roles, effort="quick", jobs=1, **options)
    later = pd.DataFrame({"age": 40, "year": [2023, 2024, 2025], "exposure": 1})
    return made.predict(later)["prediction"].to_numpy()


def test_inflation_is_projected_though_a_low_cap_hides_some_of_it(random):
    truth = 3 * np.exp(6.5) * 1.1 ** np.array([2, 3, 4])
    assert_allclose(later_premiums(inflating(random), cap=800), truth, rtol=0.03)


@pytest.mark.parametrize(
    ("options", "factor"),
    [("tables.trend=0.05", 1.05), (["severity.trend=0.04", "frequency.trend=-0.5"], 1.04 * 0.5)],
)
def test_an_imposed_trend_counts_once(random, options, factor):
    premiums = later_premiums(inflating(random, 900), options=options)
    assert_allclose(premiums[1:] / premiums[:-1], factor)


def test_a_control_is_no_factor_and_later_rows_need_not_have_it():
    policies, claims = book(n_cars=800)
    made = rowkin.premium(
        policies, claims, **ROLES, current="price", options="tables.controls=area", effort="quick"
    )
    assert "area" not in made.tariff.tables
    without = made.predict(policies.drop(columns="area"))
    assert_allclose(without["prediction"], made.predict(policies)["prediction"])
    assert without["prediction"].sum() == pytest.approx(claims["cost"].sum())
    assert [each.kind for each in without.attrs["findings"]] == ["absent_control"]


@pytest.mark.parametrize(("large_losses", "is_fair"), [("credible", True), ("flat", False)])
def test_young_drivers_pay_for_their_large_losses_unless_the_loading_is_flat(large_losses, is_fair):
    random = np.random.default_rng(0)
    is_young = random.random(12_000) < 0.15
    policies = pd.DataFrame({"id": range(len(is_young)), "young": is_young, "years": 1})
    claims = policies.loc[policies.index.repeat(random.poisson(1, len(policies)))]
    is_large = random.random(len(claims)) < np.where(claims["young"], 0.04, 0.004)
    costs = claims[["id"]].assign(
        cost=np.where(is_large, 60_000, random.gamma(2, 500, len(claims)))
    )
    options = {"cap": 5_000, "large_losses": large_losses, "effort": "quick"}
    made = rowkin.premium(policies, costs, id="id", amount="cost", exposure="years", **options)
    paid = costs["cost"].groupby(claims["young"]).sum()
    charged = made.predict(policies)["prediction"].groupby(is_young).sum()
    assert np.allclose(charged, paid, rtol=0.15) == is_fair


@pytest.fixture(scope="module")
def inflated():
    """Half of the policies claim: about 1,000 in 2021, and a tenth more in each later year."""
    random = np.random.default_rng(0)
    years = np.tile([2021, 2022, 2023], 300)
    policies = pd.DataFrame({"id": range(900), "year": years, "exposure": 1.0})
    policies["region"] = random.choice(["north", "south"], 900)
    cost = random.gamma(400, 1000 / 400, 900) * 1.1 ** (years - 2021)
    return policies, pd.DataFrame({"id": range(900), "cost": cost})[::2]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("year", {}, 1331),
        ("Policy Year", {}, 1331),
        ("year", {"keep": "year"}, 1210),
        ("vehicle_year", {}, 1210),
    ],
)
def test_a_calendar_year_is_the_time_unasked(inflated, name, options, expected):
    policies, claims = inflated
    policies = policies.rename(columns={"year": name})
    roles = {"id": "id", "amount": "cost", "exposure": "exposure", "effort": "quick"}
    made = rowkin.premium(policies, claims, **roles, **options)
    next_year = made.predict(policies.assign(**{name: 2024}))["prediction"].mean()
    assert next_year == pytest.approx(expected / 2, rel=0.02)
    is_time = expected == 1331
    assert (name not in made.tariff.tables) == is_time
    assert ("year_as_time" in [each.kind for each in made.findings]) == is_time


def test_a_thin_peril_shares_the_inflation_of_all_claims_unless_its_own_deny_it():
    random = np.random.default_rng(0)
    policies = pd.DataFrame({"id": range(9_000), "year": np.tile([2021, 2022, 2023], 3_000)})
    policies = policies.assign(exposure=1.0, region=random.choice(["north", "south"], 9_000))
    # Each peril's number of claims, mean in 2021, shape and yearly rise.
    perils = {"own": (6_000, 900, 20, 1.1), "fire": (60, 8_000, 2, 1.1), "glass": (600, 90, 20, 1)}
    claims = pd.concat(
        policies[:count].assign(
            peril=name,
            cost=random.gamma(shape, mean / shape, count) * rise ** (np.arange(count) % 3),
        )[["id", "peril", "cost"]]
        for name, (count, mean, shape, rise) in perils.items()
    )
    roles = {"id": "id", "amount": "cost", "exposure": "exposure", "peril": "peril", "time": "year"}
    made = rowkin.premium(policies, claims, **roles, effort="quick")
    later = made.predict(policies.iloc[[0, 0]].assign(year=[2024, 2025]), perils=True)
    rises = {name: later[f"prediction_{name}"].pct_change().iloc[1] for name in perils}
    assert rises == pytest.approx({"own": 0.1, "fire": 0.1, "glass": 0}, abs=0.015)
