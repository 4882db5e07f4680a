"""The space in which the kernel measures distances, before each feature gets its own length."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import structs

from rowkin.predictors.kernel import Coordinates, GapCoordinate, LevelCoordinates, NumberCoordinate
from rowkin.prepare.background import rounded_quantiles
from rowkin.prepare.features import Features
from rowkin.prepare.rounding import order_statistics
from rowkin.records import Array

_N_KNOTS = 33
# Later levels are too rare to be worth an axis each, and lie together at the origin.
_MOST_LEVELS = 40
# Two levels on their own axes are this far apart, and so are the two ends of a single axis.
_APART = 2**0.5
# Beyond about this many standard deviations, a number moves only by its logarithm.
_TAIL = 3


def learn_coordinates(features: Features) -> tuple[Coordinates, ...]:
    """Coordinates of about unit spread, for each feature that varies."""
    return tuple(
        each for index in range(len(features.info)) for each in _coordinates_of(index, features)
    )


def _coordinates_of(index: int, features: Features) -> Iterator[Coordinates]:
    feature = features.info[index]
    column = features.values[:, index]
    if feature.levels is not None and not feature.is_ordered:
        n_levels = len(feature.levels)
        if n_levels > 2:
            yield LevelCoordinates(index, width=min(n_levels, _MOST_LEVELS), size=1.0)
        elif n_levels:
            yield LevelCoordinates(index, width=1, size=_APART)
        return
    ascending = np.sort(column[~np.isnan(column)])
    if 0 < len(ascending) < len(column):
        yield GapCoordinate(index, size=_APART)
    if len(ascending) and ascending[0] < ascending[-1]:
        yield _number_coordinate(index, ascending)


def _number_coordinate(index: int, ascending: Array) -> NumberCoordinate:
    """Halfway between the number, which keeps a line straight, and its rank, which spreads it."""
    ranks = np.linspace(0, len(ascending) - 1, _N_KNOTS).astype(np.intp)
    knots = np.unique(order_statistics(ascending, ranks))

    def standardised(places: Array) -> Array:
        # Scaling first keeps the squares of very large and very small numbers finite.
        places = places / np.abs(places).max()
        of_rows = np.interp(ascending, knots, places)
        return (places - of_rows.mean()) / of_rows.std()

    by_value = standardised(np.arcsinh(standardised(knots) / _TAIL))
    rows_below = np.searchsorted(ascending, knots) + np.searchsorted(ascending, knots, "right")
    return NumberCoordinate(index, knots, standardised(by_value + standardised(rows_below)))


def stretched(coordinates: Sequence[Coordinates], factors: Array) -> tuple[Coordinates, ...]:
    """Each of the coordinates times its factor."""
    return tuple(
        structs.replace(each, places=factor * each.places)
        if isinstance(each, NumberCoordinate)
        else structs.replace(each, size=factor * each.size)
        for each, factor in zip(coordinates, factors.tolist(), strict=True)
    )


def made_up_rows(values: Array, count: int, random: np.random.Generator) -> Array:
    """Each cell is one of its column's rounded quantiles, drawn without regard to the others."""
    quantiles = rounded_quantiles(np.sort(values, axis=0))
    drawn = random.integers(len(quantiles), size=(count, values.shape[1]))
    return np.take_along_axis(quantiles, drawn, axis=0)
