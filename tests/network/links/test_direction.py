import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import DataError, OptionError
from rowkin.network import similarity, top_links
from rowkin.network.links.direction import DirectionFeatures
from rowkin.network.links.measures import LOCAL_MEASURES

N_NODES = 30
PAIRS = np.argwhere(~np.eye(N_NODES, dtype=bool))


@pytest.fixture(scope="module")
def network():
    return nx.gnp_random_graph(N_NODES, 0.15, seed=0, directed=True)


@pytest.mark.parametrize("sharing", ["path", "out", "in"])
def test_shared_neighbours_match_sets(network, sharing):
    of_first = network.pred if sharing == "in" else network.succ
    of_second = network.succ if sharing == "out" else network.pred
    degree = network.to_undirected().degree
    expected = []
    for first, second in PAIRS.tolist():
        left, right = set(of_first[first]), set(of_second[second])
        rarity = sum(1 / degree[node] for node in left & right)
        expected.append([len(left & right) / max(len(left | right), 1), rarity])
    found = similarity(network, PAIRS, ["jaccard", "resource_allocation"], sharing=sharing)
    assert_allclose(found, expected)


def test_walks_match_matrix_powers(network):
    matrix = nx.to_numpy_array(network)
    sent, received = np.maximum(matrix.sum(axis=1), 1)[:, None], np.maximum(matrix.sum(axis=0), 1)
    rooted = sum(0.15 * np.linalg.matrix_power(0.85 * matrix / sent, k) for k in range(1, 5))
    found = similarity(network, PAIRS, "rooted_pagerank", length=4)["rooted_pagerank"]
    assert_allclose(found, rooted[*PAIRS.T], rtol=1e-4)

    graph = rowkin.read_graph(network)
    scaled = matrix / np.sqrt(sent * received)
    features = DirectionFeatures(graph, is_large=False, jobs=1)
    found = features.shared_targets(*(graph.locate(ids) for ids in PAIRS.T))
    assert_allclose(found, (scaled @ scaled.T @ scaled)[*PAIRS.T], rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("measure", [*LOCAL_MEASURES, "katz"])
def test_top_lists_match_scoring_every_pair(network, measure):
    pairs = pd.DataFrame([pair for pair in PAIRS.tolist() if not network.has_edge(*pair)])
    expected = similarity(network, pairs, measure)[measure].groupby(pairs[0]).nlargest(3)
    found = top_links(network, 3, measure).astype({"source": int}).sort_values(["source", "rank"])
    assert_allclose(found["score"], expected, rtol=1e-5)


def test_an_open_direction_is_asked_about(network):
    with pytest.raises(DataError, match="both ways"):
        rowkin.links(list(network.edges))
    with pytest.raises(OptionError, match="`sharing` needs"):
        similarity(network, PAIRS, directed=False, sharing="out")


def test_the_direction_of_a_pecking_order_is_learned(random):
    edges = np.sort(random.integers(0, 120, (900, 2)), axis=1)
    unseen = [pair for pair in [(3, 110), (8, 101), (5, 117)] if list(pair) not in edges.tolist()]
    pairs = [*unseen, *(pair[::-1] for pair in unseen), tuple(edges[0]), tuple(edges[0, ::-1])]
    found = rowkin.links(edges, directed=True, pairs=pairs, jobs=1)
    forward, backward = np.split(found.pairs["score"].to_numpy()[:-2], 2)
    assert found.scores["direction_auc"].low > 0.8
    assert (forward > 5 * backward).all()
    assert found.pairs["score"].iloc[-2] == 1 > found.pairs["score"].iloc[-1]


def test_links_that_recur_do_not_give_their_direction_away(random):
    regular = random.integers(200, size=(150, 2))
    pairs = np.vstack(
        [regular[random.integers(150, size=1_500)], random.integers(200, size=(700, 2))]
    )
    events = np.column_stack([random.permutation(pairs), np.arange(len(pairs))])
    found = rowkin.links(events, time=3, directed=True)
    assert found.scores["direction_auc"].value < 0.65
