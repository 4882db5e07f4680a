"""A density of scores for each class. Each can be evaluated, updated, sampled and charted.

`y` holds each row's class, and `label` is one class, both as indices. A mass is a sum of weights.
"""

from typing import NamedTuple

import numpy as np
from msgspec import structs

from rowkin.records import Array, Record
from rowkin.runtime.parallel import blocks

_LOG_TWO_PI = np.log(2 * np.pi)
# Stands for the mass of a class with no rows, so that it can be divided by.
_TINY_MASS = 1e-300
# An eigenvalue this far below the largest is rounding error.
_RANK_TOLERANCE = 1e-10
# A block of distances stays in the cache, yet keeps enough rows for a matrix product to pay.
_CELLS_A_BLOCK = 100_000
_FEWEST_ROWS_A_BLOCK = 8


class Marginal(NamedTuple):
    """One score's density in one class, as a mixture of normals."""

    weights: Array
    means: Array
    variances: Array


class SharedGaussian(Record, frozen=True):
    """A mean for each class and one covariance, shrunk towards the identity.

    Before shrinking, the covariance has the `variances` along the rows of `directions`, and none
    in any other direction. A wide table of few rows thus never needs the whole matrix.
    """

    masses: Array
    means: Array
    directions: Array
    variances: Array
    shrinkage: float

    @classmethod
    def empty(cls, n_classes: int, width: int) -> SharedGaussian:
        return cls(
            masses=np.zeros(n_classes),
            means=np.zeros((n_classes, width)),
            directions=np.zeros((0, width)),
            variances=np.zeros(0),
            shrinkage=1.0,
        )

    def updated(self, scores: Array, y: Array, weight: Array) -> SharedGaussian:
        """The density of the earlier rows and these together."""
        membership = (y == np.arange(len(self.masses))[:, None]) * weight
        masses = self.masses + membership.sum(axis=1)
        totals = self.masses[:, None] * self.means + membership @ scores
        means = totals / np.maximum(masses, _TINY_MASS)[:, None]

        # The scatter about the new means has three parts. Each of these is a square root of one.
        earlier_rows = np.sqrt(self.variances * self.masses.sum())[:, None] * self.directions
        moved_means = np.sqrt(self.masses)[:, None] * (self.means - means)
        new_rows = np.sqrt(weight)[:, None] * (scores - means[y])
        root = np.vstack([earlier_rows, moved_means, new_rows]) / np.sqrt(masses.sum())
        variances, directions = _principal_axes(root)
        return structs.replace(
            self, masses=masses, means=means, directions=directions, variances=variances
        )

    @property
    def _shrunk_variances(self) -> Array:
        """Along the `directions`. In any other direction, the variance is the `shrinkage`."""
        return self.shrinkage + (1 - self.shrinkage) * self.variances

    def _times_covariance(self, rows: Array, power: float) -> Array:
        """Rows times a power of the shrunk covariance."""
        everywhere = self.shrinkage**power
        extra = self._shrunk_variances**power - everywhere
        return everywhere * rows + (rows @ self.directions.T * extra) @ self.directions

    def discriminants(self) -> tuple[Array, Array]:
        """The slopes and intercepts of the part of the log densities in which classes differ."""
        slopes = self._times_covariance(self.means, power=-1)
        intercepts = -np.sum(slopes * self.means, axis=1) / 2
        return slopes.T, intercepts

    def log_densities(self, scores: Array) -> Array:
        slopes, intercepts = self.discriminants()
        # The log determinant is that of `shrinkage` times the identity, plus this.
        extra_log_determinant = np.log1p((1 / self.shrinkage - 1) * self.variances).sum()
        normaliser_a_score = np.log(self.shrinkage) + _LOG_TWO_PI
        normaliser = extra_log_determinant + scores.shape[1] * normaliser_a_score

        extra_precision = 1 / self._shrunk_variances - 1 / self.shrinkage
        extra_distance = (scores @ self.directions.T) ** 2 @ extra_precision
        squared_distance = np.sum(scores**2, axis=1) / self.shrinkage + extra_distance
        return scores @ slopes + intercepts - (squared_distance[:, None] + normaliser) / 2

    def sample(self, label: int, count: int, random: np.random.Generator) -> Array:
        noise = random.normal(size=(count, self.means.shape[1]))
        return self.means[label] + self._times_covariance(noise, power=0.5)

    def marginal(self, label: int, index: int) -> Marginal:
        squared_loadings = self.directions[:, index] ** 2
        variance = self.shrinkage + (1 - self.shrinkage) * self.variances @ squared_loadings
        return Marginal(np.ones(1), self.means[label, index, None], np.array([variance]))


class Mixture(Record, frozen=True):
    """Normal components, each of the class in `labels`.

    `kind` is the form of the covariances, "full", "tied" or "diag", though each is kept as a whole
    matrix. `ridge` is part of every variance.
    """

    classes: int
    labels: Array
    masses: Array
    means: Array
    covariances: Array
    kind: str
    ridge: float

    def _log_components(self, scores: Array) -> Array:
        """The log of each component's density times its share of its class."""
        roots = np.linalg.cholesky(self.covariances)
        squared_distances = [
            np.sum(((scores - mean) @ whitening.T) ** 2, axis=1)
            for mean, whitening in zip(self.means, np.linalg.inv(roots), strict=True)
        ]
        log_determinants = 2 * np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
        normalisers = log_determinants + scores.shape[1] * _LOG_TWO_PI
        shares = self.masses / np.bincount(self.labels, self.masses)[self.labels]
        return np.log(shares) - (np.column_stack(squared_distances) + normalisers) / 2

    def log_densities(self, scores: Array) -> Array:
        log_components = self._log_components(scores)
        by_class = [log_components[:, self.labels == label] for label in range(self.classes)]
        return np.column_stack([_log_sum_exp_in_place(own) for own in by_class])

    def updated(self, scores: Array, y: Array, weight: Array) -> Mixture:
        """One step of incremental EM: the earlier rows keep their components."""
        membership = (self._responsibilities(scores, y) * weight[:, None]).T
        masses = self.masses + membership.sum(axis=1)
        means = (self.masses[:, None] * self.means + membership @ scores) / masses[:, None]

        identity = np.eye(scores.shape[1])
        scatters = np.empty(self.covariances.shape)
        for component, own_weight in enumerate(membership):
            moved = self.means[component] - means[component]
            earlier_covariance = self.covariances[component] + np.outer(moved, moved)
            centred = scores - means[component]
            scatters[component] = (
                self.masses[component] * earlier_covariance
                + (own_weight * centred.T) @ centred
                + own_weight.sum() * self.ridge * identity
            )
        covariances = self._covariances_of(scatters, masses)
        return structs.replace(self, masses=masses, means=means, covariances=covariances)

    def _responsibilities(self, scores: Array, y: Array) -> Array:
        """The probability that each component made each row, given the row's class."""
        log_joint = np.where(y[:, None] == self.labels, self._log_components(scores), -np.inf)
        log_total = _log_sum_exp_in_place(log_joint.copy())
        return np.exp(log_joint - log_total[:, None])

    def _covariances_of(self, scatters: Array, masses: Array) -> Array:
        """Covariances of this `kind`, from each component's scatter matrix."""
        if self.kind == "tied":
            is_same_class = self.labels[:, None] == self.labels
            scatters = np.tensordot(is_same_class, scatters, axes=1)
            masses = is_same_class @ masses
        covariances = scatters / masses[:, None, None]
        if self.kind == "diag":
            return covariances * np.eye(covariances.shape[1])
        return covariances

    def sample(self, label: int, count: int, random: np.random.Generator) -> Array:
        own_masses = np.where(self.labels == label, self.masses, 0)
        counts = random.multinomial(count, own_masses / own_masses.sum())
        by_component = [
            random.multivariate_normal(mean, covariance, size)
            for mean, covariance, size in zip(self.means, self.covariances, counts, strict=True)
        ]
        return random.permutation(np.vstack(by_component))

    def marginal(self, label: int, index: int) -> Marginal:
        own = self.labels == label
        variances = self.covariances[own, index, index]
        return Marginal(self.masses[own], self.means[own, index], variances)


class Kernels(Record, frozen=True):
    """A normal kernel on each training row, by class. This density holds those rows."""

    points: tuple[Array, ...]
    weights: tuple[Array, ...]
    bandwidth: float

    @classmethod
    def empty(cls, n_classes: int, width: int) -> Kernels:
        # A weightless point gives a class with no rows a density.
        return cls(
            points=(np.zeros((1, width)),) * n_classes,
            weights=(np.full(1, _TINY_MASS),) * n_classes,
            bandwidth=1.0,
        )

    def updated(self, scores: Array, y: Array, weight: Array) -> Kernels:
        """The density of the earlier rows and these together."""
        points = [np.vstack([old, scores[y == label]]) for label, old in enumerate(self.points)]
        weights = [np.append(old, weight[y == label]) for label, old in enumerate(self.weights)]
        return structs.replace(self, points=tuple(points), weights=tuple(weights))

    def log_densities(self, scores: Array) -> Array:
        """For a row x and a point p of share w, in units of the bandwidth, a kernel's log is

            x . p + (log w - |p|^2 / 2) - |x|^2 / 2

        up to a constant. One matrix product gives the first two terms, and the last is shared.
        """
        scaled = scores / self.bandwidth
        with_ones = np.column_stack([scaled, np.ones(len(scores))])
        log_sums = np.empty((len(scores), len(self.points)))
        for label, weights in enumerate(self.weights):
            points = self.points[label] / self.bandwidth
            intercepts = np.log(weights / weights.sum()) - np.sum(points**2, axis=1) / 2
            coefficients = np.vstack([points.T, intercepts])
            block_rows = max(_CELLS_A_BLOCK // len(points), _FEWEST_ROWS_A_BLOCK)
            for rows in blocks(len(scores), block_rows):
                log_sums[rows, label] = _log_sum_exp_in_place(with_ones[rows] @ coefficients)
        squared_norms = np.sum(scaled**2, axis=1, keepdims=True)
        normaliser = scores.shape[1] * (_LOG_TWO_PI + 2 * np.log(self.bandwidth))
        return log_sums - (squared_norms + normaliser) / 2

    def sample(self, label: int, count: int, random: np.random.Generator) -> Array:
        points = self.points[label]
        weights = self.weights[label]
        centres = random.choice(points, count, p=weights / weights.sum())
        mean = np.average(points, axis=0, weights=weights)
        # Shrinking takes back the variance that the kernels add (Silverman, 1986).
        return mean + random.normal(centres - mean, self.bandwidth) / np.hypot(1, self.bandwidth)

    def marginal(self, label: int, index: int) -> Marginal:
        variances = np.array([self.bandwidth**2])
        return Marginal(self.weights[label], self.points[label][:, index], variances)


Density = SharedGaussian | Mixture | Kernels


def _principal_axes(root: Array) -> tuple[Array, Array]:
    """The eigenvalues of `root.T @ root`, and its eigenvectors as rows."""
    n_rows, width = root.shape
    if n_rows >= width:
        variances, vectors = np.linalg.eigh(root.T @ root)
        return np.maximum(variances, 0), vectors.T
    # The Gram matrix is smaller, and has the same eigenvalues apart from zeros.
    variances, vectors = np.linalg.eigh(root @ root.T)
    is_kept = variances > _RANK_TOLERANCE * variances[-1]
    variances = variances[is_kept]
    return variances, (vectors[:, is_kept] / np.sqrt(variances)).T @ root


def _log_sum_exp_in_place(logs: Array) -> Array:
    """Along each row, overwriting `logs`. scipy's would copy every block of a kernel density."""
    largest = logs.max(axis=1, keepdims=True)
    logs -= largest
    return largest[:, 0] + np.log(np.exp(logs, out=logs).sum(axis=1))
