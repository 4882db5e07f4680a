"""Nearest rows by the heterogeneous Euclidean-overlap metric (Wilson and Martinez, 1997).

A column adds 1 to the squared distance where either value is a gap or two categories differ, and
otherwise the square of the difference over the column's range.
"""

import numpy as np
from numba import njit

from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map

# The column of a query that admits every donor, and the donor of one that found none.
ANY_COLUMN = -1
NO_DONOR = -1

# Distances are summed in tiles, so that some donors stay in the cache while several rows use them.
_ROWS_A_TILE = 16
_DONORS_A_TILE = 256
# Enough work for a thread to outweigh the cost of handing it over.
_QUERIES_A_BLOCK = 1_024
# Two codes of categories are the same only if their squared difference is below this.
_SAME_CATEGORY = 1e-300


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
    """For each query, the `count` nearest donors that have a value in its column.

    Parameters
    ----------
    rows, donors
        Numbers and codes of categories, with NaN for a gap.
    nominal, ranges
        For each column, whether it holds categories, and what its differences are divided by.
    queries
        Pairs of a row and a column, or `ANY_COLUMN`, in the order of their rows.
    gap_costs
        For each column of numbers, what a donor's gap adds instead of 1.

    Returns
    -------
    ndarray
        Donors, nearest first, then `NO_DONOR` if too few qualify. Ties go to the earlier donor.
    """
    scaled_rows = rows / ranges
    donor_columns = np.ascontiguousarray((donors / ranges).T)
    mismatch_costs = np.ones(len(nominal))
    if gap_costs is not None:
        mismatch_costs = np.where(nominal, 1.0, gap_costs)
    # `ANY_COLUMN` indexes the extra last row.
    is_eligible = np.vstack([~np.isnan(donor_columns), np.ones(len(donors), bool)])

    def search(block: slice) -> Array:
        used_rows, row_of_query = np.unique(queries[block, 0], return_inverse=True)
        return _search(
            rows=np.ascontiguousarray(scaled_rows[used_rows]),
            donor_columns=donor_columns,
            nominal=nominal,
            mismatch_costs=mismatch_costs,
            is_eligible=is_eligible,
            row_of_query=row_of_query,
            column_of_query=queries[block, 1].copy(),
            count=count,
        )

    return np.concatenate(parallel_map(search, blocks(len(queries), _QUERIES_A_BLOCK), jobs=jobs))


@njit(cache=True, nogil=True)
def _fill_squared_distances(
    distances: Array, rows: Array, donor_columns: Array, nominal: Array, mismatch_costs: Array
) -> None:
    distances[:] = 0
    for start in range(0, donor_columns.shape[1], _DONORS_A_TILE):
        stop = start + _DONORS_A_TILE
        for row in range(len(rows)):
            totals = distances[row, start:stop]
            for column in range(len(donor_columns)):
                value = rows[row, column]
                # The row's own gap would add the same to every distance.
                if np.isnan(value):
                    continue
                donor_values = donor_columns[column, start:stop]
                limit = _SAME_CATEGORY if nominal[column] else np.inf
                cost = mismatch_costs[column]
                for donor in range(len(totals)):
                    square = (value - donor_values[donor]) ** 2
                    # One comparison catches both another category and a donor's gap, a NaN.
                    totals[donor] += square if square < limit else cost


@njit(cache=True, nogil=True)
def _fill_nearest(nearest_donors: Array, distances: Array, is_eligible: Array) -> None:
    """An insertion sort that keeps only the first few."""
    least = np.full(len(nearest_donors), np.inf)
    cutoff = np.inf
    for donor in range(len(distances)):
        if distances[donor] < cutoff and is_eligible[donor]:
            rank = len(least) - 1
            while rank > 0 and least[rank - 1] > distances[donor]:
                least[rank] = least[rank - 1]
                nearest_donors[rank] = nearest_donors[rank - 1]
                rank -= 1
            least[rank] = distances[donor]
            nearest_donors[rank] = donor
            cutoff = least[-1]


@njit(cache=True, nogil=True)
def _search(
    rows: Array,
    donor_columns: Array,
    nominal: Array,
    mismatch_costs: Array,
    is_eligible: Array,
    row_of_query: Array,
    column_of_query: Array,
    count: int,
) -> Array:
    found = np.full((len(row_of_query), count), NO_DONOR)
    distances = np.empty((_ROWS_A_TILE, donor_columns.shape[1]))
    tile_stop = 0
    for query in range(len(row_of_query)):
        row = row_of_query[query]
        # Every row has a query, and they come in order, so this row begins the next tile.
        if row >= tile_stop:
            tile_stop = row + _ROWS_A_TILE
            tile = rows[row:tile_stop]
            _fill_squared_distances(distances, tile, donor_columns, nominal, mismatch_costs)
        eligible = is_eligible[column_of_query[query]]
        _fill_nearest(found[query], distances[row % _ROWS_A_TILE], eligible)
    return found
