"""Beside a time to an event: that time in another form, and the time and status of another event.

The time to recurrence is known no sooner than the time to death, and equals it wherever both were
censored together.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.inputs import sampled
from rowkin.checks.target_leakage import Leak
from rowkin.data.names import words_in_order
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.tasks.survival_metrics import event_times

_SAMPLE_ROWS = 5_000
# No honest input follows the time so closely, while rounding to coarser units keeps it above this.
_LEAKING_CORRELATION = 0.98
_FEWEST_ROWS = 20
# Equal in this share of the rows, at so many times, and so much oftener than by chance.
_LEAST_EQUAL_SHARE = 0.2
_FEWEST_EQUAL_TIMES = 8
_LEAST_EXCESS = 3
# Differences are tried among this many columns, dates first.
_MOST_SUBTRACTED = 40
# A status, and a competing one.
_MOST_STATUSES = 3
# Of the rows whose other time is earlier, and of the rest: the shares that may have its event.
_LEAST_FLAGGED_IF_EARLIER = 0.95
_MOST_FLAGGED_OTHERWISE = 0.25
_SIGNIFICANCE = 1e-6
_EVENT_WORD = re.compile(r"death|dead|died|event|cens(?!us)|relaps|recur|progress")
# "Prior relapse" is known at the start.
_EARLIER_WORD = re.compile(r"prior|prev|past|hist|hx|baseline|family")


def second_outcomes(problem: Problem) -> Iterator[Leak]:
    if "second_outcomes" not in problem.task.checks:
        return
    rows = sampled(len(problem.frame), _SAMPLE_ROWS)
    outcome = event_times(problem.outcome.take(rows))
    frame = problem.frame.iloc[rows].reset_index(drop=True)
    duration = pd.Series(outcome.time - outcome.entry)
    columns = sorted(problem.schema.columns, key=lambda column: column.kind != "date")
    numbers = frame[[column.name for column in columns if column.is_numeric]]

    reasons = {
        name: reason
        for name, cells in numbers.items()
        if (reason := _how_it_repeats(cells, pd.Series(outcome.time), duration))
    }
    other_times = numbers[list(reasons)].to_numpy()
    reasons |= _ends(numbers.drop(columns=list(reasons)).iloc[:, :_MOST_SUBTRACTED], duration)
    for name, cells in frame.drop(columns=list(reasons)).items():
        if 1 < cells.nunique() <= _MOST_STATUSES and (
            _goes_with(cells, other_times, outcome.time)
            or (_names_an_event(name) and (other_times.size or _implies(cells, outcome.y > 0)))
        ):
            reasons[name] = "it seems to say whether another event happened during follow-up"
    for name, reason in reasons.items():
        yield Leak((name,), reason, tells_label=False)


def _how_it_repeats(cells: pd.Series, time: pd.Series, duration: pd.Series) -> str | None:
    if cells.count() < _FEWEST_ROWS or cells.nunique() < _FEWEST_EQUAL_TIMES:
        return None
    is_equal = cells == time
    share = is_equal.sum() / cells.count()
    by_chance = cells.value_counts(normalize=True).mul(time.value_counts(normalize=True)).sum()
    is_frequent = share >= max(_LEAST_EQUAL_SHARE, _LEAST_EXCESS * by_chance)
    if is_frequent and cells[is_equal].nunique() >= _FEWEST_EQUAL_TIMES:
        return f"it equals the follow-up time in {share:.0%} of rows, as another event's time would"
    varies = duration[cells.notna()].nunique() > 1
    if varies and cells.corr(duration, "spearman") > _LEAKING_CORRELATION:
        return "it is the follow-up time in another form"
    return None


def _ends(numbers: pd.DataFrame, duration: pd.Series) -> dict[str, str]:
    """The dates or ages at the end of follow-up: those that exceed another column by its length."""
    values = np.column_stack([numbers, duration])
    covariance = pd.DataFrame(values).cov(_FEWEST_ROWS).to_numpy()
    variance = np.diag(covariance)
    of_difference = variance[:-1, None] + variance[:-1] - 2 * covariance[:-1, :-1]
    with_duration = covariance[:-1, -1:] - covariance[-1, :-1]
    bar = _LEAKING_CORRELATION * np.sqrt(np.maximum(of_difference, 0) * variance[-1])
    found: dict[str, str] = {}
    for end, start in np.argwhere((with_duration > bar) & (bar > 0)):
        # Columns with gaps have their covariances from different rows, so each pair is checked.
        pair = np.column_stack([values[:, end] - values[:, start], duration])
        if pd.DataFrame(pair).corr(min_periods=_FEWEST_ROWS).iloc[0, 1] > _LEAKING_CORRELATION:
            reason = f"less {numbers.columns[start]!r}, it gives the follow-up time"
            found.setdefault(numbers.columns[end], reason)
    return found


def _goes_with(cells: pd.Series, other_times: Array, time: Array) -> bool:
    """Whether one of its values marks the rows in which another time comes before the end."""
    for other in other_times.T:
        is_earlier = other < time
        if _FEWEST_ROWS <= is_earlier.sum() <= len(time) - _FEWEST_ROWS:
            is_flagged = cells.isin(cells[is_earlier].mode()[:1]).to_numpy()
            if (
                is_flagged[is_earlier].mean() >= _LEAST_FLAGGED_IF_EARLIER
                and is_flagged[~is_earlier].mean() <= _MOST_FLAGGED_OTHERWISE
            ):
                return True
    return False


def _names_an_event(name: str) -> bool:
    words = " ".join(words_in_order(name))
    return bool(_EVENT_WORD.search(words)) and not _EARLIER_WORD.search(words)


def _implies(cells: pd.Series, is_event: Array) -> bool:
    """Whether one of its values comes only with an event, as death does with "relapse or death"."""
    by_value = pd.Series(is_event).groupby(cells, observed=True).agg(["all", "size"])
    sizes = by_value["size"][by_value["all"]].to_numpy(float)
    return bool((is_event.mean() ** sizes < _SIGNIFICANCE).any())
