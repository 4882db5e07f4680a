"""How well hidden edges are found, by the learned model and by each single measure."""

from dataclasses import dataclass

import numpy as np

from rowkin.data.graphs import Graph
from rowkin.errors import DataError
from rowkin.network.link_model import LinkModel, Recipe
from rowkin.network.measures import MEASURES
from rowkin.network.pair_features import ends_of, non_edges
from rowkin.records import Array
from rowkin.runtime.progress import announce
from rowkin.runtime.seeding import generator
from rowkin.stats.intervals import Scores, Statistic, estimate, ratio
from rowkin.stats.ranking import concordance

_HIDDEN_SHARE = 0.1
_MOST_TESTED = 20_000
_MOST_SOURCES = 3_000


@dataclass(frozen=True)
class Trial:
    """The model of the graph less its test edges, and the scores by name."""

    model: LinkModel
    scores: dict[str, Scores]
    hidden: Array
    negatives: Array


def hidden_edges(graph: Graph, seed: int) -> Array:
    """A mask of a tenth of the edges: the latest, if they have times."""
    if graph.values is None:
        return generator(seed, 3).permutation(graph.n_edges) < _HIDDEN_SHARE * graph.n_edges
    times = graph.values[graph.edges()[2]]
    moments, counts = np.unique(times, return_counts=True)
    later = 1 - np.cumsum(counts)[:-1] / len(times)
    if (
        not len(later)
        or not 5 / len(times) <= later[best := np.argmin(np.abs(later - _HIDDEN_SHARE))] <= 0.7
    ):
        raise DataError(
            "The times do not part the edges into earlier and later ones. Give --time a finer "
            "column, or leave it out."
        )
    return times > moments[best]


def average_precision(scores: Array, is_edge: Array) -> Statistic:
    """The mean, over the edges, of the precision among pairs that score at least as high."""
    rank = np.unique(-scores, return_inverse=True)[1]
    hits, ranked = np.bincount(rank, is_edge), np.cumsum(np.bincount(rank))
    precision = np.cumsum(hits) / ranked
    own = ratio(is_edge * precision[rank], 1.0 * is_edge, "share")
    # A pair also moves the precision of every edge that it outranks.
    gained, lost = (np.cumsum((hits * each / ranked)[::-1])[::-1][rank] for each in (1, precision))
    return Statistic(
        own.value, own.influence + (is_edge * gained - lost) / hits.sum(), "share", own.count
    )


def try_out(
    graph: Graph, recipe: Recipe, k: int, test_negatives: float, *, singles: bool = True
) -> Trial:
    is_hidden, random = hidden_edges(graph, recipe.seed), generator(recipe.seed, 4)
    known, hidden = graph.edge_subgraph(~is_hidden), graph.keys[is_hidden]
    model, features = (
        LinkModel.learn(known, recipe, ranking=True),
        recipe.features(known, recipe.jobs),
    )
    announce("Scoring hidden edges")
    tested = random.permutation(hidden)[: int(_MOST_TESTED / max(test_negatives / 10, 1))]
    count = max(round(test_negatives * len(tested)), 2)
    uniform = non_edges(graph, count, random, taken=model.negatives)
    hard = non_edges(
        graph, count, random, taken=np.append(model.negatives, uniform), degree=known.degree
    )
    pairs, names = ends_of(np.concatenate([tested, uniform, hard])), MEASURES if singles else ()
    values = {"model": model.score(features, *pairs)} | (
        features.measurer.score(*pairs, names) if names else {}
    )
    kind = np.repeat([0, 1, 2], [len(tested), len(uniform), len(hard)])
    ends = np.concatenate(ends_of(hidden))
    sources = np.sort(random.permutation(np.unique(ends))[:_MOST_SOURCES])
    wanted, scores = np.bincount(ends)[sources], {}
    for name, own in values.items():
        found = {}
        for suffix, rows in (("", kind < 2), ("_hard", kind != 1)):
            is_edge, group = kind[rows] == 0, [np.arange(rows.sum())]
            found["auc" + suffix] = estimate(
                [concordance(own[rows], is_edge, ~is_edge, 0 * kind[rows])], group
            )
            found["average_precision" + suffix] = estimate(
                [average_precision(own[rows], is_edge)], group
            )
        nodes = (
            model.best(features, sources, k)
            if name == "model"
            else features.measurer.best(sources, k, name)
        )[1]
        hits = (
            graph.has_edges(
                np.repeat(sources, nodes.shape[1]), np.maximum(nodes, 0).ravel()
            ).reshape(nodes.shape)
            & (nodes >= 0)
        ).sum(1)
        found["recall_at_k"] = estimate(
            [ratio(hits / wanted, np.ones(len(hits)), "share")], [np.arange(len(hits))]
        )
        scores[name] = found
    return Trial(model, scores, hidden, np.append(uniform, hard))
