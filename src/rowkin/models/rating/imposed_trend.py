"""A trend that the user imposes: what past periods are shrunk towards, and later ones follow."""

import numpy as np

from rowkin.export.trend import trend_unit
from rowkin.families import Family
from rowkin.models.rating.fine_table import FineTable
from rowkin.predictors.base import Trend
from rowkin.predictors.tables import Tables
from rowkin.prepare.features import Feature, Features
from rowkin.prepare.rounding import latest_value, middle_value
from rowkin.records import Array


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


def imposed_trend(predictor: Tables, features: Features, index: int, slope: float) -> Trend:
    """It runs from the middle of the latest period, where that period's level holds."""
    time = features.values[:, index]
    in_latest = time
    for table in predictor.tables:
        if table.feature_indices == (index,):
            (periods,) = table.cells(features.values)
            in_latest = time[periods == periods[time.argmax()]]
    start = latest_value(time)
    step = slope * (start - middle_value(in_latest))
    return Trend(
        base=np.zeros(1), index=index, start=start, step=np.array([step]), slope=np.array([slope])
    )
