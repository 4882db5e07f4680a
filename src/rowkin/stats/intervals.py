"""95% intervals from influence functions.

A statistic's influence is each row's first-order share of its error. Summed within groups, the
squares of these shares estimate its variance, with no resampling and whatever the statistic.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from rowkin.records import Array

Range = Literal["share", "positive", "any"]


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


@dataclass(frozen=True)
class Statistic:
    """A value with each row's influence on it. `count` rows stand behind a share."""

    value: float
    influence: Array
    range: Range = "any"
    count: float = 0

    def map(self, value: float, slope: float, range: Range) -> "Statistic":
        """A smooth function of this statistic, given its value and slope here."""
        return Statistic(value, slope * self.influence, range, self.count)


def ratio(top: Array, bottom: Array, range: Range = "any") -> Statistic:
    """The ratio of two totals over the rows."""
    total = bottom.sum()
    if not total > 0:
        return Statistic(np.nan, np.zeros(len(top)), range)
    value = float(top.sum() / total)
    return Statistic(value, (top - value * bottom) / total, range, total**2 / (bottom @ bottom))


def average(parts: Sequence[Statistic]) -> Statistic:
    """The mean of those statistics, all of the same rows, that exist."""
    known = [part for part in parts if not np.isnan(part.value)] or parts
    value = float(np.mean([part.value for part in known]))
    influence = np.mean([part.influence for part in known], 0)
    return Statistic(value, influence, known[0].range, sum(part.count for part in known))


def estimate(repeats: Sequence[Statistic], groups: Sequence[Array]) -> Estimate:
    """Average a statistic over repeats, given each repeat's group numbers.

    Repeats reuse the same rows, so they steady the value but do not narrow the interval.
    """
    known = [pair for pair in zip(repeats, groups, strict=True) if np.isfinite(pair[0].value)]
    clusters = np.count_nonzero(np.bincount(groups[0]))
    if not known or clusters < 2:
        return Estimate(np.nan, np.nan, np.nan)
    value = float(np.mean([part.value for part, _ in known]))
    squares = [np.sum(np.bincount(group, part.influence) ** 2) for part, group in known]
    error = float(np.sqrt(np.mean(squares) * clusters / (clusters - 1)))
    quantile = float(stdtrit(clusters - 1, 0.975))
    first = known[0][0]
    if first.range == "share" and (error > 1e-12 or not 1e-9 < value < 1 - 1e-9):
        spread = value * (1 - value)
        return wilson(
            value, spread / error**2 if min(spread, error) > 1e-12 else first.count, quantile
        )
    if first.range == "positive" and value > 0:
        factor = float(np.exp(min(quantile * error / value, 50)))
        return Estimate(value, value / factor, value * factor)
    return Estimate(value, value - quantile * error, value + quantile * error)


def wilson(share: float, count: float, quantile: float = 1.96) -> Estimate:
    """Wilson's interval for a share of `count` rows.

    >>> f"{wilson(0.0, 10)}"
    '0.000 (0.000 to 0.278)'
    """
    share = min(max(share, 0.0), 1.0)
    pull = quantile**2 / max(count, 1e-9)
    centre = (share + pull / 2) / (1 + pull)
    reach = float(np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull))
    return Estimate(
        share, max(min(centre - reach, share), 0.0), min(max(centre + reach, share), 1.0)
    )
