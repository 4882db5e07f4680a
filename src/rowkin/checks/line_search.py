"""Search among a row's neighbours for two that it lies between, to within its rounding."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rowkin.checks.inputs import sampled
from rowkin.checks.rounding import last_digits, rounding_units
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# SMOTE draws from five neighbours, but its own rows then come between a row and its parents.
_N_CANDIDATES = 40
# Up to this size, trying every pair of a class costs about as much as finding neighbours first.
_LARGEST_CLASS_TRIED_WHOLE = 4 * _N_CANDIDATES
# Enough to estimate a column's spread or its rounding.
_SAMPLE_ROWS = 5_000
# Many programs write six significant digits.
_RELATIVE_TOLERANCE = 1e-5
# Real rows fall on lines in few columns only, so swapping more would only cost time.
_MOST_SWAPPED_COLUMNS = 12
# Between two rows that are closer, almost any value fits the line.
_TELLING_SPAN = 4
# Of their logarithm. Rounding, or a small fixed part, keeps ratios from being quite the same.
_RATIO_TOLERANCE = 0.15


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
        return cls(values, rounding_units(values[sampled(len(values), _SAMPLE_ROWS)]), jobs)

    def lines(self, rows: Array, among: Array, slack: float) -> Lines:
        """The best line for each row, with parents from `among`. `slack` is in units."""
        return self._best_lines(self.values, rows, self._candidates(rows, among), slack)

    def decoy_evidence(self, rows: Array, among: Array, slack: float) -> Iterator[Array]:
        """For each column, the rows' evidence once that cell is swapped for a neighbour's.

        A row that was made on a line is then off it. A real row fits another line about as well.
        """
        random = generator(0)
        decoys = np.arange(len(rows))
        own = self.values[rows]
        candidates = self._candidates(rows, among)
        neighbours = self.values[candidates]
        # The decoys come first among the values, and none may use the row that it was made from.
        candidates = np.where(candidates == rows[:, None], decoys[:, None], candidates + len(rows))
        values = np.vstack([own, self.values])
        tolerances = self._tolerances(own, slack)
        for column in range(min(own.shape[1], _MOST_SWAPPED_COLUMNS)):
            offered = neighbours[:, :, column]
            differs = np.abs(offered - own[:, [column]]) > 2 * tolerances[:, [column]]
            chosen = np.argmax(differs * random.random(differs.shape), axis=1)
            values[decoys, column] = offered[decoys, chosen]
            evidence = self._best_lines(values, decoys, candidates, slack).evidence
            values[decoys, column] = own[:, column]
            yield np.where(differs.any(axis=1), evidence, 0)

    def moving_columns(self, parents: Array) -> Array:
        """For each pair of rows, a mask of the columns in which they are several units apart."""
        spans = np.abs(self.values[parents[:, 0]] - self.values[parents[:, 1]])
        return spans >= _TELLING_SPAN * self.units

    def are_scaled_copies(self, parents: Array) -> Array:
        """For each pair of rows, whether one is a multiple of the other, where they differ."""
        is_moving = self.moving_columns(parents)
        with np.errstate(all="ignore"):
            log_ratios = np.log(self.values[parents[:, 0]] / self.values[parents[:, 1]])
            least = np.min(log_ratios, axis=1, where=is_moving, initial=np.inf)
            most = np.max(log_ratios, axis=1, where=is_moving, initial=-np.inf)
            are_alike = most - least < _RATIO_TOLERANCE * np.minimum(np.abs(least), np.abs(most))
        return are_alike & (is_moving.sum(axis=1) > 1)

    def _best_lines(self, values: Array, rows: Array, candidates: Array, slack: float) -> Lines:
        # It loads numba, which most tables do not need.
        from rowkin.checks.lines import best_lines

        return Lines(*best_lines(values, rows, candidates, self._tolerances(values[rows], slack)))

    def _tolerances(self, own: Array, slack: float) -> Array:
        rounding = np.minimum(last_digits(own), self.units)
        return slack * np.maximum(rounding, _RELATIVE_TOLERANCE * np.abs(own))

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
