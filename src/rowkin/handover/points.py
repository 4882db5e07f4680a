"""Rating tables as a score to add up at the bedside: whole points, and a risk for each total.

References
----------
Sullivan, Massaro and D'Agostino (2004). Presentation of multivariate data for clinical use: the
Framingham Study risk score functions. Statistics in Medicine 23.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.handover.conditions import row_labels
from rowkin.handover.tariff import Tariff
from rowkin.predictors.tables import Axis, RatingTable
from rowkin.prepare.features import EMPTY, OTHER, Feature
from rowkin.records import Array

# The highest totals that are tried, simplest first.
_HIGHEST_TOTALS = range(5, 201)
# The most that rounding may move a typical row's log odds or log hazard: about 5% of its risk.
_MOST_ROUNDING_ERROR = 0.05
# A rare level may be half a point out, which then moves a risk by at most 3 percentage points.
_LARGEST_POINT = 0.25


@dataclass(frozen=True, kw_only=True)
class PointsScore:
    """A row's total is the sum of its points in each `table`.

    Attributes
    ----------
    points
        The `points` of each `level` of each `table`. A table's lowest level has none.
    risks
        For each total, a column of risks for each event.
    point_size
        What a point adds to the linear predictor.
    rounding_error
        The root mean square of what rounding does to a training row's linear predictor.
    """

    points: pd.DataFrame
    risks: pd.DataFrame
    point_size: float
    rounding_error: float


def points_score(
    tariff: Tariff,
    to_risks: Callable[[Array], pd.DataFrame],
    pairs_of_values: Mapping[str, tuple[str, str]],
) -> PointsScore | None:
    """None unless the tables alone give one number, and it varies.

    `to_risks` takes linear predictors. `pairs_of_values` names the numbers that have only two,
    such as 0 and 1, which then stand for their bands.
    """
    predictor = tariff.predictor
    if len(predictor.base) > 1 or predictor.offset or predictor.trend:
        return None
    if len(tariff.groups):
        # A card to add up by hand has no room for the members of zones.
        return None
    spread = sum(float(np.ptp(table.values)) for table in predictor.tables)
    if not spread > 0:
        return None
    for highest_total in _HIGHEST_TOTALS:
        point_size = spread / highest_total
        roundings = [_Rounding.of(table, point_size) for table in predictor.tables]
        error = float(np.sqrt(sum(each.variance for each in roundings)))
        if error <= _MOST_ROUNDING_ERROR and point_size <= _LARGEST_POINT:
            break
    rows = [
        (tariff.name(table), level, points)
        for table, rounding in zip(predictor.tables, roundings, strict=True)
        if rounding.points.any()
        for level, points in _levels(tariff, table, rounding.points, pairs_of_values)
    ]
    totals = np.arange(sum(int(each.points.max()) for each in roundings) + 1)
    at_no_points = predictor.base[0] + sum(each.at_no_points for each in roundings)
    return PointsScore(
        points=pd.DataFrame(rows, columns=["table", "level", "points"]),
        risks=to_risks(at_no_points + point_size * totals).set_axis(pd.Index(totals, name="total")),
        point_size=point_size,
        rounding_error=error,
    )


@dataclass(frozen=True)
class _Rounding:
    """A table's points, the term for which no points stand, and the variance of what is lost."""

    points: Array
    at_no_points: float
    variance: float

    @classmethod
    def of(cls, table: RatingTable, point_size: float) -> _Rounding:
        values = table.values.ravel()
        exposure = table.exposure.ravel() + 1e-300
        # The largest cell is met exactly, which keeps the error least where most rows are.
        steps = np.round((values - values[exposure.argmax()]) / point_size).astype(int)
        points = steps - steps.min()
        remainder = values - point_size * points
        mean = float(np.average(remainder, weights=exposure))
        return cls(points, mean, float(np.average((remainder - mean) ** 2, weights=exposure)))


def _levels(
    tariff: Tariff, table: RatingTable, points: Array, values: Mapping[str, tuple[str, str]]
) -> Iterator[tuple[str, int]]:
    """Each level's label and points, but for those that stand only for what training never saw."""
    axes = table.axes
    is_seen = table.exposure.ravel() > 0
    if len(axes) == 1:
        # Neighbours with the same points become one level.
        is_new = np.append(True, (np.diff(points) != 0) | (is_seen[1:] != is_seen[:-1]))
        axes = (structs.replace(axes[0], groups=(np.cumsum(is_new) - 1)[axes[0].groups]),)
        points, is_seen = points[is_new], is_seen[is_new]
    by_axis = [_axis_labels(axis, tariff.info[axis.index], values) for axis in axes]
    for cell, own, seen in zip(product(*by_axis), points.tolist(), is_seen, strict=True):
        if seen or {OTHER, EMPTY}.isdisjoint(cell):
            yield " and ".join(cell), own


def _axis_labels(axis: Axis, feature: Feature, values: Mapping[str, tuple[str, str]]) -> list[str]:
    labels = row_labels(axis, feature)
    if feature.name not in values:
        return labels
    low, high = values[feature.name]
    return [each.replace(f"under {high}", low).replace(" and over", "") for each in labels]
