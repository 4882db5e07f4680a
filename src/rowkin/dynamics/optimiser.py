"""Maximise a model's objective within its bounds, by projected Adam."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd

from rowkin.dynamics.model import AgentModel, Values
from rowkin.errors import DataError, require, suggestion
from rowkin.records import Array
from rowkin.runtime.jax_setup import compiled, on_processor

# A run has a few hundred steps, so Adam's usual memory of a thousand would never forget the start.
_ADAM = optax.scale_by_adam(b2=0.99)
# Adam's first moves are full-sized whatever the gradient, and would throw a good start away.
_WARMUP_STEPS = 10
# Of the share of the run that is done, so that runs of any length share one compilation.
_COSINE_DECAY = optax.cosine_decay_schedule(init_value=1.0, decay_steps=1)
# Random starts keep to the middle of each range, since a model is often degenerate at a bound.
_START_RANGE = (0.2, 0.8)


class Schedule(NamedTuple):
    """The course of one run of Adam.

    Attributes
    ----------
    steps
        How many steps to take. With none, the objective is only evaluated.
    learning_rate
        The largest move, as a share of each parameter's range.
    initial_progress
        Where the model's "progress" starts on its way to 1. At 1 its rules are sharp throughout.
    """

    steps: int
    learning_rate: float
    initial_progress: float = 0.0


@dataclass(frozen=True)
class Optimum:
    """Where a run ended. `log_likelihood` is the model's objective, with any prior."""

    values: dict[str, Any]
    log_likelihood: float


@dataclass(frozen=True)
class Optimiser:
    """A model with its data. `fixed` holds values by name; NaN in an array leaves a cell free."""

    model: AgentModel
    observed: Values
    fixed: Values

    def __post_init__(self) -> None:
        parameters = self.model.parameters
        for name, value in self.fixed.items():
            require(
                name in parameters,
                f"There is no parameter {name!r}. {suggestion(name, parameters)}",
            )
            parameter = parameters[name]
            is_outside = np.less(value, parameter.low) | np.greater(value, parameter.high)
            require(
                not is_outside.any(),
                f"{name} must be from {parameter.low:g} to {parameter.high:g}.",
            )
        for name, array in self.observed.items():
            if not np.isfinite(array).all():
                step = np.argwhere(~np.isfinite(array))[0, 0]
                raise DataError(
                    f"{name!r} holds a NaN or an infinity, at step {step}. Mend or drop it."
                )

    def fixing(self, values: Values) -> Self:
        """The same problem with these parameters held too."""
        return replace(self, fixed={**self.fixed, **values})

    def maximise(self, start: Values, schedule: Schedule) -> Optimum:
        lows = {}
        highs = {}
        values = {}
        for name in self.model.parameters:
            lows[name], highs[name] = self._bounds(name)
            values[name] = np.clip(start[name], lows[name], highs[name]).astype(np.float32)

        values, objective = _run_adam(
            self.model, values, (lows, highs), dict(self.observed), schedule
        )
        log_likelihood = float(objective)
        if not np.isfinite(log_likelihood):
            raise DataError(
                "The log likelihood became NaN or infinite. Check the data, and guard the model's "
                "logarithms and divisions."
            )
        return Optimum(jax.tree.map(np.asarray, values), log_likelihood)

    def _bounds(self, name: str) -> tuple[Array, Array]:
        """A held value is a range of no width, so holding one needs no new compilation."""
        parameter = self.model.parameters[name]
        fixed = self.fixed.get(name, np.nan)
        low = np.where(np.isnan(fixed), parameter.low, fixed)
        high = np.where(np.isnan(fixed), parameter.high, fixed)
        return np.full(parameter.shape, low, np.float32), np.full(parameter.shape, high, np.float32)


@on_processor
@compiled
def _run_adam(
    model: AgentModel,
    start: Values,
    bounds: tuple[Values, Values],
    observed: Values,
    schedule: Schedule,
) -> tuple[Values, Any]:
    """The last values, and the objective there."""

    def objective(values: Values, progress: Any) -> Any:
        return model.objective({**values, "progress": progress}, observed)

    def take_step(step: Any, carry: Any) -> Any:
        values, adam_state, _ = carry
        elapsed = jnp.where(step < schedule.steps, step / jnp.maximum(schedule.steps, 1), 1)
        progress = schedule.initial_progress + (1 - schedule.initial_progress) * elapsed
        score, gradient = jax.value_and_grad(objective)(values, progress)
        directions, adam_state = _ADAM.update(gradient, adam_state)
        warmup = jnp.minimum((step + 1) / _WARMUP_STEPS, 1)
        learning_rate = schedule.learning_rate * _COSINE_DECAY(elapsed) * warmup

        def move(value: Any, direction: Any, low: Any, high: Any) -> Any:
            return value + learning_rate * (high - low) * direction

        moved = jax.tree.map(move, values, directions, *bounds)
        return optax.projections.projection_box(moved, *bounds), adam_state, score

    # The one step more has a learning rate of zero, and scores the final values.
    carry = (start, _ADAM.init(start), jnp.float32(0))
    values, _, score = jax.lax.fori_loop(0, schedule.steps + 1, take_step, carry)
    return values, score


def random_start(model: AgentModel, random: np.random.Generator) -> dict[str, Any]:
    return {
        name: parameter.low + parameter.span * random.uniform(*_START_RANGE, parameter.shape)
        for name, parameter in model.parameters.items()
    }


def best_first(optima: Iterable[Optimum]) -> list[Optimum]:
    return sorted(optima, key=lambda optimum: -optimum.log_likelihood)


def restart_table(optima: Sequence[Optimum]) -> pd.DataFrame:
    """A row for each restart, with its single numbers."""
    rows = []
    for optimum in optima:
        scalars = {name: float(value) for name, value in optimum.values.items() if not value.shape}
        rows.append({"log likelihood": optimum.log_likelihood, **scalars})
    return pd.DataFrame(rows)
