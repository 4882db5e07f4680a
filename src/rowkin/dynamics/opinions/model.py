"""The opinion simulator as a probabilistic model, with its thresholds softened.

Sums over all pairs of actors, and over all actions, are taken on a grid of opinions. So the cost
follows the number of events, not the square of the number of actors.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax.lax import stop_gradient
from jax.nn import log_sigmoid, sigmoid

from rowkin.dynamics.model import AgentModel, Parameter, Values, over_steps
from rowkin.dynamics.opinions.settings import ACTION_STEEPNESS
from rowkin.dynamics.opinions.survey import LOGISTIC_SCALE, expected_answers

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

# Few interactions lie midway between the thresholds, so their signs can be sharper than the kernel.
_SIGN_SHARPENING = 3
# Meetings in turn are taken in so many batches a step. Each costs as much as a whole step does, and
# a rate falls short by a quarter of what it would with one.
_BATCHES = 4

# The prior need only settle the scale, and must not outweigh the data in a large population.
_MAX_PRIOR_WEIGHT = 50
_MIN_VARIANCE = 1e-6
# The softened rules miss even exact answers by about this much.
_MIN_NOISE = 0.02


@dataclass(frozen=True, kw_only=True)
class OpinionModel(AgentModel):
    """Only the first opinions are free. Later ones follow from the interactions.

    The state is each actor's opinion. A step of `observed` holds:

    - for each interaction, its "source", "target", "count", and "weight" in the likelihood;
    - for each action, its "actor", "kind" and "action_count";
    - for each actor, its "source_activity", "target_activity" and "actions_by_actor";
    - for each kind of action, its "popularity";
    - in a network, the arrays of `Ties.observed`.

    Those of `Survey.observed` are for the whole log. The parameters "mutual" and "logs_all" are
    held at 0 or 1, to say which kind of log it is.

    Attributes
    ----------
    is_sequential
        Whether a move may show to the later meetings of its step, as "immediacy" says.
    has_survey, has_fixed_scale
        Whether there are answers, and whether their scale is that of the axis.
    """

    n_actors: int
    n_kinds: int
    n_steps: int
    is_sequential: bool = False
    has_survey: bool = False
    has_fixed_scale: bool = False

    # Gentle thresholds pass gradients from afar, and steep ones match the simulator. The steepness
    # rises from the first number to the second.
    STEEPNESS: ClassVar = (24, 56)

    @property
    def parameters(self) -> dict[str, Parameter]:  # type: ignore[override]
        threshold = Parameter(0, NO_BACKFIRE, resolution=_THRESHOLD_RESOLUTION)
        rate = Parameter(0, 0.5, resolution=_RATE_RESOLUTION)
        # As an array a number gets no profile, which would be of little interest.
        share = Parameter(0, 1, shape=(1,))
        parameters = {
            "acceptance": threshold,
            "contrast": threshold,
            "attraction": rate,
            "repulsion": rate,
            "opinions": Parameter(-1, 1, shape=(self.n_actors,)),
            "positions": Parameter(-1, 1, shape=(self.n_kinds,)),
            "width": share,
            "homophily": Parameter(-2, 8, shape=(1,)),
            "immediacy": share,
            "mutual": share,
            "logs_all": share,
        }
        if self.has_survey:
            parameters["noise"] = Parameter(_MIN_NOISE, 1, shape=(1,))
            parameters["scale_ends"] = Parameter(-1, 1, shape=(2,))
        return parameters

    def steepness(self, values: Values) -> Any:
        first, last = self.STEEPNESS
        return first + (last - first) * values["progress"]

    def attraction_logit(self, values: Values, distance: Any) -> Any:
        """The log odds that a meeting at this distance attracted, given that it had an effect."""
        steepness = _SIGN_SHARPENING * self.steepness(values)
        midpoint = (values["acceptance"] + values["contrast"]) / 2
        return steepness * (midpoint - distance)

    def effect_logits(self, values: Values, distance: Any) -> tuple[Any, Any]:
        """The log odds that a meeting at this distance is within acceptance, and past contrast."""
        steepness = self.steepness(values)
        near = steepness * (values["acceptance"] - distance)
        return near, steepness * (distance - values["contrast"])

    def rate(self, values: Values, distance: Any) -> Any:
        """The share of its distance that a logged meeting closes."""
        logs_all = values["logs_all"][0] > 0
        near, far = self.effect_logits(values, distance)
        given_effect = stop_gradient(self.attraction_logit(values, distance))
        p_attraction = sigmoid(jnp.where(logs_all, near, given_effect))
        p_repulsion = (1 - p_attraction) * jnp.where(logs_all, sigmoid(far), 1)
        return p_attraction * values["attraction"] - p_repulsion * values["repulsion"]

    def moves(self, values: Values, state: Any, meetings: Values) -> tuple[Any, Any]:
        """How far some meetings move each actor, and the distance at each."""
        source, target = meetings["source"], meetings["target"]
        difference = _at(state, source) - _at(state, target)
        distance = jnp.abs(difference)
        pull = meetings["count"] * self.rate(values, distance)
        mutual = stop_gradient(values["mutual"][0])

        def total(by_meeting: Any, source_share: Any) -> Any:
            zeros = jnp.zeros_like(state)
            as_source = _add_at(zeros, source, by_meeting)
            return _add_at(zeros, target, by_meeting) + source_share * as_source

        # Very many interactions at once must not throw an actor past the others.
        damping = jnp.maximum(total(stop_gradient(jnp.abs(pull)), mutual), 1)
        return total(pull * difference, -mutual) / damping, distance

    def meet(self, values: Values, state: Any, observed: Values) -> tuple[Any, Any]:
        """The opinions after a step, and the distance at each of its meetings."""
        if not self.is_sequential:
            move, distance = self.moves(values, state, observed)
            return jnp.clip(state + move, -1, 1), distance

        def meet_batch(current: Any, meetings: Values) -> tuple[Any, Any]:
            visible = state + values["immediacy"] * (current - state)
            move, distance = self.moves(values, visible, meetings)
            return jnp.clip(current + move, -1, 1), distance

        names = ("source", "target", "count")
        batches = {name: observed[name].reshape(_BATCHES, -1) for name in names}
        last, distance = jax.lax.scan(meet_batch, state, batches)
        return last, distance.ravel()

    def course(self, values: Values, observed: Values) -> tuple[Any, Any]:
        """The opinions at the start of each step and at the end, and each meeting's distance."""

        def advance(state: Any, observed_step: Values) -> tuple[Any, Any]:
            later, distance = self.meet(values, state, observed_step)
            return later, (later, distance)

        first = values["opinions"]
        _, (later, distances) = jax.lax.scan(advance, first, by_step(observed))
        return jnp.vstack([first, later]), distances

    def kernels(self, values: Values, distance: Any) -> tuple[Any, Any]:
        """How likely a pair at this distance is to attract, and to repel, up to a constant."""
        p_near, p_far = map(sigmoid, self.effect_logits(values, distance))
        attracting = p_near + _KERNEL_FLOOR / 2
        repelling = (1 - p_near) * p_far + _KERNEL_FLOOR / 2
        return attracting, repelling

    def kernel(self, values: Values, distance: Any) -> Any:
        """How likely a pair at this distance is to be logged, up to a constant."""
        attracting, repelling = self.kernels(values, distance)
        meeting = jnp.exp(-values["homophily"][0] * distance) + _KERNEL_FLOOR
        return jnp.where(values["logs_all"][0] > 0, meeting, attracting + repelling)

    def log_kernel(self, values: Values, distance: Any) -> Any:
        return jnp.log(self.kernel(values, distance))

    def log_ratios(self, values: Values, opinions: Any, distances: Any, observed: Values) -> Any:
        """Each interaction's log probability over that under the actors' activity alone.

        `opinions` and `distances` are as `course` gives them.
        """
        states = opinions[:-1]
        if self.is_sequential:
            # The typical meeting is halfway through its step.
            states += values["immediacy"] * (opinions[1:] - states) / 2
        in_network = "tie_weight" in observed
        mean = self._mean_over_ties if in_network else self._mean_over_pairs
        mean_kernel = over_steps(mean)(values, states, by_step(observed))
        return self.log_kernel(values, distances) - jnp.log(mean_kernel)[:, None]

    def _mean_over_pairs(self, values: Values, state: Any, observed: Values) -> Any:
        """The kernel's mean over all pairs of different actors, weighted by their activity."""
        source_activity = observed["source_activity"]
        target_activity = observed["target_activity"]
        kernel = self.kernel(values, jnp.arange(_GRID_POINTS) * _GRID_SPACING)
        sources = _histogram(state, source_activity)
        targets = _histogram(state, target_activity)

        self_weight = source_activity @ target_activity
        total = sources @ _toeplitz(kernel) @ targets - self_weight * kernel[0]
        weight = source_activity.sum() * target_activity.sum() - self_weight
        return jnp.maximum(total / weight, _KERNEL_FLOOR / 2)

    def _mean_over_ties(self, values: Values, state: Any, observed: Values) -> Any:
        distance = jnp.abs(_at(state, observed["tie_source"]) - _at(state, observed["tie_target"]))
        weight = observed["tie_weight"]
        return weight @ self.kernel(values, distance) / weight.sum()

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
        distance = jnp.abs(_at(state, observed["actor"]) - _at(positions, observed["kind"]))
        chosen = observed["action_count"] @ log_sigmoid(appeal_logit(distance))
        return chosen - _histogram(state, observed["actions_by_actor"]) @ log_normaliser

    def survey_log_likelihood(self, values: Values, opinions: Any, observed: Values) -> Any:
        """An answer is an opinion with logistic noise, rounded: an ordered logit."""
        if not self.has_survey:
            return 0.0
        held = opinions[observed["answer_step"], observed["answer_actor"]]
        expected = expected_answers(held, values)
        scale = LOGISTIC_SCALE * values["noise"][0]
        low, high = observed["answer_low"], observed["answer_high"]
        weight = observed["answer_weight"]
        # The log of sigmoid(b) - sigmoid(a), in a form that suits a narrow range and a far one.
        tails = log_sigmoid((high - expected) / scale) + log_sigmoid((expected - low) / scale)
        width = jnp.where(weight > 0, high - low, 1)
        log_likelihoods = tails + jnp.log(-jnp.expm1(-width / scale))
        # The first opinions absorb some of the noise, and this allows for that, as REML does.
        return jnp.sum(weight * log_likelihoods) + observed["answers_spent"][0] * jnp.log(scale)

    def reading_log_likelihood(self, values: Values, opinions: Any, observed: Values) -> Any:
        """That of all the actions and answers."""
        actions = over_steps(self.action_log_likelihood)(values, opinions[:-1], by_step(observed))
        return jnp.sum(actions) + self.survey_log_likelihood(values, opinions, observed)

    def log_prior(self, values: Values) -> Any:
        """A term that makes the opinions fill the axis.

        Shrinking every opinion and threshold hardly changes the fit, but takes in less of the
        uniform prior. This is the logarithm of that volume.
        """
        if self.has_fixed_scale:
            return 0.0
        points = jnp.concatenate([values["opinions"], values["positions"]])
        weight = min(len(points), _MAX_PRIOR_WEIGHT)
        return weight * jnp.log(points.var() + _MIN_VARIANCE) / 2

    def objective(self, values: Values, observed: Values) -> Any:
        opinions, distances = self.course(values, observed)
        log_ratios = self.log_ratios(values, opinions, distances, observed)
        readings = self.reading_log_likelihood(values, opinions, observed)
        return jnp.sum(observed["weight"] * log_ratios) + readings + self.log_prior(values)


def by_step(observed: Values) -> dict[str, Any]:
    """The arrays whose first axis is time."""
    return {name: array for name, array in observed.items() if not name.startswith("answer")}


def _at(array: Any, index: Any) -> Any:
    """The log's indices are in range, and checking them would cost more than using them."""
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _add_at(array: Any, index: Any, amounts: Any) -> Any:
    return array.at[index].add(amounts, mode="promise_in_bounds", wrap_negative_indices=False)


def _toeplitz(first_row: Any) -> Any:
    """The matrix of `first_row[abs(i - j)]`, by reshaping, whose gradient needs no scatter."""
    size = len(first_row)
    circle = jnp.concatenate([first_row, first_row[::-1]])[:-1]
    # Rows that are one shorter than the circle each start one place further back on it.
    shifted = jnp.tile(circle, size)[: size * (len(circle) - 1)].reshape(size, -1)
    return shifted[:, :size]


def _histogram(opinions: Any, mass: Any) -> Any:
    """Share each mass between the two nearest grid points, so that it has a gradient."""
    coordinate = (opinions + 1) * (1 / _GRID_SPACING)
    below = jnp.clip(coordinate.astype(jnp.int32), 0, _GRID_POINTS - 2)
    fraction = coordinate - below
    histogram = _add_at(jnp.zeros(_GRID_POINTS), below, mass * (1 - fraction))
    return _add_at(histogram, below + 1, mass * fraction)
