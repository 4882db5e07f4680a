import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import DataError, OptionError
from rowkin.data.examples import motor_portfolio, motor_truth
from rowkin.models import NeuralRegressor, RatingTables, RatingTablesClassifier

RISKS = ["driver_age", "vehicle_age", "power_kw", "region", "fuel", "past_claims", "colour"]


@pytest.fixture(scope="module")
def motor():
    return motor_portfolio(150_000).dropna()


def fitted(policies, **options):
    return RatingTables(**options).fit(
        policies[RISKS], policies["claims"], exposure=policies["years"]
    )


def multiplied(path, rows):
    """Each row's product of the factors in an exported file, without the model."""
    lookup = pd.read_csv(path, dtype={"level": "str", "level_2": "str"})
    product = np.ones(len(rows))
    for _, table in lookup.groupby("table"):
        hits = np.zeros(len(rows), int)
        for cell in table.to_dict("records"):
            inside = np.ones(len(rows), bool)
            for end in ("", "_2"):
                if pd.isna(name := cell["column" + end]):
                    continue
                cells, level = rows[name], cell["level" + end]
                if level == "(empty)":
                    inside &= cells.isna()
                elif level == "(other)":
                    inside &= ~cells.fillna("(empty)").isin(table["level" + end])
                elif pd.notna(level):
                    inside &= cells == level
                else:
                    inside &= (
                        cells.notna() & ~(cells < cell["from" + end]) & ~(cells >= cell["to" + end])
                    )
            product[inside] *= cell["factor"]
            hits += inside
        assert (hits == 1).all()
    return product


@pytest.mark.parametrize("bands", [{}, {"driver_age": [21, 30, 70]}])
def test_multiplying_the_exported_tables_gives_the_predictions(motor, bands, random, tmp_path):
    policies = motor.head(50_000).copy()
    for name in ("driver_age", "region"):
        policies[name] = policies[name].mask(
            random.random(len(policies)) < 0.05 + 0.1 * policies["claims"]
        )
    options = {"tables": {"forced_pairs": ["driver_age:region"]}}
    study = rowkin.fit(
        policies, "claims", exposure="years", models="tables", options=options, bands=bands
    )
    rowkin.write(study, tmp_path)
    new = policies.head(2_000).copy()
    new.loc[:5, ["region", "power_kw"]] = "Moon", 5_000
    predicted = rowkin.predict(tmp_path / "model.rowkin", new)
    assert_allclose(
        multiplied(tmp_path / "rating_tables.csv", new) * new["years"], predicted["prediction"]
    )
    counts = {each.kind: len(each.rows) for each in predicted.attrs["findings"]}
    assert counts == {"unseen_category": 6, "out_of_range": 6, "wild_cell": 6}


def test_planted_factors_and_the_planted_pair_are_recovered(motor):
    model = fitted(motor)
    assert [name for name in model.tables_ if "×" in name] == ["driver_age × power_kw"]
    assert "colour" not in model.tables_
    error = np.log(model.predict(motor[RISKS]) / motor_truth(motor).prod(axis=1))
    assert error.abs().mean() < 0.05
    cells = model.tables_["past_claims"].iloc[1:]
    truth = 1.5 ** np.arange(1, 4)
    assert ((cells["low"] < truth) & (truth < cells["high"])).all()
    assert model.tables_["region"]["exposure"].sum() == pytest.approx(motor["years"].sum())


@pytest.mark.parametrize("seed", range(6))
def test_no_pair_is_added_when_there_is_none(seed):
    policies = motor_portfolio(60_000, seed=seed)
    rate = motor_truth(policies).drop(columns="driver_age × power_kw").prod(axis=1)
    policies["claims"] = np.random.default_rng(seed + 99).poisson(2 * rate * policies["years"])
    assert not [name for name in fitted(policies).tables_ if "×" in name]


def test_a_jump_is_kept_and_a_slope_is_smoothed(random):
    x = random.integers(0, 60, 60_000)
    truth = 0.02 * x + 0.8 * (x >= 30)
    model = RatingTables(family="poisson").fit(x[:, None], random.poisson(0.1 * np.exp(truth)))
    steps = np.diff(np.log(model.predict(np.arange(60)[:, None])))
    assert steps[29] == pytest.approx(0.82, abs=0.12)
    assert np.delete(steps, 29).min() > -0.02
    assert np.delete(steps, 29).max() < 0.12


def test_options_are_obeyed(motor):
    model = fitted(
        motor,
        monotone={"driver_age": "decreasing"},
        bands={"vehicle_age": [1, 4, 10]},
        base_levels={"region": "hills", "vehicle_age": 12},
        forced_pairs=["fuel:colour"],
    )
    assert model.tables_["driver_age"]["factor"].is_monotonic_decreasing
    bands = model.tables_["vehicle_age"].set_index("vehicle_age")["factor"]
    assert list(bands.index) == ["under 1", "1 to 3", "4 to 9", "10 and over"]
    assert bands.iloc[-1] == model.tables_["region"].set_index("region")["factor"]["Hills"] == 1
    assert [name for name in model.tables_ if "×" in name] == ["fuel × colour"]
    for options in ({"pairs": 0}, {"forbidden_pairs": [("power_kw", "driver_age")]}):
        assert "driver_age × power_kw" not in fitted(motor, **options).tables_


def test_an_offset_is_imposed_as_it_is(motor):
    X = motor[["region", "past_claims"]].assign(imposed=np.where(motor["fuel"] == "diesel", 2.0, 1))
    model = RatingTables(offset="imposed").fit(X, motor["claims"], exposure=motor["years"])
    assert_allclose(model.predict(X.assign(imposed=3 * X["imposed"])), 3 * model.predict(X))
    with pytest.raises(DataError, match="above zero"):
        model.fit(X.assign(imposed=X["imposed"] - 1), motor["claims"], exposure=motor["years"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"region": "increasing"}}, "needs a column of plain numbers"),
        ({"monotone": {"power_kw": "up"}}, "increasing or decreasing"),
        ({"bands": {"power_kw": [90, 60]}}, "rising order"),
        ({"base_levels": {"region": "Hils"}}, "Did you mean 'Hills'"),
        ({"forced_pairs": ["fuel:region"], "forbidden_pairs": ["region:fuel"]}, "both forced and"),
        ({"detail": "finest"}, "standard or fine"),
        ({"offset": "nothing"}, "not an input"),
    ],
)
def test_impossible_options_are_refused(motor, options, message):
    with pytest.raises(OptionError, match=message):
        fitted(motor.head(500), **options)


def test_odds_factors_multiply_to_the_odds(patients, tmp_path):
    X = patients[["age", "dose", "smoker", "ward"]]
    model = RatingTablesClassifier().fit(X, patients["outcome"])
    model.export(tmp_path / "odds.csv")
    chances = model.predict_proba(X)
    assert_allclose(multiplied(tmp_path / "odds.csv", X), chances[:, 1] / chances[:, 0])


def test_multiplying_fine_tables_gives_the_odds(random, tmp_path):
    X = pd.DataFrame(random.normal(size=(3_000, 3)), columns=["a", "b", "c"])
    X["kind"] = random.choice(list("pqrst"), len(X))
    log_odds = X["a"] * X["b"] + X["c"] * X["kind"].isin(["p", "s"])
    y = random.logistic(size=len(X)) < 2 * log_odds
    X["a"] = X["a"].mask(random.random(len(X)) < 0.05)
    model = RatingTablesClassifier(detail="fine").fit(X, y)
    assert {"a × b", "c × kind"} <= set(model.tables_)
    model.export(tmp_path / "odds.csv")
    new = X.head(300).copy()
    new.loc[:5, "kind"] = "unseen"
    chances = model.predict_proba(new)
    assert_allclose(multiplied(tmp_path / "odds.csv", new), chances[:, 1] / chances[:, 0])


def test_a_level_that_looks_like_a_formula_stays_text_in_the_workbook(motor, tmp_path):
    fitted(motor.head(30_000).replace("Capital", "=1+1")).export(tmp_path / "tariff.xlsx")
    with zipfile.ZipFile(tmp_path / "tariff.xlsx") as book:
        assert b"=1+1" in book.read("xl/sharedStrings.xml")
        assert not any(b"<f>" in book.read(name) for name in book.namelist())


def test_the_zero_inflated_network_recovers_both_parts(random):
    X = pd.DataFrame(random.uniform(-1, 1, (30_000, 3)), columns=["a", "b", "c"])
    inflation, rate = 1 / (1 + np.exp(0.5 - 1.5 * X["a"])), np.exp(0.8 + 0.7 * X["b"])
    years = random.uniform(0.5, 1.5, len(X))
    y = random.poisson(rate * years) * (random.random(len(X)) > inflation)
    model = NeuralRegressor(family="zero_inflated").fit(
        X[:24_000], y[:24_000], exposure=years[:24_000]
    )
    parts = model.predict_parts(X)
    assert (parts["inflation"] - inflation).abs().mean() < 0.025
    assert (parts["rate"] / rate - 1).abs().mean() < 0.04
    assert model.predict(X, exposure=years).sum() == pytest.approx(y.sum(), rel=0.01)
    assert_allclose(
        model.predict_counts(X, exposure=years).mean(0),
        np.bincount(np.minimum(y, 3)) / len(y),
        atol=0.01,
    )


def test_of_very_many_columns_those_that_matter_are_found_and_few_others(random):
    X = pd.DataFrame(random.normal(size=(6_000, 150))).add_prefix("x")
    y = X["x7"] + np.abs(X["x140"]) + random.normal(size=len(X))
    found = set(RatingTables().fit(X, y).tables_) - {"(base)"}
    assert {"x7", "x140"} <= found
    assert len(found) < 12
