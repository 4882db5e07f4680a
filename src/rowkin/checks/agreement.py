"""How far rows that share a value agree in the other columns, and in the target.

Agreement is Cohen's kappa over random pairs of such rows: 1 where they always agree, 0 where they
agree as often as any two rows, and negative where they avoid each other.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from rowkin.checks.inputs import sampled
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# Every study compares columns, so their number and the rows are limited.
_MOST_COLUMNS = 60
_MOST_ROWS = 10_000
# A sample of a long table is of whole sets, so that it still holds pairs, and of this many or more.
_FEWEST_SAMPLED_SETS = 500
# Where chance would give fewer agreements, or disagreements, their absence shows nothing. Nine
# expected are all absent once in 8,000 tries.
_FEWEST_EXPECTED = 9
# A column is fixed, or never repeats, but for slips.
_FIXED_KAPPA = 0.95
_MOST_SHARE_OF_CHANCE = 0.05
# A correlation counts only where it is this many standard errors from none.
_STANDARD_ERRORS = 3


class Pairs(NamedTuple):
    """The indices of pairs of rows."""

    first: Array
    second: Array

    @classmethod
    def within(cls, sets: Array) -> Self:
        """Random pairs of rows of one set. Sets are numbered from 0, and -1 is none."""
        stride = min(len(sets) // _MOST_ROWS, sets.max() // _FEWEST_SAMPLED_SETS)
        is_sampled = sets >= 0
        if stride > 1:
            is_sampled &= sets % stride == 0
        rows = np.flatnonzero(is_sampled)
        # In the table's own order, neighbours would agree in whatever it is sorted by.
        rows = generator(0).choice(rows, min(len(rows), _MOST_ROWS), replace=False)
        rows = rows[np.argsort(sets[rows], kind="stable")]
        is_pair = sets[rows[1:]] == sets[rows[:-1]]
        return cls(rows[:-1][is_pair], rows[1:][is_pair])


class Agreement(NamedTuple):
    """Of the pairs with both values known, how many agree, and how many would by chance."""

    n_pairs: int
    n_agreeing: int
    expected: float

    @property
    def kappa(self) -> float:
        """0 where there are too few pairs to tell."""
        expected_disagreements = self.n_pairs - self.expected
        if expected_disagreements < _FEWEST_EXPECTED:
            return 0.0
        return (self.n_agreeing - self.expected) / expected_disagreements

    @property
    def z_score(self) -> float:
        # The added one keeps a few agreements in a column of rare ties from passing for many.
        variance = self.expected * (1 - self.expected / max(self.n_pairs, 1)) + 1
        return float((self.n_agreeing - self.expected) / np.sqrt(variance))

    @property
    def is_fixed(self) -> bool:
        return self.kappa >= _FIXED_KAPPA

    @property
    def never_repeats(self) -> bool:
        """As the number of a visit does not, within a patient."""
        is_avoided = self.n_agreeing <= _MOST_SHARE_OF_CHANCE * self.expected
        return is_avoided and self.expected >= _FEWEST_EXPECTED


class Comparable(NamedTuple):
    """A column's numbers or codes, with the probability that two rows agree by chance."""

    values: Array
    is_known: Array
    chance: float

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        is_category = isinstance(cells.dtype, pd.CategoricalDtype)
        values = cells.array.codes if is_category else cells.to_numpy()
        is_known = cells.notna().to_numpy()
        rows = sampled(len(values), _MOST_ROWS)
        _, counts = np.unique(values[rows][is_known[rows]], return_counts=True)
        return cls(values, is_known, match_chance(counts))

    def agreement(self, pairs: Pairs) -> Agreement:
        are_known = self.is_known[pairs.first] & self.is_known[pairs.second]
        agree = are_known & (self.values[pairs.first] == self.values[pairs.second])
        n_pairs = np.count_nonzero(are_known)
        return Agreement(int(n_pairs), int(np.count_nonzero(agree)), n_pairs * self.chance)


@dataclass(frozen=True, kw_only=True)
class Likeness:
    """What the rows of each of some sets have in common.

    Attributes
    ----------
    sizes
        The rows in each set.
    fixed, varying
        The inputs in which the rows of a set agree, and the others.
    has_counter
        Whether some input never repeats within a set.
    are_adjacent
        Whether the rows of each set follow one another in the table.
    target_kappa, target_correlation
        How far they have the same target, and a similar one.
    """

    sizes: Array
    fixed: list[str]
    varying: list[str]
    has_counter: bool
    are_adjacent: bool
    target_kappa: float
    target_correlation: float


@dataclass(frozen=True)
class RowComparer:
    """The inputs and the target of a problem, ready for pairs of rows to be compared."""

    columns: dict[str, Comparable]
    target: Comparable
    is_target_ordered: bool

    @classmethod
    def of(cls, problem: Problem) -> Self:
        frame = problem.frame
        columns = {name: Comparable.of(frame[name]) for name in frame.columns[:_MOST_COLUMNS]}
        target = Comparable.of(pd.Series(problem.outcome.y))
        return cls(columns, target, is_target_ordered="numeric_leakage" in problem.task.checks)

    def likeness(self, sets: Array, key: Collection[str]) -> Likeness:
        """The `key` columns define the sets, so their agreement is no evidence."""
        pairs = Pairs.within(sets)
        agreements = {
            name: column.agreement(pairs)
            for name, column in self.columns.items()
            if name not in key
        }
        known_sets = sets[sets >= 0]
        sizes = np.bincount(known_sets)
        n_runs = np.count_nonzero(np.diff(known_sets)) + 1
        return Likeness(
            sizes=sizes,
            fixed=[name for name, each in agreements.items() if each.is_fixed],
            varying=[name for name, each in agreements.items() if not each.is_fixed],
            has_counter=any(each.never_repeats for each in agreements.values()),
            are_adjacent=bool(n_runs == len(sizes)),
            target_kappa=self.target.agreement(pairs).kappa,
            target_correlation=self._target_correlation(pairs),
        )

    def _target_correlation(self, pairs: Pairs) -> float:
        """The intraclass correlation of ranks or, for classes, kappa. 0 if it may be chance."""
        if self.is_target_ordered:
            values = self.target.values
            correlation = rank_correlation(values[pairs.first], values[pairs.second])
        else:
            correlation = self.target.agreement(pairs).kappa
        is_significant = correlation * np.sqrt(len(pairs.first)) > _STANDARD_ERRORS
        return correlation if is_significant else 0.0


def match_chance(sizes: Array) -> float:
    """The probability that two different rows are in the same one of some sets.

    >>> match_chance(np.array([3, 1]))
    0.5
    """
    n_rows = int(sizes.sum())
    return float(sizes @ (sizes - 1) / max(n_rows * (n_rows - 1), 1))


def rank_correlation(first: Array, second: Array) -> float:
    """Spearman's, or 0 where either side is constant."""
    if len(first) < 2 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return 0.0
    return float(np.corrcoef(rankdata(first), rankdata(second))[0, 1])
