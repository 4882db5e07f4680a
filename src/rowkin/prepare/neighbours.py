"""Nearest rows by the heterogeneous Euclidean-overlap metric (Wilson and Martinez, 1997).

A column adds 1 to the squared distance where either value is a gap or two categories differ, and
otherwise the square of the difference over the column's range.
"""

import numpy as np
from numba import njit

from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map

_ROWS, _DONORS = 16, 256


def nearest(
    rows: Array,
    donors: Array,
    nominal: Array,
    ranges: Array,
    queries: Array,
    count: int,
    jobs: int | None,
    gap_costs: Array | None = None,
) -> Array:
    """For each query (a row and a column), the nearest donors that have a value in that column.

    Queries are in the order of their rows. Column -1 admits every donor. Ties go to the earlier
    donor, and -1 stands for none. `gap_costs` replace the 1 that a gap adds among numbers.
    """
    scaled, transposed = rows / ranges, np.ascontiguousarray((donors / ranges).T)
    costs = np.where(nominal, 1.0, 1.0 if gap_costs is None else gap_costs)
    known = np.vstack([~np.isnan(transposed), np.ones(len(donors), bool)])

    def search(part: slice) -> Array:
        own = queries[part]
        used, position = np.unique(own[:, 0], return_inverse=True)
        return _search(
            np.ascontiguousarray(scaled[used]),
            transposed,
            nominal,
            costs,
            known,
            position,
            own[:, 1].copy(),
            count,
        )

    return np.concatenate(parallel_map(search, blocks(len(queries), 1_024), jobs=jobs))


@njit(cache=True, nogil=True)
def _distances(rows: Array, donors: Array, nominal: Array, costs: Array, distances: Array) -> None:
    distances[:] = 0
    for first in range(0, donors.shape[1], _DONORS):
        for row in range(len(rows)):
            total = distances[row, first : first + _DONORS]
            for column in range(len(donors)):
                value, theirs = rows[row, column], donors[column, first : first + _DONORS]
                # The row's own gap adds the same to every distance, and a donor's fails the test.
                if not np.isnan(value):
                    limit, cost = 1e-300 if nominal[column] else np.inf, costs[column]
                    for donor in range(len(total)):
                        square = (value - theirs[donor]) ** 2
                        total[donor] += square if square < limit else cost


@njit(cache=True, nogil=True)
def _search(
    rows: Array,
    donors: Array,
    nominal: Array,
    costs: Array,
    known: Array,
    row_of: Array,
    column_of: Array,
    count: int,
) -> Array:
    found, best = np.full((len(row_of), count), -1), np.empty(count)
    distances = np.empty((_ROWS, donors.shape[1]))
    for query in range(len(row_of)):
        row = row_of[query]
        if row % _ROWS == 0 and (query == 0 or row != row_of[query - 1]):
            _distances(rows[row : row + _ROWS], donors, nominal, costs, distances)
        own, allowed, worst = distances[row % _ROWS], known[column_of[query]], np.inf
        best[:] = np.inf
        for donor in range(len(own)):
            if own[donor] < worst and allowed[donor]:
                place = count - 1
                while place and best[place - 1] > own[donor]:
                    best[place], found[query, place] = best[place - 1], found[query, place - 1]
                    place -= 1
                best[place], found[query, place] = own[donor], donor
                worst = best[-1]
    return found
