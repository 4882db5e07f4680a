"""The one interface of every model that can be learned."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Parameter:
    """An unknown of a model: a number, or an array, between two bounds.

    Parameters
    ----------
    low, high
        The bounds. The optimiser's steps are shares of the range between them.
    shape
        The shape of an array. Only single numbers get an interval.
    resolution
        How much to widen the interval on either side, for the blur of a softened rule.
    """

    low: float
    high: float
    shape: tuple[int, ...] = ()
    resolution: float = 0.0

    @property
    def span(self) -> float:
        """The width of the range."""
        return self.high - self.low


class AgentModel:
    """A model for `rowkin.learn`. Subclass it, and write each method with `jax.numpy`.

    A fit maximises ``log_prior(values) + sum(log_likelihood(values, state[t], observed[t]))``,
    where ``state[0] = start(values)`` and ``state[t + 1] = step(values, state[t], observed[t])``.

    `observed` is a mapping of arrays whose first axis is time; a method gets one step of each.
    `values` holds the parameters by name, and "progress", which goes from 0 to 1 during a fit and
    can sharpen a softened rule.

    Attributes
    ----------
    parameters
        Each unknown's `Parameter`, by name.
    """

    parameters: Mapping[str, Parameter]

    def start(self, values: Values) -> Any:
        """The state before the first step."""
        return ()

    def step(self, values: Values, state: Any, observed: Values) -> Any:
        """The next state."""
        return state

    def log_likelihood(self, values: Values, state: Any, observed: Values) -> Any:
        """The log probability of what was observed in a step that began in `state`."""
        raise NotImplementedError

    def sample(self, values: Values, state: Any, observed: Values, key: Any) -> Values:
        """Draw, with this JAX random key, what might be observed in a step that began in `state`.

        Return the drawn entries of `observed` by name; the others are taken as given. It is
        optional. With it, a fit is checked against simulations of the model.
        """
        raise NotImplementedError

    def log_prior(self, values: Values) -> Any:
        """The log density of the parameters, up to a constant. By default it is flat."""
        return 0.0

    def states(self, values: Values, observed: Values) -> tuple[Any, Any]:
        """The last state, and the one at the start of each step."""

        def advance(state: Any, observed_step: Values) -> tuple[Any, Any]:
            return self.step(values, state, observed_step), state

        return jax.lax.scan(advance, self.start(values), observed)

    def objective(self, values: Values, observed: Values) -> Any:
        """What a fit makes as large as it can."""
        _, states = self.states(values, observed)
        log_likelihoods = over_steps(self.log_likelihood)(values, states, observed)
        return jnp.sum(log_likelihoods) + self.log_prior(values)


def over_steps(method: Any) -> Any:
    """Make a method of `(values, state, observed)` take all the steps at once."""
    return jax.vmap(method, in_axes=(None, 0, 0))
