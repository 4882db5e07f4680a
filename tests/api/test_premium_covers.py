import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rowkin
from rowkin import DataError, OptionError

ROLES = {"id": "policy", "amount": "cost", "exposure": "years", "peril": "peril"}
QUICK = {"effort": "quick", "jobs": 1, "options": "tables.pairs=0", "large_losses": "flat"}
PLANS = "glass=plan:full,plus"


def book(n_rows=4_000, seed=0):
    """Both perils are optional, so some policies have neither. Towns have twice the thefts."""
    random = np.random.default_rng(seed)
    policies = pd.DataFrame(
        {
            "policy": np.arange(n_rows) + seed * n_rows,
            "area": random.choice(["town", "country"], n_rows),
            "has_theft": random.integers(2, size=n_rows),
            "plan": random.choice(["basic", "full", "plus"], n_rows),
            "years": random.uniform(0.5, 1, n_rows).round(2),
        }
    )
    rates = {
        "theft": np.where(policies["area"] == "town", 0.6, 0.3) * policies["has_theft"],
        "glass": policies["plan"].map({"basic": 0, "full": 0.2, "plus": 0.5}),
    }
    claims = pd.concat(
        policies.loc[policies.index.repeat(random.poisson(rate * policies["years"]))].assign(
            peril=peril
        )
        for peril, rate in rates.items()
    )
    cost = random.gamma(5, 100, len(claims))
    return policies, claims[["policy", "peril"]].assign(cost=cost).reset_index(drop=True)


@pytest.fixture(scope="module")
def made():
    return rowkin.premium(*book(), **ROLES, **QUICK, cover=PLANS)


def assert_charges_only_for_cover(predicted, policies):
    assert_array_equal(predicted["prediction_theft"] > 0, policies["has_theft"] == 1)
    assert_array_equal(predicted["prediction_glass"] > 0, policies["plan"] != "basic")
    assert_allclose(predicted.filter(like="prediction_").sum(axis=1), predicted["prediction"])


def test_a_policy_pays_exactly_nothing_for_a_cover_that_it_lacks(made):
    policies, claims = book()
    predicted = made.predict(policies, perils=True, interval=0.9)
    assert_charges_only_for_cover(predicted, policies)
    assert_allclose(
        predicted.filter(like="prediction_").sum(), claims.groupby("peril")["cost"].sum()
    )
    assert predicted.notna().all(axis=None)
    by_plan = made.tariff.tables["glass: plan"].set_index("plan")["factor"]
    assert by_plan["basic"] == 0
    assert by_plan.max() / by_plan[by_plan > 0].min() == pytest.approx(2.5, rel=0.2)
    assert made.gain.low > 0


def test_a_covers_tables_are_those_of_its_own_policies_alone(made):
    policies, claims = book()
    covered = policies[policies["has_theft"] == 1]
    alone = rowkin.premium(covered, claims.query("peril == 'theft'"), **ROLES, **QUICK)
    pd.testing.assert_frame_equal(
        made.tariff.tables["theft: area"], alone.tariff.tables["theft: area"], rtol=1e-6
    )


def test_an_evident_cover_is_shown_and_saved_and_can_be_overruled(made, tmp_path):
    assert [each.columns for each in made.findings if each.kind == "optional_cover"] == [
        ("has_theft",)
    ]
    assert "It charges for glass only where" in rowkin.write(made, tmp_path).html
    again = rowkin.premium(*book(), config=tmp_path / "study.toml")
    assert again.tariff.lookup.equals(made.tariff.lookup)
    assert not [each for each in again.findings if each.kind.endswith("_cover")]

    overruled = rowkin.premium(*book(), **ROLES, **QUICK, cover={"theft": None})
    assert (overruled.predict(book()[0], perils=True).filter(like="prediction_") > 0).all(axis=None)
    (hint,) = (each.message for each in overruled.findings if each.kind.endswith("_cover"))
    assert "glass=plan:" in hint


def test_a_few_claims_settle_no_cover():
    policies, claims = book(300)
    made = rowkin.premium(policies, claims[claims["peril"] == "theft"][:20], **ROLES, **QUICK)
    assert made.perils["theft"].cover is None


def test_a_claim_without_cover_stops_the_run_or_is_accounted_for(made):
    policies, claims = book(600)
    row = policies.index[policies["plan"] == "basic"][0]
    claims.loc[len(claims)] = [row, "glass", 77.0]
    with pytest.raises(DataError, match=rf"Row {len(claims)} of the claims.* in row {row + 1}, "):
        rowkin.premium(policies, claims, **ROLES, **QUICK, cover=PLANS)
    dropped = rowkin.premium(policies, claims, **ROLES, **QUICK, cover=PLANS, bad_rows="drop")
    (exclusion,) = dropped.model.filing.claims.exclusions
    assert (exclusion.reason, exclusion.amount) == ("of a policy that lacks the cover", 77)
    later = rowkin.evaluate(made, policies, claims=claims, all_rows=True)
    assert [each.rows for each in later.findings if each.kind == "uncovered_claims"] == [(row + 1,)]


def test_explanations_add_up_and_no_price_of_zero_swamps_them(made):
    policies = book()[0][:40].assign(years=1)
    rate = made.predict(policies)["prediction"]
    why = made.explain(policies).contributions[["base", "area", "has_theft", "plan"]]
    assert_allclose(np.exp(why.sum(axis=1)), rate)
    assert (why[rate > 0].drop(columns="base").abs() < 2).all(axis=None)


def test_a_revision_keeps_the_zeros_and_refuses_to_price_them(made, tmp_path):
    policies, claims = book()
    edited = made.tariff.lookup
    is_area = (edited["table"] == "theft: area") & (edited["factor"] != 1)
    edited.loc[is_area, "factor"] *= 1.2
    revision = rowkin.revise(made, policies, claims=claims, edits=edited)
    predicted = revision.predict(policies, perils=True)
    assert_charges_only_for_cover(predicted, policies)
    assert predicted["prediction"].sum() == pytest.approx(claims["cost"].sum())
    assert revision.impact
    assert revision.cost.value > 0
    rowkin.write(revision, tmp_path)
    with pytest.raises(rowkin.InputError, match="policies without the cover"):
        rowkin.revise(made, policies, edits={"glass: plan": {"basic": 0.1}})


def test_sql_and_single_rows_give_the_same_zeros(made):
    policies = book()[0][:40]
    expected = made.predict(policies)["prediction"]
    assert (expected == 0).any()
    query = rowkin.export(made, to="sql", dialect="duckdb", table="policies").text
    assert_allclose(duckdb.sql(query).df()["prediction"], expected)
    one_by_one = [made.model.predict_row(row)["prediction"] for row in policies.to_dict("records")]
    assert_allclose(one_by_one, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cover": "theft"}, "takes PERIL=COLUMN"),
        ({"cover": "theft=has_theft", "peril": None}, "needs `peril`"),
        ({"cover": "thief=has_theft"}, "Did you mean 'theft'"),
        ({"cover": "glass=plan"}, "no level 'yes'"),
        ({"cover": "glass=years", "keep": "years"}, "needs yes/no"),
        ({"cover": "theft=has_theft", "drop": "has_theft"}, "must be an input"),
        ({"cover": PLANS, "options": "tables.base_levels.plan=basic"}, "cannot be its base level"),
    ],
)
def test_a_bad_cover_is_refused_with_a_remedy(options, message):
    with pytest.raises(OptionError, match=message):
        rowkin.premium(*book(300), **ROLES | options)
