"""Intervals by profile likelihood.

A profile holds one parameter at a series of values while all the others are fitted again. An
interval takes in every value, and every restart, whose likelihood is close to the best.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.dynamics.model import Parameter
from rowkin.dynamics.optimiser import Optimiser, Optimum, Schedule
from rowkin.dynamics.results import ParameterEstimate
from rowkin.runtime.parallel import parallel_map

# Half the 95% point of chi-squared with one degree of freedom (Wilks's theorem).
CRITICAL_DROP = 1.92
# Distances from the best value, as shares of the range. They grow geometrically, so that a few
# refits serve a narrow interval. Further out they stay a fifth apart, since a profile may lie flat
# up to a cliff, and a line across a longer gap would end the interval far too soon.
COARSE_OFFSETS = (0.02, 0.06, 0.2, 0.4, 0.6, 0.8, 1.0)
FINE_OFFSETS = (0.002, 0.007, *COARSE_OFFSETS)
# Well past the end of the interval, so that a refit which fell a little short cannot end a profile.
_STOPPING_DROP = 3 * CRITICAL_DROP
# Restarts are not fully converged either, so a rival peak gets the benefit of the doubt.
_RIVAL_DROP = 2 * CRITICAL_DROP
# An interval wider than this share of the range adds little to the bounds themselves.
_MAX_DETERMINED_WIDTH = 1 / 3


class ProfilePoint(NamedTuple):
    """How far the log likelihood drops when a parameter is held at a value."""

    parameter: str
    value: float
    drop: float


class Profiles(NamedTuple):
    """Each single number's interval, and the table of the points behind them."""

    estimates: dict[str, ParameterEstimate]
    points: pd.DataFrame


def profile_likelihood(
    optimiser: Optimiser,
    optima: Sequence[Optimum],
    *,
    offsets: Sequence[float],
    schedule: Schedule,
    jobs: int | None,
) -> Profiles:
    """Profile each free single number around the first of `optima`, which is the best."""
    best = optima[0]
    parameters = optimiser.model.parameters
    scalars = {name: float(best.values[name]) for name in parameters if not parameters[name].shape}
    free = [name for name in scalars if name not in optimiser.fixed]

    def trace(side: tuple[str, int]) -> list[ProfilePoint]:
        name, direction = side
        signed_offsets = [direction * offset for offset in offsets]
        return _trace_side(optimiser, best, name, signed_offsets, schedule)

    sides = [(name, direction) for name in free for direction in (-1, 1)]
    traced = parallel_map(trace, sides, jobs=jobs, stage="Profiling the likelihood", spread=True)
    points_by_side = dict(zip(sides, traced, strict=True))

    rivals = [each for each in optima if best.log_likelihood - each.log_likelihood < _RIVAL_DROP]
    estimates = {}
    for name, value in scalars.items():
        if name not in free:
            estimates[name] = ParameterEstimate(value, low=value, high=value, determined=True)
            continue
        plausible = [
            _interval_end(value, points_by_side[name, -1]),
            _interval_end(value, points_by_side[name, 1]),
            *(float(rival.values[name]) for rival in rivals),
        ]
        estimates[name] = estimate_within(parameters[name], value, plausible)

    points = [point for side in traced for point in side]
    points += [ProfilePoint(name, scalars[name], drop=0.0) for name in free]
    table = pd.DataFrame(points, columns=ProfilePoint._fields)
    return Profiles(estimates, table.sort_values(["parameter", "value"], ignore_index=True))


def _trace_side(
    optimiser: Optimiser, best: Optimum, name: str, offsets: Sequence[float], schedule: Schedule
) -> list[ProfilePoint]:
    """Walk away from the best value, with each refit starting where the last one ended."""
    parameter = optimiser.model.parameters[name]
    refit = best
    points = []
    for offset in offsets:
        unbounded = float(best.values[name]) + offset * parameter.span
        value = float(np.clip(unbounded, parameter.low, parameter.high))
        refit = optimiser.fixing({name: value}).maximise(refit.values, schedule)
        drop = max(best.log_likelihood - refit.log_likelihood, 0)
        points.append(ProfilePoint(name, value, drop))
        if drop > _STOPPING_DROP or value in (parameter.low, parameter.high):
            break
    return points


def _interval_end(best_value: float, points: Sequence[ProfilePoint]) -> float:
    """Where the profile has dropped enough. The root of the drop is about linear in the value."""
    values = np.array([best_value, *(point.value for point in points)])
    roots = np.sqrt([0, *(point.drop for point in points)])
    critical_root = np.sqrt(CRITICAL_DROP)
    last_inside = np.flatnonzero(roots < critical_root)[-1]
    crossing = slice(last_inside, last_inside + 2)
    return float(np.interp(critical_root, roots[crossing], values[crossing]))


def estimate_within(
    parameter: Parameter, value: float, plausible: Sequence[float]
) -> ParameterEstimate:
    """From the values that must be inside, before the parameter's resolution is added."""
    low = max(min(plausible) - parameter.resolution, parameter.low)
    high = min(max(plausible) + parameter.resolution, parameter.high)
    return ParameterEstimate(
        value,
        # In single precision, a value at a bound may lie just outside it.
        low=min(low, value),
        high=max(high, value),
        determined=high - low < _MAX_DETERMINED_WIDTH * parameter.span,
    )
