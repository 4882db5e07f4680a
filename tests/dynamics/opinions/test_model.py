import jax.numpy as jnp
import numpy as np
import pytest

from rowkin.dynamics.opinions.model import OpinionModel


def test_the_grid_normaliser_matches_the_sum_over_all_pairs(random, truth):
    opinions = jnp.asarray(random.uniform(-1, 1, 60))
    source, target = np.nonzero(1 - np.eye(60))
    observed = {
        "source": source,
        "target": target,
        "source_activity": np.ones(60),
        "target_activity": np.ones(60),
    }
    model = OpinionModel(n_actors=60, n_kinds=0, n_steps=1)
    log_ratios = model.interaction_log_ratios(truth | {"progress": 1.0}, opinions, observed)
    assert np.exp(log_ratios).mean() == pytest.approx(1, abs=0.005)
