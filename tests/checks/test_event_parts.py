import numpy as np
import pandas as pd
import pytest

import rowkin

N_POLICIES = 5_000
PERILS = ["liability", "glass", "theft"]


@pytest.fixture
def policies(random):
    """A driver's proneness shows in past claims too, which are an honest and strong input."""
    proneness = random.gamma(1, size=N_POLICIES)
    counts = {peril: random.poisson(0.05 * proneness) for peril in PERILS}
    table = pd.DataFrame({**counts, "past": random.poisson(proneness), "years": 1.0})
    return table.assign(policy=np.arange(N_POLICIES), claims=table[PERILS].sum(axis=1))


@pytest.mark.parametrize("share_paid", [1, 0.8])
def test_counts_by_peril_are_no_rating_factors(share_paid, policies, random):
    ids = policies["policy"].repeat(policies["claims"])
    claims = pd.DataFrame({"policy": ids, "cost": random.gamma(2, 500, len(ids))})
    claims = claims.sample(frac=share_paid, random_state=0)
    table = policies.drop(columns="claims")
    result = rowkin.premium(table, claims, id="policy", amount="cost", exposure="years")
    assert list(result.tariff.tables) == ["(base)", "past"]


def test_one_peril_of_several_is_left_out(policies, screened):
    problem = screened(policies.drop(columns=PERILS[1:]), "claims", exposure="years")
    assert list(problem.frame) == ["past"]


def test_the_parts_of_a_composite_event_are_left_out(policies, screened):
    flags = np.where(policies[PERILS] > 0, "yes", "no")
    table = policies.assign(
        claims=policies["claims"] > 0, **dict(zip(PERILS, flags.T, strict=True))
    )
    assert list(screened(table.drop(columns="years"), "claims").frame) == ["past"]
