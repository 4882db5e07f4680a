"""The kernel that looks for two rows between which a third lies."""

import numpy as np
from numba import njit

from rowkin.records import Array


@njit(cache=True, nogil=True)
def best_lines(
    values: Array, rows: Array, candidates: Array, tolerances: Array
) -> tuple[Array, Array]:
    """For each row, the most evidence that any two of its candidates give, and those two."""
    evidence = np.zeros(len(rows))
    parents = np.zeros((len(rows), 2), np.int64)
    for index in range(len(rows)):
        row = rows[index]
        others = np.unique(candidates[index][candidates[index] != row])
        offsets = (values[others] - values[row]) / np.maximum(tolerances[index], 1e-300)
        for first in range(len(others)):
            for second in range(first):
                found = _evidence(offsets[first], offsets[second])
                if found > evidence[index]:
                    evidence[index] = found
                    parents[index] = others[first], others[second]
    return evidence, parents


@njit(cache=True, nogil=True, inline="always")
def _evidence(start: Array, end: Array) -> float:
    """In nats, that a row lies on a segment whose ends are measured from it, in tolerances.

    It is 0 unless one step along the segment fits every column. A real row would meet a column's
    window of two tolerances once in ``span / 2`` tries. The strongest column only fixes the step.
    """
    least_step = 0.0
    most_step = 1.0
    for column in range(len(start)):
        span = end[column] - start[column]
        if span == 0:
            if abs(start[column]) > 1:
                return 0.0
        elif not np.isnan(span):
            step_below = (-1 - start[column]) / span
            step_above = (1 - start[column]) / span
            least_step = max(least_step, min(step_below, step_above))
            most_step = min(most_step, max(step_below, step_above))
            if least_step > most_step:
                return 0.0
    total = 0.0
    strongest = 0.0
    for column in range(len(start)):
        span = abs(end[column] - start[column])
        if span > 0:
            # Near an end the column counts for less, so that a mere near copy proves nothing.
            to_nearer_end = min(abs(start[column]), abs(end[column]))
            of_column = np.log1p(min(span / 2, 4 * to_nearer_end))
            total += of_column
            strongest = max(strongest, of_column)
    return total - strongest
