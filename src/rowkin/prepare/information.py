"""Mutual information of two coded columns, less what chance alone would give.

The adjustment is that of Vinh, Epps and Bailey (2010). As there, a cell of the table of counts has
the margins `a` and `b`, among `n` rows.

The kernels are plain loops, since numba takes seconds to compile sorts and whole-array arithmetic.
"""

from math import exp, lgamma, log

import numpy as np
from numba import njit

from rowkin.records import Array

# Above this expected count a cell is near enough to normal for the second-order expansion.
_LARGE_EXPECTED_COUNT = 12
# Beyond the mean the probabilities fall faster than geometrically, so the rest adds nothing.
_NEGLIGIBLE_PROBABILITY = 1e-9
# Where chance alone gives all but this much of the most possible, as for an id, nothing is shown.
_LEAST_ROOM_ABOVE_CHANCE = 1e-6


@njit(cache=True, nogil=True)
def contingency_table(first: Array, second: Array) -> Array:
    counts = np.zeros((first.max() + 1, second.max() + 1), np.int64)
    for row in range(len(first)):
        counts[first[row], second[row]] += 1
    return counts


@njit(cache=True, nogil=True)
def entropy(counts: Array) -> float:
    n = counts.sum()
    total = 0.0
    for count in counts:
        if count > 0:
            total -= count / n * log(count / n)
    return total


@njit(cache=True, nogil=True)
def _hypergeometric_probability(k: int, a: int, b: int, n: int) -> float:
    margins = lgamma(a + 1) + lgamma(b + 1) + lgamma(n - a + 1) + lgamma(n - b + 1) - lgamma(n + 1)
    in_neither = n - a - b + k
    return exp(
        margins - lgamma(k + 1) - lgamma(a - k + 1) - lgamma(b - k + 1) - lgamma(in_neither + 1)
    )


@njit(cache=True, nogil=True)
def _expected_cell_term(a: int, b: int, n: int) -> float:
    """The mean of k log(k / E k), for the hypergeometric count k of a cell."""
    mean = a * b / n
    if mean > _LARGE_EXPECTED_COUNT:
        # Half the variance over the mean.
        return (1 - a / n) * (n - b) / (n - 1) / 2
    k = max(1, a + b - n)
    probability = _hypergeometric_probability(k, a, b, n)
    total = 0.0
    while k <= min(a, b) and (k <= mean or probability > _NEGLIGIBLE_PROBABILITY):
        total += probability * k * log(k / mean)
        probability *= (a - k) * (b - k) / ((k + 1) * (n - a - b + k + 1))
        k += 1
    return total


@njit(cache=True, nogil=True)
def _distinct_totals(margin: Array) -> tuple[Array, Array]:
    """The distinct totals above zero, and how often each occurs. Most of them repeat."""
    distinct = np.zeros(len(margin), np.int64)
    repeats = np.zeros(len(margin), np.int64)
    n_distinct = 0
    for total in margin:
        if total == 0:
            continue
        # Among n rows there are under the root of 2n distinct totals, so a plain search will do.
        place = 0
        while place < n_distinct and distinct[place] != total:
            place += 1
        if place == n_distinct:
            distinct[place] = total
            n_distinct += 1
        repeats[place] += 1
    return distinct[:n_distinct], repeats[:n_distinct]


@njit(cache=True, nogil=True)
def _expected_information(row_margin: Array, column_margin: Array) -> float:
    """The mean mutual information of the tables that have these margins."""
    n = row_margin.sum()
    row_totals, row_repeats = _distinct_totals(row_margin)
    column_totals, column_repeats = _distinct_totals(column_margin)
    expected = 0.0
    for row, a in enumerate(row_totals):
        for column, b in enumerate(column_totals):
            n_cells = row_repeats[row] * column_repeats[column]
            expected += n_cells * _expected_cell_term(a, b, n) / n
    return expected


@njit(cache=True, nogil=True)
def adjusted_information(counts: Array) -> float:
    """In nats: 0 for a table no better than a shuffle, and the lesser entropy for a perfect one."""
    row_margin = np.zeros(counts.shape[0], np.int64)
    column_margin = np.zeros(counts.shape[1], np.int64)
    for row in range(len(row_margin)):
        for column in range(len(column_margin)):
            row_margin[row] += counts[row, column]
            column_margin[column] += counts[row, column]
    row_entropy = entropy(row_margin)
    column_entropy = entropy(column_margin)
    observed = row_entropy + column_entropy - entropy(counts.ravel())
    most = min(row_entropy, column_entropy)
    expected = _expected_information(row_margin, column_margin)
    if most - expected < _LEAST_ROOM_ABOVE_CHANCE:
        return 0.0
    share = max(observed - expected, 0) / (most - expected)
    return most * min(share, 1)
