"""The check of fit of a user's model, which is simulated by its own `sample`."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rowkin.dynamics.fit_check import (
    Curves,
    FitCheck,
    affordable_simulations,
    check_fit,
    series_curves,
)
from rowkin.dynamics.model import AgentModel, Values
from rowkin.errors import OptionError, listing, require
from rowkin.runtime.jax_setup import compiled, on_processor

# In observed numbers over all the simulations, which are held at once.
_BUDGET = 5_000_000


def check_by_sampling(
    model: AgentModel, values: Values, observed: Values, random: np.random.Generator
) -> FitCheck | None:
    """None if the model has no `sample`."""
    if type(model).sample is AgentModel.sample:
        return None
    n_simulations = affordable_simulations(sum(map(np.size, observed.values())), _BUDGET)
    seeds = random.integers(2**31, size=n_simulations, dtype=np.int32)
    drawn = jax.tree.map(np.asarray, _simulate(model, values, dict(observed), seeds))
    for name, series in drawn.items():
        require(
            np.isfinite(series).all(),
            f"The model's `sample` drew a NaN or an infinity for {name!r}. Guard its arguments.",
        )
    # Whole numbers cannot differ by less than one.
    resolutions = {name: float(np.all(observed[name] % 1 == 0)) for name in drawn}

    def curves(data: Values) -> Curves:
        parts = [series_curves(name, data[name], resolutions[name]) for name in drawn]
        return {title: curve for part in parts for title, curve in part.items()}

    runs = [{name: series[run] for name, series in drawn.items()} for run in range(n_simulations)]
    return check_fit(curves(observed), [curves(run) for run in runs])


@on_processor
@compiled
def _simulate(model: AgentModel, values: Values, observed: Values, seeds: Any) -> Values:
    """Each drawn series, by simulation and step."""
    values = {**values, "progress": 1.0}
    n_steps = len(next(iter(observed.values())))

    def advance(state: Any, inputs: tuple[Values, Any]) -> tuple[Any, Values]:
        observed_step, key = inputs
        drawn = _like(observed_step, model.sample(values, state, observed_step, key))
        return model.step(values, state, {**observed_step, **drawn}), drawn

    def run(seed: Any) -> Values:
        keys = jax.random.split(jax.random.key(seed), n_steps)
        return jax.lax.scan(advance, model.start(values), (observed, keys))[1]

    return jax.vmap(run)(seeds)


def _like(observed: Values, drawn: Any) -> Values:
    """The draws, with the types of the observations that they stand for."""
    if not (isinstance(drawn, Mapping) and drawn and drawn.keys() <= observed.keys()):
        raise OptionError(
            f"The model's `sample` must return a dict with some of the keys {listing(observed)}."
        )
    for name, draw in drawn.items():
        require(
            jnp.shape(draw) == observed[name].shape,
            f"The model's `sample` drew {name!r} with the shape {jnp.shape(draw)}. Give it that "
            f"of one observed step, {observed[name].shape}.",
        )
    types = {name: jnp.result_type(draw, observed[name]) for name, draw in drawn.items()}
    return {name: jnp.asarray(draw, types[name]) for name, draw in drawn.items()}
