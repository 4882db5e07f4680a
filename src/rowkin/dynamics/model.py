"""The one interface of every model that can be learned."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Parameter:
    """A number, or an array of that `shape`, between two bounds.

    An interval is never narrower than `resolution` on either side: the model's own blur.
    """

    low: float
    high: float
    shape: tuple[int, ...] = ()
    resolution: float = 0.0


class AgentModel:
    """Subclass this, and write each method with `jax.numpy`.

    `observed` is a mapping of arrays whose first axis is time; a method gets one step of each.
    `values` holds the parameters by name, and "progress", which goes from 0 to 1 during a fit and
    can sharpen a softened rule.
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

    def log_prior(self, values: Values) -> Any:
        return 0.0

    def states(self, values: Values, observed: Values) -> tuple[Any, Any]:
        """The last state, and the one at the start of each step."""
        return jax.lax.scan(
            lambda state, seen: (self.step(values, state, seen), state),
            self.start(values),
            observed,
        )

    def objective(self, values: Values, observed: Values) -> Any:
        """What a fit makes as large as it can."""
        each = jax.vmap(self.log_likelihood, (None, 0, 0))(
            values, self.states(values, observed)[1], observed
        )
        return jnp.sum(each) + self.log_prior(values)
