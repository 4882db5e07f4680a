import networkx as nx
import numpy as np
import pytest

import rowkin
from rowkin.network.links.features import PairFeatures
from rowkin.network.links.rivals import draw_contest, mean_reciprocal_rank
from rowkin.network.links.splits import holdout_split


def test_rivals_are_the_sources_own_non_edges_and_ranks_match_a_loop(random):
    graph = rowkin.read_graph(nx.powerlaw_cluster_graph(400, 3, 0.5, seed=0))
    split = holdout_split(graph, 0, do_links_recur=False)
    features = PairFeatures(graph=split.seen, groups=(), walk_length=4)
    contest = draw_contest(split, features, random)
    n_links = len(contest.group)
    assert not graph.has_links(contest.first[n_links:], contest.second[n_links:]).any()

    pair_scores = random.random(len(contest.first))
    scores = contest.scores(pair_scores)
    shared = features.measures.local(contest.first, contest.second, ["jaccard"])["jaccard"] > 0
    for suffix, places in contest.rivals.items():
        ranks = []
        for link, own in enumerate(places[contest.group]):
            assert set(contest.first[own]) == {contest.first[link]}
            assert len(set(contest.second[own])) == 100
            ranks.append(1 + np.sum(pair_scores[own] > pair_scores[link]))
        assert scores["mrr" + suffix].value == pytest.approx(np.mean(1 / np.array(ranks)))
        assert scores["hits_at_10" + suffix].value == pytest.approx(np.mean(np.array(ranks) <= 10))
    assert shared[contest.rivals["_hard"]].mean() > 2 * shared[contest.rivals[""]].mean()

    all_tied = contest.scores(np.zeros(len(contest.first)))
    assert all_tied["mrr"].value == pytest.approx(np.mean(1 / np.arange(1, 102)))


@pytest.mark.parametrize("n_links", [30, 100, 400])
def test_the_interval_of_a_low_mrr_covers(random, n_links):
    truth = np.mean(1 / np.arange(1, 102))
    samples = 1 / random.integers(1, 102, (400, n_links))
    intervals = [mean_reciprocal_rank(each, np.arange(n_links)) for each in samples]
    assert np.mean([each.low <= truth <= each.high for each in intervals]) >= 0.92
