import numpy as np
import pandas as pd
import pytest

import rowkin

# Levels that a spreadsheet spoils, with their true factors.
CODES = {"01": 1.0, "02": 1.5, "1-2": 0.6, "3-4": 2.2, "a, b": 3.2, "=x": 0.35}


def simulated(n_rows, seed=0):
    """Young drivers live in town. Within the ages 25 to 49, those under 35 claim more."""
    random = np.random.default_rng(seed)
    age = random.integers(18, 80, n_rows)
    is_in_town = random.random(n_rows) < np.where(age < 25, 0.6, 0.15)
    policies = pd.DataFrame(
        {
            "policy": [f"P{number:06d}" for number in random.permutation(n_rows)],
            "age": age,
            "area": np.where(is_in_town, "Town", random.choice(["Café", "Farm", "Farm"], n_rows)),
            "code": random.choice(list(CODES), n_rows, p=[0.35, 0.13, 0.13, 0.13, 0.13, 0.13]),
            "fuel": random.choice(["diesel", "None", "None"], n_rows),
            "years": random.uniform(0.2, 1, n_rows).round(2),
        }
    )
    rate = (
        0.4
        * np.select([age < 25, age < 35, age < 50, age < 65], [2.2, 1.4, 0.85, 0.7], 1.3)
        * policies["area"].map({"Town": 1.6, "Café": 0.7, "Farm": 1.0})
        * policies["code"].map(CODES)
        * np.where(policies["fuel"] == "diesel", 1.3, 1)
    )
    return policies.assign(claims=random.poisson(rate * policies["years"]))


def fitted(policies, target="claims", tables=None, **options):
    tables = {"bands": {"age": (25, 50, 65)}, "pairs": 0} | (tables or {})
    options = {"exposure": "years"} if target == "claims" else options
    return rowkin.fit(
        policies,
        target,
        id="policy",
        models="tables",
        effort="quick",
        jobs=1,
        options={"tables": tables},
        **options,
    ).model


@pytest.fixture(scope="package")
def simulate():
    return simulated


@pytest.fixture(scope="package")
def fit_tables():
    return fitted


@pytest.fixture(scope="package")
def policies():
    return simulated(12_000)


@pytest.fixture(scope="package")
def model(policies):
    return fitted(policies)


@pytest.fixture(scope="package")
def paired(policies):
    """With a real pair."""
    both = (policies["area"] == "Town") & (policies["fuel"] == "diesel")
    table = policies.assign(claims=policies["claims"] * np.where(both, 2, 1))
    return fitted(table, tables={"forced_pairs": ["area:fuel"]}), table


@pytest.fixture
def factors():
    """One table of a model or a revision, as a mapping from labels to values."""

    def read(holder, name):
        frame = holder.tariff.tables[name]
        labels = frame.select_dtypes(exclude=float).agg(" × ".join, axis="columns")
        return dict(zip(labels, frame.iloc[:, -3], strict=True))

    return read
