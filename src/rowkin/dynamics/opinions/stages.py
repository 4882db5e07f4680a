"""The variants of the opinion model that a search passes through."""

from dataclasses import dataclass
from typing import Any, ClassVar

import jax.numpy as jnp
from jax.lax import dynamic_slice_in_dim, stop_gradient

from rowkin.dynamics.model import Parameter, Values, over_steps
from rowkin.dynamics.opinions.model import OpinionModel, by_step

# As in the published method.
_EM_STEEPNESS = 16
_EM_PASSES = 2

# The relaxed opinions are tied to the update rule by Student's t. Its heavy tails let an opinion
# jump while a sign is still wrong. Its scale shrinks from 0.2 to 0.03.
_TIE_DEGREES_OF_FREEDOM = 4
_TIE_INITIAL_SCALE = 0.2
_TIE_SHRINKAGE = 0.15
# The readings alone place the actors for the first fifth of the stage. The interactions fade in
# over the second.
_FADE_PHASES = 5


@dataclass(frozen=True)
class RelaxedOpinionModel(OpinionModel):
    """Every opinion at every step is free, and is tied ever more tightly to the update rule.

    Its likelihood has far fewer local peaks, so it finds the start for `OpinionModel`, whose
    steepness goes on from where this one ends.
    """

    STEEPNESS: ClassVar = (8, OpinionModel.STEEPNESS[0])

    @property
    def parameters(self) -> dict[str, Parameter]:  # type: ignore[override]
        opinions = Parameter(-1, 1, shape=(self.n_steps, self.n_actors))
        return super().parameters | {"opinions": opinions}

    def objective(self, values: Values, observed: Values) -> Any:
        states = values["opinions"]
        progress = values["progress"]
        has_readings = self.n_kinds or self.has_survey
        fade = jnp.clip(_FADE_PHASES * progress - 1, 0, 1) if has_readings else 1.0
        updated, distances = over_steps(self.meet)(values, states, by_step(observed))
        expected = fade * updated + (1 - fade) * states
        opinions = jnp.vstack([states, expected[-1]])
        log_ratios = self.log_ratios(values, opinions, distances, observed)
        readings = self.reading_log_likelihood(values, opinions, observed)

        scale = _TIE_INITIAL_SCALE * _TIE_SHRINKAGE**progress
        residuals = (states[1:] - expected[:-1]) / scale
        interactions = fade * jnp.sum(observed["weight"] * log_ratios)
        return interactions + readings - _student_t_loss(residuals)


@dataclass(frozen=True)
class OnlineEMOpinionModel(OpinionModel):
    """The published method: two passes through time, each moment fitted on its own data alone.

    The E step sets the signs' probabilities, and the M step is a step of the gradient.
    """

    STEEPNESS: ClassVar = (_EM_STEEPNESS, _EM_STEEPNESS)

    def log_kernel(self, values: Values, distance: Any) -> Any:
        attracting, repelling = self.kernels(values, distance)
        responsibility = stop_gradient(attracting / (attracting + repelling))
        return responsibility * jnp.log(attracting) + (1 - responsibility) * jnp.log(repelling)

    def objective(self, values: Values, observed: Values) -> Any:
        n_visits = _EM_PASSES * self.n_steps
        visit = jnp.minimum(n_visits * values["progress"], n_visits - 1).astype(jnp.int32)
        step = visit % self.n_steps
        opinions, distances = self.course(values, observed)
        around = dynamic_slice_in_dim(opinions, step, 2)
        now = {name: series[step][None] for name, series in observed.items()}
        log_ratios = self.log_ratios(values, around, distances[step][None], now)
        readings = self.reading_log_likelihood(values, around, now)
        return jnp.sum(now["weight"] * log_ratios) + readings


def _student_t_loss(residuals: Any) -> Any:
    exponent = (_TIE_DEGREES_OF_FREEDOM + 1) / 2
    return exponent * jnp.sum(jnp.log1p(residuals**2 / _TIE_DEGREES_OF_FREEDOM))
