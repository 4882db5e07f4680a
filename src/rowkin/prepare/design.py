"""Standardised numbers and one-hot categories, for the models that need a design matrix."""

from collections.abc import Collection
from typing import Any

import numpy as np

from rowkin.prepare.features import Features
from rowkin.prepare.rounding import outer_bounds
from rowkin.records import Array, Record

# Levels run from the commonest down, and the later ones are too rare to be worth a column each.
_MOST_LEVELS = 500
# 32 MB of doubles: too small for a sparse matrix to repay its overhead.
_MOST_CELLS_ALWAYS_DENSE = 4_000_000
# With no more columns than this for each feature, a third of the cells or more are filled.
_MOST_COLUMNS_PER_FEATURE_DENSE = 3
# A constant column gets a scale so large that no later value of it can matter.
_SCALE_OF_A_CONSTANT = 1e300


class DesignTerm(Record, frozen=True):
    """A feature's columns: one for each level, or one for the number and one to flag it missing.

    Numbers are divided by two standard deviations, which puts them on a par with yes/no columns
    under one penalty (Gelman, 2008).

    Attributes
    ----------
    start, width
        The index of its first column in the design matrix, and how many it has.
    centre, scale
        What is taken from a number, and what it is then divided by. A category has no centre.
    floor
        If the number enters by its logarithm, a round bound at or below its training values.
    """

    start: int
    width: int
    centre: float | None = None
    scale: float = 1.0
    floor: float | None = None

    @property
    def flags_missing(self) -> bool:
        return self.centre is not None and self.width == 2

    @property
    def is_constant(self) -> bool:
        return self.scale == _SCALE_OF_A_CONSTANT

    def standardised(self, column: Array) -> Array:
        """A number on the scale on which it enters. A gap stays NaN."""
        if self.floor is not None:
            column = logarithm(column, self.floor)
        return (column - (self.centre or 0.0)) / self.scale

    def entries(self, column: Array) -> tuple[Array, Array]:
        """The one column in which each row can be other than zero, and its value there."""
        if self.centre is None:
            has_column = column < self.width
            level = np.where(has_column, column, 0).astype(np.int32)
            return self.start + level, has_column.astype(float)
        standardised = self.standardised(column)
        missing = np.isnan(column)
        # Where training had no missing value, one counts as the mean.
        flagged = missing & self.flags_missing
        return self.start + flagged, np.where(missing, flagged, standardised)


def logarithm(column: Array, floor: float) -> Array:
    """log(x), or log(1 + x) where training values went down to a `floor` of zero."""
    added = 1 if floor == 0 else 0
    return np.log(np.maximum(column, floor) + added)


class Design(Record, frozen=True):
    """How to make a design matrix of features, with a term for each."""

    terms: tuple[DesignTerm, ...]

    @classmethod
    def learn(cls, features: Features, weight: Array, logged: Collection[int] = ()) -> Design:
        """`logged` holds the indices of the features that enter by their logarithm."""
        terms = []
        start = 0
        for index, feature in enumerate(features.info):
            if feature.levels is None:
                column = features.values[:, index]
                term = _number_term(start, column, weight, is_logged=index in logged)
            else:
                n_levels = max(len(feature.levels), 1)
                term = DesignTerm(start=start, width=min(n_levels, _MOST_LEVELS))
            terms.append(term)
            start += term.width
        return cls(tuple(terms))

    @property
    def width(self) -> int:
        return sum(term.width for term in self.terms)

    def sparse(self, values: Array) -> Any:
        # Predicting needs this module, and should not wait for scipy to load.
        from scipy.sparse import csr_matrix

        n_rows, n_features = values.shape
        indices = np.empty((n_rows, n_features), np.int32)
        entries = np.empty((n_rows, n_features))
        for feature, term in enumerate(self.terms):
            indices[:, feature], entries[:, feature] = term.entries(values[:, feature])
        row_starts = np.arange(n_rows + 1) * n_features
        return csr_matrix((entries.ravel(), indices.ravel(), row_starts), (n_rows, self.width))

    def dense(self, values: Array, dtype: type = float) -> Array:
        matrix: Array = np.zeros((len(values), self.width), dtype)
        rows = np.arange(len(values))
        for term, column in zip(self.terms, values.T, strict=False):
            indices, entries = term.entries(column)
            matrix[rows, indices] = entries
        return matrix

    def matrix(self, values: Array) -> Any:
        """Whichever form is quicker to solve with."""
        is_full = self.width <= _MOST_COLUMNS_PER_FEATURE_DENSE * len(self.terms)
        is_small = len(values) * self.width <= _MOST_CELLS_ALWAYS_DENSE
        return self.dense(values) if is_full or is_small else self.sparse(values)


def _number_term(start: int, column: Array, weight: Array, *, is_logged: bool) -> DesignTerm:
    known = ~np.isnan(column)
    if not known.any():
        return DesignTerm(start=start, width=1, centre=0.0)
    values = column[known]
    weight = weight[known]
    floor = None
    if is_logged:
        floor, _ = outer_bounds(values)
        values = logarithm(values, floor)
    mean = float(weight @ values / weight.sum())
    variance = weight @ (values - mean) ** 2 / weight.sum()
    varies = values.min() < values.max()
    return DesignTerm(
        start=start,
        width=1 if known.all() else 2,
        centre=mean,
        scale=2 * float(np.sqrt(variance)) if varies else _SCALE_OF_A_CONSTANT,
        floor=floor,
    )
