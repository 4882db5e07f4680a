"""Mutual information of two coded columns, less what chance alone would give."""

from math import exp, lgamma, log

import numpy as np
from numba import njit

from rowkin.records import Array


@njit(cache=True, nogil=True)
def crossed(first: Array, second: Array) -> Array:
    counts = np.zeros((first.max() + 1, second.max() + 1), np.int64)
    for row in range(len(first)):
        counts[first[row], second[row]] += 1
    return counts


@njit(cache=True, nogil=True)
def entropy(counts: Array) -> float:
    shares = counts[counts > 0] / counts.sum()
    return -np.sum(shares * np.log(shares))


@njit(cache=True, nogil=True)
def _chance_term(a: int, b: int, n: int) -> float:
    """The mean of k log(k / E k), for a hypergeometric k with margins a and b among n."""
    mean = a * b / n
    if mean > 12:
        return (1 - a / n) * (n - b) / (n - 1) / 2
    k = max(1, a + b - n)
    ways = lgamma(a + 1) + lgamma(b + 1) + lgamma(n - a + 1) + lgamma(n - b + 1) - lgamma(n + 1)
    chance = exp(
        ways - lgamma(k + 1) - lgamma(a - k + 1) - lgamma(b - k + 1) - lgamma(n - a - b + k + 1)
    )
    total = 0.0
    while k <= min(a, b) and (k <= mean or chance > 1e-9):
        total += chance * k * log(k / mean)
        chance *= (a - k) * (b - k) / ((k + 1) * (n - a - b + k + 1))
        k += 1
    return total


@njit(cache=True, nogil=True)
def _tally(margin: Array) -> tuple[Array, Array]:
    """The distinct totals above zero, and how often each occurs. Most of them repeat."""
    totals = np.sort(margin[margin > 0])
    distinct = np.unique(totals)
    return distinct, np.searchsorted(totals, distinct, "right") - np.searchsorted(totals, distinct)


@njit(cache=True, nogil=True)
def information(counts: Array) -> float:
    """In nats: 0 for a table no better than a shuffle, and the lesser entropy for a perfect one.

    The adjustment is that of Vinh, Epps and Bailey (2010).
    """
    rows, columns, n = counts.sum(1), counts.sum(0), counts.sum()
    plain = entropy(rows) + entropy(columns) - entropy(counts.ravel())
    most, chance = min(entropy(rows), entropy(columns)), 0.0
    (heights, of_height), (widths, of_width) = _tally(rows), _tally(columns)
    for row, a in enumerate(heights):
        for column, b in enumerate(widths):
            chance += of_height[row] * of_width[column] * _chance_term(a, b, n) / n
    return 0.0 if most - chance < 1e-6 else most * min(max(plain - chance, 0) / (most - chance), 1)
