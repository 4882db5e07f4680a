import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@pytest.fixture(scope="package")
def followed():
    """Predicted risks by time 1, beside classes and times. High risks are censored sooner."""
    random = np.random.default_rng(7)
    risk = expit(random.normal(-1, 1, 500))
    event_time = random.exponential(size=500) / -np.log1p(-risk)
    censoring = random.exponential(size=500) * (3 - 2 * risk)
    return pd.DataFrame(
        {
            "risk": risk,
            "ill": (event_time < 1).astype(int),
            "time": np.minimum(event_time, censoring),
            "status": (event_time <= censoring).astype(int),
        }
    )
