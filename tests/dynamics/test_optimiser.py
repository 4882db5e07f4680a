import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rowkin.dynamics import AgentModel, Parameter
from rowkin.dynamics.optimiser import Optimiser, Schedule


class Bowl(AgentModel):
    def __init__(self):
        self.parameters = {"point": Parameter(0, 1, shape=(3,))}

    def log_likelihood(self, values, state, observed):
        return -jnp.sum((values["point"] - observed["centre"]) ** 2)


def test_the_optimum_keeps_to_the_bounds_and_to_a_held_cell():
    observed = {"centre": np.array([[0.3, 2.0, 0.3]])}
    optimiser = Optimiser(Bowl(), observed, fixed={"point": np.array([np.nan, np.nan, 0.8])})
    optimum = optimiser.maximise({"point": 0.5}, Schedule(steps=300, learning_rate=0.03))
    assert_allclose(optimum.values["point"], [0.3, 1, 0.8], atol=1e-3)
    assert optimum.log_likelihood == pytest.approx(-(1**2) - 0.5**2, abs=1e-5)
