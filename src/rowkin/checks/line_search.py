"""Search among a row's neighbours for two that it lies between, to within its rounding."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rowkin.checks.inputs import sampled
from rowkin.records import Array

# SMOTE draws from five neighbours, but its own rows then come between a row and its parents.
_N_CANDIDATES = 40
# Up to this size, trying every pair of a class costs about as much as finding neighbours first.
_LARGEST_CLASS_TRIED_WHOLE = 4 * _N_CANDIDATES
# Enough to estimate a column's spread or its rounding.
_SAMPLE_ROWS = 5_000
# Trailing zeros make some numbers look coarser than their column, so a low quantile is its unit.
_UNIT_QUANTILE = 0.1
_MOST_DECIMALS = 8
# Many programs write six significant digits.
_RELATIVE_TOLERANCE = 1e-5


class Lines(NamedTuple):
    """For each of some rows, the evidence in nats, and the indices of its two likeliest parents."""

    evidence: Array
    parents: Array


@dataclass(frozen=True)
class LineSearch:
    """`values` has a column for each number, and `units` the place to which each was rounded."""

    values: Array
    units: Array
    jobs: int | None

    @classmethod
    def of(cls, values: Array, jobs: int | None) -> Self:
        last_digits = _last_digits(values[sampled(len(values), _SAMPLE_ROWS)])
        return cls(values, np.quantile(last_digits, _UNIT_QUANTILE, axis=0, method="lower"), jobs)

    def lines(self, rows: Array, among: Array, slack: float) -> Lines:
        """The best line for each row, with parents from `among`. `slack` is in units."""
        # It loads numba, which most tables do not need.
        from rowkin.checks.lines import best_lines

        own = self.values[rows]
        rounding = np.minimum(_last_digits(own), self.units)
        tolerances = slack * np.maximum(rounding, _RELATIVE_TOLERANCE * np.abs(own))
        return Lines(*best_lines(self.values, rows, self._candidates(rows, among), tolerances))

    def _candidates(self, rows: Array, among: Array) -> Array:
        from rowkin.prepare.neighbours import nearest

        if len(among) <= _LARGEST_CLASS_TRIED_WHOLE:
            return np.tile(among, (len(rows), 1))
        sample = self.values[among[:: len(among) // _SAMPLE_ROWS + 1]]
        spreads = pd.DataFrame(sample).std().fillna(1).to_numpy() + 1e-100
        # Oversamplers find neighbours on scaled columns, or on the raw ones.
        scalings = (spreads, np.full(len(spreads), spreads.max()))
        # The column -1 admits every neighbour, whatever it lacks.
        queries = np.column_stack([np.arange(len(rows)), np.full(len(rows), -1)])
        neighbours = [
            nearest(
                self.values[rows],
                self.values[among],
                nominal=np.zeros(len(spreads), bool),
                ranges=ranges,
                queries=queries,
                count=_N_CANDIDATES,
                jobs=self.jobs,
            )
            for ranges in scalings
        ]
        return among[np.hstack(neighbours)]


def _last_digits(values: Array) -> Array:
    """The place of each number's last digit.

    >>> _last_digits(np.array([3.25, 300.0]))
    array([0.01, 1.  ])
    """
    places = np.full(values.shape, 1e-9)
    for n_decimals in range(_MOST_DECIMALS, -1, -1):
        scaled = values * 10.0**n_decimals
        size = np.abs(scaled)
        # A short number may have passed through single precision. Were a long one allowed that
        # error too, any would seem whole.
        single_error = np.where(size < 1e5, 1e-7 * np.maximum(size, 1e-2), 0)
        double_error = 1e-14 * size
        is_whole = np.abs(scaled - scaled.round()) <= single_error + double_error
        places[is_whole] = 10.0**-n_decimals
    return places
