"""The coefficients of a linear model in the user's units, with their intervals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.predictors.linear import Linear
from rowkin.prepare.design import DesignTerm
from rowkin.prepare.features import EMPTY, Feature
from rowkin.records import Array
from rowkin.stats.intervals import Z_95

# Between these scales, a step of one unit gives an effect that can be read. A factor for one euro
# of income would round to 1, and one for a mole would overflow.
_LEAST_SCALE_FOR_UNIT_STEP = 0.05
_GREATEST_SCALE_FOR_UNIT_STEP = 30
_DAYS_IN = {"day": 1, "hour": 1 / 24, "minute": 1 / 1_440, "second": 1 / 86_400}


class _Effect(NamedTuple):
    """`size` is that of the standardised coefficient, by which effects can be ranked."""

    column: str
    level: str
    effect: float
    standard_error: float
    size: float


def effects_table(predictor: Linear, covariance: Array, info: tuple[Feature, ...]) -> pd.DataFrame:
    """Each level against its column's first, and each number for a round step or a doubling."""
    coefficients = predictor.coefficients[:, 0]
    effects: list[_Effect] = []
    for feature, term in zip(info, predictor.design.terms, strict=True):
        describe = _number_effects if feature.levels is None else _level_effects
        effects.extend(describe(feature, term, coefficients, covariance))
    table = pd.DataFrame(effects, columns=_Effect._fields)
    half_width = Z_95 * table["standard_error"]
    table["low"] = table["effect"] - half_width
    table["high"] = table["effect"] + half_width
    return table[["column", "level", "effect", "low", "high", "size"]]


def _level_effects(
    feature: Feature, term: DesignTerm, coefficients: Array, covariance: Array
) -> Iterator[_Effect]:
    first = term.start
    levels = feature.levels or ()
    for index, level in enumerate(levels[: term.width], start=first):
        contrast = coefficients[index] - coefficients[first]
        own_variances = covariance[index, index] + covariance[first, first]
        variance = own_variances - 2 * covariance[index, first]
        yield _Effect(
            column=feature.name,
            level=level,
            effect=contrast,
            standard_error=np.sqrt(max(variance, 0)),
            size=abs(contrast),
        )


def _number_effects(
    feature: Feature, term: DesignTerm, coefficients: Array, covariance: Array
) -> Iterator[_Effect]:
    steps = [_readable_step(term, is_time=feature.is_time)]
    if term.flags_missing:
        steps.append((EMPTY, 1))
    for index, (label, step) in enumerate(steps, start=term.start):
        yield _Effect(
            column=feature.name,
            level=label,
            effect=step * coefficients[index],
            standard_error=step * np.sqrt(covariance[index, index]),
            size=abs(coefficients[index]),
        )


def _readable_step(term: DesignTerm, *, is_time: bool) -> tuple[str, float]:
    """A change in a number: its label, and its size in the standardised column."""
    if term.floor is not None:
        label = "doubled" if term.floor else "doubled, after adding 1"
        return label, np.log(2) / term.scale
    if is_time:
        fitting = (unit for unit, days in _DAYS_IN.items() if days <= term.scale)
        unit = next(fitting, "second")
        return f"+1 {unit}", _DAYS_IN[unit] / term.scale
    if _LEAST_SCALE_FOR_UNIT_STEP < term.scale < _GREATEST_SCALE_FOR_UNIT_STEP:
        step = 1
    else:
        step = 10 ** np.floor(np.log10(term.scale))
    return f"+{step:,.12g}", step / term.scale
