"""A fitted link model, and how it scores pairs and lists each node's best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.data.networks.graphs import Graph
from rowkin.network.links.classifier import Scorer
from rowkin.network.links.features import PAST_EVENTS, Described, PairFeatures
from rowkin.network.links.measures import Rankings
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map

# The candidates of all nodes together set the time of listing, so a larger graph has fewer each.
_CANDIDATE_BUDGET = 1_500_000
_FEWEST_CANDIDATES = 20
_MOST_CANDIDATES = 160
# The model must have a choice, even for a long list.
_CANDIDATES_PER_RANK = 2

# No fair example has an end without edges, so the model takes one for the least linked node that it
# knows. Nothing shows that it links at all, so the odds are cut to a tenth of that.
_EDGELESS_LOG_ODDS = np.log(0.1)

# Features are held for so many pairs at once, and each thread scores so many at a time.
_PAIRS_PER_BLOCK = 300_000
_PAIRS_PER_TASK = 16_384


@dataclass(frozen=True, kw_only=True)
class LinkSettings:
    """`negatives` and `test_negatives` are the non-edges for each edge, in training and testing.

    What depends on the graph is settled once, so that every part of it is described alike.
    """

    feature_groups: Sequence[str]
    classifier: Any
    negatives: float
    test_negatives: float
    walk_length: int
    attributes: Array | None
    horizon: float | None
    do_links_recur: bool
    is_large: bool
    seed: int
    jobs: int | None

    def features(self, graph: Graph) -> PairFeatures:
        """Nodes that were added after the attributes were made have zeros."""
        attributes = self.attributes
        if attributes is not None and len(attributes) < len(graph):
            attributes = np.pad(attributes, ((0, len(graph) - len(attributes)), (0, 0)))
        return PairFeatures(
            graph=graph,
            groups=self.feature_groups,
            walk_length=self.walk_length,
            attributes=attributes,
            horizon=self.horizon,
            do_links_recur=self.do_links_recur,
            is_large=self.is_large,
            jobs=self.jobs,
        )


@dataclass(frozen=True)
class PairScorer:
    """A classifier of whether pairs are linked.

    `partner_log_odds` is added for past partners, which were commoner among the negatives that it
    learned from than they are among all pairs.
    """

    scorer: Scorer
    partner_log_odds: float = 0.0

    def describe(self, features: PairFeatures, first: Array, second: Array) -> Described:
        return features.of(first, second)

    def corrections(self, graph: Graph, first: Array, second: Array) -> dict[str, Array]:
        """What is added to the classifier's log odds, by reason."""
        n_edgeless = (graph.degree[first] == 0).astype(int) + (graph.degree[second] == 0)
        corrections = {"no edges": _EDGELESS_LOG_ODDS * n_edgeless}
        if self.partner_log_odds:
            corrections[PAST_EVENTS] = self.partner_log_odds * graph.has_links(first, second)
        return corrections

    def log_odds(self, features: PairFeatures, first: Array, second: Array) -> Array:
        parts = []
        for block in blocks(len(first), _PAIRS_PER_BLOCK):
            values = self.describe(features, first[block], second[block]).values
            tasks = [values[rows] for rows in blocks(len(values), _PAIRS_PER_TASK)]
            parts += parallel_map(self.scorer.log_odds, tasks, jobs=features.jobs)
        corrections = self.corrections(features.graph, first, second)
        return np.concatenate(parts) + sum(corrections.values())


class SignScorer(PairScorer):
    """A classifier of whether a pair's link, if it had one, would be positive."""

    def describe(self, features: PairFeatures, first: Array, second: Array) -> Described:
        return features.for_signs(first, second)

    def corrections(self, graph: Graph, first: Array, second: Array) -> dict[str, Array]:
        return {}


@dataclass(frozen=True, kw_only=True)
class LinkModel:
    """Two classifiers of links, since near misses are told from edges otherwise than random pairs.

    Attributes
    ----------
    pairs
        Tells edges from pairs drawn at random.
    candidates
        Tells edges from the other candidates of a short walk.
    signs
        Tells positive edges from negative ones, if the graph has enough of both.
    negatives
        The keys of the random pairs that it learned from, for a test to avoid.
    """

    pairs: PairScorer
    candidates: PairScorer
    signs: SignScorer | None
    negatives: Array

    def log_odds(self, features: PairFeatures, first: Array, second: Array) -> Array:
        """Of each pair being linked, at the share of edges that training saw."""
        return self.pairs.log_odds(features, *oriented(features.graph, first, second))

    def top(self, features: PairFeatures, sources: Array, k: int) -> Rankings:
        """Each source's `k` best targets by log odds, among the candidates of a short walk."""

        def scores_of(first: Array, second: Array) -> dict[str, Array]:
            return {"log_odds": self.candidates.log_odds(features, first, second)}

        return rank_candidates(features, sources, k, scores_of)["log_odds"]


def oriented(graph: Graph, first: Array, second: Array) -> tuple[Array, Array]:
    """Pruned walks depend on the end that they start from, and an undirected score must not."""
    if graph.is_directed:
        return first, second
    return np.minimum(first, second), np.maximum(first, second)


def rank_candidates(
    features: PairFeatures,
    sources: Array,
    k: int,
    scores_of: Callable[[Array, Array], dict[str, Array]],
) -> dict[str, Rankings]:
    """Each source's `k` best candidates, by each of some ways to score pairs."""
    candidates = features.candidates(sources, count_candidates(features.graph, k))
    rankings = {}
    for name, pair_scores in scores_of(*candidates.pairs(sources)).items():
        scores = np.full(candidates.targets.shape, -np.inf)
        scores[candidates.is_filled] = pair_scores
        best = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        targets = np.take_along_axis(candidates.targets, best, axis=1)
        rankings[name] = Rankings(np.take_along_axis(scores, best, axis=1), targets)
    return rankings


def count_candidates(graph: Graph, k: int) -> int:
    affordable = np.clip(_CANDIDATE_BUDGET // len(graph), _FEWEST_CANDIDATES, _MOST_CANDIDATES)
    return int(max(affordable, _CANDIDATES_PER_RANK * k))
