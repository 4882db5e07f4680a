from collections import Counter

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import chisquare

import rowkin
from rowkin.network.rewiring import rewired


@pytest.mark.parametrize("two_mode", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_every_degree_stays_and_few_edges_do(random, directed, two_mode):
    edges = random.integers(0, 200, (1_500, 2))
    graph = rowkin.read_graph(edges, directed=directed, two_mode=two_mode)
    control = rewired(graph, random)
    assert_array_equal(control.out_links.degree, graph.out_links.degree)
    assert_array_equal(control.in_links.degree, graph.in_links.degree)
    assert np.isin(control.link_keys, graph.link_keys).mean() < 0.15
    if two_mode:
        first, second, _ = control.links()
        assert (graph.side[first] != graph.side[second]).all()


@pytest.mark.parametrize(
    ("network", "n_graphs"),
    [
        # The derangements of three and of four, and the 60 hexagons with the 10 pairs of triangles.
        (nx.cycle_graph(3, nx.DiGraph), 2),
        (nx.cycle_graph(4, nx.DiGraph), 9),
        (nx.cycle_graph(6), 70),
    ],
)
def test_all_graphs_of_those_degrees_are_equally_likely(random, network, n_graphs):
    graph = rowkin.read_graph(network)
    counts = Counter(rewired(graph, random, 100).link_keys.tobytes() for _ in range(1_000))
    assert len(counts) == n_graphs
    assert chisquare(list(counts.values())).pvalue > 1e-3


def test_an_edge_of_a_log_takes_all_its_events_along(random):
    pairs = random.integers(0, 80, (300, 2))
    events = np.column_stack([random.choice(pairs, 1_000), np.arange(1_000)])
    graph = rowkin.read_graph(events, time=3, directed=True)
    control = rewired(graph, random)
    before, after = (each.keys_of(each.log.source, each.log.target) for each in (graph, control))
    assert_array_equal(before[:, None] == before, after[:, None] == after)
    assert_array_equal(control.in_links.degree, graph.in_links.degree)
    assert (before == after).mean() < 0.1
