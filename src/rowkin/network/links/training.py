"""Learn a link model, by hiding edges from the graph that describes them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.networks.adjacency import pair_ends
from rowkin.data.networks.graphs import Graph
from rowkin.errors import DataError
from rowkin.network.links.classifier import Scorer, fit_scorer
from rowkin.network.links.features import PairFeatures
from rowkin.network.links.model import (
    LinkModel,
    LinkSettings,
    PairScorer,
    SignScorer,
    count_candidates,
    oriented,
)
from rowkin.network.links.splits import ENOUGH_EDGES, Split, training_splits
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map
from rowkin.runtime.seeding import generator
from rowkin.spelling import option

# In one fold.
_MOST_EDGES = 2 * ENOUGH_EDGES
# With fewer examples of either class, there is nothing to fit.
_FEWEST_OF_A_CLASS = 3
# In a dense graph, training leaves the rest of the non-edges for the test.
_MOST_SHARE_OF_NON_EDGES = 0.5

# Random pairs hardly teach which way a link runs, so this share of the links is also shown turned
# round. More would sharpen direction further, at the cost of each source's ranking.
_REVERSED_SHARE = 0.2
# A burst between two nodes counts as so many events at most, or a few pairs would be all to learn.
_MOST_EVENTS_OF_A_LINK = 3
# Past partners are oversampled. To undo all of that ranks best among random targets, and to undo
# none ranks best among partners. Half did better than either among a mix of the two.
_SHARE_OF_OVERSAMPLING_UNDONE = 0.5

# The folds together walk to at most twice this many candidates.
_CANDIDATE_BUDGET = 900_000
# Nearly all candidates are non-edges, so they are thinned to about this many for each edge. The
# small share added leaves some even if no candidate is an edge.
_CANDIDATE_NEGATIVES_PER_EDGE = 8
_LEAST_EDGE_SHARE = 1e-3

# A key of `generator`, which keeps the random streams of one seed apart.
_EXAMPLES_STREAM = 2


class Examples(NamedTuple):
    values: Array
    is_positive: Array


class Negatives(NamedTuple):
    """Their keys, and how much likelier a past partner was to be drawn than a stranger, in logs."""

    keys: Array
    partner_log_odds: float = 0.0


def fit_link_model(graph: Graph, settings: LinkSettings, *, for_ranking: bool) -> LinkModel:
    """Each fold hides about a tenth of the edges, and describes them by what it leaves."""
    splits = training_splits(graph, settings.seed, do_links_recur=settings.do_links_recur)
    n_folds = len(splits)
    # Several folds share out the threads; a single one has them all.
    fold_settings = settings if n_folds == 1 else replace(settings, jobs=1)

    def examples_of(fold: int) -> tuple[dict[str, Examples], Negatives]:
        random = generator(settings.seed, _EXAMPLES_STREAM, fold)
        split = splits[fold]()
        features = fold_settings.features(split.seen)
        positives = _draw_positives(split, random)
        negatives = _draw_negatives(split, positives, settings.negatives, n_folds, random)
        examples = {"pairs": _pair_examples(features, positives, negatives.keys)}
        if split.signs is not None:
            examples["signs"] = _sign_examples(features, split.sample(_MOST_EDGES, random))
        if for_ranking:
            examples["candidates"] = _candidate_examples(features, split, n_folds, random)
        return examples, negatives

    jobs = settings.jobs
    by_fold = parallel_map(examples_of, range(n_folds), jobs=jobs, stage="Describing hidden edges")
    examples, negatives = zip(*by_fold, strict=True)
    _check_pairs(graph, [fold["pairs"] for fold in examples])

    def fit(name: str) -> Scorer | None:
        return _fit_on_folds([fold[name] for fold in examples], settings)

    names = list(examples[0])
    scorers = dict(zip(names, parallel_map(fit, names, jobs=jobs, stage="Learning"), strict=True))
    return _assembled(scorers, negatives)


def nothing_fair_error(graph: Graph) -> DataError:
    if graph.log is None:
        return DataError(
            "Nearly every hidden edge leaves an end with no other edge, so there is nothing to "
            "learn from or to test. rowkin.network.similarity scores pairs in any graph."
        )
    return DataError(
        "Nearly every later edge brings a new node, so the past shows nothing about it. "
        f"Leave out {option('time')} to hide edges at random."
    )


def _assembled(scorers: dict[str, Scorer | None], negatives: Sequence[Negatives]) -> LinkModel:
    assert scorers["pairs"] is not None
    oversampling = float(np.mean([fold.partner_log_odds for fold in negatives]))
    pairs = PairScorer(scorers["pairs"], _SHARE_OF_OVERSAMPLING_UNDONE * oversampling)
    candidates, signs = scorers.get("candidates"), scorers.get("signs")
    return LinkModel(
        pairs=pairs,
        candidates=pairs if candidates is None else PairScorer(candidates),
        signs=None if signs is None else SignScorer(signs),
        negatives=np.concatenate([fold.keys for fold in negatives]),
    )


def _draw_positives(split: Split, random: np.random.Generator) -> Array:
    links = split.fair.sample(_MOST_EDGES, random)
    keys = pd.Series(split.seen.keys_of(links.first, links.second))
    return keys.groupby(keys).head(_MOST_EVENTS_OF_A_LINK).to_numpy()


def _reversed(split: Split, positives: Array) -> Array:
    """The keys of some links turned round, where that makes a negative."""
    source, target = pair_ends(positives[: int(_REVERSED_SHARE * len(positives))])
    return split.seen.keys_of(target, source)[split.is_negative(target, source)]


def _draw_negatives(
    split: Split, positives: Array, per_edge: float, n_folds: int, random: np.random.Generator
) -> Negatives:
    seen = split.seen
    # One more, so that no fold goes without.
    n_pairs = int(per_edge * len(positives)) + 1
    n_strangers = split.n_possible_pairs - seen.n_links
    if not split.do_links_recur:
        n_non_edges = n_strangers - len(split.fair)
        n_spare = int(_MOST_SHARE_OF_NON_EDGES * n_non_edges / n_folds) + 1
        drawn = split.draw_negatives(min(n_pairs, n_spare), random)
        return Negatives(np.append(drawn, _reversed(split, positives)))

    # Few random pairs have met before, yet telling live ties from dead ones is most of the job.
    lapsed = np.setdiff1d(seen.link_keys, split.keys, assume_unique=True)
    partners = random.permutation(lapsed)[:n_pairs]
    strangers = split.draw_negatives(n_pairs, random, excluded=seen.link_keys)
    partner_share = (len(partners) + 1) / (len(lapsed) + 1)
    stranger_share = (len(strangers) + 1) / (n_strangers + 1)
    return Negatives(np.append(partners, strangers), np.log(partner_share / stranger_share))


def _pair_examples(features: PairFeatures, positives: Array, negatives: Array) -> Examples:
    keys = np.append(positives, negatives)
    is_edge = np.arange(len(keys)) < len(positives)
    return Examples(features.of(*pair_ends(keys)).values, is_edge)


def _sign_examples(features: PairFeatures, hidden: Split) -> Examples:
    """An end without edges gives away that there is a link, but not its sign, so it may stay."""
    assert hidden.signs is not None
    first, second = oriented(features.graph, hidden.first, hidden.second)
    return Examples(features.for_signs(first, second).values, hidden.signs > 0)


def _candidate_examples(
    features: PairFeatures, split: Split, n_folds: int, random: np.random.Generator
) -> Examples:
    """The candidates of nodes that lost an edge."""
    n_candidates = count_candidates(split.seen, k=1)
    n_sources = _CANDIDATE_BUDGET // n_candidates // n_folds * 2
    sources = random.permutation(np.unique(split.fair.owners))[:n_sources]
    first, second = features.candidates(sources, n_candidates).pairs(sources)
    is_edge = split.is_hidden(first, second)
    edge_share = is_edge.sum() / max(len(first), 1)
    kept_share = _CANDIDATE_NEGATIVES_PER_EDGE * (edge_share + _LEAST_EDGE_SHARE)
    is_kept = is_edge | (random.random(len(first)) < kept_share)
    # A short list is filled up with any nodes, even those that hiding left with no edge.
    is_kept &= split.seen.degree[second] > 0
    return Examples(features.of(first[is_kept], second[is_kept]).values, is_edge[is_kept])


def _check_pairs(graph: Graph, folds: Sequence[Examples]) -> None:
    is_edge = np.concatenate([fold.is_positive for fold in folds])
    if is_edge.sum() < _FEWEST_OF_A_CLASS:
        raise nothing_fair_error(graph)
    if (~is_edge).sum() < _FEWEST_OF_A_CLASS:
        raise DataError(
            "Nearly every pair of nodes is linked, so there is no missing link to learn from."
        )


def _fit_on_folds(folds: Sequence[Examples], settings: LinkSettings) -> Scorer | None:
    """None if the examples are nearly all of one class."""
    is_positive = np.concatenate([fold.is_positive for fold in folds])
    if min(is_positive.sum(), (~is_positive).sum()) < _FEWEST_OF_A_CLASS:
        return None
    values = np.vstack([fold.values for fold in folds])
    return fit_scorer(settings.classifier, values, is_positive, settings.seed)
