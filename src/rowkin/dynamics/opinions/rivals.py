"""The explanations of changing opinions that need no influence, as one state-space model.

An actor's opinion x has a velocity v, and takes a random step u::

    x' = x + v + u        v' = v - reversion * (v + u)

That is a pull towards a source of the actor's own, at x + v / reversion. With no velocity it is
a random walk, and with no steps either the opinion is fixed. The model sees no meeting. It is
fitted by a Kalman filter, and smoothed by the backward recursion of de Jong (1989).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.optimize import minimize

from rowkin.dynamics.opinions.readings import Readings
from rowkin.records import Array

# A standard deviation of half the axis, which is next to no knowledge.
_VAGUE = 1.0
# Four numbers need no more readings than this.
_MAX_FITTED_CELLS = 20_000
# The search is in multiples of the start, so that all four numbers have one scale.
_START = {"noise": 1.0, "step": 0.03, "velocity": 0.03, "reversion": 0.1}
# The likelihood is flat where a standard deviation is 0, so a search that got there would stay.
_BOUNDS = {"step": (1e-3, 1), "velocity": (1e-3, 1), "reversion": (0, 0.9)}
_LEAST_NOISE = 0.05
_MOST_NOISE = 50
# In nats a reading.
_TOLERANCE = 1e-6
# The actors' levels and the trend are fitted in turn. One round is exact if none is ever missing.
_TREND_ROUNDS = 5


class Rival(NamedTuple):
    """`step` and `velocity` are standard deviations, and `noise` scales that of the readings."""

    noise: float
    step: float = 0.0
    velocity: float = 0.0
    reversion: float = 0.0


def fit_rivals(readings: Readings) -> tuple[dict[str, float], Rival]:
    """Each explanation's gain over fixed opinions, and the last one, which takes in the others.

    A gain is in log likelihood, less Schwarz's penalty for its parameters.

    The last one never takes the readings for more exact than they claim to be. Opinions that swing
    smoothly are fitted best by long steps and no noise, and their estimates would then follow the
    readings' errors. The meetings tell of those errors, which would pass for influence.
    """
    detrended = readings._replace(opinions=readings.opinions - _common_trend(readings))
    n_trend = len(readings.times) - 1
    explanations = {
        "fixed opinions": (readings, ["noise"], 0),
        "drift": (detrended, ["noise", "step"], n_trend),
        "outside sources": (detrended, Rival._fields, n_trend),
    }
    penalty = np.log(np.count_nonzero(readings.precision)) / 2
    scores = {}
    for name, (data, free, n_further) in explanations.items():
        rival = _fit(data, free, least_noise=_LEAST_NOISE)
        scores[name] = _filter(*data, rival)[0] - penalty * (len(free) + n_further)
    gains = {name: float(score - scores["fixed opinions"]) for name, score in scores.items()}
    if rival.noise < 1:
        rival = _fit(detrended, Rival._fields, least_noise=1)
    return gains, rival


def smoothed_opinions(readings: Readings, rival: Rival) -> Array:
    """The rival's estimate of each opinion, by time and actor, from all the readings."""
    trend = _common_trend(readings)
    _, filtered = _filter(readings.opinions - trend, readings.precision, rival)
    return _smooth(filtered, rival.reversion)[0] + trend


def surprises(readings: Readings, rival: Rival) -> Array:
    """By step and actor, the move to the right that the rival leaves unexplained.

    It is the gradient of the log likelihood in a push during that step, which weighs the later
    readings against the earlier ones. Each actor's source is taken to be wherever suits it best.
    """
    detrended = readings.opinions - _common_trend(readings)
    _, filtered = _filter(detrended, readings.precision, rival._replace(velocity=_VAGUE))
    return _smooth(filtered, rival.reversion)[1][:-1]


def surprise_variance(weights: Array, readings: Readings, rival: Rival) -> float:
    """The variance, under the rival, of a weighted sum of the surprises.

    The variance of a gradient is the information, which is its response to those very pushes.
    """
    response = np.zeros(readings.opinions.shape)
    for step, pushes in enumerate(weights):
        response[step + 1] = (1 - rival.reversion) * response[step] + pushes
    return float(np.sum(weights * surprises(readings._replace(opinions=response), rival)))


def _fit(readings: Readings, free: Sequence[str], *, least_noise: float) -> Rival:
    """Maximum likelihood, on an even sample of the actors who were read."""
    actors = np.flatnonzero(readings.precision.any(axis=0))
    n_cells = len(actors) * len(readings.precision)
    sample = actors[:: n_cells // _MAX_FITTED_CELLS + 1]
    opinions, precision = (np.ascontiguousarray(array[:, sample]) for array in readings)
    n_readings = np.count_nonzero(precision)
    start = np.array([_START[name] for name in free])
    ranges = _BOUNDS | {"noise": (least_noise, _MOST_NOISE)}
    bounds = np.array([ranges[name] for name in free]) / start[:, None]

    def rival_at(multiples: Array) -> Rival:
        return Rival(**dict(zip(free, (multiples * start).tolist(), strict=True)))

    def loss(multiples: Array) -> float:
        return -_filter(opinions, precision, rival_at(multiples))[0] / n_readings

    found = minimize(loss, np.ones(len(free)), method="L-BFGS-B", bounds=bounds, tol=_TOLERANCE)
    return rival_at(found.x)


def _common_trend(readings: Readings) -> Array:
    """What all the actors share at each time, apart from who happened to be read then."""
    opinions, precision = readings

    def mean(values: Array, axis: int) -> Array:
        total = precision.sum(axis, keepdims=True)
        return (values * precision).sum(axis, keepdims=True) / np.where(total > 0, total, 1)

    trend = np.zeros((len(opinions), 1))
    for _ in range(_TREND_ROUNDS):
        levels = mean(opinions - trend, axis=0)
        trend = mean(opinions - levels, axis=1)
    times = readings.times
    return np.interp(np.arange(len(trend)), times, trend[times, 0])[:, None]


@njit(cache=True, nogil=True)
def _filter(readings: Array, precision: Array, rival: Rival) -> tuple[float, Array]:
    """The log likelihood up to a constant, and what `_smooth` needs, by actor and time.

    `xx`, `xv` and `vv` are the covariances of x and v, given the readings so far.
    """
    n_times, n_actors = readings.shape
    noise, step, velocity, reversion = rival
    filtered = np.empty((n_actors, n_times, 5))
    kept = 1 - reversion
    log_likelihood = 0.0
    for actor in range(n_actors):
        x, v = 0.0, 0.0
        xx, xv, vv = _VAGUE**2, 0.0, velocity**2
        for time in range(n_times):
            error = readings[time, actor] - x
            # One over the variance of the error.
            weight = precision[time, actor] / (precision[time, actor] * xx + noise**2)
            if weight > 0:
                log_likelihood += (np.log(weight) - weight * error**2) / 2
            for index, value in enumerate((x, xx, xv, weight, error)):
                filtered[actor, time, index] = value

            x, v = x + xx * weight * error, v + xv * weight * error
            xx, xv, vv = xx - xx * xx * weight, xv - xx * xv * weight, vv - xv * xv * weight

            x, v = x + v, kept * v
            xx += 2 * xv + vv + step**2
            xv = kept * (xv + vv) - reversion * step**2
            vv = kept**2 * vv + (reversion * step) ** 2
    return log_likelihood, filtered


@njit(cache=True, nogil=True)
def _smooth(filtered: Array, reversion: float) -> tuple[Array, Array]:
    """The smoothed opinions, and the surprises, by time and actor.

    `by_x` and `by_v` are the gradients of the later readings' log likelihood in x and in v.
    """
    n_actors, n_times, _ = filtered.shape
    opinions = np.empty((n_times, n_actors))
    pushes = np.empty((n_times, n_actors))
    for actor in range(n_actors):
        by_x, by_v = 0.0, 0.0
        for time in range(n_times - 1, -1, -1):
            pushes[time, actor] = by_x - reversion * by_v
            x, xx, xv, weight, error = filtered[actor, time]
            by_v = by_x + (1 - reversion) * by_v
            by_x += weight * (error - xx * by_x - xv * by_v)
            opinions[time, actor] = x + xx * by_x + xv * by_v
    return opinions, pushes
