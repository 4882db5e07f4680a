"""Carry a model's drift beyond the last training time, as far as its own history supports.

Trees and tables stay flat beyond their training rows, and a line never stops. Neither is a
forecast. So the drift that is left once the other inputs are allowed for is summed up by period,
a few simple forecasts of it are tried from several earlier origins, and the best one is used. A few
years give too few origins, so there a line is taken if its slope stands out.

References
----------
Tashman (2000). Out-of-sample tests of forecasting accuracy: an analysis and review. International
Journal of Forecasting 16.
"""

from typing import NamedTuple

import numpy as np

from rowkin.families import Family
from rowkin.models import totals
from rowkin.predictors.base import Predictor, Trend
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.prepare.rounding import latest_value
from rowkin.records import Array
from rowkin.tasks import Task

# Enough for a dozen origins, and few enough that each period's level means something.
_MOST_PERIODS = 24
# A forecast is tried this far ahead, as a share of all periods: about a study's test part.
_HORIZON = 0.25
# On a log or logit scale, a longer Newton step is no longer to be trusted.
_LONGEST_STEP = 1.0
# A few events that happen to be early or late would send the odds off without bound.
_FEWEST_EVENTS = 10
# Enough rows to read a model's own slope, which for most models is the same in every row.
_ROWS_PROBED = 200
# A slope is believed if its square passes its variance this many times, as noise does once in 25.
_LEAST_SLOPE_STATISTIC = 4
# With fewer periods than this, too few origins are left to overrule that test.
_FEWEST_PERIODS_TO_TRY = 8
# In chi-squared, for each period ahead: a smaller gain in forecasting may well be the rows' luck.
_LEAST_GAIN = 6


class _Line(NamedTuple):
    """A level at time zero, and its change for each unit of time."""

    level: Array
    slope: Array


class _History(NamedTuple):
    """One output's drift: each period's mean time, its level, and the precision of that."""

    time: Array
    level: Array
    precision: Array

    def take(self, periods: slice) -> _History:
        return _History(*(each[periods] for each in self))

    def latest(self, share: float, *, fewest: int) -> _History:
        return self.take(slice(-max(round(share * len(self.time)), fewest), None))

    def mean(self, values: Array) -> Array:
        return np.average(values, weights=self.precision)


class _Forecast(NamedTuple):
    """The shares of the latest periods from which a level and a slope are taken.

    The origins overlap, so luck can win a little. A forecast is believed only if its error is
    under `error_to_beat` times that of the best simpler one.
    """

    level_share: float
    slope_share: float
    error_to_beat: float = 0.8

    def line(self, history: _History) -> _Line:
        slope = np.zeros(())
        if self.slope_share:
            used = history.latest(self.slope_share, fewest=2)
            centred = used.time - used.mean(used.time)
            slope = used.mean(centred * used.level) / used.mean(centred**2)
        used = history.latest(self.level_share, fewest=1)
        return _Line(used.mean(used.level - slope * used.time), slope)


_NO_DRIFT = _Forecast(level_share=1, slope_share=0)
_ONE_LINE = _Forecast(level_share=1, slope_share=1)
# Simplest first: one line; the recent level; that with the long slope; and a recent line.
_FORECASTS = (
    _ONE_LINE,
    _Forecast(level_share=1 / 4, slope_share=0),
    _Forecast(level_share=1 / 4, slope_share=1),
    # A slope from few periods goes furthest astray where it is wrong.
    _Forecast(level_share=1 / 3, slope_share=1 / 3, error_to_beat=0.5),
)


class _Drift(NamedTuple):
    """Sums over the rows, under a model and under the same with every row at the last time.

    Attributes
    ----------
    by_period
        For each output, and in each period: the Hessian, the gradient, and the Hessian times the
        model's own effect of time and times the time.
    n_moved
        How many predictions the time changes.
    """

    by_period: Array
    noise: Array
    n_events: int
    n_moved: int
    total_at_last: Array
    volume: float


def later_trend(predictor: Predictor, rows: Rows, task: Task, index: int) -> Trend | None:
    """What to add after the training rows, whose time is the feature at `index`."""
    time = rows.outline(index)
    if not np.ptp(time):
        return None
    start = latest_value(time)
    family = task.family
    outputs = slice(family.n_outputs)
    edges = np.quantile(time, np.linspace(0, 1, _MOST_PERIODS + 1)[1:-1], method="lower")
    drift = rows.sum(_drift, predictor, task, index, edges=edges, start=start, last=time.max())
    ignores_time = not drift.n_moved
    if drift.n_events < _FEWEST_EVENTS:
        level = totals.null_predictor(rows, family) - drift.total_at_last / drift.volume
        wanted = _Line(level, slope=np.zeros(family.n_outputs))
        drifts = False
    else:
        histories = _histories(drift, family.for_mean(), len(rows))
        forecasts = [_best_forecast(history) for history in histories]
        lines = [each.line(history) for each, history in zip(forecasts, histories, strict=True)]
        wanted = _Line(*np.array(lines).T)
        drifts = set(forecasts) != {_NO_DRIFT}
    if ignores_time and not drifts:
        return None
    own = _own_line(predictor, rows.features.values, time, index, start)
    return Trend(
        base=np.zeros(family.n_outputs),
        index=index,
        start=start,
        step=wanted.level - own.level[outputs],
        slope=wanted.slope - own.slope[outputs],
    )


def _at_time(predictor: Predictor, values: Array, index: int, time: float) -> Array:
    """The linear predictor, were every row at this time."""
    moved = values.copy(order="F")
    moved[:, index] = time
    return predictor.linear_predictor(moved)


def _drift(
    part: Part,
    predictor: Predictor,
    task: Task,
    index: int,
    *,
    edges: Array,
    start: float,
    last: float,
) -> _Drift:
    outcome = part.outcome
    family = task.family.for_mean()
    outputs = slice(task.family.n_outputs)
    at_last = _at_time(predictor, part.values, index, last)[:, outputs]
    now = predictor.linear_predictor(part.values)[:, outputs]
    gradients, hessians = family.gradient_hessian(outcome, now)
    time = part.column(index)
    period = np.searchsorted(edges, time)
    terms = (hessians, gradients, hessians * (now - at_last), hessians * (time - start)[:, None])
    by_period = [[np.bincount(period, each, _MOST_PERIODS) for each in term.T] for term in terms]
    return _Drift(
        by_period=np.swapaxes(by_period, 0, 1),
        noise=family.noise_totals(outcome, gradients, hessians),
        n_events=task.events(outcome).sum(),
        n_moved=int(np.count_nonzero(now != at_last)),
        total_at_last=outcome.volume @ at_last,
        volume=outcome.volume.sum(),
    )


def _histories(drift: _Drift, family: Family, n_rows: int) -> list[_History]:
    """For each output, the model's own effect of time plus what it has left unexplained."""
    dispersion = family.dispersion_from(drift.noise, n_rows)
    histories = []
    for sums in drift.by_period:
        precision, gradient, own, time = sums[:, sums[0] > 0]
        residual = gradient / precision
        if family.scale.is_multiplicative:
            residual = residual.clip(-_LONGEST_STEP, _LONGEST_STEP)
        level = own / precision + residual
        histories.append(_History(time / precision, level, precision / dispersion))
    return histories


def _best_forecast(history: _History) -> _Forecast:
    best = _NO_DRIFT
    if _has_slope(history):
        if len(history.time) < _FEWEST_PERIODS_TO_TRY:
            return _ONE_LINE
        best = min(_NO_DRIFT, _ONE_LINE, key=lambda each: _error(each, history))
    luck = _LEAST_GAIN * _horizon(history)
    for forecast in _FORECASTS:
        to_beat = _error(best, history)
        if _error(forecast, history) < min(forecast.error_to_beat * to_beat, to_beat - luck):
            best = forecast
    return best


def _has_slope(history: _History) -> bool:
    """Whether a line stands out from the rows' noise, and from the periods' scatter around it."""
    n_periods = len(history.time)
    if n_periods < 2:
        return False
    line = _ONE_LINE.line(history)
    fitted = line.level + line.slope * history.time
    scatter = history.precision @ (history.level - fitted) ** 2
    explained = history.precision @ (fitted - history.mean(fitted)) ** 2
    # One made-up period of ordinary scatter steadies an estimate from very few.
    noise = max((scatter + 1) / (n_periods - 1), 1)
    return bool(explained > _LEAST_SLOPE_STATISTIC * noise)


def _horizon(history: _History) -> int:
    return max(round(_HORIZON * len(history.time)), 1)


def _error(forecast: _Forecast, history: _History) -> float:
    """The squared error of forecasts from each origin in the later half of the history."""
    n_periods = len(history.time)
    horizon = _horizon(history)
    total = 0.0
    for origin in range(max(n_periods // 2, 2), n_periods):
        line = forecast.line(history.take(slice(origin)))
        ahead = history.take(slice(origin, origin + horizon))
        total += ahead.precision @ (ahead.level - line.level - line.slope * ahead.time) ** 2
    return total


def _own_line(predictor: Predictor, values: Array, time: Array, index: int, start: float) -> _Line:
    """What the model does by itself after the last training time, with time zero at `start`."""
    last = time.max()
    ahead = _HORIZON * np.ptp(time)
    probed = values[:: len(values) // _ROWS_PROBED + 1]
    at_last, near, far = (
        _at_time(predictor, probed, index, last + steps * ahead).mean(axis=0) for steps in range(3)
    )
    slope = (far - near) / ahead
    return _Line(near - at_last - slope * (last + ahead - start), slope)
