"""The mean of a level's neighbours: a smooth surface over the map, by low-rank kriging.

References
----------
Kammann and Wand (2003). Geoadditive models. Applied Statistics 52.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from rowkin.models.rating.thin.collective import VARIANCES, Means
from rowkin.predictors.kernel import matern
from rowkin.records import Array

# Time grows with the square of the knots. What is finer than they are counts as a level's own.
_MOST_KNOTS = 256
_FEWEST_KNOTS = 32
_PLACES_A_KNOT = 4
# How far neighbours reach, as a share of the places' distance from their centre.
_REACHES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2)
# The reach is chosen before the levels' own variance is known, and once more after it.
_N_SEARCHES = 2
# Shapes of less variance than this share of the largest are only rounding.
_LEAST_EIGENVALUE = 1e-9


class _Spectrum(NamedTuple):
    """The shapes along which the surface's posterior is independent, and the evidence for each."""

    rotation: Array
    precision: Array
    score: Array

    def gains(self, variances: Array) -> Array:
        signal_to_noise = variances[:, None] * self.precision
        explained = variances[:, None] * self.score**2 / (1 + signal_to_noise)
        return np.sum(explained - np.log1p(signal_to_noise), axis=1) / 2


class Neighbours:
    """`places` has two coordinates for each level, in one unit, or NaN where they are unknown.

    Knots lie closer where the `weights` are larger.
    """

    def __init__(self, places: Array, weights: Array) -> None:
        self.is_placed = ~np.isnan(places).any(axis=1)
        known = places[self.is_placed]
        weights = weights[self.is_placed]
        centred = known - np.average(known, 0, weights)
        radius = np.sqrt(np.average(np.sum(centred**2, axis=1), weights=weights))
        self.places = centred / (radius or 1)
        self.knots = _knots(self.places[weights > 0], weights[weights > 0])
        self.basis = np.zeros((len(places), 0))
        self.variance = 0.0
        self.n_searches = 0

    def choose(self, estimate: Array, precision: Array) -> None:
        is_searching = self.n_searches < _N_SEARCHES
        self.n_searches += 1
        best_gain = -np.inf
        for basis in map(self._basis, _REACHES) if is_searching else [self.basis]:
            gains = _spectrum(_centred(basis, precision), estimate, precision).gains(VARIANCES)
            if gains.max() > best_gain:
                best_gain = gains.max()
                self.basis, self.variance = basis, float(VARIANCES[gains.argmax()])

    def means(self, estimate: Array, precision: Array) -> Means:
        centred = _centred(self.basis, precision)
        spectrum = _spectrum(centred, estimate, precision)
        shapes = centred @ spectrum.rotation
        variances = self.variance / (1 + self.variance * spectrum.precision)
        return Means(
            values=np.average(estimate, weights=precision) + shapes @ (variances * spectrum.score),
            variances=1 / precision.sum() + shapes**2 @ variances,
            gain=float(spectrum.gains(np.array([self.variance]))[0]),
        )

    def _basis(self, reach: float) -> Array:
        """Shapes whose sum, under independent standard weights, has about Matérn's covariance."""
        eigenvalues, eigenvectors = np.linalg.eigh(_covariance(self.knots, self.knots, reach))
        is_kept = eigenvalues > _LEAST_EIGENVALUE * eigenvalues[-1]
        whitening = eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept])
        basis = np.zeros((len(self.is_placed), whitening.shape[1]))
        basis[self.is_placed] = _covariance(self.places, self.knots, reach) @ whitening
        return basis


def _covariance(places: Array, knots: Array, reach: float) -> Array:
    return matern(cdist(places, knots, "sqeuclidean") / reach**2)


def _centred(basis: Array, precision: Array) -> Array:
    return basis - precision @ basis / precision.sum()


def _spectrum(centred: Array, estimate: Array, precision: Array) -> _Spectrum:
    whitened = centred * np.sqrt(precision)[:, None]
    eigenvalues, rotation = np.linalg.eigh(whitened.T @ whitened)
    return _Spectrum(
        rotation, np.maximum(eigenvalues, 0), precision * estimate @ centred @ rotation
    )


def _knots(places: Array, weights: Array) -> Array:
    """The centres of parts of like weight, made by halving each part along its longer side."""
    parts = [np.arange(len(places))]
    n_knots = np.clip(len(places) / _PLACES_A_KNOT, _FEWEST_KNOTS, _MOST_KNOTS)
    for _ in range(round(np.log2(n_knots))):
        halves = []
        for part in parts:
            longer = np.ptp(places[part], axis=0).argmax()
            ordered = part[np.argsort(places[part, longer], kind="stable")]
            cumulative = np.cumsum(weights[ordered])
            middle = max(int(np.searchsorted(cumulative, cumulative[-1] / 2, "right")), 1)
            halves += [half for half in np.split(ordered, [middle]) if len(half)]
        parts = halves
    return np.array([np.average(places[part], 0, weights[part]) for part in parts])
