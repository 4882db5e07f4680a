import networkx as nx
import pandas as pd
from numpy.testing import assert_allclose

import rowkin
from rowkin.mining.clustering import sampled_clustering


def test_clustering_is_exact_where_a_node_has_fewer_pairs_than_the_sample(two_parts):
    graph = rowkin.read_graph(two_parts)
    expected = pd.Series(nx.clustering(two_parts))[graph.ids.astype(int)]
    assert_allclose(sampled_clustering(graph, error=0.01, delta=0.1, seed=0, jobs=1), expected)
