"""The mean towards which each level is shrunk: that of all levels, or that of its parent.

Each level gives a noisy `estimate` of known `precision`, whose noise includes its own effect.

References
----------
Jewell (1975). The use of collateral data in credibility theory: a hierarchical model.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from rowkin.records import Array

# From effects of about 0.3% to effects beyond any real one, on the scale of the link.
VARIANCES = np.append(0, np.geomspace(1e-5, 30, 50))


class Means(NamedTuple):
    """For each level, with their posterior variances, and their gain over one mean for all."""

    values: Array
    variances: Array
    gain: float


class Collective(Protocol):
    def choose(self, estimate: Array, precision: Array) -> None:
        """Take the prior of greatest marginal likelihood."""

    def means(self, estimate: Array, precision: Array) -> Means: ...


class _Layer(NamedTuple):
    """What the levels below say of each parent: a precision, and that times their mean."""

    score: Array
    precision: Array
    variance: Array


class Hierarchy:
    """Levels within parents within grandparents. With no parents, all share one mean.

    `parents[0]` gives each level's parent, and `parents[1]` each parent's. Each layer has `sizes`
    members, the last of which stands for having none, and has no effect.
    """

    def __init__(self, parents: Sequence[Array] = (), sizes: Sequence[int] = ()) -> None:
        self.parents = parents
        self.sizes = sizes
        self.variances = np.zeros(len(parents))

    def choose(self, estimate: Array, precision: Array) -> None:
        for depth in reversed(range(len(self.parents))):
            trials = np.tile(self.variances, (len(VARIANCES), 1))
            trials[:, depth] = VARIANCES
            gains = [self._upwards(estimate, precision, trial)[1] for trial in trials]
            self.variances = trials[np.argmax(gains)]

    def means(self, estimate: Array, precision: Array) -> Means:
        (*layers, top), gain = self._upwards(estimate, precision, self.variances)
        mean, variance = top.score / top.precision, 1 / top.precision
        above = [*self.parents, np.zeros((len(estimate), *self.sizes)[-1], np.intp)]
        for layer, parent in reversed(list(zip(layers, above[1:], strict=True))):
            left = 1 / (1 + layer.variance * layer.precision)
            mean = left * (mean[parent] + layer.variance * layer.score)
            variance = left * layer.variance + left**2 * variance[parent]
        return Means(mean[above[0]], variance[above[0]], gain)

    def _upwards(
        self, estimate: Array, precision: Array, variances: Array
    ) -> tuple[list[_Layer], float]:
        """Each layer of parents and then the whole, and the log marginal likelihood's gain."""
        score = precision * estimate
        twice_gain = np.log(precision.sum()) - score.sum() ** 2 / precision.sum()
        layers = []
        for parent, size, of_layer in zip(self.parents, self.sizes, variances, strict=True):
            score = np.bincount(parent, score, size)
            precision = np.bincount(parent, precision, size)
            variance = np.append(np.full(size - 1, of_layer), 0)
            layers.append(_Layer(score, precision, variance))
            left = 1 / (1 + variance * precision)
            twice_gain += (variance * left) @ score**2 + np.log(left).sum()
            score, precision = left * score, left * precision
        whole = _Layer(score.sum(keepdims=True), precision.sum(keepdims=True), np.zeros(1))
        twice_gain += score.sum() ** 2 / precision.sum() - np.log(precision.sum())
        return [*layers, whole], float(twice_gain / 2)
