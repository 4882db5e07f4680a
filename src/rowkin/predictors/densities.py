"""A density of scores for each class. Each can be evaluated, updated, sampled and charted.

`y` holds class positions. A marginal is the weights, means and variances of normal components.
"""

import numpy as np
from msgspec import structs

from rowkin.records import Array, Record
from rowkin.runtime.parallel import blocks

_LOG_TAU = np.log(2 * np.pi)
_CELLS_A_BLOCK = 100_000
Marginal = tuple[Array, Array, Array]


def _log_sum_exp(logs: Array) -> Array:
    """Along the rows, overwriting `logs`."""
    top = logs.max(1, keepdims=True)
    logs -= top
    return top[:, 0] + np.log(np.exp(logs, logs).sum(1))


class SharedGaussian(Record, frozen=True):
    """A mean for each class and one covariance, shrunk towards the identity.

    Before shrinking, the covariance has the `variances` along the rows of `directions`.
    """

    masses: Array
    means: Array
    directions: Array
    variances: Array
    shrinkage: float

    @classmethod
    def empty(cls, classes: int, width: int) -> "SharedGaussian":
        return cls(
            np.zeros(classes), np.zeros((classes, width)), np.zeros((0, width)), np.zeros(0), 1.0
        )

    def updated(self, scores: Array, y: Array, weight: Array) -> "SharedGaussian":
        member = (y == np.arange(len(self.masses))[:, None]) * weight
        masses = self.masses + member.sum(1)
        means = (self.masses[:, None] * self.means + member @ scores) / np.maximum(masses, 1e-300)[
            :, None
        ]
        root = np.vstack(
            [
                np.sqrt(self.variances * self.masses.sum())[:, None] * self.directions,
                np.sqrt(self.masses)[:, None] * (self.means - means),
                np.sqrt(weight)[:, None] * (scores - means[y]),
            ]
        ) / np.sqrt(masses.sum())
        if len(root) < root.shape[1]:
            variances, mixes = np.linalg.eigh(root @ root.T)
            kept = variances > 1e-10 * variances[-1]
            directions = (mixes[:, kept] / np.sqrt(variances[kept])).T @ root
            return SharedGaussian(masses, means, directions, variances[kept], self.shrinkage)
        variances, directions = np.linalg.eigh(root.T @ root)
        return SharedGaussian(masses, means, directions.T, np.maximum(variances, 0), self.shrinkage)

    def _power(self, rows: Array, power: float) -> Array:
        """Rows times a power of the shrunk covariance."""
        floor, spread = (
            self.shrinkage**power,
            (self.shrinkage + (1 - self.shrinkage) * self.variances) ** power,
        )
        return floor * rows + (rows @ self.directions.T * (spread - floor)) @ self.directions

    def linear(self) -> tuple[Array, Array]:
        """The slopes and constants of the part of the log densities in which classes differ."""
        slopes = self._power(self.means, -1)
        return slopes.T, -np.sum(slopes * self.means, 1) / 2

    def log_densities(self, scores: Array) -> Array:
        slopes, constants = self.linear()
        volume = np.log1p((1 / self.shrinkage - 1) * self.variances).sum() + scores.shape[1] * (
            np.log(self.shrinkage) + _LOG_TAU
        )
        along = 1 / (self.shrinkage + (1 - self.shrinkage) * self.variances) - 1 / self.shrinkage
        distances = (
            np.sum(scores**2, 1) / self.shrinkage + (scores @ self.directions.T) ** 2 @ along
        )
        return scores @ slopes + constants - (distances[:, None] + volume) / 2

    def sample(self, label: int, count: int, random: np.random.Generator) -> Array:
        return self.means[label] + self._power(
            random.normal(size=(count, self.means.shape[1])), 0.5
        )

    def marginal(self, label: int, index: int) -> Marginal:
        variance = (
            self.shrinkage + (1 - self.shrinkage) * self.variances @ self.directions[:, index] ** 2
        )
        return np.ones(1), self.means[label, index, None], np.array([variance])


class Mixture(Record, frozen=True):
    """Normal components, each of the class in `labels`. `ridge` is part of every variance."""

    classes: int
    labels: Array
    masses: Array
    means: Array
    covariances: Array
    kind: str
    ridge: float

    def _components(self, scores: Array) -> Array:
        """Each component's log density, times its share of its class."""
        roots = np.linalg.cholesky(self.covariances)
        distances = [
            np.sum(((scores - mean) @ inverse.T) ** 2, 1)
            for mean, inverse in zip(self.means, np.linalg.inv(roots), strict=True)
        ]
        volumes = 2 * np.log(np.diagonal(roots, 0, 1, 2)).sum(1) + scores.shape[1] * _LOG_TAU
        return (
            np.log(self.masses / np.bincount(self.labels, self.masses)[self.labels])
            - (np.column_stack(distances) + volumes) / 2
        )

    def log_densities(self, scores: Array) -> Array:
        logs = self._components(scores)
        return np.column_stack(
            [_log_sum_exp(logs[:, self.labels == label]) for label in range(self.classes)]
        )

    def updated(self, scores: Array, y: Array, weight: Array) -> "Mixture":
        """One step of incremental EM: the earlier rows keep their components."""
        logs = np.where(y[:, None] == self.labels, self._components(scores), -np.inf)
        member = (np.exp(logs - _log_sum_exp(logs.copy())[:, None]) * weight[:, None]).T
        masses, unit = self.masses + member.sum(1), np.eye(scores.shape[1])
        means = (self.masses[:, None] * self.means + member @ scores) / masses[:, None]
        scatter = np.array(
            [
                mass * (old + np.outer(before - mean, before - mean))
                + (own * (scores - mean).T) @ (scores - mean)
                + own.sum() * self.ridge * unit
                for mass, old, before, mean, own in zip(
                    self.masses, self.covariances, self.means, means, member, strict=True
                )
            ]
        )
        pooling = (
            self.labels[:, None] == self.labels if self.kind == "tied" else np.eye(len(masses))
        )
        covariances = np.tensordot(pooling, scatter, 1) / (pooling @ masses)[:, None, None]
        return structs.replace(
            self,
            masses=masses,
            means=means,
            covariances=covariances * unit if self.kind == "diag" else covariances,
        )

    def sample(self, label: int, count: int, random: np.random.Generator) -> Array:
        shares = self.masses * (self.labels == label)
        counts = random.multinomial(count, shares / shares.sum())
        return random.permutation(
            np.vstack(list(map(random.multivariate_normal, self.means, self.covariances, counts)))
        )

    def marginal(self, label: int, index: int) -> Marginal:
        own = self.labels == label
        return self.masses[own], self.means[own, index], self.covariances[own, index, index]


class Kernels(Record, frozen=True):
    """A normal kernel on each training row. This density holds those rows."""

    points: tuple[Array, ...]
    weights: tuple[Array, ...]
    bandwidth: float

    @classmethod
    def empty(cls, classes: int, width: int) -> "Kernels":
        # A weightless point gives a class with no rows a density.
        return cls((np.zeros((1, width)),) * classes, (np.full(1, 1e-300),) * classes, 1.0)

    def updated(self, scores: Array, y: Array, weight: Array) -> "Kernels":
        points = (np.vstack([old, scores[y == label]]) for label, old in enumerate(self.points))
        weights = (np.append(old, weight[y == label]) for label, old in enumerate(self.weights))
        return Kernels(tuple(points), tuple(weights), self.bandwidth)

    def log_densities(self, scores: Array) -> Array:
        """Squared distances come from matrix products, in blocks that stay in the cache."""
        found, scaled = np.empty((len(scores), len(self.points))), scores / self.bandwidth
        rows = np.column_stack([scaled, np.ones(len(scores))])
        for label, (points, weights) in enumerate(zip(self.points, self.weights, strict=True)):
            points = points / self.bandwidth
            columns = np.vstack(
                [points.T, np.log(weights / weights.sum()) - np.sum(points**2, 1) / 2]
            )
            for part in blocks(len(rows), max(_CELLS_A_BLOCK // len(points), 8)):
                found[part, label] = _log_sum_exp(rows[part] @ columns)
        return (
            found
            - (
                np.sum(scaled**2, 1, keepdims=True)
                + scores.shape[1] * (_LOG_TAU + 2 * np.log(self.bandwidth))
            )
            / 2
        )

    def sample(self, label: int, count: int, random: np.random.Generator) -> Array:
        centres = random.choice(
            self.points[label], count, p=self.weights[label] / self.weights[label].sum()
        )
        mean = np.average(self.points[label], 0, self.weights[label])
        # Shrinking takes back the variance that the kernels add (Silverman, 1986).
        return mean + random.normal(centres - mean, self.bandwidth) / np.hypot(1, self.bandwidth)

    def marginal(self, label: int, index: int) -> Marginal:
        return self.weights[label], self.points[label][:, index], np.array([self.bandwidth**2])


Density = SharedGaussian | Mixture | Kernels
