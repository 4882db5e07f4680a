"""How well hidden edges are found: by the learned model, by simple rules, and after rewiring."""

from dataclasses import dataclass

import numpy as np

from rowkin.data.networks.adjacency import pair_ends
from rowkin.data.networks.graphs import Graph
from rowkin.errors import DataError
from rowkin.network.links.baselines import baseline_lists, baseline_scores
from rowkin.network.links.features import PairFeatures
from rowkin.network.links.measures import Rankings
from rowkin.network.links.model import LinkModel, LinkSettings, oriented
from rowkin.network.links.rivals import Contest, draw_contest
from rowkin.network.links.splits import Split, can_train_forward, holdout_split
from rowkin.network.links.training import fit_link_model, nothing_fair_error
from rowkin.network.rewiring import SWAPS_PER_EDGE, rewired
from rowkin.records import Array
from rowkin.runtime.progress import announce
from rowkin.runtime.seeding import generator
from rowkin.stats.intervals import Estimate, Scores, Statistic, estimate, ratio
from rowkin.stats.ranking import concordance

MODEL = "the model"

# Samples of this size already give narrow intervals, and more would only cost time.
_MOST_POSITIVES = 20_000
_MOST_SOURCES = 3_000
# Above this many non-edges for each edge, fewer edges are tested, to bound the number of pairs.
_MOST_NEGATIVES_AT_FULL_SIZE = 10
# A large graph is sparse, so nearly every swap succeeds, and two leave only 2% of edges in place.
_SWAPS_PER_EDGE_IF_LARGE = 2

# Keys of `generator`, which keep these random streams apart from those of training.
_TESTING_STREAM = 4
_REWIRING_STREAM = 5


@dataclass(frozen=True, kw_only=True)
class Holdout:
    """Hidden links, and what they are tested against. Pairs are keys.

    Attributes
    ----------
    positives
        A sample of the hidden links whose ends both have another edge.
    uniform_negatives, hard_negatives
        Other pairs of such nodes, drawn uniformly, and in proportion to degree.
    one_way
        In a directed graph, those of the positives that are new and are never returned.
    """

    positives: Array
    uniform_negatives: Array
    hard_negatives: Array
    one_way: Array
    contest: Contest

    @property
    def pairs(self) -> tuple[Array, Array]:
        """All that are scored, in the order that `scores` takes."""
        keys = np.concatenate([self.positives, self.uniform_negatives, self.hard_negatives])
        first, second = pair_ends(keys)
        source, target = pair_ends(self.one_way)
        return (
            np.concatenate([first, source, target, self.contest.first]),
            np.concatenate([second, target, source, self.contest.second]),
        )

    def scores(self, pair_scores: Array) -> Scores:
        sets = [self.positives, self.uniform_negatives, self.hard_negatives, *[self.one_way] * 2]
        borders = np.cumsum([len(each) for each in sets])
        positives, uniform, hard, forward, backward, contested = np.split(pair_scores, borders)
        scores = {}
        for suffix, negatives in (("", uniform), ("_hard", hard)):
            both = np.append(positives, negatives)
            is_edge = np.arange(len(both)) < len(positives)
            scores[f"auc{suffix}"] = _with_interval(_auc(both, is_edge))
            scores[f"average_precision{suffix}"] = _with_interval(average_precision(both, is_edge))
        if len(forward):
            is_forward = np.repeat([True, False], len(forward))
            auc = _auc(np.append(forward, backward), is_forward)
            # A link and its reverse are not independent.
            scores["direction_auc"] = estimate([auc], [np.tile(np.arange(len(forward)), 2)])
        return scores | self.contest.scores(contested)


@dataclass(frozen=True, kw_only=True)
class LinkEvaluation:
    """A model of the graph less its hidden edges, and its scores beside those of simple rules.

    `n_hidden` edges or events were hidden, and `n_fair` of them could be tested.
    """

    model: LinkModel
    holdout: Holdout
    n_hidden: int
    n_fair: int
    is_trained_forward: bool
    scores: Scores
    baselines: dict[str, Scores]
    sign_baselines: dict[str, Scores]


def evaluate_links(
    graph: Graph, settings: LinkSettings, *, k: int | None, with_baselines: bool = False
) -> LinkEvaluation:
    """Hide some edges, learn from the rest, and score the model. With `k`, its lists too."""
    split = holdout_split(graph, settings.seed, do_links_recur=settings.do_links_recur)
    if not len(split.fair):
        raise nothing_fair_error(graph)
    model = fit_link_model(split.seen, settings, for_ranking=k is not None)

    announce("Scoring hidden edges")
    random = generator(settings.seed, _TESTING_STREAM)
    features = settings.features(split.seen)
    holdout = _draw_holdout(split, features, model.negatives, settings.test_negatives, random)
    pair_scores = {MODEL: model.log_odds(features, *holdout.pairs)}
    if with_baselines:
        pair_scores |= baseline_scores(features, *holdout.pairs)
    scores = {name: holdout.scores(each) for name, each in pair_scores.items()}
    if k is not None:
        sources = np.sort(random.permutation(np.unique(split.fair.owners))[:_MOST_SOURCES])
        lists = {MODEL: model.top(features, sources, k)}
        if with_baselines:
            lists |= baseline_lists(features, sources, k)
        for name, rankings in lists.items():
            scores[name]["recall_at_k"] = _recall(split.fair, sources, rankings)
    sign_scores = _sign_scores(model, features, split.sample(_MOST_POSITIVES, random))
    return LinkEvaluation(
        model=model,
        holdout=holdout,
        n_hidden=len(split),
        n_fair=len(split.fair),
        is_trained_forward=can_train_forward(split.seen),
        scores=scores.pop(MODEL) | sign_scores.pop(MODEL, {}),
        baselines=scores,
        sign_baselines=sign_scores,
    )


def rewired_scores(graph: Graph, settings: LinkSettings) -> Scores | None:
    """The same test on a random graph of the same degrees. None if that leaves nothing to test."""
    announce("Rewiring the graph")
    random = generator(settings.seed, _REWIRING_STREAM)
    swaps_per_edge = _SWAPS_PER_EDGE_IF_LARGE if settings.is_large else SWAPS_PER_EDGE
    control = rewired(graph, random, swaps_per_edge)
    try:
        return evaluate_links(control, settings, k=None).scores
    except DataError:
        return None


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
    split: Split,
    features: PairFeatures,
    trained_negatives: Array,
    negatives_per_edge: float,
    random: np.random.Generator,
) -> Holdout:
    """No pair is in two sets. Nor was one used in training, unless that asked of another time."""
    seen = split.seen
    thinning = max(negatives_per_edge / _MOST_NEGATIVES_AT_FULL_SIZE, 1)
    positives = random.permutation(split.fair.keys)[: int(_MOST_POSITIVES / thinning)]
    # An interval needs two.
    n_negatives = max(round(negatives_per_edge * len(positives)), 2)
    used = trained_negatives if seen.log is None else trained_negatives[:0]
    uniform = split.draw_negatives(n_negatives, random, excluded=used)
    excluded = np.append(used, uniform)
    hard = split.draw_negatives(n_negatives, random, by_degree=True, excluded=excluded)
    source, target = pair_ends(positives)
    is_returned = seen.has_links(target, source) | split.is_hidden(target, source)
    # With the returned links left out, any past event between two ends would give their order away.
    is_repeat = seen.has_links(source, target)
    return Holdout(
        positives=positives,
        uniform_negatives=uniform,
        hard_negatives=hard,
        one_way=positives[~is_returned & ~is_repeat],
        contest=draw_contest(split, features, random),
    )


def _sign_scores(model: LinkModel, features: PairFeatures, hidden: Split) -> dict[str, Scores]:
    if model.signs is None or hidden.signs is None:
        return {}
    pairs = oriented(features.graph, hidden.first, hidden.second)
    predictions = {MODEL: model.signs.log_odds(features, *pairs), **features.signs.rules(*pairs)}
    # The events of one pair are not independent.
    _, link = np.unique(features.graph.keys_of(*pairs), return_inverse=True)
    return {
        name: {"sign_auc": estimate([_auc(each, hidden.signs > 0)], [link])}
        for name, each in predictions.items()
    }


def _recall(hidden: Split, sources: Array, rankings: Rankings) -> Estimate:
    is_hit = np.zeros(rankings.targets.shape, bool)
    is_hit[rankings.is_filled] = hidden.is_hidden(*rankings.pairs(sources))
    recall = is_hit.sum(axis=1) / np.bincount(hidden.owners)[sources]
    return _with_interval(ratio(recall, np.ones(len(recall)), "share"))


def _auc(scores: Array, is_positive: Array) -> Statistic:
    return concordance(scores, is_positive, ~is_positive, fold=np.zeros(len(scores), int))


def _with_interval(statistic: Statistic) -> Estimate:
    """Each row counts as independent."""
    return estimate([statistic], groups=[np.arange(len(statistic.influence))])
