from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rowkin import DataError, read_table
from rowkin.data.claims.layout import ClaimLayout
from rowkin.data.claims.ledger import Ledger
from rowkin.data.claims.netting import netted


def ledger(policies, claims, keys=("id",), bad_rows="stop", **layout):
    tables = (read_table(pd.DataFrame(each)) for each in (policies, claims))
    return Ledger.read(*tables, ClaimLayout(keys=keys, amount="cost", **layout), bad_rows)


def positions(found):
    return (found.payments["policy"] - 1).clip(lower=-1).tolist()


def reasons(found):
    return {each.reason: (each.n_rows, each.amount) for each in found.exclusions}


def test_a_key_of_several_columns_matches_only_as_a_whole():
    policies = {"client": ["a", "a", "b"], "car": [1, 2, 1]}
    claims = {"Client": ["A ", "b", "b", None], "car": [2.0, 2, 1, 1], "cost": [1, 20, 3, 40]}
    found = ledger(policies, claims, keys=("client", "car"))
    assert positions(found) == [1, -1, 2, -1]
    assert reasons(found) == {"of no known policy": (2, 60)}


def test_claims_join_on_the_year_and_each_reason_for_failing_is_told_apart():
    policies = {"id": ["a", "a", "b"], "year": [2020, 2021, 2020]}
    claims = {"id": list("abzaa"), "year": [2021, 2021, 2020, 2019, 2020], "cost": [1, 2, 4, 8, 16]}
    found = ledger(policies, claims, time="year")
    assert positions(found) == [1, -1, -1, -1, 0]
    assert reasons(found) == {
        "outside the policies' periods": (1, 8),
        "of no known policy": (1, 4),
        "of a policy that has no row for that time": (1, 2),
    }
    assert [each.rows for each in found.findings] == [(4,), (3,), (2,)]


def test_a_claims_date_counts_as_its_year_beside_years():
    policies = {"id": ["a", "a"], "year": [2020, 2021]}
    claims = {"id": ["a", "a"], "on": ["2021-01-01", "2020-12-31"], "cost": 1}
    assert positions(ledger(policies, claims, time="year", claim_time="on")) == [1, 0]


@pytest.mark.parametrize("seed", range(3))
def test_a_dated_claim_goes_to_the_latest_row_of_the_year_before_it(seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"id": random.integers(8, size=40), "day": random.permutation(2_000)[:40]})
    filed = pd.DataFrame(
        {"id": random.integers(9, size=200), "day": random.integers(2_500, size=200)}
    )
    wanted = []
    for id, day in filed.to_numpy():
        covering = rows[(rows["id"] == id) & rows["day"].between(day - 366, day)]
        wanted.append(covering["day"].idxmax() if len(covering) else -1)
    dated = [each.assign(day=pd.to_datetime(each["day"], unit="D")) for each in (rows, filed)]
    assert positions(ledger(dated[0], dated[1].assign(cost=1), time="day")) == wanted


def test_policies_of_several_years_ask_for_the_time():
    policies = {"id": ["a", "a"], "year": [2020, 2021]}
    with pytest.raises(DataError, match=r"Row 2 of the policies repeats.*time='year'"):
        ledger(policies, {"id": ["a"], "year": [2020], "cost": 1})
    with pytest.raises(DataError, match=r"The claims lack 'year'.*claim_time"):
        ledger(policies, {"id": ["a"], "cost": 1}, time="year")


def test_a_rare_repeated_key_is_reported_and_its_first_row_takes_the_claims():
    found = ledger({"id": [*range(200), 7]}, {"id": [7], "cost": 1})
    assert positions(found) == [7]
    assert [(each.kind, each.rows) for each in found.findings] == [("repeated_keys", (201,))]


def test_claims_of_another_year_do_not_pass_unnoticed_for_this_ones():
    policies = {"id": ["a", "b"], "year": 2020, "seats": [4, 5]}
    claims = {"id": ["a", "b"], "year": [2020, 2021], "seats": [4, 5], "cost": 1}
    (finding,) = ledger(policies, claims).findings
    assert (finding.severity, finding.columns) == ("high", ("year",))


def test_a_claim_with_no_amount_stops_the_run_unless_it_may_be_dropped():
    tables = {"id": ["a"]}, {"id": ["a", "a"], "cost": [5, None]}
    with pytest.raises(DataError, match="Row 2 of the claims has no 'cost'"):
        ledger(*tables)
    assert reasons(ledger(*tables, bad_rows="drop")) == {"with no amount": (1, 0)}


def test_payments_of_one_claim_count_once():
    claims = {"id": "a", "file": ["x", "x", "y", None, None], "cost": [10, -4, 3, 1, 2]}
    found = ledger({"id": ["a"]}, claims, claim_id="file").claims
    assert sorted(found.amount) == [1, 2, 3, 6]


@pytest.mark.parametrize("seed", range(3))
def test_netting_keeps_each_perils_total_and_each_policys_that_is_positive(seed):
    random = np.random.default_rng(seed)
    payments = pd.DataFrame(
        {
            "policy": random.integers(60, size=300),
            "peril": random.integers(2, size=300),
            "claim": random.integers(3, size=300),
            "amount": random.integers(-60, 100, 300).astype(float),
        }
    )
    net = defaultdict(float)
    for payment in payments.itertuples():
        net[payment.policy, payment.peril] += payment.amount
    claims = netted(payments, ("fire", "theft"))
    assert claims.amount.min() > 0
    own = [[max(net[policy, peril], 0) for peril in (0, 1)] for policy in range(60)]
    assert_allclose(claims.by_policy(claims.amount, 60), own)
    totals = payments.groupby("peril")["amount"].sum()
    assert_allclose(claims.by_policy(claims.net_amount, 60).sum(), totals)


def test_a_payment_that_is_recovered_in_full_is_no_claim():
    payments = pd.DataFrame(
        {"policy": 0, "peril": 0, "claim": [0, 1, 2], "amount": [0.1, 0.2, -0.3]}
    )
    assert len(netted(payments, ("",))) == 0


def test_thin_perils_share_a_tariff_and_a_later_one_has_none():
    perils = ["Fire"] * 30 + ["fire "] + ["Hail"] * 3 + ["Theft"] * 12 + ["Glass"] * 20
    found = ledger({"id": ["a"]}, {"id": "a", "peril": perils, "cost": 1}, peril="peril")
    found = found.with_perils_named()
    assert found.claims.of_policies([1]).by_policy(None, 1).iloc[0].to_dict() == {
        "Fire": 31,
        "Glass": 20,
        "Hail + Theft": 15,
    }
    claims = {"id": "a", "peril": ["HAIL", "Flood"], "cost": [1, 9]}
    later = ledger({"id": ["a"]}, claims, peril="peril", priced_as=found.layout.priced_as)
    assert later.claims.of_policies([1]).by_policy(None, 1).iloc[0].tolist() == [0, 0, 1]
    assert reasons(later) == {"of a peril that the tariff does not price": (1, 9)}
