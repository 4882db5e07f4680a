"""A tariff's trend in the user's terms: two rows below its index of the past periods."""

from collections.abc import Sequence

import numpy as np

from rowkin.handover.conditions import Condition
from rowkin.predictors.base import Trend
from rowkin.prepare.features import Feature, spell
from rowkin.records import Array
from rowkin.tasks import Task

TREND = "(trend)"
LATER = "(later)"
_DAYS_A_YEAR = 365.25


def trend_unit(feature: Feature) -> tuple[str, float]:
    """What a rate of change is stated for, and the length of that in the feature's units."""
    if feature.is_date:
        return "year", _DAYS_A_YEAR
    return ("day" if feature.is_time else "unit"), 1.0


def trend_rows(trend: Trend, info: Sequence[Feature]) -> tuple[list[Condition], Array]:
    """The rows of the step and of the rate, and their terms. Both hold the start as `from`."""
    feature = info[trend.index]
    unit, length = trend_unit(feature)
    start = float(feature.in_own_units(np.array(trend.start)))
    conditions = [Condition(level=level, low=start) for level in (LATER, f"(per {unit})")]
    return conditions, np.stack([trend.step, trend.slope * length])


def trend_instruction(trend: Trend, info: Sequence[Feature], task: Task) -> str:
    feature = info[trend.index]
    unit, _ = trend_unit(feature)
    start = spell(trend.start, is_date=feature.is_date, is_time=feature.is_time)
    scale = task.family.scale
    step, rate = (
        ", ".join(f"{value:.9g}" for value in scale.effect(terms))
        for terms in trend_rows(trend, info)[1]
    )
    value_name = "factor" if scale.is_multiplicative else "effect"
    once = f"{step}, and one of " if trend.step.any() else ""
    length = f" of {_DAYS_A_YEAR} days" if feature.is_date else ""
    return (
        f"Time is no rating factor: {TREND} gives the level of each past period, and then carries "
        f"on. Where {feature.name} is after {start}, apply a further {value_name} of {once}{rate} "
        f"for each {unit}{length} after it."
    )
