"""Standardised numbers and one-hot categories, for the models that need a design matrix."""

from collections.abc import Collection
from typing import Any

import numpy as np

from rowkin.prepare.features import Features
from rowkin.records import Array, Record

_MOST_LEVELS = 500
_DENSE_CELLS = 4_000_000


class DesignTerm(Record, frozen=True):
    """A feature's columns: one for each level, or one for the number and one for its gaps.

    Numbers are divided by two standard deviations, which puts them on a par with yes/no columns
    under one penalty (Gelman, 2008). With a `floor`, the number's logarithm is used.
    """

    start: int
    width: int
    centre: float | None = None
    scale: float = 1.0
    floor: float | None = None

    def entries(self, column: Array) -> tuple[Array, Array]:
        """The one column in which each row can be other than zero, and its value there."""
        if self.centre is None:
            known = column < self.width
            return self.start + np.where(known, column, 0).astype(np.int32), 1.0 * known
        if self.floor is not None:
            column = logarithm(column, self.floor)
        gap = np.isnan(column)
        flagged = gap & (self.width == 2)
        return self.start + flagged, np.where(gap, flagged, (column - self.centre) / self.scale)


def logarithm(column: Array, floor: float) -> Array:
    """log(x), or log(1 + x) where the smallest training value, `floor`, was zero."""
    return np.log(np.maximum(column, floor) + (floor == 0))


class Design(Record, frozen=True):
    terms: tuple[DesignTerm, ...]

    @classmethod
    def learn(cls, features: Features, weight: Array, logged: Collection[int] = ()) -> "Design":
        terms: list[DesignTerm] = []
        start = 0
        for place, (feature, column) in enumerate(
            zip(features.info, features.values.T, strict=True)
        ):
            if feature.levels is not None:
                terms.append(DesignTerm(start, min(max(len(feature.levels), 1), _MOST_LEVELS)))
            else:
                terms.append(_number_term(start, column, weight, place in logged))
            start += terms[-1].width
        return cls(tuple(terms))

    @property
    def width(self) -> int:
        return sum(term.width for term in self.terms)

    def sparse(self, values: Array) -> Any:
        from scipy.sparse import csr_matrix

        rows, count = values.shape
        places, numbers = np.empty((rows, count), np.int32), np.empty((rows, count))
        for place, term in enumerate(self.terms):
            places[:, place], numbers[:, place] = term.entries(values[:, place])
        starts = np.arange(rows + 1) * count
        return csr_matrix((numbers.ravel(), places.ravel(), starts), (rows, self.width))

    def dense(self, values: Array, dtype: type = float) -> Array:
        matrix: Array = np.zeros((len(values), self.width), dtype)
        rows = np.arange(len(values))
        for term, column in zip(self.terms, values.T, strict=False):
            places, numbers = term.entries(column)
            matrix[rows, places] = numbers
        return matrix

    def matrix(self, values: Array) -> Any:
        """Whichever form is quicker to solve with."""
        is_full = self.width <= 3 * len(self.terms)
        is_small = len(values) * self.width <= _DENSE_CELLS
        return self.dense(values) if is_full or is_small else self.sparse(values)


def _number_term(start: int, column: Array, weight: Array, logged: bool) -> DesignTerm:
    known = ~np.isnan(column)
    if not known.any():
        return DesignTerm(start, 1, 0.0)
    values, weight = column[known], weight[known]
    floor = float(values.min()) if logged else None
    if floor is not None:
        values = logarithm(values, floor)
    centre = float(weight @ values / weight.sum())
    spread = float(np.sqrt(weight @ (values - centre) ** 2 / weight.sum()))
    # A constant column gets a scale so large that no later value of it can matter.
    scale = 2 * spread if values.min() < values.max() else 1e300
    return DesignTerm(start, 1 if known.all() else 2, centre, scale, floor)
