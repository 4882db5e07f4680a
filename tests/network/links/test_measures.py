import numpy as np
import pytest

import rowkin
from rowkin.network.links import measures
from rowkin.network.links.walk_kernels import COUNT


@pytest.mark.parametrize(("hub_degree", "n_walks"), [(np.inf, 2), (10, 1)])
def test_walks_through_a_hub_are_the_first_to_go(monkeypatch, hub_degree, n_walks):
    # A walker from 0 is at the hub 1 or at 2, each with probability 1/2, and both lead on to 3.
    edges = [(0, 1), (0, 2), (2, 3), *((1, leaf) for leaf in range(3, 102))]
    graph = rowkin.read_graph(np.array(edges), directed=False)
    monkeypatch.setattr(measures, "_MOST_EDGE_VISITS_FOR_EXACT_WALKS", 0)
    monkeypatch.setattr(measures, "_EDGE_VISITS_PER_STEP", 0)
    # Half of this budget pays for the hub's 100 edges, but not for them ten times over.
    monkeypatch.setattr(measures, "_LEAST_EDGE_VISITS_PER_NODE", 1_500)
    first, second = graph.ids.get_indexer(["0", "3"]).astype(np.int32)[:, None]
    walks = measures.Measures(graph, 4, hub_degree=hub_degree).walks(first, second)
    assert walks[0, 1, COUNT] == n_walks
