"""The curves by which a log of opinions is compared with its replicas."""

from typing import NamedTuple

import numpy as np

from rowkin.dynamics.fit_check import Curve, Curves
from rowkin.dynamics.opinions.readings import Readings
from rowkin.records import Array

# A replica is read at so many times, and for so many actors and kinds of action in all. More would
# cost time, and would only show up the blur of the softened rules.
_MAX_TIMES = 12
_ACTORS = (30, 500)
_MAX_CHOICES = 120_000
_DISTANCE_EDGES = np.linspace(0, 2, 9)
# The first opinions and the thresholds are estimates, and a replica takes them as exact. These
# allow for that: on the opinion axis, in a share of meetings, and as a part of the share repeated.
_OPINION_RESOLUTION = 0.025
_SHARE_RESOLUTION = 0.01
_REPEAT_RESOLUTION = 0.05


class Pairs(NamedTuple):
    """The meetings of one step."""

    source: Array
    target: Array


class Panel(NamedTuple):
    """The times and the actors whose readings are compared, out of `n_actors`."""

    times: Array
    actors: Array
    n_actors: int

    @classmethod
    def sample(cls, readings: Readings, n_kinds: int, random: np.random.Generator) -> Panel:
        times = _spread_out(readings.times)
        is_read = readings.precision[times].any(axis=0)
        affordable = int(np.clip(_MAX_CHOICES // max(len(times) * n_kinds, 1), *_ACTORS))
        actors = random.permutation(np.flatnonzero(is_read))[:affordable]
        return cls(times, np.sort(actors), len(is_read))

    def select(self, by_time_and_actor: Array) -> Array:
        return by_time_and_actor[np.ix_(self.times, self.actors)]


def log_curves(meetings: list[Pairs], readings: Readings, panel: Panel) -> Curves:
    """`meetings` are by step, and `readings` are those of the panel."""
    curves: dict[str, Curve] = {}
    if len(panel.times):
        seen = np.where(readings.precision > 0, readings.opinions, np.nan)
        curves |= _opinion_curves(panel.times, seen)
        curves["distance between partners"] = _distances(meetings, seen, panel)
    curves["share of meetings that repeat"] = _repeats(meetings, panel.n_actors)
    return curves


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


def _distances(meetings: list[Pairs], seen: Array, panel: Panel) -> Curve:
    """The share of meetings in each band of distance, among those whose parties were read."""
    distances = []
    opinions = np.full(panel.n_actors, np.nan)
    for time, at_time in zip(panel.times, seen, strict=True):
        opinions[panel.actors] = at_time
        # A reading at the end of the log goes with the last meetings.
        source, target = meetings[min(time, len(meetings) - 1)]
        distances.append(np.abs(opinions[source] - opinions[target]))
    counts, edges = np.histogram(np.concatenate(distances).clip(max=2), _DISTANCE_EDGES)
    n_meetings = max(int(counts.sum()), 1)
    middles = (edges[:-1] + edges[1:]) / 2
    resolution = max(_SHARE_RESOLUTION, 1 / n_meetings)
    return Curve("distance", middles, counts / n_meetings, resolution, "share of meetings")


def _repeats(meetings: list[Pairs], n_actors: int) -> Curve:
    """The share of a step's pairs that met in the step before. Steady ties make it high."""
    steps = _spread_out(np.arange(1, len(meetings)))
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


def _spread_out(items: Array) -> Array:
    size = min(_MAX_TIMES, len(items))
    return items[np.linspace(0, len(items) - 1, size).round().astype(int)]
