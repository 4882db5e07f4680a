import networkx as nx
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin.mining.betweenness import exact_betweenness


def test_exact_betweenness_matches_networkx(two_parts):
    graph = rowkin.read_graph(two_parts)
    by_unordered_pairs = pd.Series(nx.betweenness_centrality(two_parts, normalized=False))
    expected = 2 * by_unordered_pairs[graph.ids.astype(int)] / (186 * 185)
    assert_allclose(exact_betweenness(graph, jobs=1), expected, atol=1e-12)


@pytest.mark.parametrize("options", [{"exact": True}, {"error": 0.1}])
def test_more_shortest_paths_than_a_float_holds_are_refused(options):
    diamonds = [
        (3 * k + end, 3 * k + side) for k in range(2_000) for side in (1, 2) for end in (0, 3)
    ]
    with pytest.raises(rowkin.DataError, match="shortest paths"):
        rowkin.centrality(diamonds, **options)
