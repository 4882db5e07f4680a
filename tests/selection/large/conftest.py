import numpy as np
import pandas as pd
import pytest

N_ROWS = 12_000


@pytest.fixture(scope="session")
def book():
    """It is sorted by its target, so a customer's rows lie far apart. Its last rows are odd."""
    random = np.random.default_rng(0)
    age = random.integers(18, 90, N_ROWS).astype(float)
    region = random.integers(4, size=N_ROWS)
    town = random.integers(120, size=N_ROWS)
    years = random.uniform(0.2, 1, N_ROWS)
    log_rate = ((age - 50) / 30) ** 2 + 0.2 * region + random.normal(0, 0.3, 120)[town] - 1.5
    log_rate += 0.8 * (age < 35) * (region == 0)
    table = pd.DataFrame(
        {
            "customer": random.integers(N_ROWS // 3, size=N_ROWS),
            "age": age,
            "value": random.lognormal(9, 1, N_ROWS),
            "region": np.array(["north", "south", "east", "west"])[region],
            "town": [f"town {each}" for each in town],
            "years": years,
            "claims": random.poisson(years * np.exp(log_rate)),
        }
    )
    table = table.sort_values("claims", kind="stable", ignore_index=True)
    table.loc[N_ROWS - 3 :, "region"] = "island"
    table.loc[N_ROWS - 9 : N_ROWS - 6, "region"] = "North"
    table.loc[N_ROWS - 1, "age"] = np.nan
    table.loc[N_ROWS - 2, "value"] = 1e12
    return table
