"""95% intervals from influence functions.

A statistic's influence is each row's first-order share of its error. Summed within groups, the
squares of these shares estimate its variance, with no resampling and whatever the statistic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy  # It loads `special` on first use, which spares `predict` a tenth of a second.

from rowkin.records import Array

Range = Literal["share", "positive", "any"]

# The standard normal quantile that leaves 2.5% in each tail.
Z_95 = 1.96
# The Poisson mean that gives no event 2.5% of the time.
MOST_EVENTS_UNSEEN = 3.689
# An error or a variance below this is rounding.
_ROUNDING = 1e-12
# Well short of overflow.
_LARGEST_EXPONENT = 50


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

    def map(self, scale: float, shift: float = 0) -> Estimate:
        low, high = sorted((self.low * scale + shift, self.high * scale + shift))
        return Estimate(self.value * scale + shift, low, high)


UNKNOWN = Estimate(np.nan, np.nan, np.nan)
Scores = dict[str, Estimate]


@dataclass(frozen=True)
class Statistic:
    """A value with each row's influence on it. `count` rows stand behind a share.

    Its interval is found on its own `range`, and then reported times `scale`, plus `shift`. A Gini
    thus gets the interval of a share, and R² that of a positive ratio. `training_variance` is
    what the overlap of training sets adds to the variance of a cross-validated score.
    """

    value: float
    influence: Array
    range: Range = "any"
    count: float = 0
    scale: float = 1
    shift: float = 0
    training_variance: float = 0

    def map(self, value: float, derivative: float, range: Range) -> Statistic:
        """A smooth function of this statistic, by the delta method."""
        return Statistic(value, derivative * self.influence, range, self.count)

    def reported_as(self, scale: float, shift: float = 0) -> Statistic:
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
    spread = _spread([np.bincount(group, part.influence) for part, group in known], n_groups)
    training_variance = np.mean([part.training_variance for part, _ in known])
    spread = spread._replace(error=float(np.sqrt(spread.error**2 + training_variance)))
    first = known[0][0]
    return _interval(first, value, spread, n_groups).map(first.scale, first.shift)


class _Spread(NamedTuple):
    """A standard error, how surely it is known, and the skewness of the statistic."""

    error: float
    degrees_of_freedom: float
    skewness: float


def _spread(influences: Sequence[Array], n_groups: int) -> _Spread:
    """From each repeat's influences, summed within groups."""
    size = float(np.sqrt(np.mean([each @ each for each in influences])))
    if not 0 < size < np.inf:
        return _Spread(size, n_groups - 1, 0.0)
    scaled = np.concatenate(influences) / size
    squares = scaled**2
    kurtosis = squares @ squares / len(influences)
    return _Spread(
        error=size * np.sqrt(n_groups / (n_groups - 1)),
        degrees_of_freedom=float(degrees_of_freedom(kurtosis, n_groups)),
        skewness=float(squares @ scaled / len(influences)),
    )


def degrees_of_freedom(concentration: Array | float, n_groups: Array | int) -> Array:
    """Satterthwaite's, for a sum of squared influences. They are few if a few groups make it up.

    `concentration` is the sum of the squares of each group's share of that sum.
    """
    relative_variance = np.maximum(concentration - 1 / n_groups, _ROUNDING)
    return np.maximum(np.minimum(2 / relative_variance, n_groups - 1), 1)


def _interval(statistic: Statistic, value: float, spread: _Spread, n_groups: int) -> Estimate:
    """An interval that stays inside the statistic's range."""
    error = spread.error
    is_at_an_end = not 1e-9 < value < 1 - 1e-9
    if statistic.range == "share" and (error > _ROUNDING or is_at_an_end):
        variance_of_one = value * (1 - value)
        is_measured = min(variance_of_one, error) > _ROUNDING
        effective_rows = variance_of_one / error**2 if is_measured else statistic.count
        # Wilson's interval itself allows for a share of few rows resting on still fewer.
        freedom = min(max(spread.degrees_of_freedom, statistic.count), n_groups - 1)
        return wilson(value, effective_rows, float(scipy.special.stdtrit(freedom, 0.975)))
    quantile = float(scipy.special.stdtrit(spread.degrees_of_freedom, 0.975))
    if statistic.range == "positive" and value > 0:
        low, high = log_interval(value, error, quantile, spread.skewness)
        return Estimate(value, float(low), float(high))
    return Estimate(value, value - quantile * error, value + quantile * error)


def log_interval(value: Any, error: Any, quantile: Any, skewness: Any) -> tuple[Array, Array]:
    """The ends of an interval for positive values, which is symmetric on the log scale.

    A sample that lacks the rare large values has both a low mean and a low error. So where there
    is more skewness than the logarithm removes, the upper end moves out by the rest of the
    Cornish-Fisher term for a studentised mean.
    """
    relative_error = error / value
    skew_term = skewness * (2 * Z_95**2 + 1) / 6 - relative_error * Z_95**2 / 2
    below = quantile * relative_error
    above = (quantile + np.maximum(skew_term, 0)) * relative_error
    return (
        value / np.exp(np.minimum(below, _LARGEST_EXPONENT)),
        value * np.exp(np.minimum(above, _LARGEST_EXPONENT)),
    )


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
