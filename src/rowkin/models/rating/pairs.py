"""Find pairs of columns whose table adds something, and a coarse grid for each.

A grid grows one cut at a time, while the marginal likelihood of what the other tables leave
pays for naming the cut. That price is what keeps chance patterns out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from msgspec import structs
from scipy.special import gammaln

from rowkin.models.rating.backfitting import Backfitting, Term, steadied
from rowkin.records import Array

_MOST_BINS = 128
_MOST_CELLS = 80
_SHORTLIST = 8
_VARIANCES = np.array([0.002, 0.01, 0.05, 0.25])
# Once a pair has proved itself, a finer grid predicts better than it could prove.
_LATER_PRICE = 0.3


@dataclass(frozen=True)
class _Order:
    """An order of a column's bins. One read off the residuals makes each cut dearer."""

    bins: Array
    is_fitted: bool = False

    def prices(self, cuts: list[int]) -> Array:
        """The price of a further cut after each bin but the last."""
        size = len(self.bins)
        if not self.is_fitted:
            return np.full(size - 1, np.log(size))
        ends, after = np.array([0, *cuts, size]), np.arange(1, size)
        run = np.searchsorted(ends, after)
        below, above = after - ends[run - 1], ends[run] - after
        return (
            np.log(size) / 2 + gammaln(below + above + 1) - gammaln(below + 1) - gammaln(above + 1)
        )


@dataclass(frozen=True)
class Grid:
    """Each fine bin's row and column, and the gain in log marginal likelihood after prices."""

    groups: tuple[Array, Array]
    gain: float


class _Search:
    def __init__(self, fitting: Backfitting, terms: tuple[Term, Term]) -> None:
        self.family, self.terms = fitting.family, terms
        self.sizes = sizes = [min(len(term.values), _MOST_BINS) for term in terms]
        first, second = (
            term.cells if size == len(term.values) else np.minimum(term.cells, size - 1)
            for term, size in zip(terms, sizes, strict=True)
        )
        totals = fitting.totals(first * np.uint32(sizes[1]) + second, sizes[0] * sizes[1])
        self.totals = np.stack(totals, -1).reshape(*sizes, -1, 2)

    def _orders(self, axis: int) -> list[_Order]:
        term, size = self.terms[axis], self.sizes[axis]
        by_factor = _Order(np.argsort(term.values[:size, 0], kind="stable"))
        if term.shapes is not None or size <= 3:
            is_jagged = term.is_used and size > 3 and term.priors[0].is_jagged
            return [_Order(np.arange(size)), *([by_factor] if is_jagged else [])]
        slope, curvature = np.moveaxis(np.moveaxis(self.totals, axis, 0).reshape(size, -1, 2), 2, 0)
        own = curvature.sum(1) + 20
        scaled = slope / np.sqrt(own[:, None] * (curvature.sum(0) + 20))
        leading = np.linalg.eigh(scaled @ scaled.T)[1][:, -1] / np.sqrt(own)
        return [by_factor, _Order(np.argsort(leading, kind="stable"), is_fitted=True)]

    def _evidence(self, totals: Array, variance: float) -> Array:
        slope = totals[..., 0]
        precision = steadied(slope, np.maximum(totals[..., 1], 0), self.family)
        return (
            np.sum(slope**2 / (precision + 1 / variance) - np.log1p(variance * precision), -1) / 2
        )

    def _sums(self, orders: tuple[_Order, ...]) -> Array:
        """Totals of every rectangle that starts at the first cell."""
        sums = np.zeros((self.sizes[0] + 1, self.sizes[1] + 1, *self.totals.shape[2:]))
        sums[1:, 1:] = self.totals[orders[0].bins][:, orders[1].bins].cumsum(0).cumsum(1)
        return sums

    def first_cuts(self) -> tuple[float, tuple[_Order, ...], list[list[int]]]:
        """The best grid of two by two, by exhaustive search (Lou and others, 2013)."""
        found = []
        for orders in product(self._orders(0), self._orders(1)):
            sums = self._sums(orders)
            corner, rows, columns = sums[1:-1, 1:-1], sums[1:-1, -1:], sums[-1:, 1:-1]
            quarters = np.stack(
                [corner, rows - corner, columns - corner, sums[-1, -1] - rows - columns + corner]
            )
            gains = (
                self._evidence(quarters, 0.05).sum(0)
                - orders[0].prices([])[:, None]
                - orders[1].prices([])
            )
            row, column = np.unravel_index(gains.argmax(), gains.shape)
            found.append((float(gains.max()), orders, [[int(row) + 1], [int(column) + 1]]))
        return max(found, key=lambda each: each[0])

    def grow(self) -> Grid:
        _, orders, cuts = self.first_cuts()
        sums = self._sums(orders)
        paid = sum(order.prices([])[own[0] - 1] for order, own in zip(orders, cuts, strict=True))
        best = -np.inf
        while True:
            ends = [[0, *own, size] for own, size in zip(cuts, self.sizes, strict=True)]
            cells = np.diff(np.diff(sums[ends[0]][:, ends[1]], axis=0), axis=1)
            fits = [self._evidence(cells, variance).sum() for variance in _VARIANCES]
            best = max(best, max(fits) - paid)
            offers = [
                (
                    *self._best_cut(
                        np.moveaxis(sums, axis, 0),
                        ends[axis],
                        ends[1 - axis],
                        orders[axis],
                        _VARIANCES[np.argmax(fits)],
                    ),
                    axis,
                )
                for axis in (0, 1)
                if len(ends[axis]) * (len(ends[1 - axis]) - 1) <= _MOST_CELLS
            ]
            worth, price, cut, axis = max(offers, default=(0, 0, 0, 0))
            if worth <= 0:
                break
            cuts[axis], paid = sorted([*cuts[axis], cut]), paid + price
        first, second = (
            np.searchsorted(own, np.argsort(order.bins), "right")[
                np.minimum(np.arange(len(term.values)), len(order.bins) - 1)
            ]
            for own, order, term in zip(cuts, orders, self.terms, strict=True)
        )
        return Grid((first, second), float(best))

    def _best_cut(
        self, sums: Array, ends: list[int], across: list[int], order: _Order, variance: float
    ) -> tuple[float, float, int]:
        strips, after = np.diff(sums[:, across], axis=1), np.arange(1, len(sums) - 1)
        run = np.searchsorted(ends, after)
        low, high = strips[np.array(ends)[run - 1]], strips[np.array(ends)[run]]
        below, above, whole = self._evidence(
            np.stack([strips[after] - low, high - strips[after], high - low]), variance
        ).sum(2)
        prices = order.prices(ends[1:-1])
        worth = below + above - whole - prices * (1 if order.is_fitted else _LATER_PRICE)
        best = int(np.argmax(np.where(np.isin(after, ends), -np.inf, worth)))
        return (float(worth[best]) if best + 1 not in ends else 0.0), float(prices[best]), best + 1


def _add(fitting: Backfitting, terms: tuple[Term, Term], grid: Grid) -> None:
    axes = tuple(
        structs.replace(
            term.axes[0], groups=np.unique(groups[term.axes[0].groups], return_inverse=True)[1]
        )
        for term, groups in zip(terms, grid.groups, strict=True)
    )
    cells = axes[0].groups[terms[0].cells] * axes[1].size + axes[1].groups[terms[1].cells]
    values = np.zeros((axes[0].size * axes[1].size, fitting.family.n_outputs))
    pair = Term(axes, cells.astype(np.uint32), values, fixed=True)
    fitting.terms.append(pair)
    for _ in range(2):
        fitting.update(pair, choose=True)
        for term in terms:
            fitting.update(term, choose=False)
    fitting.linearise()


def add_pairs(
    fitting: Backfitting,
    forced: Sequence[tuple[Term, Term]],
    open_pairs: Sequence[tuple[Term, Term]],
    most: int,
) -> None:
    """Add the forced pairs, then up to `most` others, best first."""
    for terms in forced:
        _add(fitting, terms, _Search(fitting, terms).grow())
    if not most or not open_pairs:
        return
    needed = np.log(len(open_pairs)) + 2
    promise = np.array([_Search(fitting, terms).first_cuts()[0] for terms in open_pairs])
    shortlist = [
        int(k) for k in np.argsort(-promise, kind="stable")[: most + _SHORTLIST] if promise[k] > -3
    ]
    # A pair's gain seldom rises when another is added, so only the leader is measured again.
    gains = dict.fromkeys(shortlist, np.inf)
    grids: dict[int, Grid] = {}
    while gains and most:
        leader = max(gains, key=gains.__getitem__)
        if gains[leader] < needed:
            return
        if leader in grids:
            _add(fitting, open_pairs[leader], grids[leader])
            del gains[leader]
            grids, most = {}, most - 1
        else:
            grids[leader] = _Search(fitting, open_pairs[leader]).grow()
            gains[leader] = grids[leader].gain
