"""Times to an event, and what they say without a model: Kaplan-Meier and Aalen-Johansen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rowkin.outcome import Outcome
from rowkin.records import Array

# Before the last late entry, one event among a handful at risk would end the curve for all who
# enter afterwards. Lai and Ying (1991) leave such risk sets out; here they count as this many.
_FEWEST_AT_RISK_EARLY = 5
# The floor under the chance of being observed, so that no row stands for over a hundred.
_LEAST_CHANCE_OBSERVED = 0.01


@dataclass(frozen=True, kw_only=True)
class EventTimes(Outcome):
    """`y` is 0 for a censored row, 1 for the cause of interest, and 2 on for competing causes.

    A row is at risk after its `entry`, up to and including its `time`.
    """

    time: Array
    entry: Array

    @property
    def entered(self) -> Array:
        """The entry, moved just earlier where a row must be at risk at that very time."""
        is_at_risk_at_entry = (self.entry == 0) | (self.entry >= self.time)
        return np.where(is_at_risk_at_entry, np.nextafter(self.entry, -np.inf), self.entry)

    def impossible_rows(self) -> list[tuple[Array, str]]:
        """Masks of rows, each with the rule that they break."""
        # An empty cell is NaN, which fails every comparison.
        is_timed = (self.time >= 0) & (self.time < np.inf)
        return [
            (~is_timed, "the length of follow-up must be a number, zero or more"),
            (~(self.entry >= 0), "a time of entry must be a number, zero or more"),
            (self.time < self.entry, "follow-up cannot end before entry"),
        ]

    def censorings(self, before: float) -> EventTimes:
        """The same rows, with censoring as the event. One that ties with an event follows it."""
        is_censored = self.y == 0
        time = np.where(is_censored, self.time, np.nextafter(self.time, -np.inf))
        return EventTimes.of(
            is_censored & (self.time < before),
            weight=self.weight,
            group=self.group,
            time=time,
            entry=np.minimum(self.entry, time),
        )


@dataclass(frozen=True, kw_only=True)
class UnevenlyCensored(EventTimes):
    """Rows to score, each with its relative hazard of being censored."""

    censoring_ratio: Array


class RiskSets:
    """The distinct `times` of some events, and the rows that are at risk at each.

    A row is at risk at the times numbered from its `first` up to, but without, its `stop`.
    """

    def __init__(self, outcome: EventTimes, is_event: Array) -> None:
        self.is_event = is_event
        self.times, self.time_of_event = np.unique(outcome.time[is_event], return_inverse=True)
        self.first = np.searchsorted(self.times, outcome.entered, "right")
        self.stop = np.searchsorted(self.times, outcome.time, "right")

    def at_risk(self, mass: Array) -> Array:
        """The total of a mass over the rows at risk, at each time."""
        size = len(self.times) + 1
        leaving = np.bincount(self.stop, mass, size) - np.bincount(self.first, mass, size)
        # From the end, so that the small last sets are not differences of large sums.
        return np.cumsum(leaving[::-1])[::-1][1:]

    def of_events(self, mass: Array) -> Array:
        """The total of a mass over the events, at each time."""
        return np.bincount(self.time_of_event, mass[self.is_event], len(self.times))

    def while_at_risk(self, steps: Array) -> Array:
        """For each row, the total of some steps over the times at which it is at risk."""
        running = np.cumsum(np.insert(steps, 0, 0, axis=0), axis=0)
        return running[self.stop] - running[self.first]


class ProductLimit:
    """Kaplan and Meier's survival, and Aalen and Johansen's risk of each cause, up to `end`."""

    def __init__(self, outcome: EventTimes, end: float = np.inf) -> None:
        self.outcome = outcome
        self.sets = RiskSets(outcome, (outcome.y > 0) & (outcome.time <= end))
        self.n_events = self.sets.of_events(outcome.weight)
        is_early = self.sets.times < outcome.entry.max(initial=0)
        fewest = np.maximum(self.n_events, is_early * _FEWEST_AT_RISK_EARLY * outcome.weight.mean())
        self.n_at_risk = np.maximum(self.sets.at_risk(outcome.weight), np.maximum(fewest, 1e-300))
        # Before the first event, and then after each time.
        self.survival = np.append(1, np.cumprod(1 - self.n_events / self.n_at_risk))

    def survival_at(self, times: Array) -> Array:
        return self.survival[np.searchsorted(self.sets.times, times, "right")]

    def risk_at(self, times: Array, cause: int = 1) -> Array:
        of_cause = self.sets.of_events(self.outcome.weight * (self.outcome.y == cause))
        risk = np.append(0, np.cumsum(self.survival[:-1] * of_cause / self.n_at_risk))
        return risk[np.searchsorted(self.sets.times, times, "right")]


class Censoring:
    """The chance of each row not to be censored before a horizon, under proportional hazards.

    The baseline is estimated from these rows. With equal ratios, it is Kaplan and Meier's.

    Attributes
    ----------
    chance
        Up to the horizon, or to the row's own end if that came first.
    weights
        Zero for a row that was censored. The others make up for such rows as were like them.
    """

    def __init__(self, outcome: UnevenlyCensored, horizon: float) -> None:
        self._weight = weight = outcome.weight
        self._ratio = ratio = outcome.censoring_ratio
        censorings = outcome.censorings(before=horizon)
        self._sets = sets = RiskSets(censorings, censorings.y > 0)
        n_at_risk = np.maximum(sets.at_risk(weight), 1e-300)
        self._n_censored = sets.of_events(weight)
        self._staying = np.maximum(1 - self._n_censored / n_at_risk, _LEAST_CHANCE_OBSERVED)
        self._total_ratio = np.maximum(sets.at_risk(weight * ratio), 1e-300)
        self._steps = -np.log(self._staying) * n_at_risk / self._total_ratio
        chance = np.exp(-ratio * sets.while_at_risk(self._steps))
        self.chance = np.maximum(chance, _LEAST_CHANCE_OBSERVED)
        weights = weight * ~sets.is_event / self.chance
        self.weights = weights * weight.sum() / max(weights.sum(), 1e-300)

    def chance_of_reaching(self) -> Array:
        """For each row, that of being followed from its entry to the horizon, with no event."""
        remaining = np.append(np.cumsum(self._steps[::-1])[::-1], 0)
        return np.exp(-self._ratio * remaining[self._sets.first])

    def influence(self, given_weights: Array) -> Array:
        """Add each row's influence through the baseline, to that with the `weights` held fixed."""
        sets = self._sets
        by_step = sets.at_risk(given_weights * self._ratio) / (self._total_ratio * self._staying)
        change = -self._ratio * sets.while_at_risk(by_step * self._n_censored / self._total_ratio)
        change[sets.is_event] += by_step[sets.time_of_event]
        return given_weights + self._weight * change


class AtHorizon:
    """Who had an event by a horizon, with weights that make up for those who were censored.

    The weights are the masses of the product-limit estimate. With no late entry, each is one over
    the Kaplan-Meier chance of not yet being censored. Rows that are `UnevenlyCensored` have each
    their own chance, and the product-limit estimate then deals only with late entry.

    Attributes
    ----------
    is_case, is_survivor
        Whether a row had an event of `cause` by the horizon, or was seen to reach it with none.
    is_reached
        Whether anyone was followed so far. If not, the `risk` is NaN.

    Examples
    --------
    >>> rows = EventTimes.of(np.array([1, 0, 1, 0]), time=np.arange(1.0, 5), entry=np.zeros(4))
    >>> known = AtHorizon(rows, 3.5)
    >>> known.risk, known.weights.tolist()
    (0.625, [1.0, 0.0, 1.5, 1.5])
    """

    def __init__(self, outcome: EventTimes, horizon: float, cause: int = 1) -> None:
        self._share = outcome.weight / outcome.weight.sum()
        curve = ProductLimit(outcome, horizon)
        is_event = curve.sets.is_event
        self.is_case = is_event & (outcome.y == cause)
        self.is_survivor = ~is_event & (outcome.time >= horizon) & (outcome.entered < horizon)
        self.is_reached = bool(self.is_survivor.any() or curve.survival[-1] < 1e-12)
        self._censoring = None
        if isinstance(outcome, UnevenlyCensored):
            self._censoring = Censoring(outcome, horizon)
            curve = ProductLimit(replace(outcome, weight=self._censoring.weights), horizon)

        self._curve = curve
        self._weight = curve.outcome.weight
        self._n_survivors = max(self._weight @ self.is_survivor, 1e-300)
        mass = self.is_survivor * curve.survival[-1] / self._n_survivors
        mass[is_event] = (curve.survival[:-1] / curve.n_at_risk)[curve.sets.time_of_event]
        self._mass = self._weight * mass
        self.risk = float(self._mass @ self.is_case) if self.is_reached else np.nan
        self.weights = self._weight * np.minimum(
            mass * self._weight.sum(), 1 / _LEAST_CHANCE_OBSERVED
        )

    def influence(self, given_weights: Array) -> Array:
        """Each row's whole influence on a statistic, from that with the `weights` held fixed."""
        curve = self._curve
        sets = curve.sets
        at_each_time = sets.of_events(given_weights)
        of_survivors = given_weights @ self.is_survivor
        after_each_time = at_each_time.sum() - np.cumsum(at_each_time) + of_survivors
        n_left = curve.n_at_risk - curve.n_events
        # An event lowers the survival, and so the weight of every row that is known later.
        by_event = np.divide(after_each_time, n_left, np.zeros(len(n_left)), where=n_left > 1e-9)
        # A row at risk raises it, and takes a share of the mass of that time's events.
        by_presence = (by_event * curve.n_events - at_each_time) / curve.n_at_risk
        change = sets.while_at_risk(by_presence)
        change[sets.is_event] -= by_event[sets.time_of_event]
        change[self.is_survivor] -= of_survivors / self._n_survivors
        whole = given_weights + self._weight * change
        return self._censoring.influence(whole) if self._censoring else whole

    @cached_property
    def risk_influence(self) -> Array:
        """Its squares add up to Greenwood's variance."""
        return self.influence(self._mass * self.is_case)

    @property
    def pseudo_values(self) -> Array:
        """A stand-in for each row's 0 or 1, with the mean and the variance of the `risk`.

        These are the infinitesimal jackknife's, after Andersen, Klein and Rosthøj (2003).
        """
        return self.risk + self.risk_influence / np.maximum(self._share, 1e-300)


def risk_curve(outcome: EventTimes, times: Array) -> Array:
    """The observed risk of the cause of interest, by each of some times."""
    if isinstance(outcome, UnevenlyCensored):
        return np.array([AtHorizon(outcome, time).risk for time in times])
    return ProductLimit(outcome).risk_at(times)


def evenly_censored(outcome: UnevenlyCensored, time: float) -> Array:
    """Weights under which the rows at risk at a time are as if all had been censored alike."""
    alike = replace(outcome, censoring_ratio=np.ones(len(outcome)))
    return outcome.weight * Censoring(alike, time).chance / Censoring(outcome, time).chance


def pseudo_values_within(outcome: EventTimes, bin: Array, horizon: float) -> Array:
    """Those of each bin by itself, since one bin may be followed for longer than another."""
    values = np.empty(len(outcome))
    for rows in pd.Series(bin).groupby(bin).indices.values():
        values[rows] = AtHorizon(outcome.take(np.asarray(rows)), horizon).pseudo_values
    return values
