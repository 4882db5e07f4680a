"""Score every pair of columns roughly, so that only the promising ones are searched with care."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.cells import Locator
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.row_state import RowState
from rowkin.prepare.parts.part import Part
from rowkin.records import Array
from rowkin.stats.ranking import mid_ranks

# A pair's totals then stay in the fastest cache, and a corner of one row in 64 still shows.
_N_BINS = 8
# At this many pairs for each column, a pass over all rows for every pair costs about half of what
# the single tables did. With more pairs, a share of the rows is used.
_PAIRS_PER_COLUMN = 25
_FEWEST_ROWS = 3_000
# Added to a Hessian, so that one event where next to none was expected does not stand out.
_PRIOR_PRECISION = 2.0


def pair_scores(tables: Sequence[FineTable], pairs: Array, backfitting: Backfitting) -> Array:
    """For each row of `pairs`, which indexes `tables`, how far its residuals are from noise."""
    coarse = [(table.cells, _coarse_bins(table)) for table in tables]
    *derivatives, all_bins = backfitting.rows.gather(_of_rows, backfitting.state, coarse)
    n_rows = len(all_bins)
    affordable = n_rows * _PAIRS_PER_COLUMN * len(tables) // len(pairs)
    n_used = min(max(affordable, _FEWEST_ROWS), n_rows)
    rows = np.arange(n_used) * n_rows // n_used
    bins = np.ascontiguousarray(all_bins.T[:, rows])
    gradients, hessians = (each[rows] / backfitting.dispersion for each in derivatives)
    scores = np.zeros(len(pairs))
    for gradient, hessian in zip(gradients.T.copy(), hessians.T.copy(), strict=True):
        scores = np.maximum(scores, _scores(bins, pairs, gradient, hessian))
    return scores


def _of_rows(
    part: Part, rows: Array | slice, state: RowState, coarse: list[tuple[Locator, Array]]
) -> list[Array]:
    """The rows' gradient and Hessian, and their bins with a column for each table."""
    bins = np.array([bin_of_cell[cells(part)[rows]] for cells, bin_of_cell in coarse])
    return [*(each[rows] for each in state.derivatives(part)), bins.T]


def _coarse_bins(table: FineTable) -> Array:
    """Each cell's bin: of bands by their order, and of levels by their effect."""
    is_in_order = table.centres is not None
    order = np.arange(table.n_cells) if is_in_order else np.argsort(table.values[:, 0])
    counts = table.counts[order]
    if np.count_nonzero(counts) <= _N_BINS:
        bin_in_order = np.maximum(np.cumsum(counts > 0) - 1, 0)
    else:
        # By the root of their rows, one large cell leaves bins for the others.
        bin_in_order = np.minimum(mid_ranks(np.sqrt(counts)) * _N_BINS, _N_BINS - 1)
    return bin_in_order[np.argsort(order)].astype(np.uint8)


@njit(cache=True, nogil=True)
def _scores(bins: Array, pairs: Array, gradient: Array, hessian: Array) -> Array:
    """The larger of two score tests of each pair, on the scale of a squared normal deviate."""
    scores = np.empty(len(pairs))
    totals = np.empty((_N_BINS, _N_BINS, 2))
    for pair in range(len(pairs)):
        down = bins[pairs[pair, 0]]
        across = bins[pairs[pair, 1]]
        totals[:] = 0
        for row in range(len(gradient)):
            totals[down[row], across[row], 0] += gradient[row]
            totals[down[row], across[row], 1] += hessian[row]
        any_difference = _any_difference(totals)
        scores[pair] = max(any_difference, _best_quadrants(totals))
    return scores


@njit(cache=True, nogil=True)
def _any_difference(totals: Array) -> float:
    excess = 0.0
    variance = 1.0
    for down in range(_N_BINS):
        for across in range(_N_BINS):
            gradient = totals[down, across, 0]
            hessian = totals[down, across, 1]
            precision = hessian + _PRIOR_PRECISION
            excess += (gradient**2 - hessian) / precision
            variance += 2 * (hessian / precision) ** 2
    return max(excess, 0.0) ** 2 / variance


@njit(cache=True, nogil=True)
def _best_quadrants(totals: Array) -> float:
    """The best grid of two by two, less what the choice explains. It overwrites `totals`."""
    for down in range(_N_BINS):
        for across in range(1, _N_BINS):
            for part in range(2):
                totals[down, across, part] += totals[down, across - 1, part]
    n_cuts = 0
    for down in range(1, _N_BINS):
        for across in range(_N_BINS):
            for part in range(2):
                totals[down, across, part] += totals[down - 1, across, part]
    best = 0.0
    for down in range(_N_BINS - 1):
        for across in range(_N_BINS - 1):
            is_cut = max(totals[down, -1, 1], totals[-1, across, 1]) < totals[-1, -1, 1]
            if not is_cut:
                continue
            n_cuts += 1
            gradients = _quadrants(totals, down, across, 0)
            hessians = _quadrants(totals, down, across, 1)
            statistic = 0.0
            for quadrant in range(4):
                statistic += gradients[quadrant] ** 2 / (hessians[quadrant] + _PRIOR_PRECISION)
            best = max(best, statistic)
    return best - np.log(max(n_cuts, 1))


@njit(cache=True, nogil=True)
def _quadrants(cumulative: Array, down: int, across: int, part: int) -> tuple[float, ...]:
    top_left = cumulative[down, across, part]
    top = cumulative[down, -1, part]
    left = cumulative[-1, across, part]
    bottom_right = cumulative[-1, -1, part] - top - left + top_left
    return top_left, top - top_left, left - top_left, bottom_right
