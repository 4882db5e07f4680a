"""The opinion simulator as a probabilistic model, with its thresholds softened.

Sums over all pairs of actors, and over all actions, are taken on a grid of opinions. So the cost
follows the number of events, not the square of the number of actors.
"""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jax.lax import stop_gradient
from jax.nn import log_sigmoid, sigmoid

from rowkin.dynamics.model import AgentModel, Parameter, Values, over_steps
from rowkin.dynamics.opinions.settings import ACTION_STEEPNESS

# No two opinions are over 2 apart. The rest lets the softened threshold fade out before that.
NO_BACKFIRE = 2.2
# A spacing of 1/64, which is finer than the steepest kernel's scale of 1/56.
_GRID_POINTS = 129
_GRID_SPACING = 2 / (_GRID_POINTS - 1)
# Any pair may interact now and then, so that one stray event cannot rule a fit out.
_KERNEL_FLOOR = 1e-3
# The softened rules bias the estimates a little, and the intervals allow for that.
_THRESHOLD_RESOLUTION = 0.025
_RATE_RESOLUTION = 0.002

# Gentle thresholds pass gradients from afar, and steep ones match the simulator. Each stage's
# steepness rises from the first number to the second, and the next stage goes on from there.
_RELAXED_STEEPNESS = (8, 24)
_TRAJECTORY_STEEPNESS = (24, 56)
# As in the published method.
_EM_STEEPNESS = 16.0
_EM_PASSES = 2
# Few interactions lie midway between the thresholds, so their signs can be sharper than the kernel.
_SIGN_SHARPENING = 3

# The prior need only settle the scale, and must not outweigh the data in a large population.
_MAX_PRIOR_WEIGHT = 50
_MIN_VARIANCE = 1e-6

# The relaxed opinions are tied to the update rule by Student's t. Its heavy tails let an opinion
# jump while a sign is still wrong. Its scale shrinks from 0.2 to 0.03.
_TIE_DEGREES_OF_FREEDOM = 4
_TIE_INITIAL_SCALE = 0.2
_TIE_SHRINKAGE = 0.15
# The actions alone place the actors for the first fifth of the stage. The interactions fade in
# over the second.
_FADE_PHASES = 5


@dataclass(frozen=True)
class OpinionModel(AgentModel):
    """Only the first opinions are free. Later ones follow from the interactions.

    The state is each actor's opinion. A step of `observed` holds:

    - for each interaction, its "source", "target", "count", and "weight" in the likelihood;
    - for each action, its "actor", "kind" and "action_count";
    - for each actor, its "source_activity", "target_activity" and "actions_by_actor";
    - for each kind of action, its "popularity".
    """

    n_actors: int
    n_kinds: int
    n_steps: int

    @property
    def parameters(self) -> dict[str, Parameter]:  # type: ignore[override]
        threshold = Parameter(0, NO_BACKFIRE, resolution=_THRESHOLD_RESOLUTION)
        rate = Parameter(0, 0.5, resolution=_RATE_RESOLUTION)
        return {
            "acceptance": threshold,
            "contrast": threshold,
            "attraction": rate,
            "repulsion": rate,
            "opinions": Parameter(-1, 1, shape=(self.n_actors,)),
            "positions": Parameter(-1, 1, shape=(self.n_kinds,)),
            # As an array it gets no profile, which would be of little interest.
            "width": Parameter(0, 1, shape=(1,)),
        }

    def steepness(self, values: Values) -> Any:
        return _interpolate(*_TRAJECTORY_STEEPNESS, values["progress"])

    def start(self, values: Values) -> Any:
        return values["opinions"]

    def attraction_logit(self, values: Values, distance: Any) -> Any:
        """The log odds that an interaction at this distance was an attraction."""
        steepness = _SIGN_SHARPENING * self.steepness(values)
        midpoint = (values["acceptance"] + values["contrast"]) / 2
        return steepness * (midpoint - distance)

    def step(self, values: Values, state: Any, observed: Values) -> Any:
        target = observed["target"]
        difference = state[observed["source"]] - state[target]
        p_attraction = stop_gradient(sigmoid(self.attraction_logit(values, jnp.abs(difference))))
        rate = p_attraction * values["attraction"] - (1 - p_attraction) * values["repulsion"]
        pull = observed["count"] * rate
        # Very many interactions in one step must not throw an actor past the others.
        total_pull = jnp.zeros_like(state).at[target].add(jnp.abs(pull))
        damping = stop_gradient(jnp.maximum(total_pull, 1))
        move = jnp.zeros_like(state).at[target].add(pull * difference)
        return jnp.clip(state + move / damping, -1, 1)

    def kernels(self, values: Values, distance: Any) -> tuple[Any, Any]:
        """How likely a pair at this distance is to attract, and to repel, up to a constant."""
        steepness = self.steepness(values)
        p_near = sigmoid(steepness * (values["acceptance"] - distance))
        attracting = p_near + _KERNEL_FLOOR / 2
        p_far = sigmoid(steepness * (distance - values["contrast"]))
        repelling = (1 - p_near) * p_far + _KERNEL_FLOOR / 2
        return attracting, repelling

    def log_kernel(self, values: Values, distance: Any) -> Any:
        attracting, repelling = self.kernels(values, distance)
        return jnp.log(attracting + repelling)

    def interaction_log_ratios(self, values: Values, state: Any, observed: Values) -> Any:
        """Each interaction's log probability over that under the actors' activity alone."""
        mean_kernel = self._mean_kernel(values, state, observed)
        distance = jnp.abs(state[observed["source"]] - state[observed["target"]])
        return self.log_kernel(values, distance) - jnp.log(mean_kernel)

    def _mean_kernel(self, values: Values, state: Any, observed: Values) -> Any:
        """The kernel's mean over all pairs of different actors, weighted by their activity."""
        source_activity = observed["source_activity"]
        target_activity = observed["target_activity"]
        grid = jnp.arange(_GRID_POINTS)
        attracting, repelling = self.kernels(values, grid * _GRID_SPACING)
        kernel = attracting + repelling
        sources = _histogram(state, source_activity)
        kernel_matrix = kernel[jnp.abs(grid[:, None] - grid)]
        targets = _histogram(state, target_activity)

        self_weight = source_activity @ target_activity
        total = sources @ kernel_matrix @ targets - self_weight * kernel[0]
        weight = source_activity.sum() * target_activity.sum() - self_weight
        return jnp.maximum(total / weight, _KERNEL_FLOOR / 2)

    def action_log_likelihood(self, values: Values, state: Any, observed: Values) -> Any:
        """An actor picks a kind of action in proportion to its popularity times its appeal."""
        if not self.n_kinds:
            return 0.0
        positions = values["positions"]

        def appeal_logit(distance: Any) -> Any:
            return ACTION_STEEPNESS * (values["width"] - distance)

        grid = jnp.linspace(-1, 1, _GRID_POINTS)
        appeal_on_grid = sigmoid(appeal_logit(jnp.abs(grid[:, None] - positions)))
        log_normaliser = jnp.log(appeal_on_grid @ observed["popularity"])
        distance = jnp.abs(state[observed["actor"]] - positions[observed["kind"]])
        chosen = observed["action_count"] @ log_sigmoid(appeal_logit(distance))
        return chosen - _histogram(state, observed["actions_by_actor"]) @ log_normaliser

    def log_prior(self, values: Values) -> Any:
        """A term that makes the opinions fill the axis.

        Shrinking every opinion and threshold hardly changes the fit, but takes in less of the
        uniform prior. This is the logarithm of that volume.
        """
        points = jnp.concatenate([values["opinions"], values["positions"]])
        weight = min(len(points), _MAX_PRIOR_WEIGHT)
        return weight * jnp.log(points.var() + _MIN_VARIANCE) / 2

    def log_likelihood(self, values: Values, state: Any, observed: Values) -> Any:
        interactions = observed["weight"] @ self.interaction_log_ratios(values, state, observed)
        return interactions + self.action_log_likelihood(values, state, observed)


@dataclass(frozen=True)
class RelaxedOpinionModel(OpinionModel):
    """Every opinion at every step is free, and is tied ever more tightly to the update rule.

    Its likelihood has far fewer local peaks, so it finds the start for `OpinionModel`.
    """

    @property
    def parameters(self) -> dict[str, Parameter]:  # type: ignore[override]
        opinions = Parameter(-1, 1, shape=(self.n_steps, self.n_actors))
        return super().parameters | {"opinions": opinions}

    def steepness(self, values: Values) -> Any:
        return _interpolate(*_RELAXED_STEEPNESS, values["progress"])

    def objective(self, values: Values, observed: Values) -> Any:
        states = values["opinions"]
        progress = values["progress"]
        fade = jnp.clip(_FADE_PHASES * progress - 1, 0, 1) if self.n_kinds else 1.0
        updated = over_steps(self.step)(values, states, observed)
        log_ratios = over_steps(self.interaction_log_ratios)(values, states, observed)
        actions = over_steps(self.action_log_likelihood)(values, states, observed)

        later = states[1:]
        expected = (fade * updated + (1 - fade) * states)[:-1]
        scale = _TIE_INITIAL_SCALE * _TIE_SHRINKAGE**progress
        residuals = (later - expected) / scale
        interactions = fade * jnp.sum(observed["weight"] * log_ratios)
        return interactions + jnp.sum(actions) - _student_t_loss(residuals)


@dataclass(frozen=True)
class OnlineEMOpinionModel(OpinionModel):
    """The published method: two passes through time, each moment fitted on its own data alone.

    The E step sets the signs' probabilities, and the M step is a step of the gradient.
    """

    def steepness(self, values: Values) -> Any:
        return _EM_STEEPNESS

    def log_kernel(self, values: Values, distance: Any) -> Any:
        attracting, repelling = self.kernels(values, distance)
        responsibility = stop_gradient(attracting / (attracting + repelling))
        return responsibility * jnp.log(attracting) + (1 - responsibility) * jnp.log(repelling)

    def objective(self, values: Values, observed: Values) -> Any:
        n_visits = _EM_PASSES * self.n_steps
        visit = jnp.minimum(n_visits * values["progress"], n_visits - 1).astype(jnp.int32)
        step = visit % self.n_steps
        _, states = self.states(values, observed)
        observed_step = {name: series[step] for name, series in observed.items()}
        return self.log_likelihood(values, states[step], observed_step)


def _interpolate(start: float, end: float, progress: Any) -> Any:
    return start + (end - start) * progress


def _student_t_loss(residuals: Any) -> Any:
    exponent = (_TIE_DEGREES_OF_FREEDOM + 1) / 2
    return exponent * jnp.sum(jnp.log1p(residuals**2 / _TIE_DEGREES_OF_FREEDOM))


def _histogram(opinions: Any, mass: Any) -> Any:
    """Share each mass between the two nearest grid points, so that it has a gradient."""
    coordinate = (opinions + 1) * (1 / _GRID_SPACING)
    below = jnp.clip(coordinate.astype(jnp.int32), 0, _GRID_POINTS - 2)
    fraction = coordinate - below
    histogram = jnp.zeros(_GRID_POINTS).at[below].add(mass * (1 - fraction))
    return histogram.at[below + 1].add(mass * fraction)
