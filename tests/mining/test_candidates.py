import networkx as nx
import numpy as np

from rowkin.mining.candidates import Candidate, extensions


def test_extensions_reach_each_connected_graph_once():
    """The numbers of connected graphs are those of the atlas."""
    expected = np.bincount([len(g) for g in nx.graph_atlas_g()[1:209] if nx.is_connected(g)])
    level = [Candidate(np.zeros((1, 1), np.int32), np.zeros(1, np.int64))]
    for size in range(2, 7):
        level = list(extensions(level, {0: {0: [1]}}))
        assert len(level) == expected[size]
