import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin.data.examples import motor_portfolio


def test_proportional_counts_raise_no_alarm_about_exposure(audited):
    found = audited(motor_portfolio(40_000), "claims", exposure="years")
    assert set(found) == {"identifier", "reveals_target"}


def test_advice_is_spelled_for_the_door_that_was_used(audited, cli, results):
    policies = motor_portfolio(1_000).drop(columns="paid")
    policies.loc[3, ["years", "claims"]] = 0, 1
    (finding,) = audited(policies, "claims", exposure="years")["zero_exposure"]
    assert "bad_rows='drop'" in finding.message
    policies.to_csv("policies.csv", index=False)
    assert cli("audit policies.csv --target claims --exposure years --out out").status == 0
    assert any("--bad-rows drop" in each["message"] for each in results("out")["findings"])


def claim_sizes(random, n_rows=2_000):
    """A fleet has more claims, of the same size."""
    use = random.choice(["fleet", "private"], n_rows)
    count = 1 + random.poisson(np.where(use == "fleet", 1, 0.05))
    total = random.gamma(2 * count, 500)
    return pd.DataFrame({"use": use, "count": count, "total": total, "average": total / count})


def test_an_average_claim_is_not_divided_by_its_count_again(random):
    averages = claim_sizes(random).drop(columns="total")
    options = {"family": "gamma", "models": "tables", "effort": "quick", "seeds": 1}
    with pytest.raises(rowkin.DataError, match=r"seems to be an average.*weight='count'"):
        rowkin.fit(averages, "average", exposure="count", **options)
    sizes = rowkin.fit(averages, "average", weight="count", **options).predict(averages)
    assert sizes["prediction"].between(950, 1_050).all()


def test_totals_and_a_kept_count_ask_nothing(audited, random):
    sizes = claim_sizes(random)
    options = {"exposure": "count", "family": "gamma"}
    assert "average_amounts" not in audited(sizes.drop(columns="average"), "total", **options)
    kept = audited(sizes.drop(columns="total"), "average", keep="count", **options)
    assert "average_amounts" not in kept
