"""What a level's size says of it: large communes are towns, and rare models no ordinary cars."""

import numpy as np

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.records import Array

# A squared normal deviate that noise passes about once in 1,000.
_LEAST_STATISTIC = 11


class Sizes:
    """A step for the levels that are too rare to list, and a slope in the others' log rows."""

    def __init__(self, counts: Array, n_listed: int) -> None:
        is_listed = np.arange(len(counts)) < n_listed
        has_rows = is_listed & (counts > 0)
        smallest = counts[has_rows].min(initial=counts.sum())
        # A step for a few rows would tell of them.
        is_rare = ~is_listed & (
            min(counts[~is_listed].sum(), counts[is_listed].sum()) >= FEWEST_ROWS
        )
        self._columns = np.array([is_rare, np.log(np.where(has_rows, counts, smallest))])
        self._effects = np.zeros(self._columns.shape)
        self._gains = np.zeros(len(self._columns))

    @property
    def effects(self) -> Array:
        return self._effects.sum(axis=0)

    @property
    def gain(self) -> float:
        return float(self._gains.sum())

    def update(self, estimate: Array, precision: Array, noise: Array, *, choose: bool) -> None:
        """Fit each that stands out, shrunk as in Tipping and Faul (2003).

        `noise` is the variance of precision times estimate that the rows themselves show.
        """
        for index, column in enumerate(self._columns):
            if not np.ptp(column):
                continue
            centred = column - np.average(column, weights=precision)
            information = precision @ centred**2
            score = precision * centred @ (estimate - self.effects + self._effects[index])
            statistic = max(score**2 / max(information, noise @ centred**2), 1)
            if choose:
                gain = (statistic - 1 - np.log(statistic)) / 2
                self._gains[index] = gain if statistic > _LEAST_STATISTIC else 0
            share = 1 - 1 / statistic if self._gains[index] else 0
            self._effects[index] = share * score / information * centred
