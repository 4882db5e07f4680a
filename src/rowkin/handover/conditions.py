"""What falls in each row of a rating table, in the user's own levels and units."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from rowkin.predictors.tables import Axis
from rowkin.prepare.features import EMPTY, OTHER, Feature, range_label, spell

# The columns of a file for programs that hold `Condition.keys`, for each of up to two axes.
AXIS_KEYS = (
    ("column", "level", "from", "to"),
    ("column_2", "level_2", "from_2", "to_2"),
)
KEY_COLUMNS = (*AXIS_KEYS[0], *AXIS_KEYS[1])


@dataclass(frozen=True, kw_only=True)
class Condition:
    """A level, or the numbers from `low` up to but not including `high`."""

    level: str | None = None
    low: float = np.nan
    high: float = np.nan

    def label(self, feature: Feature) -> str:
        if self.level:
            return self.level
        return range_label(
            self.low,
            self.high,
            is_date=feature.is_date,
            is_time=feature.is_time,
            is_whole=feature.is_whole,
        )

    def keys(self, feature: Feature) -> tuple[str | None, ...]:
        """What a program needs to test it: the column, the level and the two ends."""
        return feature.own_name, self.level, _exact(self.low, feature), _exact(self.high, feature)


def _exact(end: float, feature: Feature) -> str | None:
    if not np.isfinite(end):
        return None
    if feature.is_time:
        return spell(end, is_time=True)
    if feature.is_date and end % 1 == 0:
        return spell(end, is_date=True)
    return repr(float(end))


def conditions_by_row(axis: Axis, feature: Feature) -> list[list[Condition]]:
    """What falls in each row of a table."""
    conditions: list[list[Condition]] = [[] for _ in range(axis.size)]
    *rows, last_row = axis.groups.tolist()
    cuts = feature.cuts if feature.cuts is not None else axis.cuts
    if cuts is None or feature.is_ranked:
        levels = (feature.levels or ())[: len(rows)]
        for level, row in zip(levels, rows, strict=True):
            conditions[row].append(Condition(level=level))
        is_for_gaps = feature.is_ranked and feature.has_gaps
        conditions[last_row].append(Condition(level=EMPTY if is_for_gaps else OTHER))
        return conditions
    edges = [-np.inf, *feature.in_own_units(np.asarray(cuts)), np.inf]
    start = 0
    for row, run in groupby(rows):
        stop = start + len(list(run))
        conditions[row].append(Condition(low=edges[start], high=edges[stop]))
        start = stop
    if feature.has_gaps or not conditions[last_row]:
        conditions[last_row].append(Condition(level=EMPTY))
    return conditions


def labels_of(conditions_by_row: Sequence[Sequence[Condition]], feature: Feature) -> list[str]:
    return [
        ", ".join(condition.label(feature) for condition in conditions)
        for conditions in conditions_by_row
    ]


def row_labels(axis: Axis, feature: Feature) -> list[str]:
    """Every level or range of each row, however many they are."""
    return labels_of(conditions_by_row(axis, feature), feature)


def keys_of(conditions: Sequence[Condition], features: Sequence[Feature]) -> dict[str, object]:
    """A condition for each axis, as part of a row of a file for programs."""
    return {
        key: value
        for keys, condition, feature in zip(AXIS_KEYS, conditions, features, strict=False)
        for key, value in zip(keys, condition.keys(feature), strict=True)
    }
