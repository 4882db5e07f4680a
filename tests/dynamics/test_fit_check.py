import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rowkin
from rowkin import OptionError
from rowkin.dynamics import AgentModel, Parameter
from rowkin.dynamics.fit_check import Curve, check_fit
from rowkin.dynamics.sampling import check_by_sampling


def curves(values):
    return {"count": Curve("step", np.arange(len(values)), values)}


def test_a_right_model_leaves_the_band_once_in_twenty_even_with_skewed_points(random):
    def is_misfit():
        observed, *runs = map(curves, random.exponential(size=(101, 15)))
        return bool(check_fit(observed, runs).misfits)

    assert 0 < np.mean([is_misfit() for _ in range(100)]) < 0.12


def test_a_point_that_most_simulations_lack_is_left_out():
    runs = [curves(np.array([1.0, np.nan, value])) for value in (2.0, 3.0, 4.0)]
    check = check_fit(curves(np.array([1.0, 50.0, 3.0])), runs)
    assert check.points["x"].tolist() == [0, 2]
    assert not check.misfits


class Level(AgentModel):
    """Normal about one mean."""

    def __init__(self, draw=None):
        self.parameters = {"mean": Parameter(-5, 5)}
        self.draw = draw

    def log_likelihood(self, values, state, observed):
        return -((observed["y"] - values["mean"]) ** 2) / 2

    def sample(self, values, state, observed, key):
        return self.draw or {"y": values["mean"] + jax.random.normal(key)}


def test_a_users_model_passes_on_its_own_data_and_fails_on_a_trend_or_wider_noise(random):
    model, noise = Level(), random.normal(size=200)
    right = rowkin.learn(model, {"y": noise}, restarts=1)
    assert not right.check.misfits
    assert not right.findings

    trend = rowkin.learn(model, {"y": noise + np.linspace(-2, 2, 200)}, restarts=1)
    assert trend.check.misfits == ("y",)
    assert [finding.kind for finding in trend.findings] == ["poor_fit"]
    wide = check_by_sampling(model, right.values, {"y": 2 * noise}, random)
    assert "size of changes in y" in wide.misfits


class Total(AgentModel):
    def start(self, values):
        return 1

    def step(self, values, state, observed):
        return state + observed["new"]

    def sample(self, values, state, observed, key):
        return {"new": state}


def test_a_simulation_feeds_its_own_draws_forward(random):
    check = check_by_sampling(Total(), {}, {"new": np.zeros(5, int)}, random)
    assert check.points.query("curve == 'new'")["simulated"].tolist() == [1, 2, 4, 8, 16]


@pytest.mark.parametrize(
    ("draw", "message"),
    [({"z": 0.0}, "keys 'y'"), ({"y": (0.0, 1.0)}, "shape"), ({"y": jnp.nan}, "NaN")],
)
def test_a_faulty_sample_is_named(draw, message, random):
    draw = {name: np.asarray(value) for name, value in draw.items()}
    with pytest.raises(OptionError, match=message):
        check_by_sampling(Level(draw), {"mean": 0.0}, {"y": np.zeros(3)}, random)
