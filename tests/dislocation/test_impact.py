import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

import rowkin
from rowkin import DataError, OptionError
from rowkin.data.examples import motor_portfolio
from rowkin.data.schema import Column
from rowkin.dislocation.prices import Segments


@pytest.fixture(scope="module")
def policies():
    columns = ["policy_id", "years", "claims", "driver_age", "region", "past_claims", "colour"]
    return motor_portfolio(15_000)[columns].dropna().sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def model(policies):
    options = {"exposure": "years", "id": "policy_id", "effort": "quick", "jobs": 1}
    return rowkin.fit(policies, "claims", models="tables", **options).model


@pytest.fixture(scope="module")
def priced(model, policies):
    """Current prices that undercharge red cars by a third, and are otherwise near the model's."""
    noise = np.random.default_rng(0).lognormal(0, 0.05, len(policies))
    rate = model.predict(policies, rate=True)["rate"]
    return policies.assign(now=rate * noise / np.where(policies["colour"] == "red", 1.5, 1))


def test_the_command_gives_each_rows_change_in_order(model, policies, cli, results):
    model.save("old.rowkin")
    policies.to_csv("policies.csv", index=False)
    lookup = model.tariff.lookup
    lookup.loc[lookup["level"] == "Capital", "factor"] *= 1.3
    lookup.to_csv("edits.csv", index=False)
    assert cli("revise old.rowkin policies.csv --edits edits.csv --no-refit --out new").status == 0
    ran = cli("impact new/model.rowkin policies.csv --against old.rowkin --out moves")
    assert "mainly through region" in ran.out
    rows = pd.read_csv("moves/impact.csv")
    assert list(rows) == ["policy_id", "before", "after", "change"]
    assert rows["policy_id"].tolist() == policies["policy_id"].tolist()
    assert_allclose(rows["before"], model.predict(policies)["prediction"])
    assert_allclose(rows["after"], rowkin.predict("new/model.rowkin", policies)["prediction"])
    assert_allclose(rows["change"], rows["after"] / rows["before"] - 1)
    pd.testing.assert_frame_equal(pd.read_csv("new/impact.csv"), rows)
    found = results("moves")
    is_capital = policies["region"] == "Capital"
    assert found["losers"] == pytest.approx(is_capital.mean())
    assert found["winners"] == pytest.approx(1 - is_capital.mean())
    region, *others, everyone = found["moves"]["rises"]["drivers"]
    assert (region["driver"], region["segment"], region["share"]) == ("region", "Capital", 1)
    assert region["change"] == pytest.approx(1.3 ** (1 - is_capital.mean()) - 1)
    assert [each["change"] for each in others] == pytest.approx([0] * len(others), abs=1e-12)
    assert (1 + region["change"]) * (1 + everyone["change"]) == pytest.approx(
        1 + rows["change"].max()
    )


def test_a_bad_edit_leaves_the_folder_as_it_was(model, policies, cli, tmp_path):
    model.save("old.rowkin")
    policies.head(100).to_csv("policies.csv", index=False)
    model.tariff.lookup.assign(factor=-1).to_csv("edits.csv", index=False)
    ran = cli("revise old.rowkin policies.csv --edits edits.csv --out new")
    assert ran.status == 2
    assert "Cell L2 of edits.csv" in ran.err
    assert not (tmp_path / "new").exists()


def test_segments_and_loss_ratios_are_those_of_a_groupby(model, priced):
    impact = rowkin.impact(model, priced, current="now", by="colour")
    totals = impact.rows[["before", "after"]].assign(claims=priced["claims"])
    assert_allclose(totals["before"], priced["now"] * priced["years"])
    expected = totals.groupby(priced["colour"]).sum()
    found = impact.segments.query("column == 'colour'").set_index("segment").loc[expected.index]
    assert_allclose(found["change"], expected["after"] / expected["before"] - 1)
    for side in ("before", "after"):
        assert_allclose(found[f"loss_ratio_{side}"], expected["claims"] / expected[side])
    assert found["loss_ratio_before_low"]["red"] > 1.1
    assert impact.distribution["rows"].sum() == len(priced)
    rises = impact.moves["rises"]
    assert not rises.is_exact
    assert rises.drivers["segment"].iloc[0] == "red"
    assert (1 + rises.drivers["change"]).prod() == pytest.approx(1 + rises.change)


def test_noise_in_the_current_prices_has_no_driver(model, policies, random):
    few = policies.head(400)
    now = model.predict(few, rate=True)["rate"] * random.lognormal(0, 0.2, len(few))
    impact = rowkin.impact(model, few.assign(now=now), current="now")
    assert " ".join(rowkin.report(impact).page.verdict).count("no column explains") == 2


@pytest.mark.parametrize(("cap", "floor"), [(0.1, -0.05), (0.2, None), (None, -0.08)])
def test_caps_and_floors_agree_with_brute_force(cap, floor, model, priced):
    impact = rowkin.impact(model, priced, current="now", cap=cap, floor=floor, overall=0.02)
    rows = impact.rows
    before, after = rows["before"], rows["after"]
    assert after.sum() == pytest.approx(1.02 * before.sum())

    def within(prices):
        return prices.clip(floor and before * (1 + floor), cap and before * (1 + cap))

    asked = impact.limits[0]
    assert_allclose(rows["limited"], within(after))
    assert asked.off_balance == pytest.approx(within(after).sum() / after.sum() - 1)
    assert asked.off_balance == pytest.approx(asked.floor_gain - asked.cap_cost)
    assert asked.capped == pytest.approx((within(after) < after).mean())
    factor = brentq(lambda each: within(each * after).sum() - after.sum(), 0.1, 10)
    assert asked.factor == pytest.approx(factor)
    assert_allclose(rows["balanced"], within(factor * after))


def test_a_cap_below_the_overall_rise_cannot_be_made_up(model, priced):
    impact = rowkin.impact(model, priced, current="now", cap=0.05, overall=0.1)
    assert impact.rows["balanced"].isna().all()
    assert "No factor can" in " ".join(rowkin.report(impact).page.verdict)


def test_the_report_holds_no_single_row(model, priced, tmp_path):
    table = priced.head(2_000).assign(agent="common")
    table.iloc[0, table.columns.get_loc("agent")] = "Lone Agent"
    table.iloc[0, table.columns.get_loc("now")] /= 77
    impact = rowkin.impact(model, table, current="now", by="agent", cap=4)
    text = rowkin.write(impact, tmp_path).html
    text += "".join((tmp_path / name).read_text() for name in ("results.json", "segments.csv"))
    assert "Lone Agent" not in text
    assert not set(re.findall(r"\w+", text)) & set(table["policy_id"].astype("str").head(50))
    assert f"{impact.rows['change'].max():+.1%}" not in text
    assert impact.segments["rows"].min() >= 5
    assert impact.distribution["rows"].min() >= 5
    assert np.isnan(impact.limits[0].off_balance)


def test_the_loss_ratio_of_a_few_claims_is_withheld(model, priced):
    table = priced.head(2_000).copy()
    has_claim = table["claims"] > 0
    is_small = has_claim.cumsum() <= 2
    table["agent"] = np.where(is_small, "small", "large")
    segments = rowkin.impact(model, table, current="now", by="agent").segments
    ratios = segments.query("column == 'agent'").set_index("segment")["loss_ratio_after"]
    assert ratios.isna().to_dict() == {"large": False, "small": True}


def test_rows_without_a_price_an_outcome_or_an_exposure_keep_their_place(model, priced):
    table = priced.head(300).copy()
    table.iloc[:2, table.columns.get_loc("now")] = [np.nan, 0]
    table.iloc[2, table.columns.get_indexer(["years", "claims"])] = 0
    table.iloc[3, table.columns.get_loc("claims")] = np.nan
    impact = rowkin.impact(model, table, current="now", cap=0.1)
    assert impact.rows.index.equals(table.index)
    assert impact.rows["change"].isna().tolist()[:5] == [True, True, False, False, False]
    assert impact.rows["limited"].iloc[0] == impact.rows["after"].iloc[0]
    assert impact.totals["rows"] == 297
    assert [each.rows for each in impact.findings if each.kind == "unpriced_rows"] == [(1, 2)]
    assert [each.rows for each in impact.findings if each.kind == "empty_target"] == [(4,)]
    quotes = rowkin.impact(
        model, table.drop(columns=["years", "claims", "policy_id"]), current="now"
    )
    assert_allclose(quotes.rows["before"], table["now"])
    assert quotes.rows["row"].tolist()[:2] == [1, 2]
    assert "loss ratio" not in rowkin.report(quotes).html


def test_a_model_against_itself_moves_nobody(model, policies):
    impact = rowkin.impact(model, policies.head(500), against=model)
    assert (impact.moves, impact.limits, impact.winners) == ({}, [], 0)
    assert "No price moves" in rowkin.report(impact).page.verdict[1]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, OptionError, "either `against` or `current`"),
        ({"current": "now", "cap": 15}, OptionError, r"cap=0.15 is \+15%"),
        ({"current": "now", "floor": 0.1}, OptionError, "floor=-0.1 is -10%"),
        ({"current": "nwo"}, DataError, "Did you mean 'now'"),
        ({"current": "now", "claims": "claims.csv"}, OptionError, "premium command"),
    ],
)
def test_bad_options_are_refused(options, error, message, model, priced):
    with pytest.raises(error, match=message):
        rowkin.impact(model, priced.head(50), **options)


def test_a_segment_that_takes_in_a_small_one_names_its_values_in_order():
    cells = pd.Series(np.repeat([500, 75_000, 100_000], [40, 2, 10]))
    assert Segments.of(Column("deductible", "number"), cells).labels == ["500", "75000, 100000"]
