import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import DataError, OptionError
from rowkin.dynamics import AgentModel, Parameter


class Arrivals(AgentModel):
    def __init__(self, **more):
        self.parameters = {"rate": Parameter(0.1, 20), **more}

    def log_likelihood(self, values, state, observed):
        return observed["count"] * jnp.log(values["rate"]) - values["rate"]


def test_a_users_model_gets_the_textbook_interval(random):
    counts = random.poisson(6, 400)
    found = rowkin.learn(Arrivals(), {"count": counts})
    reach, rate = 1.96 * (counts.mean() / 400) ** 0.5, found.parameters["rate"]
    assert_allclose(
        [rate.low, rate.value, rate.high], counts.mean() + np.array([-reach, 0, reach]), atol=0.03
    )
    assert found.figures["gradient_check"]["rate"] < 1e-4
    assert "Profile of rate" in rowkin.report(found).figures


class CappedArrivals(Arrivals):
    """No more than five can come in a step, on average, whatever the rate."""

    def log_likelihood(self, values, state, observed):
        # The faint slope takes the best value to the top of the range.
        rate = jnp.minimum(values["rate"], 5 + 1e-4 * values["rate"])
        return observed["count"] * jnp.log(rate) - rate


def test_a_likelihood_that_is_flat_up_to_a_cliff_gets_an_interval_as_wide(random):
    rate = rowkin.learn(CappedArrivals(), {"count": random.poisson(6, 400)}).parameters["rate"]
    assert rate.low < 8
    assert rate.high == pytest.approx(20)
    assert not rate.determined


def test_a_parameter_without_gradient_and_a_nan_are_named():
    with pytest.raises(OptionError, match="'idle' gets no gradient"):
        rowkin.learn(Arrivals(idle=Parameter(0, 1)), {"count": [1, 2]})
    with pytest.raises(DataError, match="'count' holds a NaN"):
        rowkin.learn(Arrivals(), {"count": [1, np.nan]})
    with pytest.raises(DataError, match="NaN or infinite"):
        rowkin.learn(Arrivals(rate=Parameter(-9, -1)), {"count": [1, 2]})
