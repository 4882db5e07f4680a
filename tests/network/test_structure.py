import networkx as nx
import pandas as pd
from numpy.testing import assert_allclose

import rowkin
from rowkin.network import node_measures


def test_node_measures_match_networkx(club):
    found = node_measures(rowkin.read_graph(club, weight="weight")).loc[list(map(str, club))]
    expected = {
        "clustering": nx.clustering(club),
        "core": nx.core_number(club),
        "pagerank": nx.pagerank(club, tol=1e-10),
    }
    for name, by_node in expected.items():
        assert_allclose(found[name], [by_node[node] for node in club], atol=1e-6)


def test_the_graph_need_not_be_read_first(club):
    pd.testing.assert_frame_equal(node_measures(club), node_measures(rowkin.read_graph(club)))
