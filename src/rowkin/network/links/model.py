"""A stack of similarity measures, learned by hiding edges from the graph that describes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rowkin.data.graphs import Graph, pair_ends
from rowkin.errors import DataError
from rowkin.network.links.classifier import Scorer, fit_scorer
from rowkin.network.links.features import PairFeatures
from rowkin.network.links.measures import Measures, Rankings
from rowkin.network.links.pairs import sample_non_edges
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map
from rowkin.runtime.seeding import generator

# With a tenth of its edges hidden, a graph still looks like the one that will be scored.
_N_FOLDS = 10
# Each fold costs a pass over the graph, so only as many are used as yield this many edges.
_ENOUGH_EDGES = 30_000
_MOST_EDGES = 2 * _ENOUGH_EDGES
# With fewer examples of edges, or of non-edges, there is nothing to fit.
_FEWEST_OF_A_CLASS = 3

# The candidates of all nodes together set the time of listing, so a larger graph has fewer each.
_CANDIDATE_BUDGET = 1_500_000
_FEWEST_CANDIDATES = 20
_MOST_CANDIDATES = 160
# The model must have a choice, even for a long list.
_CANDIDATES_PER_RANK = 2
# The folds together walk to at most twice this many candidates in training.
_TRAINING_CANDIDATE_BUDGET = 900_000
# Nearly all candidates are non-edges, so they are thinned to about this many for each edge. The
# small share added leaves some even if no candidate is an edge.
_CANDIDATE_NEGATIVES_PER_EDGE = 8
_LEAST_EDGE_SHARE = 1e-3

# Features are held for so many pairs at once, and each thread scores so many at a time.
_PAIRS_PER_BLOCK = 500_000
_PAIRS_PER_TASK = 16_384

# Keys of `generator`, which keep the random streams of one seed apart.
_FOLDS_STREAM = 1
_EXAMPLES_STREAM = 2


@dataclass(frozen=True, kw_only=True)
class LinkSettings:
    """`negatives` and `test_negatives` are the non-edges for each edge, in training and testing."""

    feature_groups: Sequence[str]
    classifier: Any
    negatives: float
    test_negatives: float
    walk_length: int
    attributes: Array | None
    seed: int
    jobs: int | None

    def features(self, graph: Graph) -> PairFeatures:
        """Nodes that were added after the attributes were made have zeros."""
        attributes = self.attributes
        if attributes is not None and len(attributes) < len(graph):
            attributes = np.pad(attributes, ((0, len(graph) - len(attributes)), (0, 0)))
        measures = Measures(graph, self.walk_length, self.jobs)
        return PairFeatures(measures, self.feature_groups, attributes)


class Examples(NamedTuple):
    values: Array
    is_edge: Array


@dataclass(frozen=True)
class LinkModel:
    """Two classifiers, since near misses are told from edges otherwise than random pairs are.

    Attributes
    ----------
    pair_scorer
        Tells edges from pairs drawn at random.
    candidate_scorer
        Tells edges from the other candidates of a short walk.
    negatives
        The keys of the random pairs that it learned from, for a test to avoid.
    """

    pair_scorer: Scorer
    candidate_scorer: Scorer
    negatives: Array

    def score(self, features: PairFeatures, first: Array, second: Array) -> Array:
        """Each pair's probability of being an edge, at the share of edges that training saw."""
        # Pruned walks depend on the end that they start from, and a score must not.
        lower = np.minimum(first, second)
        higher = np.maximum(first, second)
        return _apply(self.pair_scorer, features, lower, higher)

    def top(self, features: PairFeatures, sources: Array, k: int) -> Rankings:
        """Each source's `k` best non-neighbours, among the candidates of a short walk."""
        candidates = features.measures.candidates(sources, _n_candidates(features.graph, k))
        first, second = candidates.pairs(sources)
        scores = np.full(candidates.targets.shape, -1.0)
        scores[candidates.is_filled] = _apply(self.candidate_scorer, features, first, second)
        best = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        return Rankings(
            scores=np.take_along_axis(scores, best, axis=1),
            targets=np.take_along_axis(candidates.targets, best, axis=1),
        )


def fit_link_model(graph: Graph, settings: LinkSettings, *, for_ranking: bool) -> LinkModel:
    """Each fold hides a tenth of the edges, and describes them by the rest of the graph."""
    random = generator(settings.seed, _FOLDS_STREAM)
    fold_of_edge = random.permutation(graph.n_edges) % _N_FOLDS
    n_used = int(np.clip(np.ceil(_ENOUGH_EDGES * _N_FOLDS / graph.n_edges), 1, _N_FOLDS))
    negatives = _training_negatives(graph, settings.negatives, n_used, random)
    # Several folds share out the threads; a single one has them all.
    fold_settings = settings if n_used == 1 else replace(settings, jobs=1)

    def examples_of(fold: int) -> list[Examples]:
        random = generator(settings.seed, _EXAMPLES_STREAM, fold)
        is_hidden = fold_of_edge == fold
        features = fold_settings.features(graph.edge_subgraph(~is_hidden))
        hidden = random.permutation(graph.keys[is_hidden])
        examples = [_pair_examples(features, hidden[:_MOST_EDGES], negatives[fold::n_used])]
        if for_ranking:
            examples.append(_candidate_examples(graph, features, hidden, n_used, random))
        return examples

    jobs = settings.jobs
    by_fold = parallel_map(examples_of, range(n_used), jobs=jobs, stage="Describing hidden edges")
    by_scorer = zip(*by_fold, strict=True)
    scorers = parallel_map(
        lambda folds: _fit_on_folds(folds, settings), by_scorer, jobs=jobs, stage="Learning"
    )
    pair_scorer = scorers[0] or _score_nothing
    candidate_scorer = scorers[-1] or pair_scorer
    return LinkModel(pair_scorer, candidate_scorer, negatives)


def _training_negatives(
    graph: Graph, per_edge: float, n_folds: int, random: np.random.Generator
) -> Array:
    n_positives = min(graph.n_edges * n_folds / _N_FOLDS, _MOST_EDGES)
    # One more for each fold, so that none goes without.
    negatives = sample_non_edges(graph, int(per_edge * n_positives) + n_folds, random)
    if len(negatives) < _N_FOLDS:
        raise DataError(
            "Nearly every pair of nodes is linked, so there is no missing link to learn from."
        )
    return negatives


def _pair_examples(features: PairFeatures, positives: Array, negatives: Array) -> Examples:
    keys = np.append(positives, negatives)
    is_edge = np.arange(len(keys)) < len(positives)
    return Examples(features.of(*pair_ends(keys)), is_edge)


def _candidate_examples(
    graph: Graph, features: PairFeatures, hidden: Array, n_folds: int, random: np.random.Generator
) -> Examples:
    """The candidates of nodes that lost an edge. `graph` still has it, and `features` do not."""
    n_candidates = _n_candidates(graph, k=1)
    n_sources = _TRAINING_CANDIDATE_BUDGET // n_candidates // n_folds * 2
    sources = random.permutation(np.unique(pair_ends(hidden)))[:n_sources]
    first, second = features.measures.candidates(sources, n_candidates).pairs(sources)
    is_edge = graph.has_edges(first, second)
    kept_share = _CANDIDATE_NEGATIVES_PER_EDGE * (is_edge.mean() + _LEAST_EDGE_SHARE)
    is_kept = is_edge | (random.random(len(first)) < kept_share)
    return Examples(features.of(first[is_kept], second[is_kept]), is_edge[is_kept])


def _n_candidates(graph: Graph, k: int) -> int:
    affordable = np.clip(_CANDIDATE_BUDGET // len(graph), _FEWEST_CANDIDATES, _MOST_CANDIDATES)
    return int(max(affordable, _CANDIDATES_PER_RANK * k))


def _fit_on_folds(folds: Sequence[Examples], settings: LinkSettings) -> Scorer | None:
    """None if the examples are nearly all of one class."""
    is_edge = np.concatenate([fold.is_edge for fold in folds])
    if min(is_edge.sum(), (~is_edge).sum()) < _FEWEST_OF_A_CLASS:
        return None
    values = np.vstack([fold.values for fold in folds])
    return fit_scorer(settings.classifier, values, is_edge, settings.seed)


def _score_nothing(values: Array) -> Array:
    return np.zeros(len(values))


def _apply(scorer: Scorer, features: PairFeatures, first: Array, second: Array) -> Array:
    parts = []
    for block in blocks(len(first), _PAIRS_PER_BLOCK):
        values = features.of(first[block], second[block])
        tasks = [values[rows] for rows in blocks(len(values), _PAIRS_PER_TASK)]
        parts += parallel_map(scorer, tasks, jobs=features.measures.jobs)
    scores = np.concatenate(parts)
    side = features.graph.side
    if side is None:
        return scores
    crosses_modes = side[first] != side[second]
    return np.where(crosses_modes, scores, 0)
