import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import rowkin
from rowkin.data.examples import clinic


@pytest.fixture(scope="module")
def ward():
    patients = clinic(400).dropna(subset="outcome")
    return patients.drop(columns=["patient_id", "outcome"]), patients["outcome"]


def test_select_reports_stability_chance_and_redundancy(cli, ward):
    X, y = ward
    X.assign(twin=np.log(X["albumin"]), outcome=y).to_csv("table.csv", index=False)
    assert cli("select table.csv --target outcome --out out --k 5").status == 0
    ranking = pd.read_csv("out/ranking.csv", index_col="column")
    assert ranking["redundant_with"].dropna().to_dict() == {"twin": "albumin"}
    assert ranking.loc["albumin", "p"] < 0.02 < 0.2 < ranking.loc["smoker", "p"]
    assert ranking.loc["albumin", "picked"] > 0.7 > 0.2 > ranking.loc["smoker", "picked"]
    for line in ("select --k 11", "fit --select 11", "fit --project 11"):
        assert cli(f"{line} table.csv --target outcome --out out").status == 2


def test_selection_is_not_fooled_by_a_column_that_follows_the_exposure(random):
    years, risk = random.uniform(0.05, 1, 20_000), random.normal(size=20_000)
    table = pd.DataFrame(
        {
            "years": years,
            "days": years + random.normal(0, 0.1, len(years)),
            "risk": risk,
            "y": random.poisson(0.2 * years * np.exp(0.2 * risk)),
        }
    )
    assert_array_equal(
        rowkin.select(table, "y", exposure="years").ranking["p"] < 0.05, [True, False]
    )
