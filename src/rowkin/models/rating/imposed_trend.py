"""A trend that the user imposes: what past periods are shrunk towards, and later ones follow."""

import numpy as np

from rowkin.families import Family
from rowkin.handover.trend import trend_unit
from rowkin.models.rating.fine_table import FineTable
from rowkin.predictors.base import Trend
from rowkin.predictors.tables import Tables
from rowkin.prepare.features import Feature, Features
from rowkin.prepare.rounding import latest_value
from rowkin.records import Array

# So few years or quarters are each a period in their own right.
FEW_PERIODS = 24
# Of many, one period's level may be a passing shock.
_LATEST_SHARE = 0.25
# Leaves out the same date of the year before, in a leap year or not.
_HALF_A_WEEK = 3.5


def imposed_slope(rate: float, feature: Feature, family: Family) -> float:
    """The change in the linear predictor for each unit of the feature."""
    _, length = trend_unit(feature)
    return float(np.log1p(rate) if family.scale.is_multiplicative else rate) / length


def impose_slope(table: FineTable, time: Array, slope: float) -> None:
    """The past periods follow the slope too, but for as far as their rows show otherwise."""
    if slope:
        elapsed = np.bincount(table.cells, time - time.mean(), table.n_cells)
        table.prior_mean = slope * (elapsed / np.maximum(table.counts, 1))[:, None]
        table.least_gain = -np.inf


def imposed_trend(
    predictor: Tables, features: Features, volume: Array, index: int, slope: float
) -> Trend:
    """It starts from the level of the latest rows, each brought to the end of training by it."""
    time = features.values[:, index]
    start = latest_value(time)
    levels = slope * (start - time)
    for table in predictor.tables:
        if table.feature_indices == (index,):
            at_end = table.values[table.axes[0].groups[-2], 0]
            levels += table.values[table.cells(features.values)][:, 0] - at_end
    is_latest = _is_latest(time, start, features.info[index])
    step = np.average(levels[is_latest], weights=volume[is_latest])
    return Trend(
        base=np.zeros(1), index=index, start=start, step=np.array([step]), slope=np.array([slope])
    )


def _is_latest(time: Array, end: float, feature: Feature) -> Array:
    """Of dates a whole year, whose seasons then cancel; of a few periods, the last."""
    if feature.is_date:
        return time > end - trend_unit(feature)[1] + _HALF_A_WEEK
    if len(np.unique(time)) <= FEW_PERIODS:
        return time >= end
    return time >= min(np.quantile(time, 1 - _LATEST_SHARE), end)
