"""Find a coarse grid for the table of a pair of columns.

A grid grows one cut at a time, while the marginal likelihood of what the other tables leave
pays for naming the cut. That cost, the logarithm of the number of choices, keeps chance patterns
out.

Arrays of `totals` end in two dimensions: the output, and then its gradient, its Hessian, its
number of rows and the sum of their squared gradients.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.models.rating.backfitting import Backfitting, damped_hessian
from rowkin.models.rating.detail import MOST_FILED_CELLS
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.priors import LEAST_PRECISION
from rowkin.records import Array

TablePair = tuple[FineTable, FineTable]

# The search takes time in the product of the two sides' bins. This holds all the bands that a
# number gets unasked; of a category, the rarer levels share the last bin.
MOST_BINS = 128
# Prior variances of a cell, for effects from about 5% to the odds of a near certainty.
_VARIANCES = np.array([0.002, 0.01, 0.05, 0.25, 1.25])
# The first cuts are judged under one variance. Few rows can show only a large effect, so it is at
# least this many times that of their overall mean.
_FIRST_VARIANCE = 0.05
_FIRST_SIGNAL_TO_NOISE = 200
# Once a pair has proved itself, a finer grid predicts better than it could prove.
_LATER_COST_SHARE = 0.3
# Three bins are two levels and the others, which leaves no order to find.
_MOST_BINS_IN_OWN_ORDER = 3
# In chi-squared. A cut in the order of the effects gains about a third of it for nothing.
_MOST_LEFT_IN_LEVELS = 15
# Added to each level's Hessian, so that the noise of rare levels does not decide their order.
_PRIOR_PRECISION_OF_LEVEL = 20
# A cell of a row or two would tell of them, and follow their noise. No gain outweighs this.
_COST_OF_TELLING_CELL = 1e9


@dataclass(frozen=True)
class PairGrid:
    """Each fine cell's row, or column, and the gain in log marginal likelihood after costs."""

    groups: tuple[Array, Array]
    gain: float


@dataclass(frozen=True)
class _BinOrder:
    """An order of one side's bins. A cut at k parts the first k of them from the rest."""

    bins: Array
    is_from_residuals: bool = False

    def costs(self, cuts: Sequence[int] = ()) -> Array:
        """The cost of a further cut after each bin but the last."""
        n_bins = len(self.bins)
        if not self.is_from_residuals:
            return np.full(n_bins - 1, np.log(n_bins))
        # An order that was read off the residuals could have made any split, so a cut must name
        # which of the bins between its neighbouring cuts go to each side.
        edges = np.array([0, *cuts, n_bins])
        positions = np.arange(1, n_bins)
        next_edge = np.searchsorted(edges, positions)
        n_below = positions - edges[next_edge - 1]
        n_above = edges[next_edge] - positions
        costs = np.log(n_bins) / 2 + gammaln(n_below + n_above + 1)
        return costs - gammaln(n_below + 1) - gammaln(n_above + 1)


class FirstCuts(NamedTuple):
    """A grid of two by two: the order of each side, and the position of its one cut."""

    gain: float
    orders: tuple[_BinOrder, ...]
    positions: tuple[int, int]


class _Cut(NamedTuple):
    """A further cut. Cuts compare by `net_gain` first."""

    net_gain: float
    cost: float
    position: int
    side: int


class GridSearch:
    """The residuals of a fit, summed over the fine cells of a pair. Side 0 runs down, 1 across."""

    def __init__(self, backfitting: Backfitting, pair: TablePair) -> None:
        self.family = backfitting.family
        self.pair = pair
        self.n_bins = [min(table.n_cells, MOST_BINS) for table in pair]
        n_down, n_across = self.n_bins
        self.totals = backfitting.square_totals(*pair, (n_down, n_across))

    def first_cuts(self) -> FirstCuts:
        """The best grid of two by two, by exhaustive search (Lou and others, 2013)."""
        hessian = self.totals[..., 1].sum(axis=(0, 1)).max()
        variance = np.clip(_FIRST_SIGNAL_TO_NOISE / hessian, _FIRST_VARIANCE, _VARIANCES[-1])
        found = []
        for orders in product(self._orders(0), self._orders(1)):
            cumulative = self._cumulative_totals(orders)
            top_left = cumulative[1:-1, 1:-1]
            top = cumulative[1:-1, -1:]
            left = cumulative[-1:, 1:-1]
            bottom_right = cumulative[-1, -1] - top - left + top_left
            quadrants = np.stack([top_left, top - top_left, left - top_left, bottom_right])
            gains = self._cell_gains(quadrants, variance).sum(axis=0)
            gains = gains - orders[0].costs()[:, None] - orders[1].costs()
            row, column = np.unravel_index(gains.argmax(), gains.shape)
            found.append(FirstCuts(float(gains.max()), orders, (int(row) + 1, int(column) + 1)))
        return max(found, key=lambda each: each.gain)

    def grow(self) -> PairGrid:
        """Add the best cut to the first two until none pays. The gain is the best on the way."""
        _, orders, positions = self.first_cuts()
        cumulative = self._cumulative_totals(orders)
        cuts = [[position] for position in positions]
        total_cost = sum(orders[side].costs()[positions[side] - 1] for side in (0, 1))
        best_gain = -np.inf
        while True:
            edges = [[0, *cuts[side], self.n_bins[side]] for side in (0, 1)]
            corners = cumulative[edges[0]][:, edges[1]]
            totals = np.diff(np.diff(corners, axis=0), axis=1)
            gains = [self._cell_gains(totals, variance).sum() for variance in _VARIANCES]
            best_gain = max(best_gain, max(gains) - total_cost)
            best_variance = _VARIANCES[np.argmax(gains)]
            offers = [
                self._best_cut(cumulative, edges, orders[side], side=side, variance=best_variance)
                for side in (0, 1)
                if _n_cells_after_cut(edges, side) <= MOST_FILED_CELLS
            ]
            cut = max(offers, default=None)
            if cut is None or cut.net_gain <= 0:
                break
            cuts[cut.side] = sorted([*cuts[cut.side], cut.position])
            total_cost += cut.cost
        rows = _groups(self.pair[0], orders[0], cuts[0])
        columns = _groups(self.pair[1], orders[1], cuts[1])
        return PairGrid((rows, columns), float(best_gain))

    def _orders(self, side: int) -> list[_BinOrder]:
        """The orders in which one side is worth cutting."""
        table = self.pair[side]
        n_bins = self.n_bins[side]
        own_order = _BinOrder(np.arange(n_bins))
        if n_bins <= _MOST_BINS_IN_OWN_ORDER:
            return [own_order]
        by_effect = _BinOrder(np.argsort(table.values[:n_bins, 0], kind="stable"))
        if table.kernels is None:
            # An order by effects that were shrunk far would also sort what is left of them.
            gradient, hessian = np.moveaxis(self.totals[..., 0, :2].sum(axis=1 - side), -1, 0)
            is_spent = np.sum(gradient**2 / (hessian + LEAST_PRECISION)) < _MOST_LEFT_IN_LEVELS
            by_residuals = self._residual_order(side)
            return [by_effect, by_residuals] if is_spent else [by_residuals]
        if table.is_used and table.priors[0].is_jagged:
            return [own_order, by_effect]
        return [own_order]

    def _residual_order(self, side: int) -> _BinOrder:
        """Levels along the leading axis of their residuals, as in correspondence analysis."""
        by_level = np.moveaxis(self.totals, side, 0).reshape(self.n_bins[side], -1, 4)
        gradient = by_level[..., 0]
        hessian = by_level[..., 1]
        own_precision = hessian.sum(axis=1) + _PRIOR_PRECISION_OF_LEVEL
        other_precision = hessian.sum(axis=0) + _PRIOR_PRECISION_OF_LEVEL
        residuals = gradient / np.sqrt(own_precision[:, None] * other_precision)
        _, eigenvectors = np.linalg.eigh(residuals @ residuals.T)
        scores = eigenvectors[:, -1] / np.sqrt(own_precision)
        return _BinOrder(np.argsort(scores, kind="stable"), is_from_residuals=True)

    def _cell_gains(self, totals: Array, variance: float) -> Array:
        """The gain in log marginal likelihood from giving each cell an effect of this variance."""
        gradient = totals[..., 0]
        # Differences of cumulative sums can round to below zero.
        hessian = np.maximum(totals[..., 1], 0)
        precision = damped_hessian(gradient, hessian, self.family)
        if self.family.has_free_dispersion:
            # A corner of noisy amounts would otherwise pass for an interaction.
            scatter = totals[..., 3] - gradient**2 / np.maximum(totals[..., 2], 1)
            noise = np.maximum(scatter / precision, 1)
            gradient = gradient / noise
            precision = precision / noise
        explained = gradient**2 / (precision + 1 / variance)
        complexity = np.log1p(variance * precision)
        n_rows = totals[..., 0, 2]
        is_telling = (n_rows > 0) & (n_rows < FEWEST_ROWS)
        return np.sum(explained - complexity, axis=-1) / 2 - _COST_OF_TELLING_CELL * is_telling

    def _cumulative_totals(self, orders: Sequence[_BinOrder]) -> Array:
        """The totals of every rectangle that starts at the first cell."""
        n_down, n_across, *rest = self.totals.shape
        ordered = self.totals[orders[0].bins][:, orders[1].bins]
        cumulative = np.zeros((n_down + 1, n_across + 1, *rest))
        cumulative[1:, 1:] = ordered.cumsum(axis=0).cumsum(axis=1)
        return cumulative

    def _best_cut(
        self,
        cumulative: Array,
        edges: Sequence[list[int]],
        order: _BinOrder,
        *,
        side: int,
        variance: float,
    ) -> _Cut:
        """The best further cut of one side, across every strip of the other."""
        own_edges = np.array(edges[side])
        along_side = np.moveaxis(cumulative, side, 0)
        strips = np.diff(along_side[:, edges[1 - side]], axis=1)
        positions = np.arange(1, self.n_bins[side])
        next_edge = np.searchsorted(own_edges, positions)
        at_start = strips[own_edges[next_edge - 1]]
        at_cut = strips[positions]
        at_end = strips[own_edges[next_edge]]
        pieces = np.stack([at_cut - at_start, at_end - at_cut, at_end - at_start])
        below, above, uncut = self._cell_gains(pieces, variance).sum(axis=2)
        costs = order.costs(edges[side][1:-1])
        cost_share = 1 if order.is_from_residuals else _LATER_COST_SHARE
        net_gains = below + above - uncut - costs * cost_share
        net_gains[np.isin(positions, own_edges)] = -np.inf
        best = int(np.argmax(net_gains))
        return _Cut(
            net_gain=float(net_gains[best]), cost=float(costs[best]), position=best + 1, side=side
        )


def _n_cells_after_cut(edges: Sequence[list[int]], side: int) -> int:
    n_own = len(edges[side]) - 1
    n_other = len(edges[1 - side]) - 1
    return (n_own + 1) * n_other


def _groups(table: FineTable, order: _BinOrder, cuts: list[int]) -> Array:
    """The part of a side, between its cuts, in which each of a table's fine cells falls."""
    rank = np.argsort(order.bins)
    group_of_bin = np.searchsorted(cuts, rank, side="right")
    bin_of_cell = np.minimum(np.arange(table.n_cells), len(order.bins) - 1)
    return group_of_bin[bin_of_cell]
