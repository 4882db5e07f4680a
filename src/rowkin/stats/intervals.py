"""95% intervals from influence functions.

A statistic's influence is each row's first-order share of its error. Summed within groups, the
squares of these shares estimate its variance, with no resampling and whatever the statistic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from rowkin.records import Array

Range = Literal["share", "positive", "any"]

# The standard normal quantile that leaves 2.5% in each tail.
Z_95 = 1.96
# An error or a variance below this is rounding.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. All three are NaN where the rows cannot give one."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "too few rows"
        spec = spec or ".3f"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def map(self, scale: float, shift: float = 0) -> "Estimate":
        low, high = sorted((self.low * scale + shift, self.high * scale + shift))
        return Estimate(self.value * scale + shift, low, high)


UNKNOWN = Estimate(np.nan, np.nan, np.nan)
Scores = dict[str, Estimate]


@dataclass(frozen=True)
class Statistic:
    """A value with each row's influence on it. `count` rows stand behind a share.

    Its interval is found on its own `range`, and then reported times `scale`, plus `shift`. A Gini
    thus gets the interval of a share, and R² that of a positive ratio.
    """

    value: float
    influence: Array
    range: Range = "any"
    count: float = 0
    scale: float = 1
    shift: float = 0

    def map(self, value: float, derivative: float, range: Range) -> "Statistic":
        """A smooth function of this statistic, by the delta method."""
        return Statistic(value, derivative * self.influence, range, self.count)

    def reported_as(self, scale: float, shift: float = 0) -> "Statistic":
        return replace(self, scale=scale, shift=shift)


def ratio(numerator: Array, denominator: Array, range: Range = "any") -> Statistic:
    """The ratio of two totals over the rows."""
    total = denominator.sum()
    if not total > 0:
        return Statistic(np.nan, np.zeros(len(numerator)), range)
    value = float(numerator.sum() / total)
    influence = (numerator - value * denominator) / total
    effective_rows = total**2 / (denominator @ denominator)
    return Statistic(value, influence, range, effective_rows)


def average(parts: Sequence[Statistic]) -> Statistic:
    """The mean of those statistics, all of the same rows, that exist."""
    known = [part for part in parts if not np.isnan(part.value)] or parts
    value = float(np.mean([part.value for part in known]))
    influence = np.mean([part.influence for part in known], axis=0)
    return Statistic(value, influence, known[0].range, sum(part.count for part in known))


def estimate(repeats: Sequence[Statistic], groups: Sequence[Array]) -> Estimate:
    """Average a statistic over repeats, given each repeat's group numbers.

    Repeats reuse the same rows, so they steady the value but do not narrow the interval.
    """
    known = [pair for pair in zip(repeats, groups, strict=True) if np.isfinite(pair[0].value)]
    n_groups = int(np.count_nonzero(np.bincount(groups[0])))
    if not known or n_groups < 2:
        return UNKNOWN
    value = float(np.mean([part.value for part, _ in known]))
    variances = [np.sum(np.bincount(group, part.influence) ** 2) for part, group in known]
    error = float(np.sqrt(np.mean(variances) * n_groups / (n_groups - 1)))
    quantile = float(stdtrit(n_groups - 1, 0.975))
    first = known[0][0]
    return _interval(first, value, error, quantile).map(first.scale, first.shift)


def _interval(statistic: Statistic, value: float, error: float, quantile: float) -> Estimate:
    """An interval that stays inside the statistic's range."""
    is_at_an_end = not 1e-9 < value < 1 - 1e-9
    if statistic.range == "share" and (error > _ROUNDING or is_at_an_end):
        variance_of_one = value * (1 - value)
        is_measured = min(variance_of_one, error) > _ROUNDING
        effective_rows = variance_of_one / error**2 if is_measured else statistic.count
        return wilson(value, effective_rows, quantile)
    if statistic.range == "positive" and value > 0:
        # Symmetric on the log scale, and short of overflow.
        factor = float(np.exp(min(quantile * error / value, 50)))
        return Estimate(value, value / factor, value * factor)
    return Estimate(value, value - quantile * error, value + quantile * error)


def wilson(share: float, count: float, quantile: float = Z_95) -> Estimate:
    """Wilson's interval for a share of `count` rows.

    >>> f"{wilson(0.0, 10)}"
    '0.000 (0.000 to 0.278)'
    """
    share = min(max(share, 0.0), 1.0)
    pull = quantile**2 / max(count, 1e-9)
    centre = (share + pull / 2) / (1 + pull)
    half_width = float(np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull))
    # Rounding must not leave the share outside its own interval.
    low = min(centre - half_width, share)
    high = max(centre + half_width, share)
    return Estimate(share, max(low, 0.0), min(high, 1.0))
