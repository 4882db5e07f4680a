"""How well predictions rank rows: the concordance, and the curve whose area it is."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rowkin.records import Array
from rowkin.stats.intervals import Statistic, ratio

# Curves are read off at these shares, so that none shows a single row.
SHARES = np.linspace(0, 1, 101)


def concordance(value: Array, high: Array, low: Array, fold: Array) -> Statistic:
    """The probability that a row drawn by the mass `high` outranks one drawn by the mass `low`.

    Ties count half. Pairs are formed within folds, since two fits' predictions are not
    comparable. The influence is that of DeLong and others (1988).
    """
    high = high.astype(float)
    low = low.astype(float)
    share_below = np.zeros(len(value))
    share_above = np.zeros(len(value))
    for number in np.flatnonzero(np.bincount(fold)):
        rows = np.flatnonzero(fold == number)
        rank = np.unique(value[rows], return_inverse=True)[1]
        high_by_rank = np.bincount(rank, high[rows])
        low_by_rank = np.bincount(rank, low[rows])
        if high_by_rank.sum() > 0 and low_by_rank.sum() > 0:
            share_below[rows] = mid_ranks(low_by_rank)[rank]
            share_above[rows] = 1 - mid_ranks(high_by_rank)[rank]
        else:
            # A fold that lacks either side has no pairs.
            high[rows] = 0
            low[rows] = 0
    from_high = ratio(high * share_below, high)
    from_low = ratio(low * share_above, low)
    influence = from_high.influence + from_low.influence
    return Statistic(from_high.value, influence, "share", min(from_high.count, from_low.count))


def mid_ranks(masses: Array) -> Array:
    """The share of the mass below each rank, with half of its own.

    >>> mid_ranks(np.array([2, 1, 1])).tolist()
    [0.25, 0.625, 0.875]
    """
    return (np.cumsum(masses) - masses / 2) / masses.sum()


def equal_bins(value: Array, mass: Array, n_bins: int) -> Array:
    """Number rows by rising value into bins of about equal mass. Ties share a bin."""
    rank = np.unique(value, return_inverse=True)[1]
    return (mid_ranks(np.bincount(rank, mass)) * n_bins).astype(np.intp)[rank]


def mean_gain_curve(parts: Iterable[tuple[Array, Array, Array]]) -> pd.Series:
    """The share of `high` gathered at each share of `low`, by falling value: ROC or Lorenz.

    Each part is one fit's `value`, `high` and `low`, as for `concordance`.
    """
    curves = [_gain_curve(*part) for part in parts if part[1].any() and part[2].any()]
    heights = np.append(0, np.mean(curves, axis=0)) if curves else np.nan
    return pd.Series(heights, index=np.append(0, SHARES))


def _gain_curve(value: Array, high: Array, low: Array) -> Array:
    rank = np.unique(-value, return_inverse=True)[1]

    def gathered(mass: Array) -> Array:
        total = np.append(0, np.cumsum(np.bincount(rank, mass)))
        return total / max(total[-1], 1e-300)

    return np.interp(SHARES, gathered(low), gathered(high))
