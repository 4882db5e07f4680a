"""Labels that follow from what the neighbours' attributes say about their own neighbours.

Some attributes tell of a node's neighbours, as "how many of your friends smoke" does. If one of my
three friends smokes, and Ann is known to, the other two do not; that in turn tells on the friends
of theirs. This is belief propagation with a Gaussian factor on each node's count of a class among
its neighbours. See Rangan (2010), Estimation with random linear mixing, belief propagation and
compressed sensing.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.special import expit

from rowkin.data.networks.graphs import Graph
from rowkin.network.nodes.visible import VisibleLabels
from rowkin.records import Array

# Nodes are sorted into cells, within which the mean and the variance of the count are estimated.
_MOST_CELLS = 24
_FEWEST_NODES_IN_A_CELL = 30
_MOST_NODES_LEARNED_FROM = 20_000
# Loops make the messages overconfident, so no count is believed to be known more closely than
# this share of its variance by chance.
_LEAST_VARIANCE_SHARE = 0.3
# Each round reaches two steps further. Keeping some of the last message stops oscillation.
_ROUNDS = 10
_MESSAGE_KEPT = 0.3
# It is worth its cost if so many nodes have a count whose variance is below this share of that by
# chance, even after so many standard errors are added.
_FEWEST_TELLING_NODES = 0.1
_TELLING_VARIANCE_SHARE = 0.75
_ERRORS_TO_TELL = 3
_LEAST_SHARE = 1e-6


class _Counts(NamedTuple):
    """For each node, its neighbours' summed deviation as its attributes foretell it."""

    mean: Array
    variance: Array
    variance_by_chance: Array


@dataclass(frozen=True)
class Implication:
    """`attributes` has a row for each node. The outputs must be the indicators of classes."""

    graph: Graph
    attributes: Array

    def is_telling(self, labels: VisibleLabels) -> bool:
        """Whether attributes pin down the counts, beyond what chance could feign."""
        for counts in self._counts(labels, n_errors=_ERRORS_TO_TELL):
            is_close = counts.variance < _TELLING_VARIANCE_SHARE * counts.variance_by_chance
            if is_close.mean() >= _FEWEST_TELLING_NODES:
                return True
        return False

    def deviations(self, labels: VisibleLabels, nodes: Array) -> Array:
        """For nodes with no visible label, how far each class's probability is from its share."""
        all_counts = self._counts(labels, n_errors=0)
        columns = [self._beliefs(labels, output, each) for output, each in enumerate(all_counts)]
        return np.column_stack(columns)[nodes]

    def _over_neighbours(self, values: Array) -> Array:
        graph = self.graph
        return np.bincount(graph.owners, values[graph.indices], minlength=len(graph))

    def _cells(self, labels: VisibleLabels, n_seen: Array) -> Array:
        """The leaves of a tree that predicts the neighbours' labels from a node's attributes."""
        from sklearn.tree import DecisionTreeRegressor

        seeing = np.flatnonzero(n_seen)
        if not len(seeing):
            return np.zeros(len(self.graph), int)
        train = seeing[:: len(seeing) // _MOST_NODES_LEARNED_FROM + 1]
        totals = np.column_stack([self._over_neighbours(each) for each in labels.deviations.T])
        inputs = np.column_stack([self.attributes, self.graph.degree])
        tree = DecisionTreeRegressor(
            max_leaf_nodes=_MOST_CELLS, min_samples_leaf=_FEWEST_NODES_IN_A_CELL, random_state=0
        )
        tree.fit(inputs[train], totals[train] / n_seen[train, None], sample_weight=n_seen[train])
        return np.asarray(tree.apply(inputs))

    def _counts(self, labels: VisibleLabels, n_errors: float) -> list[_Counts]:
        """For each output, by the method of moments.

        No node need have all its neighbours labelled: a count's variance follows from that of one
        neighbour and the covariance of two, which is negative if their total is fixed.
        """
        n_seen = self._over_neighbours(labels.volume > 0)
        cell = self._cells(labels, n_seen)
        degree = np.maximum(self.graph.degree, 1)

        def in_cell(values: Array) -> Array:
            return np.bincount(cell, values)[cell]

        n_singles = np.maximum(in_cell(n_seen), 1)
        n_pairs = np.maximum(in_cell(n_seen * (n_seen - 1)), 1)
        counts = []
        for deviations, share in zip(labels.deviations.T, _shares(labels), strict=True):
            total = self._over_neighbours(deviations)
            mean = in_cell(total) / n_singles
            squares = self._over_neighbours(deviations**2) - 2 * mean * total + n_seen * mean**2
            variance = in_cell(squares) / n_singles
            covariance = in_cell((total - n_seen * mean) ** 2 - squares) / n_pairs
            by_chance = share * (1 - share)
            covariance += n_errors * by_chance * np.sqrt(2 / n_pairs)
            of_one = variance + (degree - 1) * covariance
            of_one = np.clip(of_one, _LEAST_VARIANCE_SHARE * by_chance, by_chance)
            counts.append(_Counts(degree * mean, degree * of_one, degree * by_chance))
        return counts

    def _beliefs(self, labels: VisibleLabels, output: int, counts: _Counts) -> Array:
        share = _shares(labels)[output]
        # The factor is the count's density given the attributes over its density by chance:
        # exp(tilt * count - precision * count² / 2).
        tilt = counts.mean / counts.variance
        precision = 1 / counts.variance - 1 / counts.variance_by_chance
        known_total = self._over_neighbours(labels.deviations[:, output])
        is_unknown = labels.volume[self.graph.indices] == 0
        receivers = self.graph.indices[is_unknown]
        starts = np.append(0, np.cumsum(is_unknown))[self.graph.indptr]
        log_odds = _pass_messages(
            starts, receivers, tilt - precision * known_total, precision, float(share)
        )
        return np.asarray(expit(log_odds) - share)


@njit(cache=True, nogil=True)
def _pass_messages(
    starts: Array, receivers: Array, tilt: Array, precision: Array, share: float
) -> Array:
    """Every node's log odds. Each node's count sends a message to its unknown neighbours.

    Those are `receivers[starts[node] : starts[node + 1]]`, and `tilt` allows for the known ones.
    """
    prior = np.log(share / (1 - share))
    log_odds = np.full(len(tilt), prior)
    messages = np.zeros(len(receivers))
    chances = np.empty(len(receivers))
    for number in range(_ROUNDS):
        kept = _MESSAGE_KEPT if number else 0.0
        updated = np.full(len(tilt), prior)
        for sender in range(len(tilt)):
            entries = range(starts[sender], starts[sender + 1])
            mean = variance = 0.0
            for entry in entries:
                chance = 1 / (1 + np.exp(messages[entry] - log_odds[receivers[entry]]))
                chances[entry] = chance
                mean += chance - share
                variance += chance * (1 - chance)
            for entry in entries:
                chance = chances[entry]
                # The others' total, with this receiver halfway between its two values.
                midway = mean - chance + 0.5
                others_variance = variance - chance * (1 - chance)
                fresh = tilt[sender] - precision[sender] * midway
                fresh /= 1 + precision[sender] * others_variance
                messages[entry] = fresh + kept * (messages[entry] - fresh)
                updated[receivers[entry]] += messages[entry]
        log_odds = updated
    return log_odds


def _shares(labels: VisibleLabels) -> Array:
    """A fold may lack a rare class altogether."""
    return np.clip(labels.overall_mean, _LEAST_SHARE, 1 - _LEAST_SHARE)
