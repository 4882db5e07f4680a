"""Columns that average other nodes' labels, made by cross-fitting.

A labelled node's columns are made without its own label: even by way of a neighbour, that would
give it away. So the labelled nodes are cut into folds, and each fold sees only the others' labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.data.networks.graphs import Graph
from rowkin.models.stacking import fit_stacking_weights
from rowkin.network.nodes.collective import infer_by_classifier
from rowkin.network.nodes.layout import Layout, Source
from rowkin.network.nodes.sources import Sources
from rowkin.network.nodes.visible import VisibleLabels
from rowkin.options.network import Iteration
from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# A labelled node then sees seven eighths of the labels, nearly as many as an unlabelled one does.
# Each further fold would cost another diffusion.
_N_FOLDS = 8
_UNLABELLED = -1

# The slope of the logit at a half, which turns a change of share into one of log odds.
_LOGIT_SLOPE = 4


@dataclass(frozen=True)
class LabelFeatures:
    layout: Layout
    sources: Sources

    def visible(self, labelled: Array, outcome: Outcome) -> VisibleLabels:
        """All of some nodes' labels."""
        volume = outcome.volume / outcome.volume.mean()
        observed = self.layout.task.family.observed(outcome)
        overall_mean = np.average(observed, axis=0, weights=volume)
        signal = np.zeros((len(self.graph), len(overall_mean) + 1), np.float32)
        signal[labelled] = np.column_stack([volume[:, None] * (observed - overall_mean), volume])
        return VisibleLabels(
            signal=signal, overall_mean=overall_mean, labelled_share=len(labelled) / len(self.graph)
        )

    def of_sources(
        self, sources: Sequence[Source], labelled: Array, outcome: Outcome
    ) -> pd.DataFrame:
        """Every node's columns from these sources."""
        all_labels = self.visible(labelled, outcome)
        fold_of_node = self._assign_folds(labelled, outcome)
        centre = np.tile(all_labels.overall_mean, len(sources))
        means = np.zeros((len(self.graph), len(centre)), np.float32)
        # The unlabelled nodes are one more fold, which hides nothing.
        for fold in np.unique(fold_of_node):
            in_fold = fold_of_node == fold
            labels = replace(all_labels, signal=all_labels.signal * ~in_fold[:, None])
            nodes = np.flatnonzero(in_fold)
            deviations = [self.sources.deviations(source, labels, nodes) for source in sources]
            means[nodes] = np.hstack(deviations) + centre
        return pd.DataFrame(means, columns=self.layout.columns_of(sources))

    def columns(self, labelled: Array, outcome: Outcome) -> tuple[pd.DataFrame, list[bool]]:
        """Every node's columns, votes too, and whether each iterative classification converged."""
        sources = self.layout.label_sources
        table = self.of_sources(sources, labelled, outcome)
        if not self.layout.iterations:
            return table, []
        centre = np.tile(self.visible(labelled, outcome).overall_mean, len(sources))
        simple_vote = self._simple_vote(table.to_numpy() - centre, labelled, outcome)
        converged = []
        for iteration, names in zip(self.layout.iterations, self.layout.vote_columns, strict=True):
            vote, has_converged = self._vote(iteration, simple_vote, labelled, outcome)
            table[names] = vote
            converged.append(has_converged)
        return table, converged

    @property
    def graph(self) -> Graph:
        return self.sources.graph

    def _assign_folds(self, labelled: Array, outcome: Outcome) -> Array:
        """Folds take turns along the target, so that each leaves the same mean behind."""
        tie_breaks = generator(self.layout.seed).random(len(labelled))
        by_target = labelled[np.lexsort((tie_breaks, outcome.y))]
        fold_of_node = np.full(len(self.graph), _UNLABELLED)
        fold_of_node[by_target] = np.arange(len(labelled)) % _N_FOLDS
        return fold_of_node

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
            prior_precision=self.layout.vote_precision,
        )
        return stacking.apply(predictors)

    def _vote(
        self, iteration: Iteration, simple_vote: Array, labelled: Array, outcome: Outcome
    ) -> tuple[Array, bool]:
        """The linear predictor of iterative classification, and whether that converged."""
        task = self.layout.task
        embedding = self.sources.embedding
        one_hot = np.zeros((len(self.graph), len(task.classes)), np.float32)
        one_hot[labelled, task.labels(outcome)] = 1
        inference = infer_by_classifier(
            self.graph, one_hot, embedding, iteration=iteration, seed=self.layout.seed
        )
        n_outputs = task.family.n_outputs
        iterative_vote = task.family.link(inference.scores[:, -n_outputs:])
        # Few labels cannot pin down the local classifier's many weights, so it is shrunk towards
        # the simple vote. They count alike where there is one label for each weight.
        n_weights = embedding.shape[1] * n_outputs
        credibility = len(labelled) / (len(labelled) + n_weights)
        return credibility * iterative_vote + (1 - credibility) * simple_vote, inference.converged
