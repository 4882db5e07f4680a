"""A number for each row of a large table, held only for the few rows where it is not zero."""

from typing import NamedTuple, Self

import numpy as np

from rowkin.records import Array


class Sparse(NamedTuple):
    """The `values` of some `rows`, which are in rising order.

    >>> Sparse.of(np.array([7, 2, 7]), np.array([1.0, 5.0, 3.0])).at(np.array([7, 9, 2]))
    array([4., 0., 5.])
    """

    rows: Array
    values: Array

    @classmethod
    def of(cls, rows: Array, values: Array | None = None) -> Self:
        """Each row's total of some values, or else how often it is named."""
        distinct, index = np.unique(rows, return_inverse=True)
        return cls(distinct, np.bincount(index, values))

    def at(self, rows: Array) -> Array:
        index, is_found = places_among(self.rows, rows)
        return np.where(is_found, self.values[index], 0)


def places_among(rising: Array, wanted: Array) -> tuple[Array, Array]:
    """Each wanted number's index among some rising ones, and whether it is there at all."""
    index = np.searchsorted(rising, wanted).clip(max=len(rising) - 1)
    return index, rising[index] == wanted
