"""Rank each hidden link among other targets that its source could have had."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import digamma

from rowkin.network.links.features import PairFeatures
from rowkin.network.links.splits import Split
from rowkin.records import Array
from rowkin.stats.intervals import Estimate, Scores, estimate, ratio

N_RIVALS = 100
HITS_AT = (1, 10)
# Half of the hard rivals are still random. With only near ones, to be near would be a flaw.
_MOST_NEAR = N_RIVALS // 2
# Some draws are barred or repeated.
_DRAWS_PER_RIVAL = 3
# Samples of this size already give narrow intervals, and more would only cost time.
_MOST_SOURCES = 1_000
_MOST_LINKS = 20_000


@dataclass(frozen=True, kw_only=True)
class Contest:
    """Pairs to score: some hidden links, and then the rivals of their sources.

    Attributes
    ----------
    group
        For each hidden link, the number of its source.
    rivals
        For each way to draw them, a row for each source of places among the pairs, padded with -1.
    """

    first: Array
    second: Array
    group: Array
    rivals: dict[str, Array]

    def scores(self, pair_scores: Array) -> Scores:
        """The mean reciprocal rank and the hits. A source's links are not independent."""
        own = pair_scores[: len(self.group), None]
        scores = {}
        for suffix, places in self.rivals.items():
            others = np.where(places >= 0, pair_scores[places], np.nan)[self.group]
            outcomes = rank_outcomes((others > own).sum(axis=1), (others == own).sum(axis=1))
            for name, outcome in outcomes.items():
                mean_of = mean_reciprocal_rank if name == "mrr" else _mean
                scores[name + suffix] = mean_of(outcome, self.group)
        return scores


def mean_reciprocal_rank(reciprocals: Array, group: Array) -> Estimate:
    """A low MRR rests on rare first places, and a sample that lacks them also looks too certain.

    So the upper end allows for one more link, in first place.
    """
    plain = _mean(reciprocals, group)
    hopeful = _mean(np.append(reciprocals, 1), np.append(group, group.max() + 1))
    return replace(plain, high=max(plain.high, hopeful.high))


def _mean(outcomes: Array, group: Array) -> Estimate:
    return estimate([ratio(outcomes, np.ones(len(outcomes)), "share")], [group])


def rank_outcomes(n_above: Array, n_tied: Array) -> dict[str, Array]:
    """The reciprocal rank and the hits of each link, expected if ties are broken at random.

    >>> rank_outcomes(np.array([1, 0]), np.array([0, 1]))["mrr"].round(6).tolist()
    [0.5, 0.75]
    """
    n_places = n_tied + 1
    sum_of_reciprocals = digamma(n_above + n_places + 1) - digamma(n_above + 1)
    hits = {f"hits_at_{k}": np.clip((k - n_above) / n_places, 0, 1) for k in HITS_AT}
    return {"mrr": sum_of_reciprocals / n_places, **hits}


def draw_contest(split: Split, features: PairFeatures, random: np.random.Generator) -> Contest:
    """Each source gets random rivals, and hard ones of which up to half are near it."""
    first, second = _from_sources(split.fair.sample(_MOST_LINKS, random), random)
    sources = np.sort(random.permutation(np.unique(first))[:_MOST_SOURCES])
    is_tested = np.isin(first, sources)
    first, second = first[is_tested], second[is_tested]

    drawn = _first_few(_negatives(split, *_random_pairs(split, sources, random)), N_RIVALS)
    near = _first_few(_negatives(split, *_near_pairs(features, sources, random)), _MOST_NEAR)
    hard = _first_few(pd.concat([near, drawn]), N_RIVALS)
    pairs = pd.concat([drawn, near]).drop_duplicates()
    index = pd.MultiIndex.from_frame(pairs)

    def places(rivals: pd.DataFrame) -> Array:
        table = np.full((len(sources), N_RIVALS), -1)
        rows = np.searchsorted(sources, rivals["source"])
        columns = rivals.groupby("source").cumcount()
        table[rows, columns] = len(first) + index.get_indexer(pd.MultiIndex.from_frame(rivals))
        return table

    return Contest(
        first=np.append(first, pairs["source"]).astype(np.int32),
        second=np.append(second, pairs["target"]).astype(np.int32),
        group=np.searchsorted(sources, first),
        rivals={"": places(drawn), "_hard": places(hard)},
    )


def _from_sources(links: Split, random: np.random.Generator) -> tuple[Array, Array]:
    """Without direction, the source is the end of the first kind, or else either end."""
    graph = links.seen
    if graph.is_directed:
        return links.first, links.second
    is_turned = random.random(len(links)) < 0.5 if graph.side is None else graph.side[links.first]
    first, second = np.where(is_turned, (links.second, links.first), (links.first, links.second))
    return first, second


def _random_pairs(split: Split, sources: Array, random: np.random.Generator) -> tuple[Array, Array]:
    graph = split.seen
    known = np.flatnonzero(graph.degree)
    first = np.repeat(sources, _DRAWS_PER_RIVAL * N_RIVALS)
    if graph.side is None:
        return first, random.choice(known, len(first))
    of_first_kind = random.choice(known[~graph.side[known]], len(first))
    of_second_kind = random.choice(known[graph.side[known]], len(first))
    return first, np.where(graph.side[first], of_first_kind, of_second_kind)


def _near_pairs(
    features: PairFeatures, sources: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Past partners in a random order if links recur, and otherwise the nearest by a short walk."""
    if not features.do_links_recur:
        # Some of the nearest are the hidden links themselves.
        return features.candidates(sources, 2 * _MOST_NEAR).pairs(sources)
    rows, partners = features.graph.out_links.matrix[sources].nonzero()
    order = random.permutation(len(rows))
    return sources[rows[order]], partners[order]


def _negatives(split: Split, first: Array, second: Array) -> pd.DataFrame:
    pairs = pd.DataFrame({"source": first, "target": second}, dtype=np.int32)
    return pairs[split.is_negative(first, second)]


def _first_few(pairs: pd.DataFrame, most: int) -> pd.DataFrame:
    return pairs.drop_duplicates().groupby("source").head(most)
