"""Each actor's opinion at each time, as its own actions or answers at that time alone show it.

A fitted opinion has learned from the meetings, and so cannot testify to their effect. A reading has
not.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_expit, log_softmax, softmax

from rowkin.dynamics.model import Values
from rowkin.dynamics.opinions.log import OpinionLog
from rowkin.dynamics.opinions.settings import ACTION_STEEPNESS
from rowkin.dynamics.opinions.survey import Survey
from rowkin.records import Array
from rowkin.runtime.seeding import generator

_GRID = np.linspace(-1, 1, 41)
# However many its actions, an actor is placed no closer than half the grid's spacing.
_MIN_VARIANCE = 0.025**2
# Readings that tell the two ends apart by less than this say too little to be stretched further.
_MIN_REACH = 0.5
# Enough to place the mean answer within a thirtieth of its noise.
_END_DRAWS = 1_000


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
        """From counts by actor and kind: the posterior of each opinion, under a flat prior."""
        log_probabilities = self.log_probabilities(_GRID)
        at_ends = self.typical_count * np.exp(log_probabilities[[0, -1]])
        left, right = softmax(at_ends @ log_probabilities.T, axis=1) @ _GRID
        posterior = softmax(counts @ log_probabilities.T, axis=1)
        mean = posterior @ _GRID
        variance = posterior @ _GRID**2 - mean**2 + _MIN_VARIANCE
        return _stretched(Readings(mean, (counts.sum(axis=1) > 0) / variance), left, right)


def fitted_choices(values: Values, observed: Values) -> Choices:
    counts = observed["actions_by_actor"]
    return Choices(
        positions=np.asarray(values["positions"], float),
        width=float(values["width"][0]),
        popularity=observed["popularity"][0],
        typical_count=float(np.median(counts[counts > 0])),
    )


def take_readings(log: OpinionLog, values: Values, observed: Values) -> Readings:
    """`values` are the fit's, and `observed` is as for `OpinionModel`."""
    shape = (len(log.time_steps) + 1, len(log.actors))
    parts = []
    if log.has_actions:
        parts.append(_read_actions(log, fitted_choices(values, observed), shape))
    if survey := log.survey:
        cells = np.ravel_multi_index((survey.answers["step"], survey.answers["actor"]), shape)
        parts.append(read_answers(survey.opinions(values), cells, shape, survey, values))
    return combine(parts, shape)


def _read_actions(log: OpinionLog, choices: Choices, shape: tuple[int, int]) -> Readings:
    n_times, n_actors = shape
    counts = log.action_counts(n_times)
    by_time = [
        choices.read(counts[start : start + n_actors])
        for start in range(0, n_times * n_actors, n_actors)
    ]
    return Readings(*map(np.array, zip(*by_time, strict=True)))


def read_answers(
    answers: Array, cells: Array, shape: tuple[int, ...], survey: Survey, values: Values
) -> Readings:
    """The mean answer in each cell of a flattened array. Answers are on the opinion axis."""
    at_ends = np.repeat([[-1.0], [1.0]], _END_DRAWS, axis=1)
    left, right = survey.draw(at_ends, values, generator(0)).mean(axis=1)
    size = math.prod(shape)
    n_answers = np.bincount(cells, minlength=size).reshape(shape)
    mean = np.bincount(cells, answers, size).reshape(shape) / np.maximum(n_answers, 1)
    return _stretched(Readings(mean, n_answers / survey.error(values) ** 2), left, right)


def _stretched(readings: Readings, left: float, right: float) -> Readings:
    """Move to -1 and 1 the typical readings of actors who are there.

    Those fall short of the ends, so such an actor would seem to have room to move further.
    """
    stretch = 2 / max(right - left, _MIN_REACH)
    opinions = stretch * (readings.opinions - (left + right) / 2)
    return Readings(opinions, readings.precision / stretch**2)


def combine(parts: Sequence[Readings], shape: tuple[int, ...]) -> Readings:
    """Readings of several sorts, each weighted by its precision."""
    precision = sum((part.precision for part in parts), np.zeros(shape))
    total = sum((part.precision * part.opinions for part in parts), np.zeros(shape))
    return Readings(total / np.where(precision > 0, precision, 1), precision)
