"""A trend that the user imposes: what past periods are shrunk towards, and later ones follow."""

import numpy as np

from rowkin.families import Family
from rowkin.handover.trend import trend_unit
from rowkin.models.rating.cells import feature_totals
from rowkin.models.rating.fine_table import FineTable
from rowkin.predictors.base import Trend
from rowkin.predictors.locating import OnAxes
from rowkin.predictors.tables import Tables
from rowkin.prepare.features import Feature
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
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


def impose_slope(table: FineTable, rows: Rows, slope: float) -> None:
    """The past periods follow the slope too, but for as far as their rows show otherwise."""
    if slope:
        times = rows.sum(feature_totals, table.cells, table.n_cells, table.feature_index)
        elapsed = times - table.counts * times.sum() / len(rows)
        table.prior_mean = slope * (elapsed / np.maximum(table.counts, 1))[:, None]
        table.least_gain = -np.inf


def imposed_trend(predictor: Tables, rows: Rows, index: int, slope: float) -> Trend:
    """It starts from the level of the latest rows, each brought to the end of training by it."""
    time = rows.outline(index)
    start = latest_value(time)
    earliest = _start_of_latest(time, start, rows.info[index])
    total, volume = rows.sum(_latest_levels, predictor, index, earliest, start, slope)
    step = total / volume
    return Trend(
        base=np.zeros(1), index=index, start=start, step=np.array([step]), slope=np.array([slope])
    )


def _latest_levels(
    part: Part, predictor: Tables, index: int, earliest: float, start: float, slope: float
) -> tuple[float, float]:
    """Of the rows from the `earliest` time on: their weighted total level, and their weight."""
    time = part.column(index)
    levels = slope * (start - time)
    for table in predictor.tables:
        if table.feature_indices == (index,):
            at_end = table.values[table.axes[0].groups[-2], 0]
            levels += table.values[OnAxes(table.axes, table.exposure.shape)(part), 0] - at_end
    is_latest = time >= earliest
    volume = part.outcome.volume[is_latest]
    return volume @ levels[is_latest], volume.sum()


def _start_of_latest(time: Array, end: float, feature: Feature) -> float:
    """Of dates a whole year, whose seasons then cancel; of a few periods, the last."""
    if feature.is_date:
        return float(np.nextafter(end - trend_unit(feature)[1] + _HALF_A_WEEK, np.inf))
    if len(np.unique(time)) <= FEW_PERIODS:
        return end
    return min(float(np.quantile(time, 1 - _LATEST_SHARE)), end)
