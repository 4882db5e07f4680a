"""The kernel that looks for two rows between which a third lies."""

import numpy as np
from numba import njit

from rowkin.records import Array


def best_lines(
    values: Array, rows: Array, candidates: Array, tolerances: Array
) -> tuple[Array, Array]:
    """For each row, the most evidence that any two of its candidates give, and those two."""
    evidence = np.zeros(len(rows))
    parents = np.zeros((len(rows), 2), np.int64)
    # numba takes seconds to compile a sort, or arithmetic on whole arrays, and does so again for
    # each layout of an array.
    _search(
        np.ascontiguousarray(values),
        np.ascontiguousarray(rows),
        np.ascontiguousarray(np.sort(candidates, axis=1)),
        np.ascontiguousarray(np.maximum(tolerances, 1e-300)),
        evidence,
        parents,
    )
    return evidence, parents


@njit(cache=True, nogil=True)
def _search(
    values: Array,
    rows: Array,
    candidates: Array,
    tolerances: Array,
    evidence: Array,
    parents: Array,
) -> None:
    """Each row's `candidates` are in order, and may repeat."""
    others = np.empty(candidates.shape[1], np.int64)
    offsets = np.empty((candidates.shape[1], values.shape[1]))
    for index in range(len(rows)):
        row = rows[index]
        n_others = 0
        for other in candidates[index]:
            if other == row or (n_others and other == others[n_others - 1]):
                continue
            others[n_others] = other
            for column in range(values.shape[1]):
                difference = values[other, column] - values[row, column]
                offsets[n_others, column] = difference / tolerances[index, column]
            n_others += 1
        for first in range(n_others):
            for second in range(first):
                found = _evidence(offsets[first], offsets[second])
                if found > evidence[index]:
                    evidence[index] = found
                    parents[index, 0] = others[first]
                    parents[index, 1] = others[second]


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
