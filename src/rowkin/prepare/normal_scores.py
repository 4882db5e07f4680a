"""Features on a common, roughly normal scale, on which densities can be fitted."""

from functools import cached_property
from typing import Self

import numpy as np
import scipy  # It loads `special` on first use, which spares `predict` a tenth of a second.

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.prepare.features import Features, level_codes
from rowkin.prepare.rounding import order_statistics, outer_bounds
from rowkin.records import Array, Record

# A number with no more values than this is a grade or a count, and nothing lies between them.
_FEW_VALUES = 12
# A knot at each percentile follows any shape closely, and keeps a model file small.
_MOST_KNOTS = 100
# The score bends most in the tails, so each gets these further knots.
_KNOTS_A_TAIL = 4
# Each level is a dimension of the density, so the rarer ones go without.
MOST_LEVELS_SCORED = 50
# Two levels then lie about as far apart as the two values of an even, standardised yes/no column.
_LEVEL_SCALE = 1.5
# Half a range beyond the knots adds 3 log 2, about two standard deviations, and further adds less.
_EXTENSION_SCALE = 3
# The normal quantile of 0 or 1 is infinite.
_LEAST_TAIL = 1e-9
_TINY = 1e-300


class NumberScore(Record, frozen=True):
    """A number's score, interpolated between `knots`. A gap gets the mean score, which is 0."""

    knots: Array
    scores: Array
    width = 1

    def __post_init__(self) -> None:
        if not self.knots.shape == self.scores.shape == (max(self.knots.size, 1),):
            raise ValueError("the scores do not match their knots")

    def of(self, column: Array, *, extended: bool = False) -> Array:
        """`extended` lets the score go on growing, slowly, beyond the knots."""
        score = np.interp(column, self.knots, self.scores)
        if extended and len(self.knots) > 1:
            excess = column - np.clip(column, self.knots[0], self.knots[-1])
            half_ranges = 2 * np.abs(excess) / np.ptp(self.knots)
            score += _EXTENSION_SCALE * np.sign(excess) * np.log1p(half_ranges)
        return np.where(np.isnan(column), 0, score)[:, None]

    def invert(self, scores: Array) -> Array:
        if len(self.knots) <= _FEW_VALUES:
            nearest_knot = np.abs(scores - self.scores).argmin(axis=1)
            return self.knots[nearest_knot]
        return np.interp(scores[:, 0], self.scores, self.knots)


class LevelScore(Record, frozen=True):
    """A centred column for each common level. Any other level gets the mean."""

    shares: Array

    @property
    def width(self) -> int:
        return len(self.shares)

    def of(self, column: Array, *, extended: bool = False) -> Array:
        centred_indicators = np.eye(self.width) - self.shares
        by_level = np.vstack([centred_indicators, np.zeros(self.width)])
        return _LEVEL_SCALE * by_level[level_codes(column, self.width)]

    def invert(self, scores: Array) -> Array:
        indicators = scores / _LEVEL_SCALE + self.shares
        return indicators.argmax(axis=1).astype(float)


class NormalScores(Record, frozen=True, dict=True):
    """The scores of all features, side by side."""

    parts: tuple[NumberScore | LevelScore, ...]

    @classmethod
    def learn(cls, features: Features, weight: Array, kind: str = "normal") -> Self:
        """Numbers become "normal" scores of their ranks, "standard" scores, or stay "raw"."""
        parts: list[NumberScore | LevelScore] = []
        for feature, column in zip(features.info, features.values.T, strict=True):
            if feature.levels is None:
                is_known = ~np.isnan(column)
                parts.append(_number_score(column[is_known], weight[is_known], kind))
            else:
                parts.append(_level_score(column, weight, len(feature.levels)))
        return cls(tuple(parts))

    @cached_property
    def starts(self) -> Array:
        """The first column of each feature's scores, and then the number of columns."""
        return np.cumsum([0, *(part.width for part in self.parts)])

    def of(self, values: Array, *, extended: bool = False) -> Array:
        """Any columns of `values` after those that it learned from are left out."""
        by_feature = zip(self.parts, values.T, strict=False)
        return np.hstack([part.of(column, extended=extended) for part, column in by_feature])

    def invert(self, scores: Array) -> Array:
        by_feature = zip(self.parts, np.split(scores, self.starts[1:-1], axis=1), strict=True)
        return np.column_stack([part.invert(own_scores) for part, own_scores in by_feature])


def _level_score(column: Array, weight: Array, n_levels: int) -> LevelScore:
    width = int(np.clip(n_levels, 1, MOST_LEVELS_SCORED))
    totals = np.bincount(level_codes(column, width), weight, minlength=width + 1)[:width]
    return LevelScore(totals / max(totals.sum(), _TINY))


def _number_score(values: Array, weight: Array, kind: str) -> NumberScore:
    distinct, distinct_index = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        # A constant is kept for made-up rows, unless it is all that a few rows held.
        is_shared = len(values) >= FEWEST_ROWS
        return NumberScore(distinct if is_shared else np.zeros(1), np.zeros(1))
    shares = np.bincount(distinct_index, weight) / weight.sum()
    if kind == "normal":
        mid_ranks = np.cumsum(shares) - shares / 2
        knot_indices = _knot_indices(shares, n_rows=len(values))
        ascending = np.sort(values)
        ranks = np.searchsorted(ascending, distinct[knot_indices])
        knots = np.unique(order_statistics(ascending, ranks))
        knot_ranks = np.interp(knots, distinct, mid_ranks)
        scores = scipy.special.ndtri(np.clip(knot_ranks, _LEAST_TAIL, 1 - _LEAST_TAIL))
    else:
        knots = scores = np.array(outer_bounds(values))
    interpolated = np.interp(distinct, knots, scores)
    mean = shares @ interpolated
    if kind == "raw":
        return NumberScore(knots, scores - mean)
    deviation = np.sqrt(shares @ (interpolated - mean) ** 2)
    return NumberScore(knots, (scores - mean) / max(deviation, _TINY))


def _knot_indices(shares: Array, n_rows: int) -> Array:
    """Which distinct values are knots. Each stands for several rows, so no one's extreme is."""
    if len(shares) <= _FEW_VALUES:
        return np.arange(len(shares))
    n_steps = int(np.clip(n_rows // FEWEST_ROWS, 2, _MOST_KNOTS))
    middles = (np.arange(n_steps) + 0.5) / n_steps
    tail = np.geomspace(FEWEST_ROWS / n_rows, 1 / n_steps, _KNOTS_A_TAIL) / 2
    probabilities = np.concatenate([tail, middles, 1 - tail])
    return np.unique(np.searchsorted(np.cumsum(shares)[:-1], probabilities))
