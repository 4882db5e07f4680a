"""Conformal quantiles of held-out scores, taken within bands of the rows and at set levels.

References
----------
Vovk (2012). Conditional validity of inductive conformal predictors. ACML.
"""

from typing import Self

import numpy as np

from rowkin.outcome import Outcome
from rowkin.prepare.rounding import outer_bounds, roundest
from rowkin.records import Array, Record
from rowkin.stats.ranking import mid_ranks

# What is saved is the ends at these levels. Between them, interpolation errs on the wide side.
LEVELS = np.array(
    [0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.925, 0.95, 0.975, 0.98, 0.99, 0.995, 0.998, 0.999]
)
# Three digits move an end by far less than its sampling error, and are no row's own score.
_DIGITS = 3
# Beyond thirds, further bands gain little, and each one's quantiles are the noisier.
_ROWS_A_FURTHER_BAND = 600
_MOST_BANDS = 12
# So few rows still have ten beyond a 90% interval.
_ROWS_AT_THE_TOP = 100
# Ties may shrink a band this far before it joins the next.
_FEWEST_ROWS_A_BAND = 50
# A cut may move by this share of a band's rows, to become a round number.
_CUT_SLACK = 0.015


class Calibration(Record, frozen=True, kw_only=True):
    """What held-out rows showed of one model's errors, without those rows.

    Attributes
    ----------
    cuts
        Between the bands of rows that were each calibrated apart.
    n_rows
        How many independent rows they were all worth, to two digits.
    """

    cuts: Array
    n_rows: float

    @property
    def by_level(self) -> Array:
        """An array with a row for each band, and a column for each of the first `LEVELS`."""
        raise NotImplementedError

    def __post_init__(self) -> None:
        n_bands, n_levels = self.by_level.shape
        if not (n_bands == len(self.cuts) + 1 and 0 < n_levels <= len(LEVELS)):
            raise ValueError("the intervals do not match their bands")

    @property
    def highest_level(self) -> float:
        return float(LEVELS[self.by_level.shape[1] - 1])

    @property
    def reads_features(self) -> bool:
        return False

    def band(self, values: Array) -> Array:
        return np.searchsorted(self.cuts, values, "right")


def independent_rows(values: Array, outcome: Outcome) -> float:
    """How many independent rows of equal weight would tell the mean of these values as surely.

    That is Kish's number, over the design effect of any groups.
    """
    weight = outcome.weight
    influence = weight * (values - weight @ values / weight.sum())
    of_groups = np.bincount(outcome.group, influence)
    design_effect = (of_groups @ of_groups) / max(influence @ influence, 1e-300)
    return float(weight.sum() ** 2 / (weight @ weight) / max(design_effect, 1.0))


class Ranking:
    """Scores in order, each at the chance that a new row's is lower.

    Of n independent rows the k-th is at k / (n + 1). Rows that are worth fewer leave more room
    beyond the two extremes.
    """

    def __init__(self, scores: Array, weight: Array, worth: float) -> None:
        """`worth` is the number of independent rows that each of these stands for."""
        order = np.argsort(scores)
        self._scores = scores[order]
        n_rows = max(worth * len(scores), 1.0)
        self._chances = (n_rows * mid_ranks(weight[order]) + 0.5) / (n_rows + 1)
        self.least_tail = 1 / (n_rows + 1)

    def with_round_extremes(self) -> Self:
        """The least and the greatest score could be traced to a row, so they move outwards."""
        self._scores[[0, -1]] = outer_bounds(self._scores)
        return self

    def quantiles(self, chances: Array) -> Array:
        return np.interp(chances, self._chances, self._scores)


def rounded_up(values: Array) -> Array:
    """To three digits. An infinity stays.

    >>> rounded_up(np.array([1.2341, -0.05678, 0.0])).tolist()
    [1.24, -0.0567, 0.0]
    """
    is_plain = np.isfinite(values) & (np.abs(values) > 1e-300)
    size = np.floor(np.log10(np.abs(np.where(is_plain, values, 1))))
    steps = 10 ** (_DIGITS - 1 - size)
    return np.where(is_plain, np.ceil(values * steps) / steps, values)


def band_cuts(values: Array, rows_a_third: int, *, halves_top: bool = False) -> Array:
    """Round cuts between bands of about equal size: none, thirds, or as many more as rows allow.

    With `halves_top`, the highest band is then halved again and again.
    """
    n_rows = len(values)
    n_bands = 1
    if n_rows >= 3 * rows_a_third:
        n_bands = int(np.clip(n_rows // (3 * _ROWS_A_FURTHER_BAND) * 3, 3, _MOST_BANDS))
    n_above = np.arange(n_bands, 0, -1) * n_rows // n_bands
    while halves_top and n_above[-1] >= 2 * _ROWS_AT_THE_TOP:
        n_above = np.append(n_above, n_above[-1] // 2)
    ranks = n_rows - n_above[1:]
    slack = np.maximum((_CUT_SLACK * -np.diff(n_above)).astype(int), 2)
    ascending = np.sort(values)
    low = ascending[ranks - slack]
    # Rows that tie stay together, so a cut among them moves up to the next value.
    above = np.maximum(np.searchsorted(ascending, low, "right"), ranks + slack)
    has_rows_above = above < n_rows - _FEWEST_ROWS_A_BAND
    cuts = np.unique(roundest(low[has_rows_above], ascending[above[has_rows_above]]))
    n_below = np.searchsorted(ascending, cuts)
    return cuts[np.diff(n_below, prepend=0) >= _FEWEST_ROWS_A_BAND]


def at_level(by_level: Array, level: float) -> Array:
    """Each band's value at a level, given a column for each of the first `LEVELS`."""
    levels = LEVELS[: by_level.shape[1]]
    above = int(np.searchsorted(levels, level))
    if levels[above] == level:
        return by_level[:, above]
    share = (level - levels[above - 1]) / (levels[above] - levels[above - 1])
    return (1 - share) * by_level[:, above - 1] + share * by_level[:, above]


def two_digits(number: float) -> float:
    return float(f"{number:.2g}")
