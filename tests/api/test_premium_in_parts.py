import numpy as np
import pandas as pd
import pytest
from msgspec import to_builtins
from numpy.testing import assert_allclose

import rowkin
from rowkin import DataError, OptionError
from rowkin.selection.large import sizes

pytestmark = pytest.mark.usefixtures("small_parts")

ROLES = {"id": "policy", "amount": "cost", "exposure": "years", "effort": "quick", "jobs": 1}
REVIEW = ROLES | {
    "peril": "peril",
    "time": "year",
    "count": "claims",
    "current": "price",
    "cap": 4_000,
    "bad_rows": "drop",
    "options": "tables.pairs=0",
}


def book(n_cars=3_000):
    """Three years, a car's rows far apart. Theft is optional, and the young have large claims.

    Some rows and claims are at fault in each way that the join accounts for.
    """
    random = np.random.default_rng(0)
    cars = pd.DataFrame(
        {
            "policy": [f"P{number}" for number in range(n_cars)],
            "age": random.integers(18, 80, n_cars),
            "area": random.choice(["town", "country", "coast"], n_cars),
            "has_theft": random.choice(["yes", "no"], n_cars),
        }
    )
    policies = pd.concat([cars.assign(year=year) for year in (2021, 2022, 2023)], ignore_index=True)
    policies["years"] = random.uniform(0.3, 1, len(policies)).round(2)
    policies["price"] = random.uniform(300, 900, len(policies)).round()
    rates = {
        "crash": np.where(policies["age"] < 30, 0.9, 0.4),
        "theft": np.where(policies["area"] == "town", 0.4, 0.2) * (policies["has_theft"] == "yes"),
    }
    counts = {peril: random.poisson(rate * policies["years"]) for peril, rate in rates.items()}
    claims = pd.concat(
        policies.loc[policies.index.repeat(each)].assign(peril=peril)
        for peril, each in counts.items()
    )
    is_large = random.random(len(claims)) < np.where(claims["age"] < 30, 0.1, 0.01)
    cost = np.where(is_large, 20_000, random.gamma(2, 400, len(claims)))
    cost *= 1.1 ** (claims["year"].to_numpy() - 2021) * random.choice([1] * 19 + [-0.3], len(cost))
    strays = {"policy": ["P1", "nobody"], "year": [2019, 2022], "peril": "crash", "cost": [7, 11]}
    claims = claims[["policy", "year", "peril"]].assign(cost=cost.round(2))
    policies["claims"] = sum(counts.values())
    policies.loc[policies.index[policies["claims"] > 0][-3:], "years"] = [0, -1, np.nan]
    return (
        pd.concat([policies, policies[:5]], ignore_index=True),
        pd.concat([claims, pd.DataFrame(strays)], ignore_index=True),
    )


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    policies, claims = book()
    policies.to_parquet(folder / "policies.parquet")
    claims.to_csv(folder / "claims.csv", index=False)
    return folder / "policies.parquet", folder / "claims.csv"


@pytest.fixture(scope="module")
def in_parts(files):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sizes, "_FEWEST_ROWS_IN_PARTS", 1_000)
        patch.setattr(sizes, "_MOST_ROWS_WHOLE", 5_000)
        patch.setattr("rowkin.api.policy_reading._PARTS_A_BUCKET", 1)
        patch.setattr("rowkin.prepare.parts.rows._MOST_ROWS_FETCHED", 1_000)
        return rowkin.premium(*files, **REVIEW)


@pytest.fixture(scope="module")
def whole(files):
    return rowkin.premium(*files, **REVIEW)


def test_parts_give_the_tariff_that_memory_does(in_parts, whole):
    assert in_parts.problem.in_parts
    assert not whole.problem.in_parts
    assert {"crash: age", "crash: (trend)", "theft: has_theft"} <= whole.tariff.tables.keys()
    assert "crash: age" in whole.large.tables
    pd.testing.assert_frame_equal(in_parts.tariff.lookup, whole.tariff.lookup, rtol=1e-6)
    pd.testing.assert_frame_equal(in_parts.relativities, whole.relativities, rtol=1e-6)
    later = book()[0].assign(year=2025, years=1)
    for name in ("tables", "direct", "baseline"):
        ours, theirs = (each.predict(later, use=name)["prediction"] for each in (in_parts, whole))
        assert_allclose(ours, theirs, rtol=1e-6)


def test_the_join_and_the_balance_are_of_all_rows(in_parts, whole):
    kinds = {"unmatched_claims", "repeated_keys", "counts_differ", "recoveries", "optional_cover"}
    ours, theirs = (
        [finding for finding in each.findings if finding.kind in kinds]
        for each in (in_parts, whole)
    )
    assert ours == theirs
    assert {each.kind for each in ours} == kinds
    policies, claims = book()
    used = policies[policies["years"] > 0]
    net = claims.merge(used[["policy", "year"]].drop_duplicates())["cost"].sum()
    assert in_parts.predict(used)["prediction"].sum() == pytest.approx(net)
    assert (in_parts.total, in_parts.exposure) == pytest.approx((net, used["years"].sum()))
    filing = in_parts.model.filing
    assert to_builtins(filing.claims) == to_builtins(whole.model.filing.claims)
    assert (filing.policies.n_rows, filing.policies.exclusions[0].n_rows) == (len(policies), 3)


def test_a_policy_is_held_out_whole_and_the_fit_has_all_the_other_rows(in_parts):
    policies, claims = book()
    used = policies[policies["years"] > 0]
    (held_out,) = in_parts.views.procedure
    held = policies.iloc[in_parts.problem.frame.index[held_out.rows] - 1]
    assert held.index.equals(used.index[used["policy"].isin(held["policy"])])
    training = used.drop(held.index)
    paid = claims.merge(training[["policy", "year"]].drop_duplicates())["cost"].sum()
    rate = np.exp(held_out.linear_predictor[:, 0])
    mean_rate = np.average(rate, weights=held["years"])
    assert mean_rate == pytest.approx(paid / training["years"].sum(), rel=0.1)
    assert in_parts.validation.forward.start == 2023


def test_the_report_counts_all_rows_and_declares_its_samples(in_parts, tmp_path):
    html = rowkin.write(in_parts, tmp_path).html
    assert "from 9,002 rows of policies" in html
    assert f"a random {len(in_parts.views.procedure[0].rows):,} of the 9,002 rows" in html
    assert f"a random {in_parts.validation.forward.n_rows:,} of the later ones" in html
    assert "come from a random 3,000 rows" in html


def test_a_fault_in_the_last_part_is_named_and_what_needs_all_rows_is_refused():
    policies, claims = book()
    with pytest.raises(DataError, match=r"Row 3001 of the policies repeats.*6,005 rows in all"):
        rowkin.premium(policies, claims, **ROLES, keep="year", in_parts=True)
    policies.loc[8_999, "policy"] = ""
    with pytest.raises(DataError, match="Row 9000 of the policies has an empty 'policy'"):
        rowkin.premium(policies, claims, **ROLES, in_parts=True)
    with pytest.raises(OptionError, match=r"impute.* needs all the rows at once"):
        rowkin.premium(policies, claims, **ROLES, in_parts=True, impute=True)
