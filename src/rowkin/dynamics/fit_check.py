"""A check of fit: curves of what was observed, inside a band of simulations from the fitted model.

The band holds for all the points of all the curves at once, as a global envelope does (Myllymäki
and others, 2017). So one point outside it is evidence against the model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rowkin.errors import listing
from rowkin.findings import Finding
from rowkin.records import Array

# The most often that a right model may leave the band.
_LEVEL = 0.05
# Fewer simulations give no standard deviation to speak of, and more would hardly narrow the band.
_SIMULATIONS = (20, 100)
# More periods would each be noisy. Changes are noisier than levels, so more steps are pooled.
_MAX_PERIODS = 25
_MAX_PERIODS_OF_CHANGE = 4
# A simulation in single precision differs from the data by this share even where nothing is random.
_ROUNDING = 1e-5


class Curve(NamedTuple):
    """A summary of the data. `y` is NaN where it has no value.

    `resolution` is the least difference that is worth remark, such as one event of a count.
    `y_label` is needed only where the curve's name does not say what `y` is.
    """

    x_label: str
    x: Array
    y: Array
    resolution: Array | float = 0.0
    y_label: str = ""


Curves = Mapping[str, Curve]


@dataclass(frozen=True, kw_only=True)
class FitCheck:
    """What was observed, beside simulations from the fitted model.

    Attributes
    ----------
    misfits
        The names of the curves that leave their band. With none, the check is passed.
    simulations
        How many simulations make the band.
    points
        A row for each point of each `curve`: its axes' labels, `x`, the `observed` value, the
        `simulated` mean, and the band from `low` to `high`.
    """

    misfits: tuple[str, ...]
    simulations: int
    points: pd.DataFrame


def affordable_simulations(size: int, budget: int) -> int:
    """How many simulations of this size to run, for a total size of about `budget`."""
    return int(np.clip(budget // size, *_SIMULATIONS))


def check_fit(observed: Curves, simulated: Sequence[Curves]) -> FitCheck | None:
    """Compare each observed curve with those of the same name, which have the same `x`.

    None if there is no point to compare.
    """
    points = pd.concat(
        [pd.DataFrame({"curve": name, **curve._asdict()}) for name, curve in observed.items()],
        ignore_index=True,
    ).rename(columns={"y": "observed"})
    runs = np.array([np.concatenate([run[name].y for name in observed]) for run in simulated])
    # A point that most simulations lack has no band.
    has_band = np.isfinite(points["observed"]) & (np.isfinite(runs).mean(axis=0) > 0.5)
    if not has_band.any():
        return None
    points = points[has_band].reset_index(drop=True)
    centre, reach = _band(runs[:, has_band], points.pop("resolution").to_numpy())
    points = points.assign(simulated=centre, low=centre - reach, high=centre + reach)
    is_outside = ~points["observed"].between(points["low"], points["high"])
    misfits = tuple(points["curve"][is_outside].unique())
    return FitCheck(misfits=misfits, simulations=len(runs), points=points)


def _band(runs: Array, resolution: Array) -> tuple[Array, Array]:
    """The middle of the band at each point, and its reach to either side."""
    runs = np.where(np.isfinite(runs), runs, np.nan)
    n_runs, n_points = runs.shape
    centre = np.nanmean(runs, axis=0)
    variance = np.nanvar(runs, axis=0, ddof=1) * (1 + 1 / n_runs)
    rounding = _ROUNDING * np.abs(centre) + np.finfo(float).tiny
    scale = np.sqrt(variance + resolution**2) + rounding
    bonferroni = stdtrit(n_runs - 1, 1 - _LEVEL / 2 / n_points)
    # Skewed points stray further than Student's t says, and the simulations show how far.
    furthest = np.nan_to_num(np.abs(runs - centre) / scale).max(axis=1)
    return centre, scale * max(bonferroni, np.quantile(furthest, 1 - _LEVEL))


def misfit_findings(check: FitCheck | None) -> tuple[Finding, ...]:
    if check is None or not check.misfits:
        return ()
    message = (
        f"Simulations from the fitted model do not reproduce {listing(check.misfits)}. Something "
        "that the model lacks is at work, so its parameters may not mean what they say."
    )
    return (Finding("poor_fit", message, "high"),)


def series_curves(name: str, series: Array, resolution: float = 0.0) -> dict[str, Curve]:
    """The level of an array by time, its spread over any other axes, and how much it changes.

    `resolution` is that of a single cell.
    """
    cells = np.asarray(series, float).reshape(len(series), -1)
    n_steps, n_units = cells.shape
    by_step = {name: (cells.mean(axis=1), _MAX_PERIODS)}
    if n_units > 1:
        by_step[f"spread of {name}"] = cells.std(axis=1), _MAX_PERIODS
    if n_steps > 1:
        changes = np.abs(np.diff(cells, axis=0)).mean(axis=1)
        by_step[f"size of changes in {name}"] = changes, _MAX_PERIODS_OF_CHANGE
    return {
        title: by_period(values, n_periods, resolution / n_units)
        for title, (values, n_periods) in by_step.items()
    }


def by_period(by_step: Array, n_periods: int = _MAX_PERIODS, resolution: float = 0.0) -> Curve:
    """The mean in each of at most so many periods. `resolution` is that of a single step.

    >>> by_period(np.array([1, 3, 5, 7]), 2).y
    array([2., 6.])
    """
    steps = np.arange(len(by_step))
    period = steps * min(n_periods, len(steps)) // len(steps)
    length = np.bincount(period)
    middle = np.bincount(period, steps) / length
    return Curve("step", middle, np.bincount(period, by_step) / length, resolution / length)
