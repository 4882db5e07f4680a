"""Restricted cubic splines: cubic between their knots, and straight beyond the outer two.

References
----------
Harrell (2015). Regression Modeling Strategies, second edition, section 2.4.
"""

import numpy as np

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.prepare.rounding import order_statistics
from rowkin.records import Array

# Harrell's percentiles, for each number of knots. An odd number puts one at the median.
_PERCENTILES = {3: (10, 50, 90), 5: (5, 27.5, 50, 72.5, 95)}
FEWEST_KNOTS = 3
# Among so many evenly spaced ranks, rounding moves a knot by at most two percentiles.
_RANKS_KEPT = 101
# Uncapped, a value that most rows share would take every knot, as the zero of a dose does.
_LARGEST_SHARE_OF_A_VALUE = 0.25


def place_knots(known: Array, n_knots: int) -> Array:
    """Round numbers near the usual percentiles. Ties may leave fewer than were asked for.

    >>> place_knots(np.linspace(18.3, 91.7, 500), 3).tolist()
    [26.0, 55.0, 84.0]
    """
    distinct, counts = np.unique(known, return_counts=True)
    n_others = len(known) - counts.max()
    cap = n_others * _LARGEST_SHARE_OF_A_VALUE / (1 - _LARGEST_SHARE_OF_A_VALUE)
    ascending = np.repeat(distinct, np.minimum(counts, max(int(cap), FEWEST_ROWS)))
    n_kept = min(len(ascending), _RANKS_KEPT)
    thinned = ascending[np.linspace(0, len(ascending) - 1, n_kept).round().astype(np.intp)]
    ranks = np.round(np.array(_PERCENTILES[n_knots]) / 100 * (n_kept - 1)).astype(np.intp)
    return np.unique(order_statistics(thinned, ranks))


def truncated_powers(values: Array, knots: Array) -> Array:
    """The k - 2 columns that, with a constant and the values, span the splines of k knots.

    Column j is, over the squared distance between the outer knots::

        (x - t[j])+^3 - (x - t[k-1])+^3 (t[k] - t[j]) / (t[k] - t[k-1])
                      + (x - t[k])+^3 (t[k-1] - t[j]) / (t[k] - t[k-1])
    """
    span = knots[-1] - knots[0]
    # Far beyond the last knot the cubes would cancel badly, so the straight line is added instead.
    inside = np.minimum(values, knots[-1])
    beyond = values - inside
    past = np.maximum(inside - knots[:-1, None], 0)
    cubes = past * past * past
    to_last = knots[-1] - knots[:-1]
    ratio = to_last[:-1] / to_last[-1]
    slope = 3 * (to_last[:-1] ** 2 - ratio * to_last[-1] ** 2)
    columns = cubes[:-1] - ratio[:, None] * cubes[-1] + slope[:, None] * beyond
    return columns.T / span**2


def power_basis(values: Array, knots: Array) -> Array:
    """A constant, the distance from the first knot, and the `truncated_powers`."""
    straight = [np.ones(len(values)), values - knots[0]]
    return np.column_stack([*straight, truncated_powers(values, knots)])


def interpolate(values: Array, knots: Array, heights: Array) -> Array:
    """The splines that have these `heights` at the knots: a column for each. A gap gives zero.

    >>> knots = np.array([0.0, 1.0, 2.0])
    >>> interpolate(np.array([1, 0.5, 3, np.nan]), knots, np.array([[0.0], [1], [0]])).ravel()
    array([ 1.    ,  0.6875, -1.5   ,  0.    ])
    """
    coefficients = np.linalg.solve(power_basis(knots, knots), heights)
    curves = power_basis(values, knots) @ coefficients
    curves[np.isnan(values)] = 0
    return curves


def cube_coefficients(knots: Array, heights: Array) -> Array:
    """The same splines, to print: of 1, of x, and of ``max(x - t, 0)^3`` for each knot t."""
    constant, slope, *restricted = np.linalg.solve(power_basis(knots, knots), heights)
    free = np.array(restricted) / (knots[-1] - knots[0]) ** 2
    # The last two cubes cancel the others beyond the last knot.
    last_but_one = -(knots[-1] - knots[:-2]) @ free / (knots[-1] - knots[-2])
    last = -free.sum(axis=0) - last_but_one
    return np.vstack([constant - slope * knots[0], slope, free, last_but_one, last])
