"""Choose the skewed numbers that enter a linear model by their logarithm."""

import numpy as np

from rowkin.families import Family
from rowkin.outcome import Outcome
from rowkin.prepare.design import logarithm
from rowkin.prepare.features import Features
from rowkin.records import Array

# That of an exponential distribution. Beyond it, a few large values decide a raw coefficient.
_LEAST_SKEWNESS = 2.0
# With few rows the comparison is noisy, and the logarithm is the safer guess. So the raw number
# must lead by about the 5% point of a chi-squared statistic.
_HEAD_START = 4


def features_to_log(features: Features, outcome: Outcome, family: Family) -> list[int]:
    """The indices of skewed features whose logarithm follows the target about as well or better."""
    gradient, hessian = family.gradient_hessian(outcome, family.null_fit(outcome))
    return [
        index
        for index, feature in enumerate(features.info)
        if feature.levels is None
        and not feature.is_date
        and _is_better_logged(features.values[:, index], gradient, hessian)
    ]


def _is_better_logged(column: Array, gradient: Array, hessian: Array) -> bool:
    known = ~np.isnan(column)
    values = column[known]
    if not len(values) or values.min() < 0:
        return False
    # Of two distinct values, the logarithm is only a change of units.
    if not np.any((values > values.min()) & (values < values.max())):
        return False
    weight = hessian[known].sum(axis=1)
    raw = _standardised(values, weight)
    skewness = np.average(raw * raw * raw, weights=weight)
    if not skewness > _LEAST_SKEWNESS:
        return False
    logged = _standardised(logarithm(values, values.min()), weight)
    raw_statistic = _score_statistic(raw, gradient[known], weight)
    logged_statistic = _score_statistic(logged, gradient[known], weight)
    return logged_statistic + _HEAD_START > raw_statistic


def _score_statistic(standardised: Array, gradient: Array, weight: Array) -> float:
    """Rao's statistic for adding one standardised column to the constant model."""
    return float(np.sum((standardised @ gradient) ** 2) / weight.sum())


def _standardised(values: Array, weight: Array) -> Array:
    centred = values - np.average(values, weights=weight)
    deviation = np.sqrt(np.average(centred**2, weights=weight))
    return centred / max(deviation, 1e-300)
