"""Measures and tests of the association between two columns of any kinds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from rowkin.prepare.information import adjusted_information, contingency_table
from rowkin.records import Array

# Rarer levels than these share one code, which bounds the size of a table of counts.
_MOST_LEVELS = 1_000
# The number of wide bands grows as rows ** 0.4 / 2. It stays below the square root, so that the
# cells of a table of two such columns hold more rows as the rows grow.
_BANDS_EXPONENT = 0.4
# Fewer bands could not show an effect that rises and then falls.
_FEWEST_BANDS = 3
# Narrow bands catch a sharp effect, such as that of a tail, which a wide band would dilute.
_NARROW_BANDS_A_WIDE_ONE = 4
# They must add this many standard errors of information before they are believed.
_STANDARD_ERRORS = 3
# A perfect fit would have an infinite F, which could not be ranked.
_LEAST_RESIDUAL_SHARE = 1e-12
_TINY = 1e-300


@dataclass(frozen=True)
class BinnedColumn:
    """A column as whole numbers: its levels, or bands that hold about equal numbers of rows.

    Attributes
    ----------
    fine
        Each row's level or narrow band. Among bands, 0 is for a missing value.
    numbers
        The values themselves, or None for levels.
    fine_per_coarse
        How many narrow bands make a wide one.
    """

    fine: Array
    numbers: Array | None
    fine_per_coarse: int = 1

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        if isinstance(cells.dtype, pd.CategoricalDtype):
            return cls._of_levels(cells.array.codes.astype(np.intp) + 1)
        return cls._of_numbers(cells.to_numpy(float))

    @classmethod
    def _of_levels(cls, levels: Array) -> Self:
        commonest_first = np.argsort(-np.bincount(levels), kind="stable")
        rank = np.minimum(np.argsort(commonest_first), _MOST_LEVELS)
        return cls(rank[levels].astype(np.int32), None)

    @classmethod
    def _of_numbers(cls, values: Array) -> Self:
        n_known = np.count_nonzero(~np.isnan(values))
        order = np.argsort(values)[:n_known]
        # Tied values form a run, which goes whole into the band that holds its middle.
        run_starts = np.flatnonzero(np.diff(values[order], prepend=-np.inf))
        run_lengths = np.diff(run_starts, append=n_known)
        n_bands = max(round(len(values) ** _BANDS_EXPONENT / 2), _FEWEST_BANDS)
        if len(run_starts) <= n_bands:
            fine_per_coarse = 1
            band_of_run = np.arange(len(run_starts))
        else:
            fine_per_coarse = _NARROW_BANDS_A_WIDE_ONE
            run_middles = run_starts + run_lengths / 2
            band_of_run = run_middles * fine_per_coarse * n_bands // n_known
        codes = np.zeros(len(values), np.int32)
        codes[order] = 1 + np.repeat(band_of_run, run_lengths)
        return cls(codes, values, fine_per_coarse)

    def take(self, rows: Array) -> Self:
        numbers = None if self.numbers is None else self.numbers[rows]
        return replace(self, fine=self.fine[rows], numbers=numbers)

    @cached_property
    def coarse(self) -> Array:
        """Each row's level or wide band. Rounding up leaves 0 to the missing values."""
        return (self.fine + self.fine_per_coarse - 1) // self.fine_per_coarse


class Significance(NamedTuple):
    """A test's statistic, its degrees of freedom and its p-value."""

    statistic: float
    freedom: int
    p: float


_NO_EVIDENCE = Significance(0.0, 0, 1.0)


def mutual_information(column: BinnedColumn, target: BinnedColumn) -> float:
    """Mutual information, on narrow bands where they show more than their extra noise could."""
    coarse = adjusted_information(contingency_table(column.coarse, target.coarse))
    if column.fine_per_coarse == target.fine_per_coarse == 1:
        return coarse
    counts = contingency_table(column.fine, target.fine)
    fine = adjusted_information(counts)
    # Under independence, 2 n I is chi-squared with about a degree of freedom for each cell.
    noise = _STANDARD_ERRORS * np.sqrt(counts.size / 2) / len(column.fine)
    return fine if fine - coarse > noise else coarse


def chi_squared(column: BinnedColumn, target: BinnedColumn) -> Significance:
    """Pearson's test, on the wide bands."""
    counts = contingency_table(column.coarse, target.coarse)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = float(np.sum((counts - expected) ** 2 / expected))
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    p = float(chdtrc(freedom, statistic)) if freedom else 1.0
    return Significance(statistic, freedom, p)


def f_test(column: BinnedColumn, target: BinnedColumn) -> Significance:
    """F of a line or of an analysis of variance, without gaps. Two categories: chi-squared's."""
    if column.numbers is not None:
        return _f_test_of_numbers(column.numbers, target)
    if target.numbers is not None:
        return _f_test_of_numbers(target.numbers, column)
    pearson = chi_squared(column, target)
    return pearson._replace(statistic=pearson.statistic / max(pearson.freedom, 1))


def _f_test_of_numbers(response: Array, regressor: BinnedColumn) -> Significance:
    is_known = ~np.isnan(response)
    if regressor.numbers is not None:
        is_known &= ~np.isnan(regressor.numbers)
    response = response[is_known]
    # A line through two points leaves no residual to compare with.
    if len(response) <= 2 or not np.ptp(response):
        return _NO_EVIDENCE
    response = response - response.mean()
    if regressor.numbers is None:
        explained, freedom = _explained_by_groups(response, regressor.fine[is_known])
    else:
        explained, freedom = _explained_by_line(response, regressor.numbers[is_known])
    residual_freedom = len(response) - freedom - 1
    if freedom < 1 or residual_freedom < 1:
        return _NO_EVIDENCE
    residual = max(response @ response - explained, _LEAST_RESIDUAL_SHARE * explained)
    statistic = float(explained / freedom / (residual / residual_freedom))
    return Significance(statistic, freedom, float(fdtrc(freedom, residual_freedom, statistic)))


def _explained_by_groups(centred: Array, group: Array) -> tuple[float, int]:
    """The sum of squares between groups, and its degrees of freedom."""
    sizes = np.bincount(group)
    totals = np.bincount(group, centred)
    return np.sum(totals**2 / np.maximum(sizes, 1)), int(np.count_nonzero(sizes)) - 1


def _explained_by_line(centred: Array, regressor: Array) -> tuple[float, int]:
    """The sum of squares of a regression line, and its degrees of freedom."""
    regressor = regressor - regressor.mean()
    explained = (regressor @ centred) ** 2 / max(regressor @ regressor, _TINY)
    return explained, int(np.ptp(regressor) > 0)
