"""Cut follow-up into pieces, and settle the horizons. No time that is kept is one row's own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rowkin.errors import DataError, OptionError, require
from rowkin.families import Hazards
from rowkin.families.incidence import EventTimes, ProductLimit
from rowkin.records import Array
from rowkin.spelling import option

# A baseline of more pieces would be no nearer to Breslow's, and each is a column of every
# prediction.
_MOST_PIECES = 20
# Each cause has its own columns, so that many causes get fewer pieces.
_MOST_PIECES_OF_ALL_CAUSES = 64
_EVENTS_A_PIECE = 15
# A knot gives way to a horizon that lies within so many events of it.
_FEWEST_EVENTS_BESIDE_A_HORIZON = 5
# The curves end where the number still at risk falls from the first of these to the second.
_LAST_AT_RISK = (10, 5)
# Ranges of the share of events that have happened. The latest comes first, as the prediction: where
# effects change, the hazard over most of the follow-up ranks rows better than that of its start.
_USUAL_HORIZONS = ((0.7, 0.9), (0.4, 0.6), (0.15, 0.3))
_MOST_DIGITS = 15


def roundest(low: float, high: float) -> float:
    """The number of the fewest digits from `low` to `high`, where a last 5 counts as half a digit.

    >>> roundest(412, 655), roundest(612, 655), roundest(0.31, 0.38), roundest(7, 7)
    (500.0, 650.0, 0.35, 7.0)
    """
    if high <= 0:
        return 0.0
    low = low if low > 0 else high / 2
    largest = int(np.floor(np.log10(high)))
    for exponent in range(largest + 1, largest - _MOST_DIGITS, -1):
        for step in (10.0**exponent, 10.0**exponent / 2):
            number = round(float(np.floor(high / step + 1e-9) * step), 1 - exponent)
            if low <= number <= high:
                return number
    return float(high)


def spelled(time: float) -> str:
    return np.format_float_positional(time, trim="-")


def parse_horizons(names: Sequence[str], last: float, what_ends: str) -> list[float]:
    """The horizons as numbers, none of them beyond `last`."""
    horizons = []
    for name in names:
        try:
            horizon = float(name)
        except ValueError:
            horizon = np.nan
        require(
            horizon > 0,
            f"{option('horizon')} must be a number above zero, in the units of the follow-up time, "
            f"not {name!r}.",
        )
        require(
            horizon <= last,
            f"{option('horizon')} {name} lies beyond the follow-up: {what_ends} {last:g}, and "
            "nothing is known of the risk after that. Choose an earlier one.",
        )
        require(horizon not in horizons, f"{option('horizon')} {name} is given twice.")
        horizons.append(horizon)
    return horizons


def usual_horizons(outcome: EventTimes) -> tuple[str, ...]:
    """Round times by which most, about half and about a quarter of the events have happened."""
    times = np.sort(outcome.time[(outcome.y == 1) & (outcome.time > 0)])
    horizons = [_round_time(times, shares) for shares in _USUAL_HORIZONS]
    if (end := _end(outcome)) >= times[0]:
        horizons = [min(horizon, end) for horizon in horizons]
    return tuple(dict.fromkeys(map(spelled, horizons)))


def learn_pieces(outcome: EventTimes, horizon_names: Sequence[str], n_causes: int) -> Hazards:
    """The family of some possible rows, with a knot at each horizon."""
    horizons = parse_horizons(horizon_names, outcome.time.max(), "the longest is")
    first_event = outcome.time[outcome.y == 1].min()
    start = _start(outcome)
    if horizons[0] < first_event or min(horizons) <= start:
        name = horizon_names[0 if horizons[0] < first_event else int(np.argmin(horizons))]
        raise OptionError(
            f"No event had happened by the {option('horizon')} of {name}, so there is no risk to "
            f"learn. Give it in the units of the follow-up time, whose median is "
            f"{np.median(outcome.time):.3g}."
        )
    end = max(_end(outcome), *horizons)
    event_times = np.sort(outcome.time[(outcome.y > 0) & (outcome.time <= end)])
    most_pieces = min(_MOST_PIECES, _MOST_PIECES_OF_ALL_CAUSES // n_causes)
    inner = _inner_knots(event_times, horizons, most_pieces)
    knots = np.unique([start, *(knot for knot in inner if start < knot < end), *horizons, end])
    survival = np.maximum(ProductLimit(outcome).survival_at(knots[1:]), 1 / len(outcome))
    # A slight slope keeps it rising through a piece with no event.
    reference = -np.log(survival) + np.arange(1, len(knots)) / len(knots) / len(outcome)
    return Hazards(
        knots=tuple(knots.tolist()),
        horizon=horizons[0],
        reference=(0.0, *reference.tolist()),
        resolution=_resolution(outcome.time),
        n_causes=n_causes,
    )


def require_events(outcome: EventTimes, target: str) -> None:
    if not ((outcome.y == 1) & (outcome.time > 0)).any():
        raise DataError(
            f"{target!r} has no event with a follow-up time above zero, so there is nothing to "
            f"learn. Check the column that {option('follow_up')} names."
        )


def _start(outcome: EventTimes) -> float:
    """Zero or, where everyone enters late, a round time just before the first of them."""
    first = outcome.entry.min()
    margin = (np.median(outcome.time) - first) / _MOST_PIECES
    return roundest(first - margin, first) if first > margin else 0.0


def _end(outcome: EventTimes) -> float:
    n_rows = len(outcome)
    # A tiny table's curves still reach its median.
    return _round_time(np.sort(outcome.time), np.maximum(1 - np.array(_LAST_AT_RISK) / n_rows, 0.5))


def _round_time(times: Array, shares: Any) -> float:
    """A round number between two quantiles of sorted times, and never between fewer than three."""
    first, last = (np.array(shares) * len(times)).astype(int)
    if last - first < 2:
        first, last = max(first - 1, 0), last + 1
    return roundest(times[first], times[min(last, len(times) - 1)])


def _inner_knots(event_times: Array, horizons: Sequence[float], most_pieces: int) -> list[float]:
    """Round times that share the events out about evenly."""
    n_pieces = int(np.clip(len(event_times) // _EVENTS_A_PIECE, 2, most_pieces))
    at_horizons = np.searchsorted(event_times, horizons, "right")
    knots = []
    for number in range(1, n_pieces):
        shares = (number + np.array([-1, 1]) / 4) / n_pieces
        knot = _round_time(event_times, shares)
        between = np.abs(at_horizons - np.searchsorted(event_times, knot, "right"))
        if between.min() >= _FEWEST_EVENTS_BESIDE_A_HORIZON:
            knots.append(knot)
    return knots


def _resolution(times: Array) -> float:
    gaps = np.diff(np.unique(times))
    return float(f"{np.median(gaps):.2g}") if len(gaps) else 0.0
