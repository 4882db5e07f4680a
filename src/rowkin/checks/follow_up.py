"""A time to an event or to the end of observation, which is known only with the outcome.

Events happen from the start, and observation ends later: for all at once, or after some least time.
Where that shape is blurred, as by early drop-outs, the column's name must bear it out.
"""

import re
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, expit, ndtri
from scipy.stats import rankdata

from rowkin.checks.inputs import sampled
from rowkin.data.names import words_in_order
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.seeding import generator

_FOLLOW_UP_NAME = re.compile(
    r"follow ?up|\b(fu|fup|futime|lenfol|tte|os|dfs|pfs|rfs|efs)\b|surv(?!e|ivor)|censor"
    r"|^(?=.*(time|day|week|month|year)).*(\bobs|follow|at risk|(in|on) study)"
    r"|\b(time|days|weeks|months|years) (to|until) (event|death|relapse|recurrence|failure)"
)
# In "commute time" or "years employed", the other word tells that it is something else.
_BARE_TIME_NAME = re.compile(r"[a-z]?times?|t|(time )?(in )?(days|weeks|months|years)")
_SHORT_TIME_NAME = re.compile(r"[a-z]{0,4}times?|time[a-z]{0,3}|t")
_DURATION_NAME = re.compile(r"time|\b(dur|length|tenure|spell|day|week|month|year|yr)")
_EVENT_NAME = re.compile(
    r"status|event|death|dead|died|alive|mort|surviv|cens(?!us)|relaps|recur|fail|progress"
)
# Only a study of times to an event has such a target.
_CENSORING_NAME = re.compile(r"cens(?!us)|^delta")

# An event, its absence and perhaps a competing one.
_MOST_OUTCOMES = 3
_SAMPLE_ROWS = 20_000
_FEWEST_ROWS_AN_OUTCOME = 5
_FEWEST_TIMES = 8
# A term that was agreed in advance, as a loan's is, takes fewer values than this.
_FEWEST_OBSERVED_TIMES = 15
# Each pair of dates is tried as a start and an end.
_MOST_DATES = 6
# The end of the range is a high quantile, so that one slip does not set it.
_END_QUANTILE = 0.99
# The first events come within this share of the range, as an age or a blood pressure would not.
_EARLY = 0.15
# For each column and each outcome, so it is strict.
_SIGNIFICANCE = 1e-4

# A fixed term: most of the others reach the very end, and hardly any event does.
_LEAST_SHARE_AT_END = 0.5
_MOST_EVENTS_AT_END = 0.05
# A grade that tells the classes apart piles them up at both of its ends. A hazard seldom does.
_MOST_EVENTS_AT_START = 0.4
# A least time: it is a good part of the range, and events go on after it.
_LEAST_FLOOR = 0.15
_LEAST_EVENTS_AFTER_FLOOR = 0.1
_LEAST_SHARE_OF_RUNS = 0.5
# A steady hazard puts half of the earlier events in the first half of that time. This allows for
# a rising one, but not for the tail of a bell curve.
_LEAST_IN_FIRST_HALF = 0.3
_NEWTON_STEPS = 8
# The same after drop-outs: the shares of them that are tried, and the stretch seen on each side.
_DROP_OUT_SHARES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)
_WINDOW = 0.25
_LEAST_JUMP = 3
_JUMP_SIGNIFICANCE = 1e-3
_STEADY = 0.9
# A blurred shape: events come clearly sooner, and few of the others leave early.
_CLEARLY_SOONER = 0.7
_SOONER = 0.55
_MOST_EARLY_EXITS = 0.08
# Of the range. A normal or a gamma distribution has its upper quartile lower.
_LEAST_UPPER_QUARTILE = 0.7
# The 1% point of Kolmogorov's distribution.
_KOLMOGOROV_LIMIT = 1.63
# Rounding, and an end that is only a quantile, put even a flat column this far out.
_ROUNDING_OF_RANGE = 0.02


class FollowUp(NamedTuple):
    """A column that seems to be a follow-up time, and why. `start` is set if it holds dates."""

    name: str
    reason: str
    start: str | None = None


class _Times(NamedTuple):
    """The times of the rows with one outcome, and of all others, as shares of their range."""

    events: Array
    others: Array


def follow_up_times(problem: Problem) -> Iterator[FollowUp]:
    y = problem.outcome.y
    n_outcomes = len(problem.task.classes)
    # With the follow-up as its exposure, an event is a count. A second such time still leaks.
    is_event_count = problem.exposure is not None and np.isin(y, (0, 1)).all()
    if not (2 <= n_outcomes <= _MOST_OUTCOMES or is_event_count):
        return
    rows = sampled(len(y), _SAMPLE_ROWS)
    outcomes = y[rows]
    target_names = " ".join([problem.task.target, *problem.task.classes]).lower()
    dates: dict[str, Array] = {}
    for column in problem.schema.columns:
        if column.kind == "date" and len(dates) < _MOST_DATES:
            dates[column.name] = problem.frame[column.name].to_numpy()[rows]
        elif column.kind == "number":
            splits = _by_outcome(problem.frame[column.name].to_numpy()[rows], outcomes)
            reason = _by_shape(splits) or _by_name(column.name, splits, target_names)
            if reason:
                yield FollowUp(column.name, reason)
    yield from _last_dates(dates, outcomes)


def _last_dates(dates: dict[str, Array], outcomes: Array) -> Iterator[FollowUp]:
    found = {}
    for start, end in permutations(dates, 2):
        splits = _by_outcome(dates[end] - dates[start], outcomes)
        if reason := _by_shape(splits) or _by_name(end, splits, target_names=""):
            found[end] = FollowUp(end, reason, start)
    yield from found.values()


def _by_outcome(values: Array, outcomes: Array) -> list[_Times]:
    """The times, for each outcome that could be the event: they must start near zero."""
    is_known = np.isfinite(values)
    values = values[is_known]
    outcomes = outcomes[is_known]
    if len(np.unique(values)) < _FEWEST_TIMES or values.min() < 0:
        return []
    end = np.quantile(values, _END_QUANTILE, method="higher")
    # A column that is mostly zero is an amount.
    if np.median(values) == 0:
        return []
    splits = [
        _Times(values[outcomes == outcome] / end, values[outcomes != outcome] / end)
        for outcome in np.unique(outcomes)
    ]
    return [
        times
        for times in splits
        if min(map(len, times)) >= _FEWEST_ROWS_AN_OUTCOME and times.events.min() <= _EARLY
    ]


def _by_shape(splits: list[_Times]) -> str | None:
    if any(map(_has_fixed_term, splits)):
        return "most rows of one outcome reach the same end, and the other outcome comes before it"
    if any(map(_has_least_time, splits)):
        return "one outcome occurs from the start, and the other only after a least time"
    return None


def _has_fixed_term(times: _Times) -> bool:
    reach_end = np.mean(times.others == 1) >= _LEAST_SHARE_AT_END
    come_before = np.mean(times.events >= 1) <= _MOST_EVENTS_AT_END
    are_spread = len(np.unique(times.events)) >= _FEWEST_TIMES
    is_scale = np.mean(times.events == times.events.min()) > _MOST_EVENTS_AT_START
    return bool(reach_end and come_before and are_spread and not is_scale)


def _has_least_time(times: _Times) -> bool:
    """Whether the others begin abruptly. Along a strong predictor they would come in gradually."""
    floor = times.others.min()
    early = times.events[times.events < floor]
    later = times.events[times.events >= floor]
    go_on = len(later) >= _LEAST_EVENTS_AFTER_FLOOR * len(times.events)
    if floor < _LEAST_FLOOR or not go_on:
        return False
    if len(np.unique(early)) < _FEWEST_TIMES or not _are_interleaved(later, times.others):
        return False
    if np.mean(early < floor / 2) < _LEAST_IN_FIRST_HALF:
        return False
    # Were the later rows' trend to go on below the floor, how likely would only events be there?
    intercept, slope = _logistic_trend(later, times.others)
    log_probability = -np.logaddexp(0, -(intercept + slope * early)).sum()
    return bool(log_probability < 2 * np.log(_SIGNIFICANCE))


def _has_closing_window(times: _Times) -> bool:
    """As a least time, but with some drop-outs before it.

    Where a study begins to close, the exits come on top of events that go on as before. Along a
    predictor, one outcome takes the other's place instead.
    """
    events, others = times
    if not _is_bounded(others) or np.mean(others <= _EARLY) > _EARLY:
        return False
    for start in np.quantile(others, _DROP_OUT_SHARES):
        edges = start + _WINDOW * np.array([-1, 0, 1])
        events_before, events_after = np.histogram(events, edges)[0]
        others_before, others_after = np.histogram(others, edges)[0]
        n_before = events_before + others_before
        n_after = events_after + others_after
        exits_set_in = others_after >= _LEAST_JUMP * max(
            int(others_before), _FEWEST_ROWS_AN_OUTCOME
        )
        events_go_on = _LEAST_JUMP * events_after >= events_before >= _FEWEST_ROWS_AN_OUTCOME
        rows_jump = bdtr(n_before, n_before + n_after, 0.5) < _JUMP_SIGNIFICANCE
        # A steady hazard gives as many events in the first half of the time as in the second.
        start_at_once = 2 * np.mean(events < start / 2) >= _STEADY * np.mean(events < start)
        if start > _WINDOW and exits_set_in and events_go_on and rows_jump and start_at_once:
            are_interleaved = _are_interleaved(events[events >= start], others[others >= start])
            return are_interleaved and _come_sooner(times, _CLEARLY_SOONER)
    return False


def _are_interleaved(events: Array, others: Array) -> bool:
    """A code or a clock, along which the outcomes come in blocks, has far fewer runs."""
    times = np.concatenate([events, others])
    # Tied rows are taken in random order.
    order = np.lexsort([generator(0).random(len(times)), times])
    n_changes = np.count_nonzero(np.diff(order < len(events)))
    expected = 2 * len(events) * len(others) / len(times)
    return bool(n_changes >= _LEAST_SHARE_OF_RUNS * expected)


def _logistic_trend(events: Array, others: Array) -> Array:
    """The intercept and slope of the log odds of an event, by Newton's method."""
    times = np.concatenate([events, others]).clip(max=1)
    is_event = np.arange(len(times)) < len(events)
    design = np.column_stack([np.ones(len(times)), times])
    coefficients = np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        probability = expit(design @ coefficients)
        hessian = design.T * (probability * (1 - probability)) @ design
        coefficients += np.linalg.pinv(hessian) @ (design.T @ (is_event - probability))
    return coefficients


def _by_name(name: str, splits: list[_Times], target_names: str) -> str | None:
    """The less that a name says, the more the values must."""
    if not splits:
        return None
    spaced = " ".join(words_in_order(name))
    is_duration = _DURATION_NAME.search(spaced)
    is_event = _EVENT_NAME.search(target_names)
    if _FOLLOW_UP_NAME.search(spaced) or (is_duration and _CENSORING_NAME.search(target_names)):
        return "it starts near zero, and is named like one"
    times = np.concatenate(splits[0])
    if len(np.unique(times)) < _FEWEST_OBSERVED_TIMES:
        return None
    if is_event and _BARE_TIME_NAME.fullmatch(spaced):
        return "it starts near zero, and is named like one"
    if _SHORT_TIME_NAME.fullmatch(spaced) and any(map(_has_early_events, splits)):
        return "it is named like one, and one outcome comes sooner"
    if not (is_duration or is_event) or _is_flat(times):
        return None
    if any(_has_blurred_floor(each) or _has_closing_window(each) for each in splits):
        return "one outcome occurs from the start, and the other seldom comes early"
    return None


def _has_early_events(times: _Times) -> bool:
    are_early = np.mean(times.events <= _EARLY) >= 2 * np.mean(times.others <= _EARLY)
    return bool(are_early) and _come_sooner(times, _SOONER)


def _is_flat(times: Array) -> bool:
    """Any evenly spread predictor has the blurred shape. Events and exits seldom add up to that."""
    distance = np.abs(np.sort(times).clip(max=1) - np.linspace(0, 1, len(times))).max()
    return bool(distance < _ROUNDING_OF_RANGE + _KOLMOGOROV_LIMIT / np.sqrt(len(times)))


def _has_blurred_floor(times: _Times) -> bool:
    seldom_early = np.mean(times.others <= _EARLY) <= _MOST_EARLY_EXITS
    start_at_once = np.mean(times.events <= _EARLY) >= _EARLY
    go_on = np.mean(times.events > 0.5) >= _LEAST_EVENTS_AFTER_FLOOR
    is_shaped = seldom_early and start_at_once and go_on and _is_bounded(times.others)
    return bool(is_shaped) and _come_sooner(times, _CLEARLY_SOONER)


def _is_bounded(exits: Array) -> bool:
    """A study closes, so the times of those who are still in it have no long tail."""
    return bool(np.quantile(exits, 0.75) >= _LEAST_UPPER_QUARTILE)


def _come_sooner(times: _Times, least_auc: float) -> bool:
    """By Mann and Whitney's test, and by at least this probability for a pair of rows."""
    n_events, n_others = map(len, times)
    ranks = rankdata(np.concatenate(times))
    auc = (ranks[n_events:].mean() - (n_others + 1) / 2) / n_events
    standard_error = np.sqrt((n_events + n_others + 1) / (12 * n_events * n_others))
    return bool(auc >= least_auc and (0.5 - auc) / standard_error < ndtri(_SIGNIFICANCE))
