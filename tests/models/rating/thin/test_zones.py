"""Thin levels through the estimators."""

import numpy as np
import pandas as pd
import pytest

import rowkin
from benchmarks.postcodes import buhlmann_straub, postcode_policies, signal_caught
from rowkin.data.files import read_table
from rowkin.errors import DataError, OptionError
from rowkin.models import RatingTables, RatingTablesClassifier

MAP = ["postcode", "northing", "easting"]


def fitted(columns, n_levels=600, n_rows=6_000, seed=0, options=None, **spreads):
    random = np.random.default_rng(seed)
    policies, effect = postcode_policies(random, n_levels, n_rows, **spreads)
    truth = 0.5 * np.exp(effect)
    claims = random.poisson(truth)
    model = RatingTables(**options or {}).fit(policies[columns], claims, exposure=1)
    return model, policies[columns], claims, truth


@pytest.fixture(scope="module")
def in_districts():
    return fitted(["postcode", "district"], own=0.3, by_district=0.4)


@pytest.fixture(scope="module")
def on_a_map():
    return fitted(MAP, own=0.15, by_map=0.5)


def test_five_thousand_postcodes_keep_the_signal_that_credibility_finds(random):
    policies, effect = postcode_policies(random, 5_000, 100_000, own=0.35)
    truth = 0.1 * np.exp(effect)
    claims = random.poisson(truth)
    model = RatingTables().fit(policies[["postcode"]], claims, exposure=1)
    rates = model.predict(policies[["postcode"]])
    textbook = signal_caught(truth, buhlmann_straub(policies["postcode"], claims))
    assert signal_caught(truth, rates) > textbook - 0.002 > 0.2
    assert rates.sum() == pytest.approx(claims.sum())
    zones = model.tables_["postcode"]["factor"].iloc[:-1]
    assert len(zones) < 50
    assert zones.is_monotonic_increasing


@pytest.mark.parametrize("world", ["in_districts", "on_a_map"])
def test_borrowing_catches_more_and_leaves_one_table(world, request):
    model, inputs, claims, truth = request.getfixturevalue(world)
    textbook = signal_caught(truth, buhlmann_straub(inputs["postcode"], claims))
    assert signal_caught(truth, model.predict(inputs)) > textbook + 0.1
    assert list(model.tables_) == ["(base)", "postcode"]
    assert any("borrows from its" in each for each in model.tariff_.instructions)


@pytest.mark.parametrize("world", ["in_districts", "on_a_map"])
def test_a_new_postcode_is_priced_like_those_around_it(world, request):
    model, inputs, _, truth = request.getfixturevalue(world)
    assert signal_caught(truth, model.predict(inputs.assign(postcode="new"))) > 0.45


def zone_by_the_files(groups, policy):
    """The rule of the manual, for one row."""
    listed = groups[(groups["column"] == "postcode") & (groups["level"] == policy["postcode"])]
    for line in [*listed.to_dict("records"), *groups.query("column != grouped").to_dict("records")]:
        holds = []
        for end in ("", "_2"):
            if pd.notna(line[f"level{end}"]):
                holds.append(policy[line[f"column{end}"]] == line[f"level{end}"])
            elif pd.notna(line[f"column{end}"]):
                value = policy[line[f"column{end}"]]
                holds.append(not value < line[f"from{end}"] and not value >= line[f"to{end}"])
        if all(holds):
            return line["group"]
    return "(other)"


@pytest.mark.parametrize("world", ["in_districts", "on_a_map"])
def test_the_two_files_give_the_predictions(world, request, tmp_path):
    model, inputs, _, _ = request.getfixturevalue(world)
    model.export(tmp_path / "rating_tables.csv")
    tables = pd.read_csv(tmp_path / "rating_tables.csv")
    groups = pd.read_csv(tmp_path / "rating_groups.csv")
    assert len(tables) < 50
    rows = pd.concat([inputs.head(10), inputs.tail(20).assign(postcode="new")])
    factors = tables.query("table == 'postcode'").set_index("level")["factor"]
    zones = [zone_by_the_files(groups, policy) for policy in rows.to_dict("records")]
    assert model.predict(rows) == pytest.approx(tables["factor"][0] * factors[zones].to_numpy())


def test_the_members_have_a_sheet_of_their_own(in_districts, tmp_path):
    model = in_districts[0]
    model.export(tmp_path / "tariff.xlsx")
    sheet = read_table(tmp_path / "tariff.xlsx", sheet="3 (groups)", skip=2).cells
    assert sheet["level"].tolist() == model.tariff_.groups["level"].tolist()


def test_no_level_of_a_few_rows_is_named(in_districts):
    model, inputs, _, _ = in_districts
    counts = inputs["postcode"].value_counts()
    named = model.tariff_.groups.query("column == 'postcode'")["level"]
    assert set(named) == set(counts.index[counts >= 5]) != set(counts.index)


def test_a_level_of_one_customer_tells_nothing_of_them(random):
    level = np.repeat(np.arange(200), 10)
    customer = np.where(level < 2, -1 - level, np.arange(2_000))
    y = random.normal(size=200)[level] + random.normal(size=2_000) + 3.0 * (level == 0)
    inputs = pd.DataFrame({"postcode": pd.Categorical(level)})
    predicted = RatingTables().fit(inputs, y, groups=customer).predict(inputs)
    assert predicted[0] == predicted[10]
    assert np.corrcoef(predicted, y)[0, 1] > 0.6


@pytest.mark.parametrize("seed", range(3))
def test_postcodes_of_no_signal_get_no_table(seed):
    model, *_ = fitted(["postcode", "district"], 3_000, 30_000, seed)
    assert not any("postcode" in name for name in model.tables_)


def test_large_claims_and_loyal_customers_are_no_signal(random):
    customer = np.repeat(np.arange(4_000), 3)
    inputs = pd.DataFrame({"postcode": pd.Categorical(random.integers(500, size=4_000)[customer])})
    amounts = np.exp(random.normal(size=4_000)[customer] + random.normal(size=12_000))
    model = RatingTables(family="gamma").fit(inputs, amounts, groups=customer)
    assert list(model.tables_) == ["(base)"]


def test_a_parent_that_holds_all_the_signal_keeps_its_own_table():
    model, *_ = fitted(["postcode", "district"], by_district=0.4)
    assert list(model.tables_) == ["(base)", "district"]


def test_a_parent_need_not_be_found():
    options = {"find_sources": False, "zones": {"postcode": 5}}
    model, *_ = fitted(["postcode", "district"], options=options, own=0.4, by_district=0.4)
    assert "district" in model.tables_
    assert len(model.tables_["postcode"]) == 5 + 1


def test_rare_levels_may_differ_from_the_listed_ones(random):
    level = np.append(random.integers(200, size=4_000), np.arange(200, 2_200))
    inputs = pd.DataFrame({"model": pd.Categorical(level)})
    model = RatingTables().fit(inputs, random.poisson(np.where(level < 200, 1, 2)), exposure=1)
    assert model.predict(inputs)[[0, -1]] == pytest.approx([1, 2], rel=0.06)


def test_two_classes_borrow_from_a_stated_parent(random):
    policies, effect = postcode_policies(random, 800, 12_000, own=0.6, by_district=0.8)
    inputs = policies[["postcode", "district"]]
    y = random.logistic(size=12_000) < effect - 1
    model = RatingTablesClassifier(parents={"postcode": "district"}, find_sources=False)
    log_odds = model.fit(inputs, y).predict_link(inputs)[:, 0]
    assert np.corrcoef(log_odds, effect)[0, 1] > 0.85
    assert np.polyfit(log_odds, effect, 1)[0] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"parents": {"district": "postcode"}}, DataError, "cannot be the parent"),
        ({"parents": {"postcode": "northing"}}, OptionError, "needs categories"),
        ({"parents": {"postcode": "postcode"}}, OptionError, "its own ancestor"),
        ({"coordinates": {"postcode": "northing"}}, OptionError, "takes two columns"),
        ({"zones": {"postcode": 1}}, OptionError, "2 to 200 zones"),
        (
            {"parents": {"postcode": "district"}, "controls": ("district",)},
            OptionError,
            "no table of its own",
        ),
    ],
)
def test_impossible_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        fitted(["district", *MAP], 200, 2_000, options=options)


def test_a_study_of_thin_levels_is_scored_on_known_levels_and_explained(tmp_path):
    _, inputs, claims, _ = fitted(["postcode", "district"], 400, 4_000, own=0.6, by_district=0.3)
    table = inputs.assign(claims=claims, years=1.0)
    study = rowkin.fit(table, "claims", exposure="years", models="tables", effort="quick", jobs=1)
    # Unseen postcodes could gain only what their districts give, which is under half of this.
    assert study.gain.low > 0.1
    assert "duplicate_rows" not in [finding.kind for finding in study.findings]
    assert study.files()["rating_groups.csv"] is not None
    study.save(tmp_path / "model.rowkin")
    rows = table.head(5).assign(postcode="new")
    loaded = rowkin.predict(tmp_path / "model.rowkin", rows)["prediction"]
    assert loaded.tolist() == study.predict(rows)["prediction"].tolist()
    assert loaded.nunique() > 1


@pytest.mark.parametrize(
    "options", [{"zones": {"postcode": 5}}, {"coordinates": {"postcode": "northing,easting"}}]
)
def test_postcodes_that_are_all_too_rare_to_list_can_still_be_mapped(options, random):
    policies, effect = postcode_policies(random, 100_000, 1_000, by_map=1)
    inputs = policies[MAP]
    model = RatingTables(pairs=0, **options).fit(inputs, random.normal(effect))
    assert ("postcode" in model.tables_) == ("coordinates" in options)
    assert np.corrcoef(model.predict(inputs), effect)[0, 1] > (
        0.8 if "coordinates" in options else 0
    )
