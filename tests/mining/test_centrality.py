import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin


@pytest.fixture(scope="module")
def graph():
    return nx.disjoint_union(nx.powerlaw_cluster_graph(150, 3, 0.5, seed=0), nx.grid_2d_graph(6, 6))


def by_node(found, name):
    return found.table.set_index(found.table["id"].astype(int)).sort_index()[name]


def test_exact_betweenness_matches_networkx(graph):
    expected = np.array(list(nx.betweenness_centrality(graph, normalized=False).values()))
    assert_allclose(
        by_node(rowkin.centrality(graph), "betweenness"), 2 * expected / 186 / 185, atol=1e-12
    )


@pytest.mark.parametrize("bound", ["proved", "vc"])
def test_sampled_centrality_keeps_its_promise_over_200_seeds(graph, bound):
    graph = rowkin.read_graph(graph)
    exact, misses = rowkin.centrality(graph), []
    for seed in range(200):
        found = rowkin.centrality(graph, error=0.1, exact=False, bound=bound, seed=seed, jobs=1)
        misses.append(
            [by_node(found, name) - by_node(exact, name) for name in ("betweenness", "clustering")]
        )
    assert np.mean(np.abs(misses).max((1, 2)) > 0.1) <= 0.1
    assert np.abs(np.mean(misses, 0)).max() < 0.005
    assert (by_node(found, "rank_best") <= by_node(exact, "rank_best")).all()
    assert not found.table["resolved"].all()


def test_the_centrality_command_marks_open_ranks(cli, graph):
    nx.write_edgelist(graph, "edges", data=False)
    assert " to " in cli("centrality edges --error 0.02 --out out").out
    assert len(pd.read_csv("out/centrality.csv")) == 186


@pytest.mark.parametrize("options", [{"exact": True}, {"error": 0.1}])
def test_more_shortest_paths_than_a_float_holds_are_refused(options):
    diamonds = [
        (3 * k + end, 3 * k + side) for k in range(2_000) for side in (1, 2) for end in (0, 3)
    ]
    with pytest.raises(rowkin.DataError, match="shortest paths"):
        rowkin.centrality(diamonds, **options)
