"""Intervals for amounts and counts.

A row's score is its error over the size that such rows' errors have. The scores' quantiles are
taken within bands of the prediction, so that each band is covered, and not just the whole.

References
----------
Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018). Distribution-free predictive inference for
regression. Journal of the American Statistical Association 113.
"""

import numpy as np

from rowkin.conformal.noise import Contrasts, NoiseScale, learn_noise
from rowkin.conformal.quantiles import (
    LEVELS,
    Calibration,
    Ranking,
    at_level,
    band_cuts,
    independent_rows,
    rounded_up,
    two_digits,
)
from rowkin.outcome import Outcome
from rowkin.records import Array

# The shares of the misses that may fall below the interval. Skewed errors have a shorter interval
# if more fall on the side of the long tail. The first is kept unless another is clearly shorter.
_SHARES_BELOW = np.array([0.5, 0.3, 0.15, 0.7, 0.85])
# The luck in a width, as a share of it, is about this over the root of the number of rows.
_LUCK_OF_A_WIDTH = 1.0
# The widths at these chances of a miss decide that share, for all levels.
_USUAL_MISSES = np.array([0.2, 0.15, 0.1, 0.05])
# Groups are judged by how far their rows lie outside this middle share of the scores together.
_MIDDLE = 0.8
# With fewer rows in each, thirds of the predictions are better served by the noise's size alone.
_ROWS_A_THIRD = 250
# A rare count's mean error shrinks as fast as its mean, but its interval moves in whole events.
_HALF_AN_EVENT = 0.5


class AmountIntervals(Calibration, frozen=True, kw_only=True):
    """An interval reaches out by multiples of the `noise`, set for each band of the prediction.

    Attributes
    ----------
    below, above
        The multiples, for each band (down) and each level (across). An infinite one reaches zero.
    is_non_negative, is_whole
        Whether the interval stops at zero, and whether its ends are whole numbers.
    """

    noise: NoiseScale
    below: Array
    above: Array
    is_non_negative: bool
    is_whole: bool

    @property
    def by_level(self) -> Array:
        return self.below + self.above

    @property
    def reads_features(self) -> bool:
        return bool(self.noise.tables.tables)

    def ends(
        self, prediction: Array, exposure: Array, values: Array, level: float
    ) -> tuple[Array, Array]:
        band = self.band(prediction)
        size = self.noise.size(prediction, exposure, values)
        below = at_level(self.below, level)[band]
        reaches_zero = np.isinf(below)
        low = prediction - np.where(reaches_zero, prediction, size * np.nan_to_num(below, posinf=0))
        high = prediction + size * at_level(self.above, level)[band]
        if self.is_non_negative:
            low = np.minimum(np.maximum(low, 0), prediction)
            high = np.maximum(high, 0)
        if self.is_whole:
            nearest = np.floor(prediction + 0.5)
            low = np.minimum(np.ceil(low), nearest)
            high = np.maximum(np.floor(high), nearest)
        return low, high


def calibrate_amounts(
    prediction: Array, outcome: Outcome, contrasts: Contrasts, *, is_count: bool
) -> AmountIntervals | None:
    """None if the rows are too few for even the lowest level."""
    noise = learn_noise(prediction, outcome, contrasts, margin=_HALF_AN_EVENT * is_count)
    scores = (outcome.y - prediction) / noise.size(prediction, outcome.exposure, contrasts.values)
    worth = _worth(scores, outcome)
    pooled = Ranking(scores, outcome.weight, worth).with_round_extremes()
    misses = 1 - LEVELS[2 * pooled.least_tail - 1e-12 <= 1 - LEVELS]
    if not len(misses):
        return None
    share_below = _shortest_share(pooled, worth * len(scores))
    is_non_negative = bool(outcome.y.min() >= 0)
    is_zero = is_non_negative & (outcome.y == 0)

    def reaches(ranking: Ranking, rows: Array | slice) -> Array:
        zeros = np.average(is_zero[rows], weights=outcome.weight[rows])
        return _reaches(ranking, misses, share_below, float(zeros))

    of_all = reaches(pooled, slice(None))
    # Where most rows are zero, only the highest predictions need more, and by very unlike amounts.
    cuts = band_cuts(prediction, _ROWS_A_THIRD, halves_top=bool(is_zero.mean() > 0.5))
    band = np.searchsorted(cuts, prediction, "right")
    by_band = []
    for number in range(len(cuts) + 1):
        rows = np.flatnonzero(band == number)
        ranking = Ranking(scores[rows], outcome.weight[rows], worth).with_round_extremes()
        own = reaches(ranking, rows)
        # At a level beyond a band's own rows, all the rows speak for it.
        is_beyond = misses < 2 * ranking.least_tail
        by_band.append(np.where(is_beyond, np.maximum(own, of_all), own))
    below, above = rounded_up(np.maximum.accumulate(by_band, axis=2)).transpose(1, 0, 2)
    return AmountIntervals(
        noise=noise,
        cuts=cuts,
        n_rows=two_digits(worth * len(scores)),
        below=below,
        above=above,
        is_non_negative=is_non_negative,
        is_whole=is_count and not (outcome.y % 1).any(),
    )


def _worth(scores: Array, outcome: Outcome) -> float:
    """How many independent rows each row is worth, for telling a share of misses."""
    distance = np.abs(scores - np.median(scores))
    is_outside = distance > np.quantile(distance, _MIDDLE)
    return independent_rows(is_outside.astype(float), outcome) / len(scores)


def _shortest_share(ranking: Ranking, n_rows: float) -> float:
    below = _SHARES_BELOW[:, None] * _USUAL_MISSES
    above = _USUAL_MISSES - below
    widths = np.sum(ranking.quantiles(1 - above) - ranking.quantiles(below), axis=1)
    widths[1:] *= 1 + _LUCK_OF_A_WIDTH / np.sqrt(n_rows)
    return float(_SHARES_BELOW[widths.argmin()])


def _reaches(ranking: Ranking, misses: Array, share_below: float, zeros: float) -> Array:
    """How far the interval reaches below the prediction (first row) and above, for each miss.

    Where zeros alone would make up the misses below, it reaches zero and all misses lie above.
    """
    least = ranking.least_tail
    below = share_below * misses - zeros
    reaches_zero = (below < least) & (zeros > 0)
    below = np.where(reaches_zero, 0, np.minimum(np.maximum(below, least), misses - least))
    down = np.where(reaches_zero, np.inf, -ranking.quantiles(below))
    up = ranking.quantiles(1 - misses + below)
    return np.maximum([down, up], 0)
