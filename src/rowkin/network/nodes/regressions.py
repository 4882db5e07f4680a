"""Ridge regressions of the visible labels on a dense description of each node."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from rowkin.network.diffusion import TINY
from rowkin.network.nodes.visible import VisibleLabels
from rowkin.records import Array

# The regression has few weights, and more labels than this would only cost time.
_MOST_ROWS = 20_000
# Keeps the equations solvable if the inputs are constant.
_LEAST_PENALTY = 1e-9

# Self-training, for inputs of unit length. These were chosen on random splits of two citation
# networks, on which the accuracy is flat around them.
_FIRST_PENALTY = 4
_PENALTY = 5
_WEIGHT_OF_A_GUESS = 0.1
_ROUNDS = 3
# A class that leads by one standard deviation of the scores gets odds of twenty to one.
_SHARPNESS = 3


@dataclass(frozen=True)
class Ridge:
    """`inputs` has a row for each node."""

    inputs: Array

    def predict(self, labels: VisibleLabels, nodes: Array | slice, strength: float = 1) -> Array:
        """The penalty is `strength` times the inputs' total variance, so it follows their scale."""
        train = labels.nodes[:: len(labels.nodes) // _MOST_ROWS + 1]
        if not len(train):
            return np.zeros_like(labels.weighted_deviations[nodes])
        volume = labels.volume[train]
        inputs = self.inputs[train].astype(float)
        input_means = np.average(inputs, axis=0, weights=volume)
        root_volume = np.sqrt(volume.astype(float))[:, None]
        centred = root_volume * (inputs - input_means)
        targets = labels.weighted_deviations[train] / root_volume
        penalty = strength * np.sum(centred**2) / len(train) + _LEAST_PENALTY
        if len(train) < centred.shape[1]:
            # The dual form is the smaller system.
            kernel = centred @ centred.T + penalty * np.eye(len(train))
            coefficients = centred.T @ np.linalg.solve(kernel, targets)
        else:
            gram = centred.T @ centred + penalty * np.eye(centred.shape[1])
            coefficients = np.linalg.solve(gram, centred.T @ targets)
        return self.inputs[nodes] @ coefficients - input_means @ coefficients

    def cautious(self, labels: VisibleLabels, nodes: Array | slice) -> Array:
        """For labels that are fewer than the inputs."""
        return self.predict(labels, nodes, _FIRST_PENALTY)

    def self_trained(self, labels: VisibleLabels, nodes: Array) -> Array:
        """Fit again on every node, with sharpened guesses for labels, so that borders fall in gaps.

        The inputs must be centred and of unit length, and the outputs indicators of classes.
        The labelled nodes alone set the scores' level. The rest need not have the same shares of
        the classes, since people often label equally many of each.
        """
        known = self.inputs[labels.nodes]
        known_gram = (labels.volume[labels.nodes, None] * known).T @ known
        known_moments = known.T @ labels.weighted_deviations[labels.nodes]
        penalty = _PENALTY * np.eye(len(known_gram))
        inverse = np.linalg.inv(known_gram + _WEIGHT_OF_A_GUESS * self._gram + penalty)
        scores = self.cautious(labels, slice(None))
        for _ in range(_ROUNDS):
            guesses = _sharpened(scores, labels.overall_mean).astype(np.float32)
            guesses[labels.nodes] = labels.deviations[labels.nodes]
            moments = known_moments + _WEIGHT_OF_A_GUESS * (self.inputs.T @ guesses)
            scores = self.inputs @ (inverse @ moments).astype(np.float32)
            scores -= labels.volume @ scores / (labels.volume.sum() + TINY)
        return np.asarray(scores[nodes])

    @cached_property
    def _gram(self) -> Array:
        return self.inputs.T @ self.inputs


def _sharpened(scores: Array, shares: Array) -> Array:
    """Class probabilities that are near 0 or 1, less the classes' shares."""
    n_outputs = len(shares)
    if n_outputs == 1:
        scores = np.hstack([-scores, scores])
        shares = np.append(1 - shares, shares)
    spread = np.sqrt(scores.var(axis=0).mean())
    logits = np.log(shares + TINY) + _SHARPNESS * scores / (spread + TINY)
    return np.asarray(softmax(logits, axis=1) - shares)[:, -n_outputs:]
