import networkx as nx
import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin import OptionError
from rowkin.data.networks.adjacency import pair_ends
from rowkin.network.links.pairs import locate_pairs, sample_pairs


def test_sampling_more_than_there_are_gives_each_non_edge_once(random):
    cycle = nx.cycle_graph(7)
    graph = rowkin.read_graph(cycle)

    def is_non_edge(first, second):
        return (first != second) & ~graph.has_edges(first, second)

    keys = sample_pairs(graph, 100, random, mass=np.ones(7), is_allowed=is_non_edge)
    assert sorted(zip(*pair_ends(keys), strict=True)) == sorted(nx.complement(cycle).edges)


def test_an_unknown_id_becomes_one_isolated_node():
    graph, first, second = locate_pairs(rowkin.read_graph([("a", "b")]), [("x", "a"), ("b", "x")])
    assert list(graph.ids) == ["a", "b", "x"]
    assert (first.tolist(), second.tolist()) == ([2, 1], [0, 2])


@pytest.mark.parametrize("pairs", [[(1, 2, 3)], pd.DataFrame({"only": [1]})])
def test_pairs_need_two_columns(club, pairs):
    with pytest.raises(OptionError, match="two columns"):
        locate_pairs(rowkin.read_graph(club), pairs)
