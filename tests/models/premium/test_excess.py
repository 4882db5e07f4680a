import numpy as np
import pytest

from rowkin.models.premium.excess import excess_relativities
from rowkin.models.tables import Tabular
from rowkin.prepare.features import Feature, Features

N_CLAIMS = 2_000
INFO = (
    Feature("use", "use", levels=tuple("abcde")),
    Feature("hue", "hue", levels=("x", "y")),
)


def relativity(seed, size):
    """That of the first use. It has 20 of the 100 large claims, and 50 more just pass the cap."""
    random = np.random.default_rng(seed)
    values = np.column_stack([np.arange(N_CLAIMS) % 5, random.integers(2, size=N_CLAIMS)]) + 0.0
    excess = np.zeros(N_CLAIMS)
    excess[:100] = random.lognormal(10, 0.7, 100) * np.where(values[:100, 0] == 0, size, 1)
    excess[100:150] = random.exponential(300, 50)
    policy = np.arange(N_CLAIMS)
    features = Features(values, INFO)
    tables = excess_relativities(Tabular(), features, np.ones(N_CLAIMS), policy, excess)
    terms = sum((each.values[each.cells(values)][:, 0] for each in tables), np.zeros(N_CLAIMS))
    return np.exp(terms[values[:, 0] == 0].mean() - terms[values[:, 0] > 0].mean())


def test_limiting_the_largest_claims_does_not_hide_a_segment_of_larger_ones():
    found = [relativity(seed, size=4) for seed in range(10)]
    assert min(found) > 2
    assert np.mean(found) == pytest.approx(4, rel=0.15)
