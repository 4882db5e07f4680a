"""Each actor's opinion at each time, as its own actions or answers at that time alone show it.

A fitted opinion has learned from the meetings, and so cannot testify to their effect. A reading has
not.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_expit, log_softmax, softmax

from rowkin.dynamics.model import Values
from rowkin.dynamics.opinions.log import OpinionLog
from rowkin.dynamics.opinions.settings import ACTION_STEEPNESS
from rowkin.records import Array

_GRID = np.linspace(-1, 1, 41)
# However many its actions, an actor is placed no closer than half the grid's spacing.
_MIN_VARIANCE = 0.025**2
# Actions that tell the two ends apart by less than this say too little to be stretched further.
_MIN_REACH = 0.5


class Readings(NamedTuple):
    """Arrays by time and actor. `precision` is one over the variance, and 0 with no reading."""

    opinions: Array
    precision: Array

    @property
    def times(self) -> Array:
        """The times at which anyone was read."""
        return np.flatnonzero(self.precision.any(axis=1))


class Choices(NamedTuple):
    """How the fit says that actions are chosen, and how many an actor takes in a step."""

    positions: Array
    width: float
    popularity: Array
    typical_count: float

    def log_probabilities(self, opinions: Array) -> Array:
        """By opinion and kind of action."""
        distance = np.abs(opinions[:, None] - self.positions)
        appeal = log_expit(ACTION_STEEPNESS * (self.width - distance))
        return log_softmax(appeal + np.log(self.popularity), axis=1)

    def read(self, counts: Array | sparse.csr_array) -> Readings:
        """From counts by actor and kind: the posterior of each opinion, under a flat prior.

        A posterior mean falls short of the ends of the axis. It is stretched to reach them, or an
        actor at an end would seem to have room to move further.
        """
        log_probabilities = self.log_probabilities(_GRID)
        at_ends = self.typical_count * np.exp(log_probabilities[[0, -1]])
        left, right = softmax(at_ends @ log_probabilities.T, axis=1) @ _GRID
        stretch = 2 / max(right - left, _MIN_REACH)
        posterior = softmax(counts @ log_probabilities.T, axis=1)
        mean = posterior @ _GRID
        variance = posterior @ _GRID**2 - mean**2 + _MIN_VARIANCE
        opinions = stretch * (mean - (left + right) / 2)
        return Readings(opinions, (counts.sum(axis=1) > 0) / (stretch**2 * variance))


def fitted_choices(values: Values, observed: Values) -> Choices:
    counts = observed["actions_by_actor"]
    return Choices(
        positions=np.asarray(values["positions"], float),
        width=float(values["width"][0]),
        popularity=observed["popularity"][0],
        typical_count=float(np.median(counts[counts > 0])),
    )


def take_readings(log: OpinionLog, values: Values, observed: Values) -> Readings:
    n_actors = len(log.actors)
    shape = (len(log.time_steps) + 1, n_actors)
    readings = Readings(np.zeros(shape), np.zeros(shape))
    if log.has_actions:
        choices = fitted_choices(values, observed)
        actions = log.actions
        row = actions["step"] * n_actors + actions["actor"]
        counts = sparse.csr_array(
            (actions["count"], (row, actions["kind"])), shape=(np.prod(shape), len(log.kinds))
        )
        for time in range(len(log.time_steps)):
            rows = slice(time * n_actors, (time + 1) * n_actors)
            readings.opinions[time], readings.precision[time] = choices.read(counts[rows])
    return readings
