import numpy as np
import pytest

from rowkin.dynamics.opinions.model import OpinionModel
from rowkin.runtime.jax_setup import compiled


@pytest.mark.parametrize("logs_all", [0.0, 1.0])
def test_the_grid_normaliser_matches_the_sum_over_all_pairs(random, truth, logs_all):
    opinions = random.uniform(-1, 1, 60)
    source, target = np.nonzero(1 - np.eye(60))
    distances = np.abs(opinions[source] - opinions[target])[None]
    observed = {"source_activity": np.ones((1, 60)), "target_activity": np.ones((1, 60))}
    values = truth | {
        "progress": 1.0,
        "homophily": np.full(1, 2.0),
        "logs_all": np.full(1, logs_all),
    }
    model = OpinionModel(n_actors=60, n_kinds=0, n_steps=1)
    log_ratios = compiled(OpinionModel.log_ratios)(
        model, values, np.tile(opinions, (2, 1)), distances, observed
    )
    assert np.exp(log_ratios).mean() == pytest.approx(1, abs=0.005)
