"""A weighted sum of smooth bumps, each around a made-up point."""

from collections.abc import Sequence

import numpy as np

from rowkin.predictors.base import Predictor
from rowkin.records import Array, Record
from rowkin.runtime.parallel import blocks

# The similarities of so many rows to every point stay in the cache.
_ROWS_A_PASS = 256
_ROWS_AN_ENCODING = 8_192


class NumberCoordinate(Record, frozen=True):
    """A number's place on one axis, interpolated between `knots`. A gap lies at 0."""

    index: int
    knots: Array
    places: Array

    @property
    def width(self) -> int:
        return 1

    def of(self, column: Array) -> Array:
        return np.nan_to_num(np.interp(column, self.knots, self.places))[:, None]


class GapCoordinate(Record, frozen=True):
    """An axis on which a missing number lies at `size`, and any other at 0."""

    index: int
    size: float

    @property
    def width(self) -> int:
        return 1

    def of(self, column: Array) -> Array:
        return self.size * np.isnan(column)[:, None]


class LevelCoordinates(Record, frozen=True):
    """An axis for each of a category's first `width` levels, on which that level lies at `size`."""

    index: int
    width: int
    size: float

    def of(self, column: Array) -> Array:
        return self.size * (column[:, None] == np.arange(self.width))


type Coordinates = NumberCoordinate | GapCoordinate | LevelCoordinates


def place(coordinates: Sequence[Coordinates], values: Array) -> Array:
    """The rows as points, between which the kernel measures plain distances."""
    return np.hstack([each.of(values[:, each.index]) for each in coordinates])


def squared_distances(points: Array, others: Array) -> Array:
    squares = points @ (-2 * others.T)
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return squares


def matern(squared_distance: Array) -> Array:
    """The Matérn 3/2 kernel, (1 + r) exp(-r) at a distance r.

    >>> matern(np.array([0.0, 1.0])).round(4).tolist()
    [1.0, 0.7358]
    """
    # Rounding can leave a square just below zero. The rest is done in place, for speed.
    distance = np.maximum(squared_distance, 0)
    np.sqrt(distance, out=distance)
    similarity = np.negative(distance)
    np.exp(similarity, out=similarity)
    distance += 1
    similarity *= distance
    return similarity


class KernelMachine(Predictor, frozen=True):
    """`base`, plus a row's similarity to each of the `points` times that point's `coefficients`."""

    coordinates: tuple[Coordinates, ...]
    points: Array
    coefficients: Array

    def __post_init__(self) -> None:
        # A damaged model file must fail when it is loaded, and not at its first prediction.
        width = sum(each.width for each in self.coordinates)
        if self.points.shape != (len(self.coefficients), width):
            raise ValueError("the points do not match their coordinates")

    def output(self, values: Array) -> Array:
        total = np.tile(self.base, (len(values), 1))
        for rows in blocks(len(values), _ROWS_AN_ENCODING):
            placed = place(self.coordinates, values[rows])
            for part in blocks(len(placed), _ROWS_A_PASS):
                similarity = matern(squared_distances(placed[part], self.points))
                total[rows][part] += similarity @ self.coefficients
        return total
