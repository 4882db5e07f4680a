"""How well hidden edges are found, by the learned model and by each single measure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rowkin.data.graphs import Graph, pair_ends
from rowkin.errors import DataError
from rowkin.network.links.measures import Rankings
from rowkin.network.links.model import LinkModel, LinkSettings, fit_link_model
from rowkin.network.links.pairs import sample_non_edges
from rowkin.records import Array
from rowkin.runtime.progress import announce
from rowkin.runtime.seeding import generator
from rowkin.spelling import option
from rowkin.stats.intervals import Estimate, Scores, Statistic, estimate, ratio
from rowkin.stats.ranking import concordance

# The usual share in the literature on link prediction, so that figures can be compared.
_HIDDEN_SHARE = 0.1
# Coarse times may allow no cut near that share. It must still leave edges to test and to learn.
_FEWEST_HIDDEN = 5
_MOST_HIDDEN_SHARE = 0.7
# Samples of this size already give narrow intervals, and more would only cost time.
_MOST_POSITIVES = 20_000
_MOST_SOURCES = 3_000
# Above this many non-edges for each edge, fewer edges are tested, to bound the number of pairs.
_MOST_NEGATIVES_AT_FULL_SIZE = 10

# Keys of `generator`, which keep these random streams apart from those of training.
_HIDING_STREAM = 3
_TESTING_STREAM = 4


@dataclass(frozen=True, kw_only=True)
class HoldoutPairs:
    """Edges that are hidden from a model, and what they are tested against. Pairs are keys.

    Attributes
    ----------
    hidden, positives
        All the hidden edges, and the sample of them that is scored.
    uniform_negatives, hard_negatives
        Non-edges whose ends are drawn uniformly, and in proportion to degree.
    sources, n_hidden_by_source
        A sample of the nodes that lost an edge, and how many each lost.
    """

    hidden: Array
    positives: Array
    uniform_negatives: Array
    hard_negatives: Array
    sources: Array
    n_hidden_by_source: Array

    @property
    def keys(self) -> Array:
        return np.concatenate([self.positives, self.uniform_negatives, self.hard_negatives])


@dataclass(frozen=True, kw_only=True)
class LinkEvaluation:
    """A model of the graph less its hidden edges, its scores, and those of single measures."""

    model: LinkModel
    holdout: HoldoutPairs
    scores: Scores
    measure_scores: dict[str, Scores]


def evaluate_links(
    graph: Graph, settings: LinkSettings, k: int, baselines: Sequence[str] = ()
) -> LinkEvaluation:
    """Hide some edges, learn from the rest, and score the model beside the `baselines` measures."""
    is_hidden = hidden_edges(graph, settings.seed)
    training_graph = graph.edge_subgraph(~is_hidden)
    model = fit_link_model(training_graph, settings, for_ranking=True)

    announce("Scoring hidden edges")
    holdout = _draw_holdout(graph, is_hidden, training_graph.degree, model.negatives, settings)
    features = settings.features(training_graph)
    first, second = pair_ends(holdout.keys)

    def scores_of(pair_scores: Array, rankings: Rankings) -> Scores:
        recall = _recall(graph, holdout, rankings)
        return {**_discrimination(holdout, pair_scores), "recall_at_k": recall}

    scores = scores_of(
        model.score(features, first, second), model.top(features, holdout.sources, k)
    )
    measure_scores = {
        name: scores_of(pair_scores, features.measures.top(holdout.sources, k, name))
        for name, pair_scores in features.measures.score(first, second, baselines).items()
    }
    return LinkEvaluation(
        model=model, holdout=holdout, scores=scores, measure_scores=measure_scores
    )


def hidden_edges(graph: Graph, seed: int) -> Array:
    """A mask of about a tenth of the edges: the latest, if they have times."""
    if graph.values is None:
        order = generator(seed, _HIDING_STREAM).permutation(graph.n_edges)
        return order < _HIDDEN_SHARE * graph.n_edges
    times = graph.values[graph.edges().entries]
    # Edges of one time stay together, so the cut comes after one of the distinct times.
    distinct, counts = np.unique(times, return_counts=True)
    later_shares = 1 - np.cumsum(counts)[:-1] / len(times)
    if len(later_shares):
        cut = np.argmin(np.abs(later_shares - _HIDDEN_SHARE))
        if _FEWEST_HIDDEN / len(times) <= later_shares[cut] <= _MOST_HIDDEN_SHARE:
            return times > distinct[cut]
    raise DataError(
        f"The times do not part the edges into earlier and later ones. Give {option('time')} a "
        "finer column, or leave it out."
    )


def average_precision(scores: Array, is_edge: Array) -> Statistic:
    """The mean, over the edges, of the precision among pairs that score at least as high."""
    _, rank = np.unique(-scores, return_inverse=True)
    edges_at_rank = np.bincount(rank, weights=is_edge)
    pairs_up_to_rank = np.cumsum(np.bincount(rank))
    precision = np.cumsum(edges_at_rank) / pairs_up_to_rank
    mean = ratio(is_edge * precision[rank], is_edge.astype(float), "share")

    # A pair also moves the precision of every edge that it outranks: it joins the denominator,
    # and the numerator too if it is an edge.
    numerator_effect = _sums_from_each(edges_at_rank / pairs_up_to_rank)[rank]
    denominator_effect = _sums_from_each(edges_at_rank * precision / pairs_up_to_rank)[rank]
    indirect = (is_edge * numerator_effect - denominator_effect) / edges_at_rank.sum()
    return Statistic(mean.value, mean.influence + indirect, range="share", count=mean.count)


def _sums_from_each(values: Array) -> Array:
    return np.cumsum(values[::-1])[::-1]


def _draw_holdout(
    graph: Graph, is_hidden: Array, degree: Array, used_negatives: Array, settings: LinkSettings
) -> HoldoutPairs:
    """`degree` is without the hidden edges. No pair is in two sets, or was used in training."""
    random = generator(settings.seed, _TESTING_STREAM)
    hidden = graph.keys[is_hidden]
    thinning = max(settings.test_negatives / _MOST_NEGATIVES_AT_FULL_SIZE, 1)
    positives = random.permutation(hidden)[: int(_MOST_POSITIVES / thinning)]
    # An interval needs two.
    n_negatives = max(round(settings.test_negatives * len(positives)), 2)
    uniform = sample_non_edges(graph, n_negatives, random, excluded=used_negatives)
    excluded = np.append(used_negatives, uniform)
    hard = sample_non_edges(graph, n_negatives, random, excluded=excluded, degree=degree)
    ends = np.concatenate(pair_ends(hidden))
    sources = np.sort(random.permutation(np.unique(ends))[:_MOST_SOURCES])
    return HoldoutPairs(
        hidden=hidden,
        positives=positives,
        uniform_negatives=uniform,
        hard_negatives=hard,
        sources=sources,
        n_hidden_by_source=np.bincount(ends)[sources],
    )


def _discrimination(holdout: HoldoutPairs, pair_scores: Array) -> dict[str, Estimate]:
    """AUC and average precision against each set of negatives, from the scores of its `keys`."""
    borders = np.cumsum([len(holdout.positives), len(holdout.uniform_negatives)])
    positives, uniform, hard = np.split(pair_scores, borders)
    estimates = {}
    for suffix, negatives in (("", uniform), ("_hard", hard)):
        scores = np.append(positives, negatives)
        is_edge = np.arange(len(scores)) < len(positives)
        one_fold = np.zeros(len(scores), int)
        auc = concordance(scores, is_edge, ~is_edge, one_fold)
        estimates[f"auc{suffix}"] = _with_interval(auc)
        estimates[f"average_precision{suffix}"] = _with_interval(average_precision(scores, is_edge))
    return estimates


def _recall(graph: Graph, holdout: HoldoutPairs, rankings: Rankings) -> Estimate:
    """A list holds no edge that the model knew, so any edge in it is a hidden one."""
    is_hit = np.zeros(rankings.targets.shape, bool)
    is_hit[rankings.is_filled] = graph.has_edges(*rankings.pairs(holdout.sources))
    recall = is_hit.sum(axis=1) / holdout.n_hidden_by_source
    return _with_interval(ratio(recall, np.ones(len(recall)), "share"))


def _with_interval(statistic: Statistic) -> Estimate:
    """Each row counts as independent."""
    return estimate([statistic], groups=[np.arange(len(statistic.influence))])
