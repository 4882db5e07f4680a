"""Columns that average other nodes' labels, made by cross-fitting.

A labelled node's columns are made without its own label: even by way of a neighbour, that would
give it away. So the labelled nodes are cut into folds, and each fold sees only the others' labels.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.graphs import Graph
from rowkin.models.stacking import fit_stacking_weights
from rowkin.network.diffusion import diffuse, neighbour_mean
from rowkin.network.nodes.collective import infer_by_classifier
from rowkin.network.nodes.layout import Layout
from rowkin.options.network import Iteration
from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# A labelled node then sees seven eighths of the labels, nearly as many as an unlabelled one does.
# Each further fold would cost another diffusion.
_N_FOLDS = 8
_UNLABELLED = -1

# Each mean is shrunk towards the overall one, as if by so much volume that was average. Further
# away the volume is itself an average over many nodes, and needs less. The last is a share of the
# volume that a node has on average.
_NEIGHBOUR_PRIOR = 1
_TWO_STEP_PRIOR = 0.5
_DIFFUSED_PRIOR_SHARE = 0.2

# The damping of PageRank. Each step passes over all the edges, for every fold of every fit.
_LABEL_DAMPING = 0.85
_LABEL_STEPS = 8
_LABEL_STEPS_IF_LARGE = 2
_NODES_OF_A_LARGE_GRAPH = 200_000

# The regression has few weights, and more labels than this would only cost time.
_MOST_RIDGE_ROWS = 20_000
# Keeps the equations solvable if the embedding is constant.
_LEAST_RIDGE_PENALTY = 1e-9

# The slope of the logit at a half, which turns a change of share into one of log odds.
_LOGIT_SLOPE = 4
# Weak, since there is only one weight for each source of labels.
_VOTE_PRIOR_PRECISION = 0.3


@dataclass(frozen=True, kw_only=True)
class LabelFeatures:
    """`adjacency` is the graph's, normalised, and `embedding` describes each neighbourhood.

    A signal has a row for each node: its volume times the deviation of each output from the overall
    mean, and last that volume. So any sum of its rows holds both parts of a weighted mean.
    """

    layout: Layout
    graph: Graph
    adjacency: Any
    embedding: Array

    def columns(self, labelled: Array, outcome: Outcome) -> tuple[pd.DataFrame, list[bool]]:
        """Every node's columns, and whether each iterative classification converged."""
        volume = outcome.volume / outcome.volume.mean()
        observed = self.layout.task.family.observed(outcome)
        overall_mean = np.average(observed, axis=0, weights=volume)
        deviations = volume[:, None] * (observed - overall_mean)
        labelled_signal = np.column_stack([deviations, volume]).astype(np.float32)

        fold_of_node = self._assign_folds(labelled, outcome)
        centre = np.tile(overall_mean, len(self.layout.label_sources))
        means = np.zeros((len(self.graph), len(centre)), np.float32)
        # The unlabelled nodes are one more fold, which hides nothing.
        for fold in (_UNLABELLED, *range(_N_FOLDS)):
            is_visible = fold_of_node[labelled] != fold
            signal = np.zeros((len(self.graph), labelled_signal.shape[1]), np.float32)
            signal[labelled] = labelled_signal * is_visible[:, None]
            in_fold = fold_of_node == fold
            means[in_fold] = self._deviations(signal, in_fold, len(labelled)) + centre

        table = pd.DataFrame(means, columns=self.layout.label_columns)
        if not self.layout.iterations:
            return table, []
        simple_vote = self._simple_vote(means - centre, labelled, outcome)
        converged = []
        for iteration, names in zip(self.layout.iterations, self.layout.vote_columns, strict=True):
            vote, has_converged = self._vote(iteration, simple_vote, labelled, outcome)
            table[names] = vote
            converged.append(has_converged)
        return table, converged

    def _assign_folds(self, labelled: Array, outcome: Outcome) -> Array:
        """Folds take turns along the target, so that each leaves the same mean behind."""
        tie_breaks = generator(self.layout.seed).random(len(labelled))
        by_target = labelled[np.lexsort((tie_breaks, outcome.y))]
        fold_of_node = np.full(len(self.graph), _UNLABELLED)
        fold_of_node[by_target] = np.arange(len(labelled)) % _N_FOLDS
        return fold_of_node

    def _deviations(self, signal: Array, is_wanted: Array, n_labelled: int) -> Array:
        """For some nodes, how far the labels of each of the layout's sources are from the mean."""
        deviations = []
        if not self.layout.is_sparse:
            one_step = self.graph.matrix @ signal
            two_steps = neighbour_mean(self.graph, one_step)
            deviations.append(_shrunk_mean(one_step[is_wanted], _NEIGHBOUR_PRIOR))
            deviations.append(_shrunk_mean(two_steps[is_wanted], _TWO_STEP_PRIOR))

        is_large = len(self.graph) >= _NODES_OF_A_LARGE_GRAPH
        steps = _LABEL_STEPS_IF_LARGE if is_large else _LABEL_STEPS
        start = self.adjacency @ signal
        diffused = diffuse(self.adjacency, start, damping=_LABEL_DAMPING, steps=steps)
        mean_volume = np.float32(n_labelled / len(self.graph))
        deviations.append(_shrunk_mean(diffused[is_wanted], _DIFFUSED_PRIOR_SHARE * mean_volume))
        deviations.append(self._ridge_prediction(signal, is_wanted))
        return np.hstack(deviations)

    def _ridge_prediction(self, signal: Array, is_wanted: Array) -> Array:
        """A weighted ridge regression of the visible labels on the embedding."""
        visible = np.flatnonzero(signal[:, -1])
        train = visible[:: len(visible) // _MOST_RIDGE_ROWS + 1]
        if not len(train):
            return np.zeros_like(signal[is_wanted, :-1])
        weighted_deviations = signal[train, :-1]
        volume = signal[train, -1]
        inputs = self.embedding[train].astype(float)
        input_means = np.average(inputs, axis=0, weights=volume)
        centred = inputs - input_means
        gram = (volume[:, None] * centred).T @ centred
        # The total variance of the inputs, so that the penalty follows their scale and number.
        penalty = np.trace(gram) / len(train) + _LEAST_RIDGE_PENALTY
        gram += penalty * np.eye(len(gram))
        coefficients = np.linalg.solve(gram, centred.T @ weighted_deviations)
        return (self.embedding[is_wanted] - input_means) @ coefficients

    def _simple_vote(self, deviations: Array, labelled: Array, outcome: Outcome) -> Array:
        """A linear predictor with one weight for each source of labels, shared by the classes."""
        family = self.layout.task.family
        null_predictor = family.null_predictor(outcome)
        by_source = np.split(deviations, len(self.layout.label_sources), axis=1)
        predictors = [null_predictor + _LOGIT_SLOPE * deviation for deviation in by_source]
        stacking = fit_stacking_weights(
            [predictor[labelled] for predictor in predictors],
            outcome,
            family,
            prior_precision=_VOTE_PRIOR_PRECISION,
        )
        return stacking.apply(predictors)

    def _vote(
        self, iteration: Iteration, simple_vote: Array, labelled: Array, outcome: Outcome
    ) -> tuple[Array, bool]:
        """The linear predictor of iterative classification, and whether that converged."""
        task = self.layout.task
        one_hot = np.zeros((len(self.graph), len(task.classes)), np.float32)
        one_hot[labelled, task.labels(outcome)] = 1
        inference = infer_by_classifier(
            self.graph, one_hot, self.embedding, iteration=iteration, seed=self.layout.seed
        )
        n_outputs = task.family.n_outputs
        iterative_vote = task.family.link(inference.scores[:, -n_outputs:])
        # Few labels cannot pin down the local classifier's many weights, so it is shrunk towards
        # the simple vote. They count alike where there is one label for each weight.
        n_weights = self.embedding.shape[1] * n_outputs
        credibility = len(labelled) / (len(labelled) + n_weights)
        return credibility * iterative_vote + (1 - credibility) * simple_vote, inference.converged


def _shrunk_mean(summed_signal: Array, prior_volume: float | np.floating[Any]) -> Array:
    deviations = summed_signal[:, :-1]
    volume = summed_signal[:, -1:]
    return deviations / (volume + prior_volume)
