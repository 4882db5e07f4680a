"""Sets of classes.

A class's score is the probability of all the classes that are likelier, so the likeliest is in
every set. The scores' quantiles are taken within bands of that likeliest class's probability.

References
----------
Romano, Sesia and Candès (2020). Classification with valid and adaptive coverage. NeurIPS 33.
"""

import numpy as np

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

SEPARATOR = "|"
# Calibrated together, sure rows would make up for misses among unsure ones, so thirds come early.
_ROWS_A_THIRD = 100


class ClassSets(Calibration, frozen=True, kw_only=True):
    """A set holds each class whose score is at most a limit. Bands are of the top probability.

    Attributes
    ----------
    limits
        For each band (down) and each level (across).
    is_ordered
        Whether a set also holds every class between two of its own.
    """

    limits: Array
    is_ordered: bool

    @property
    def by_level(self) -> Array:
        return self.limits

    def members(self, probabilities: Array, predicted: Array, level: float) -> Array:
        """Whether each row's set (down) holds each class. It holds the one that is `predicted`."""
        limit = at_level(self.limits, level)[self.band(probabilities.max(axis=1))]
        is_member = _scores(probabilities, is_ordered=self.is_ordered) <= limit[:, None]
        is_member[np.arange(len(predicted)), predicted] = True
        return is_member


def _scores(probabilities: Array, *, is_ordered: bool) -> Array:
    order = np.argsort(-probabilities, axis=1, kind="stable")
    falling = np.take_along_axis(probabilities, order, axis=1)
    before = np.zeros_like(falling)
    np.cumsum(falling[:, :-1], axis=1, out=before[:, 1:])
    scores = np.empty_like(before)
    np.put_along_axis(scores, order, np.minimum(before, 1), axis=1)
    if not is_ordered:
        return scores
    from_below = np.minimum.accumulate(scores, axis=1)
    from_above = np.minimum.accumulate(scores[:, ::-1], axis=1)[:, ::-1]
    return np.maximum(from_below, from_above)


def calibrate_sets(probabilities: Array, outcome: Outcome, *, is_ordered: bool) -> ClassSets | None:
    """None if the rows are too few for even the lowest level."""
    actual = outcome.y.astype(np.intp)
    scores = _scores(probabilities, is_ordered=is_ordered)[np.arange(len(actual)), actual]
    worth = independent_rows((scores > 0).astype(float), outcome) / len(scores)
    least_tail = Ranking(scores, outcome.weight, worth).least_tail
    levels = LEVELS[least_tail - 1e-12 <= 1 - LEVELS]
    if not len(levels):
        return None
    highest = probabilities.max(axis=1)
    cuts = band_cuts(highest, _ROWS_A_THIRD)
    band = np.searchsorted(cuts, highest, "right")
    limits = []
    for number in range(len(cuts) + 1):
        ranking = Ranking(scores[band == number], outcome.weight[band == number], worth)
        # At a level beyond a band's own rows, no class can be ruled out.
        limits.append(np.where(1 - levels < ranking.least_tail, 1, ranking.quantiles(levels)))
    return ClassSets(
        cuts=cuts,
        n_rows=two_digits(worth * len(scores)),
        limits=rounded_up(np.array(limits)),
        is_ordered=is_ordered,
    )


def spelled_sets(is_member: Array, names: tuple[str, ...]) -> Array:
    """Each set as text. A name that holds a bar or a quotation mark is quoted, as in a CSV file.

    >>> spelled_sets(np.array([[1, 0, 1], [0, 1, 0]], bool), ("a", "b|c", "d")).tolist()
    ['a|d', '"b|c"']
    """
    quoted = np.array([_quoted(name) for name in names], object)
    distinct, row_kinds = np.unique(is_member, axis=0, return_inverse=True)
    return np.array([SEPARATOR.join(quoted[each]) for each in distinct], object)[row_kinds]


def _quoted(name: str) -> str:
    needs_quotes = SEPARATOR in name or '"' in name
    return '"' + name.replace('"', '""') + '"' if needs_quotes else name
