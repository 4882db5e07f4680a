"""The check of fit of opinions: the fitted model, run again from its first opinions.

A replica has as many meetings and actions in each step as the log, since the likelihood takes
those numbers as given. Its opinions are seen as the log's are, through readings.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rowkin.dynamics.fit_check import Curve, Curves, FitCheck, affordable_simulations, check_fit
from rowkin.dynamics.model import Values
from rowkin.dynamics.opinions.log import OpinionLog
from rowkin.dynamics.opinions.readings import Readings, fitted_choices
from rowkin.dynamics.opinions.simulator import interact
from rowkin.records import Array

# In meetings and readings over all the simulations.
_BUDGET = 50_000
# A replica is read at so many times, and for so many actors and kinds of action in all. More would
# cost time, and would only show up the blur of the softened rules.
_MAX_TIMES = 12
_MAX_ACTORS = 500
_MAX_CHOICES = 120_000
_MIN_ACTORS = 30
# Where hardly any pair would be logged, a replica makes do with fewer meetings.
_MAX_ATTEMPTS_A_MEETING = 100
_MIN_BATCH = 200
# Beyond this, a row's count is a weight more than a number of meetings.
_MAX_MEAN_COUNT = 4
# An actor's places in the urn that pairs are drawn from, if its activity is the mean one.
_MEAN_TICKETS = 32
_DISTANCE_EDGES = np.linspace(0, 2, 9)
# The first opinions and the thresholds are estimates, and a replica takes them as exact. These
# allow for that: on the opinion axis, in a share of meetings, and as a part of the share repeated.
_OPINION_RESOLUTION = 0.025
_SHARE_RESOLUTION = 0.01
_REPEAT_RESOLUTION = 0.05


class _Pairs(NamedTuple):
    """The meetings of one step."""

    source: Array
    target: Array


def check_opinions(
    log: OpinionLog,
    values: Values,
    observed: Values,
    readings: Readings,
    random: np.random.Generator,
) -> FitCheck:
    """`observed` is as for `OpinionModel`."""
    times = _spread_out(readings.times, _MAX_TIMES)
    affordable = _MAX_CHOICES // max(len(times) * len(log.kinds), 1)
    n_actors = min(max(affordable, _MIN_ACTORS), _MAX_ACTORS, len(log.actors))
    actors = np.sort(random.choice(len(log.actors), n_actors, replace=False))
    replicator = _Replicator(log, values, observed, times, actors, random)

    shown = Readings(*(array[times][:, actors] for array in readings))
    size = len(log.interactions) + shown.opinions.size
    runs = [replicator.replicate() for _ in range(affordable_simulations(size, _BUDGET))]
    return check_fit(replicator.curves(replicator.meetings, shown), runs)


@dataclass(frozen=True)
class _Replicator:
    """Readings are taken only at `times`, and only of `actors`."""

    log: OpinionLog
    values: Values
    observed: Values
    times: Array
    actors: Array
    random: np.random.Generator

    @cached_property
    def _whole_counts(self) -> Array:
        """How many meetings stand for each row, whose count may be a fraction or very large."""
        counts = self.observed["count"]
        unit = max(counts[counts > 0].mean() / _MAX_MEAN_COUNT, 1)
        return np.ceil(counts / unit).astype(int)

    @cached_property
    def _rule(self) -> dict[str, float]:
        """The rates are those of one of the meetings that stand for the rows."""
        weight = float(self.observed["count"].sum() / self._whole_counts.sum())
        thresholds = {name: float(self.values[name]) for name in ("acceptance", "contrast")}
        rates = {name: weight * float(self.values[name]) for name in ("attraction", "repulsion")}
        return thresholds | rates

    @cached_property
    def meetings(self) -> list[_Pairs]:
        """The log's own, by step."""
        counts = self._whole_counts
        by_step = zip(self.observed["source"], self.observed["target"], counts, strict=True)
        return [_Pairs(source.repeat(n), target.repeat(n)) for source, target, n in by_step]

    def replicate(self) -> Curves:
        history = [np.asarray(self.values["opinions"], float)]
        meetings = []
        for real in self.meetings:
            pairs = self._meet(history[-1], len(real.source))
            source, target = (column[None].astype(np.int32) for column in pairs)
            history.append(
                interact(history[-1], source, target, **self._rule, mutual=False, sequential=False)[
                    0
                ][-1]
            )
            meetings.append(pairs)
        return self.curves(meetings, self._read(np.array(history)[self.times][:, self.actors]))

    def _meet(self, opinions: Array, n_meetings: int) -> _Pairs:
        """Draw pairs until so many would be logged."""
        found = [np.zeros((2, 0), int)]
        n_found = n_attempts = 0
        while n_found < n_meetings and n_attempts < _MAX_ATTEMPTS_A_MEETING * n_meetings:
            batch = max(2 * n_meetings, n_attempts, _MIN_BATCH)
            source, target = self._draw_pairs(batch)
            distance = np.abs(opinions[source] - opinions[target])
            has_effect = (distance < self.values["acceptance"]) | (
                distance > self.values["contrast"]
            )
            is_logged = has_effect & (source != target)
            found.append(np.array([source[is_logged], target[is_logged]]))
            n_found += int(is_logged.sum())
            n_attempts += batch
        return _Pairs(*np.hstack(found)[:, :n_meetings])

    def _draw_pairs(self, n_pairs: int) -> _Pairs:
        return _Pairs(*(urn[self.random.integers(len(urn), size=n_pairs)] for urn in self._urns))

    @cached_property
    def _urns(self) -> list[Array]:
        """For sources and for targets, each actor in proportion to its activity."""
        activities = (self.observed[name][0] for name in ("source_activity", "target_activity"))
        actors = np.arange(len(self.log.actors))
        return [actors.repeat(np.ceil(_MEAN_TICKETS * each).astype(int)) for each in activities]

    def _read(self, opinions: Array) -> Readings:
        """`opinions` is by shown time and shown actor."""
        if not opinions.size:
            return Readings(opinions, opinions)
        choices = fitted_choices(self.values, self.observed)
        n_actions = self.observed["actions_by_actor"][self.times][:, self.actors]
        probabilities = np.exp(choices.log_probabilities(opinions.ravel()))
        counts = self.random.multinomial(np.ceil(n_actions).astype(int).ravel(), probabilities)
        return Readings(*(array.reshape(opinions.shape) for array in choices.read(counts)))

    def curves(self, meetings: list[_Pairs], readings: Readings) -> Curves:
        curves = {"meetings that repeat": _repeats(meetings, len(self.log.actors))}
        if not len(self.times):
            return curves
        seen = np.where(readings.precision > 0, readings.opinions, np.nan)
        partners = {"distance between partners": self._distances(meetings, seen)}
        return _opinion_curves(self.times, seen) | partners | curves

    def _distances(self, meetings: list[_Pairs], seen: Array) -> Curve:
        """The share of meetings in each band of distance, among those whose parties were read."""
        distances = []
        opinions = np.full(len(self.log.actors), np.nan)
        for time, at_time in zip(self.times, seen, strict=True):
            if time < len(meetings):
                opinions[self.actors] = at_time
                source, target = meetings[time]
                distances.append(np.abs(opinions[source] - opinions[target]))
        counts, edges = np.histogram(np.concatenate(distances).clip(max=2), _DISTANCE_EDGES)
        n_meetings = max(int(counts.sum()), 1)
        resolution = max(_SHARE_RESOLUTION, 1 / n_meetings)
        return Curve("distance", (edges[:-1] + edges[1:]) / 2, counts / n_meetings, resolution)


def _opinion_curves(times: Array, seen: Array) -> dict[str, Curve]:
    """`seen` has the readings by time and actor, with NaN for none."""
    first = seen[np.isfinite(seen).argmax(axis=0), np.arange(seen.shape[1])]
    mean = _mean_of_known(seen)
    by_time = {
        "mean opinion": mean,
        "spread of opinions": np.sqrt(_mean_of_known((seen - mean[:, None]) ** 2)),
        "distance from first opinion": _mean_of_known(np.abs(seen - first)),
    }
    return {name: Curve("step", times, y, _OPINION_RESOLUTION) for name, y in by_time.items()}


def _mean_of_known(values: Array) -> Array:
    n_known = np.isfinite(values).sum(axis=1)
    return np.nansum(values, axis=1) / np.where(n_known > 0, n_known, np.nan)


def _repeats(meetings: list[_Pairs], n_actors: int) -> Curve:
    """The share of a step's pairs that met in the step before. Steady ties make it high."""
    steps = _spread_out(np.arange(1, len(meetings)), _MAX_TIMES)
    shares, resolutions = [], []
    for step in steps:
        before, now = (
            source.astype(np.int64) * n_actors + target
            for source, target in meetings[step - 1 : step + 1]
        )
        n_meetings = max(len(now), 1)
        shares.append(np.isin(now, before).sum() / n_meetings)
        resolutions.append(max(_REPEAT_RESOLUTION * shares[-1], 1 / n_meetings))
    return Curve("step", steps, np.array(shares), np.array(resolutions))


def _spread_out(items: Array, at_most: int) -> Array:
    return items[np.linspace(0, len(items) - 1, min(at_most, len(items))).round().astype(int)]
