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
