import numpy as np
import pytest
from numpy.testing import assert_allclose

from rowkin.stats.harrell import harrell


def brute_force(risk, *, entry, time, is_event, weight, fold):
    own = time[:, None]
    outlives = (time > own) | ((time == own) & ~is_event)
    is_pair = is_event[:, None] & outlives & (entry < own) & (fold == fold[:, None])
    agreement = (np.sign(risk[:, None] - risk) + 1) / 2
    return np.average(agreement, weights=is_pair * np.outer(weight, weight))


@pytest.mark.parametrize("seed", range(4))
def test_it_and_its_influence_match_a_count_of_all_pairs(seed):
    random = np.random.default_rng(seed)
    entry = random.integers(0, 4, 70) - 0.5 * (seed % 2)
    risk = random.integers(0, 12, 70).astype(float)
    weight = random.uniform(0.5, 2, 70)
    rows = {
        "entry": entry,
        "time": np.ceil(entry) + random.integers(1, 8, 70),
        "is_event": random.random(70) < 0.6,
        "fold": random.integers(0, 2, 70),
    }
    found = harrell(risk, weight=weight, **rows)
    assert found.value == pytest.approx(brute_force(risk, weight=weight, **rows))
    moved = [brute_force(risk, weight=weight * (1 + 1e-6 * step), **rows) for step in np.eye(70)]
    assert_allclose(found.influence, (np.array(moved) - found.value) / 1e-6, atol=1e-7)
