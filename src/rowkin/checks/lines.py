"""The kernel that looks for two rows between which a third lies."""

import numpy as np
from numba import njit

from rowkin.records import Array


@njit(cache=True, nogil=True)
def best_lines(values: Array, rows: Array, near: Array, tolerances: Array) -> tuple[Array, Array]:
    """For each row, the most evidence that any two of its `near` rows give, and those two."""
    evidence, parents = np.zeros(len(rows)), np.zeros((len(rows), 2), np.int64)
    for place in range(len(rows)):
        others = np.unique(near[place][near[place] != rows[place]])
        apart = (values[others] - values[rows[place]]) / np.maximum(tolerances[place], 1e-300)
        for first in range(len(others)):
            for second in range(first):
                found = _evidence(apart[first], apart[second])
                if found > evidence[place]:
                    evidence[place] = found
                    parents[place] = others[first], others[second]
    return evidence, parents


@njit(cache=True, nogil=True, inline="always")
def _evidence(a: Array, b: Array) -> float:
    """Ends are measured from the row, in tolerances. 0 unless one step fits every column.

    A column counts by how far the row is from the nearer end, so that a mere near copy of one
    end proves nothing. The strongest column only fixes the step.
    """
    low, high = 0.0, 1.0
    for column in range(len(a)):
        span = b[column] - a[column]
        if span == 0:
            if abs(a[column]) > 1:
                return 0.0
        elif not np.isnan(span):
            one, other = (-1 - a[column]) / span, (1 - a[column]) / span
            low, high = max(low, min(one, other)), min(high, max(one, other))
            if low > high:
                return 0.0
    total = strongest = 0.0
    for column in range(len(a)):
        span = abs(b[column] - a[column])
        if span > 0:
            own = np.log1p(min(span / 2, 4 * min(abs(a[column]), abs(b[column]))))
            total, strongest = total + own, max(strongest, own)
    return total - strongest
