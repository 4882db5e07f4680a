import networkx as nx
import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

import rowkin


def test_has_edges_matches_networkx_on_every_pair():
    club = nx.karate_club_graph()
    first, second = np.divmod(np.arange(34 * 34), 34)
    expected = [club.has_edge(*pair) for pair in zip(first, second, strict=True)]
    assert_array_equal(rowkin.read_graph(club).has_edges(first, second), expected)


def test_repeats_merge_to_the_summed_weight_and_earliest_time_which_a_subgraph_keeps():
    graph = rowkin.read_graph([(1, 2, 5, 9), (2, 3, 1, 4), (2, 1, 3, 7)], weight=3, time=4)
    subgraph = graph.edge_subgraph(np.array([True, False]))
    assert len(subgraph) == 3
    assert_array_equal(subgraph.weights, [8, 8])
    assert_array_equal(subgraph.values, [7, 7])


def test_integers_and_their_text_find_the_same_nodes():
    graph = rowkin.read_graph([(0, 2), (2, 5)])
    ids = np.array([5, 0, 1, -3, 99])
    assert_array_equal(graph.locate(ids), [2, 0, -1, -1, -1])
    assert_array_equal(graph.locate(ids.astype(str)), [2, 0, -1, -1, -1])


def test_one_id_may_name_a_node_in_each_mode():
    graph = rowkin.read_graph([(1, 1), (2, 1)], two_mode=True)
    assert_array_equal(graph.locate(pd.Series(["1", "2"])), [0, 1])
    assert_array_equal(graph.locate(pd.Series(["1", "2"]), side=True), [2, -1])
