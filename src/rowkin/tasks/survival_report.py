"""What the report of a time to an event shows: each horizon, and the curves of risk groups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rowkin.families import Hazards
from rowkin.families.incidence import AtHorizon, EventTimes, risk_curve
from rowkin.outcome import OutOfFold
from rowkin.records import Array
from rowkin.stats.intervals import Estimate, Scores, Statistic, estimate
from rowkin.stats.ranking import equal_bins
from rowkin.stats.repeats import estimates
from rowkin.tasks.follow_up import roundest
from rowkin.tasks.reports import RiskGroupCurves
from rowkin.tasks.survival_metrics import event_times, horizon_statistics

# Tenths are the custom, but a bin needs events for its interval to be worth reading.
_MOST_BINS = 10
_EVENTS_A_BIN = 20
_GROUP_NAMES = {
    1: ("all",),
    2: ("lower half", "upper half"),
    3: ("lowest third", "middle third", "highest third"),
    4: ("lowest quarter", "second quarter", "third quarter", "highest quarter"),
}
# A curve ends where fewer are at risk, since its steps would then be those of single rows.
_FEWEST_AT_RISK = 5
_MOST_TICKS = 6


def observed_risk(outcome: EventTimes, horizon: float, cause: int = 1) -> Estimate:
    known = AtHorizon(outcome, horizon, cause)
    statistic = Statistic(
        known.risk, known.risk_influence, "share", int(np.count_nonzero(known.weights))
    )
    return estimate([statistic], [outcome.group])


def horizon_scores(
    family: Hazards, repeats: Sequence[OutOfFold], horizon: float, cause: int
) -> Scores:
    return estimates(lambda each: horizon_statistics(family, each, horizon, cause), repeats)


def calibration_at(family: Hazards, predicted: OutOfFold, horizon: float) -> pd.DataFrame:
    """The Aalen-Johansen risk in bins of rising predicted risk, with 95% intervals."""
    outcome = event_times(predicted.outcome)
    risk = family.risks(predicted.linear_predictor, [horizon])[:, 0]
    n_events = np.sum((outcome.y == 1) & (outcome.time <= horizon))
    bin = equal_bins(risk, outcome.weight, int(np.clip(n_events // _EVENTS_A_BIN, 2, _MOST_BINS)))
    rows = []
    for number in np.unique(bin):
        is_member = bin == number
        actual = observed_risk(outcome.take(is_member), horizon)
        expected = np.average(risk[is_member], weights=outcome.weight[is_member])
        rows.append((is_member.sum(), actual.value, actual.low, actual.high, expected))
    table = pd.DataFrame(rows, columns=["rows", "actual", "low", "high", "expected"])
    return table[table["rows"] >= _FEWEST_AT_RISK]


def risk_group_curves(
    family: Hazards, predicted: OutOfFold, *, x_label: str, y_label: str
) -> RiskGroupCurves:
    """Observed and predicted curves, read off at round times alone."""
    outcome = event_times(predicted.outcome)
    knots = _knots_reached(family, outcome)
    ticks = _ticks(knots[0], knots[-1])
    # Late pieces are long, and a group may run out of rows within one.
    times = np.union1d(knots, np.append(ticks, (ticks[1:] + ticks[:-1]) / 2).round(12))
    risk = family.inverse_link(predicted.linear_predictor)[:, 0]
    n_groups = int(np.clip(np.sum(outcome.y == 1) // _EVENTS_A_BIN, 2, len(_GROUP_NAMES)))
    group = np.unique(equal_bins(risk, outcome.weight, n_groups), return_inverse=True)[1]
    # Tied risks may fill fewer groups than were asked for, and unevenly.
    numbered = [f"group {number + 1}" for number in range(group.max() + 1)]
    names = _GROUP_NAMES[len(numbered)] if len(numbered) in (1, n_groups) else numbered
    observed, expected, at_risk = {}, {}, {}
    for number, name in enumerate(names):
        rows = outcome.take(group == number)
        is_shown = times <= np.sort(rows.time)[-_FEWEST_AT_RISK:][0]
        curve = np.append(0, risk_curve(rows, times[1:]))
        observed[name] = np.where(is_shown & (len(rows) >= _FEWEST_AT_RISK), curve, np.nan)
        risks = family.risks(predicted.linear_predictor[group == number], times)
        expected[name] = np.where(is_shown, np.average(risks, 0, rows.weight), np.nan)
        at_risk[name] = [_count_at_risk(rows, tick) for tick in ticks]
    return RiskGroupCurves(
        title="Curves by risk group",
        observed=pd.DataFrame(observed, times),
        expected=pd.DataFrame(expected, times),
        at_risk=pd.DataFrame(at_risk, ticks),
        x_label=x_label,
        y_label=y_label,
        caption="Held-out rows, grouped by their predicted risk. Solid lines are what happened, "
        "dashed ones what was predicted: the groups should lie apart, and each pair together. The "
        "numbers still at risk stand below.",
    )


def _knots_reached(family: Hazards, outcome: EventTimes) -> Sequence[float]:
    """A later cohort may be followed for far less time than the model's curves run."""
    end = np.sort(outcome.time)[-_FEWEST_AT_RISK:][0]
    last = max(int(np.searchsorted(family.knots, end)), 1)
    return family.knots[: last + 1]


def _ticks(start: float, end: float) -> Array:
    span = end - start
    step = roundest(span / (_MOST_TICKS - 1), span / (_MOST_TICKS - 2.5))
    return step * np.arange(np.ceil(start / step), np.floor(end / step) + 1)


def _count_at_risk(outcome: EventTimes, time: float) -> str:
    count = np.sum((outcome.entry <= time) & (outcome.time >= time))
    return f"<{_FEWEST_AT_RISK}" if 0 < count < _FEWEST_AT_RISK else f"{count:,}"
