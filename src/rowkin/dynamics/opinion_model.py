"""The opinion simulator as a probabilistic model, with its thresholds softened.

Sums over all pairs of actors, and over all actions, are taken on a grid of opinions. So the cost
follows the number of events, not the square of the number of actors.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax.nn import log_sigmoid, sigmoid

from rowkin.dynamics.model import AgentModel, Parameter, Values
from rowkin.dynamics.settings import ACTION_STEEPNESS

NO_BACKFIRE = 2.2
_GRID = 129
_NOISE = 1e-3


def _on_grid(opinions: Any) -> tuple[Any, Any]:
    """The grid point below each opinion, and how far on it is to the next."""
    place = (opinions + 1) * ((_GRID - 1) / 2)
    below = jnp.clip(place.astype(jnp.int32), 0, _GRID - 2)
    return below, place - below


def _histogram(opinions: Any, mass: Any) -> Any:
    below, beyond = _on_grid(opinions)
    return jnp.zeros(_GRID).at[below].add(mass * (1 - beyond)).at[below + 1].add(mass * beyond)


@dataclass(frozen=True)
class Opinions(AgentModel):
    """Only the first opinions are free. Later ones follow from the interactions.

    A step of `observed` holds each interaction's source, target, count and `scored` weight; each
    action's actor, kind and count; and each actor's and action's fixed activity.
    """

    actors: int
    kinds: int
    steps: int

    @property
    def parameters(self) -> dict[str, Parameter]:  # type: ignore[override]
        threshold, rate = (
            Parameter(0, NO_BACKFIRE, resolution=0.025),
            Parameter(0, 0.5, resolution=0.002),
        )
        arrays = {
            "opinions": Parameter(-1, 1, (self.actors,)),
            "positions": Parameter(-1, 1, (self.kinds,)),
            "width": Parameter(0, 1, (1,)),
        }
        return {
            "acceptance": threshold,
            "contrast": threshold,
            "attraction": rate,
            "repulsion": rate,
            **arrays,
        }

    def steepness(self, values: Values) -> Any:
        return 24 + 32 * values["progress"]

    def start(self, values: Values) -> Any:
        return values["opinions"]

    def positive(self, values: Values, distance: Any) -> Any:
        """The chance that an interaction at this distance was an attraction."""
        return sigmoid(
            3
            * self.steepness(values)
            * ((values["acceptance"] + values["contrast"]) / 2 - distance)
        )

    def step(self, values: Values, state: Any, observed: Values) -> Any:
        target = observed["target"]
        gap = state[observed["source"]] - state[target]
        positive = jax.lax.stop_gradient(self.positive(values, jnp.abs(gap)))
        pull = observed["count"] * (
            positive * values["attraction"] - (1 - positive) * values["repulsion"]
        )
        # Very many interactions in one step must not throw an actor past the others.
        limit = jax.lax.stop_gradient(
            jnp.maximum(jnp.zeros_like(state).at[target].add(jnp.abs(pull)), 1)
        )
        return jnp.clip(state + jnp.zeros_like(state).at[target].add(pull * gap) / limit, -1, 1)

    def kernels(self, values: Values, distance: Any) -> tuple[Any, Any]:
        steepness = self.steepness(values)
        near = sigmoid(steepness * (values["acceptance"] - distance))
        return near + _NOISE / 2, (1 - near) * sigmoid(
            steepness * (distance - values["contrast"])
        ) + _NOISE / 2

    def log_kernel(self, values: Values, distance: Any) -> Any:
        return jnp.log(sum(self.kernels(values, distance)))

    def pair_logs(self, values: Values, state: Any, observed: Values) -> Any:
        """Each interaction's log probability over that under the actors' activity alone."""
        sending, receiving, places = observed["sending"], observed["receiving"], jnp.arange(_GRID)
        kernel: Any = sum(self.kernels(values, places * (2 / (_GRID - 1))))
        own = sending @ receiving
        total = (
            _histogram(state, sending)
            @ kernel[jnp.abs(places[:, None] - places)]
            @ _histogram(state, receiving)
            - own * kernel[0]
        )
        logs = self.log_kernel(
            values, jnp.abs(state[observed["source"]] - state[observed["target"]])
        )
        return logs - jnp.log(
            jnp.maximum(total / (sending.sum() * receiving.sum() - own), _NOISE / 2)
        )

    def action_likelihood(self, values: Values, state: Any, observed: Values) -> Any:
        if not self.kinds:
            return 0.0
        width, positions, popularity = values["width"], values["positions"], observed["popularity"]
        totals = jnp.log(
            sigmoid(
                ACTION_STEEPNESS
                * (width - jnp.abs(jnp.linspace(-1, 1, _GRID)[:, None] - positions))
            )
            @ popularity
        )
        appeal = log_sigmoid(
            ACTION_STEEPNESS
            * (width - jnp.abs(state[observed["actor"]] - positions[observed["kind"]]))
        )
        return observed["times"] @ appeal - _histogram(state, observed["acted"]) @ totals

    def log_prior(self, values: Values) -> Any:
        """Shrinking every opinion and threshold hardly changes the fit, but takes in less of the
        uniform prior. This term for that lost volume makes opinions fill the axis."""
        points = jnp.concatenate([values["opinions"], values["positions"]])
        return min(len(points), 50) * jnp.log(points.var() + 1e-6) / 2

    def log_likelihood(self, values: Values, state: Any, observed: Values) -> Any:
        return observed["scored"] @ self.pair_logs(
            values, state, observed
        ) + self.action_likelihood(values, state, observed)


@dataclass(frozen=True)
class Relaxed(Opinions):
    """Every opinion at every step is free, and is tied ever more tightly to the update rule.

    Its likelihood has far fewer local peaks, so it finds the start for `Opinions`.
    """

    @property
    def parameters(self) -> dict[str, Parameter]:  # type: ignore[override]
        return super().parameters | {"opinions": Parameter(-1, 1, (self.steps, self.actors))}

    def steepness(self, values: Values) -> Any:
        return 8 + 16 * values["progress"]

    def objective(self, values: Values, observed: Values) -> Any:
        states, progress = values["opinions"], values["progress"]
        fade = jnp.clip(5 * progress - 1, 0, 1) if self.kinds else 1.0
        moved, pairs, actions = (
            jax.vmap(each, (None, 0, 0))(values, states, observed)
            for each in (self.step, self.pair_logs, self.action_likelihood)
        )
        misses = (states[1:] - (fade * moved + (1 - fade) * states)[:-1]) / (0.2 * 0.15**progress)
        return (
            fade * jnp.sum(observed["scored"] * pairs)
            + jnp.sum(actions)
            - 2.5 * jnp.sum(jnp.log1p(misses**2 / 4))
        )


@dataclass(frozen=True)
class OnlineEM(Opinions):
    """The published method: two passes through time, each moment fitted on its own data alone.

    The E step sets the signs' probabilities, and the M step is a step of the gradient.
    """

    def steepness(self, values: Values) -> Any:
        return 16.0

    def log_kernel(self, values: Values, distance: Any) -> Any:
        near, far = self.kernels(values, distance)
        positive = jax.lax.stop_gradient(near / (near + far))
        return positive * jnp.log(near) + (1 - positive) * jnp.log(far)

    def objective(self, values: Values, observed: Values) -> Any:
        now = (
            jnp.minimum(2 * self.steps * values["progress"], 2 * self.steps - 1).astype(jnp.int32)
            % self.steps
        )
        return self.log_likelihood(
            values,
            self.states(values, observed)[1][now],
            {name: each[now] for name, each in observed.items()},
        )
