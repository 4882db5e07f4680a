from collections import Counter
from dataclasses import replace
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

import rowkin
from rowkin.data.networks.graphs import Graph
from rowkin.network.rewiring import Links, rewired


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
        # Their complements: each node points to all but one of the others.
        (nx.complement(nx.cycle_graph(4, nx.DiGraph)), 9),
    ],
)
def test_all_graphs_of_those_degrees_are_equally_likely(random, network, n_graphs):
    graph = rowkin.read_graph(network)
    counts = Counter(rewired(graph, random, 100).link_keys.tobytes() for _ in range(1_000))
    assert len(counts) == n_graphs
    assert chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize("two_mode", [False, True])
def test_an_arc_takes_its_weight_along_and_mutual_links_are_parted(random, two_mode):
    pairs = random.integers(0, 100, (300, 2)) * 2 + [0, 1]
    first, second = np.vstack([pairs, pairs[:, ::-1]]).T
    ids = pd.Index(range(200)).astype("str")
    graph = Graph.of_pairs(ids, first, second, random.random(600), directed=True)
    if two_mode:
        graph = replace(graph, side=np.arange(200) % 2 == 1)
    control = rewired(graph, random)
    strengths = [each.out_links.matrix.sum(axis=1) for each in (control, graph)]
    assert_allclose(*strengths, rtol=1e-5)
    assert control.n_edges > 0.95 * control.n_links


def test_an_edge_of_a_log_takes_all_its_events_along(random):
    pairs = random.integers(0, 80, (300, 2))
    events = np.column_stack([random.choice(pairs, 1_000), np.arange(1_000)])
    graph = rowkin.read_graph(events, time=3, directed=True)
    control = rewired(graph, random)
    before, after = (each.keys_of(each.log.source, each.log.target) for each in (graph, control))
    assert_array_equal(before[:, None] == before, after[:, None] == after)
    assert_array_equal(control.in_links.degree, graph.in_links.degree)
    assert (before == after).mean() < 0.1


def graph_of(arcs, directed=True):
    first, second = np.array(arcs).T
    ids = pd.Index(range(max(first.max(), second.max()) + 1)).astype("str")
    return Graph.of_pairs(ids, first, second, directed=directed)


def arcs_of(links):
    pairs = list(zip(links.first.tolist(), links.second.tolist(), strict=True))
    return frozenset(pairs + [pair[::-1] for pair in pairs[links.n_arcs :]])


def ends_by_kind(arcs):
    """Who starts and who ends each one-way link, and each mutual one."""
    return Counter((role, node, arc[::-1] in arcs) for arc in arcs for role, node in enumerate(arc))


def test_each_node_keeps_its_links_of_each_kind_and_most_links_move(random):
    links = Links.of(graph_of(random.zipf(1.4, (3_000, 2)) % 300))
    switched = links.switched(random, 10)
    assert 0 < links.n_arcs < len(links)
    assert ends_by_kind(arcs_of(switched)) == ends_by_kind(arcs_of(links))
    assert all(start != end for start, end in arcs_of(switched))
    lost = arcs_of(links) - arcs_of(switched)
    assert len(lost) > len(links) / 4
    assert not links.n_absent_from(links).any()
    one_way = {arc for arc in arcs_of(links) if arc[::-1] not in arcs_of(links)}
    still = {arc for arc in one_way & arcs_of(switched) if arc[::-1] not in arcs_of(switched)}
    assert links.n_absent_from(switched)[0] == len(one_way - still)


@pytest.mark.parametrize("directed", [False, True])
def test_links_still_cross_the_modes(random, directed):
    arcs = random.permuted(random.integers(20, size=(200, 2)) * 2 + [0, 1], axis=1)
    graph = replace(graph_of(arcs, directed), side=np.arange(40) % 2 == 1)
    links = Links.of(graph)
    switched = arcs_of(links.switched(random, 10))
    assert all((start + end) % 2 for start, end in switched)
    assert switched != arcs_of(links)
    assert ends_by_kind(switched) == ends_by_kind(arcs_of(links))


@pytest.mark.parametrize(
    ("arcs", "n_unreached"),
    [
        ([(0, 1), (1, 2), (2, 0)], 0),
        ([(0, 1), (1, 0), (2, 3), (3, 2), (0, 2), (1, 4), (4, 3)], 0),
        # So crowded that every way to one graph passes through a further mutual link.
        ([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 3), (4, 0)], 1),
    ],
)
def test_the_graphs_of_these_degrees_are_equally_likely(random, arcs, n_unreached):
    links = Links.of(graph_of(arcs))
    ends = ends_by_kind(frozenset(arcs))
    alike = set()
    for pairs in combinations(combinations(range(np.max(arcs) + 1), 2), len(links)):
        if Counter(np.ravel(pairs)) == Counter([*links.first, *links.second]):
            ways = [([pair], [pair[::-1]], [pair, pair[::-1]]) for pair in pairs]
            graphs = (frozenset(sum(choice, [])) for choice in product(*ways))  # noqa: RUF017
            alike |= {graph for graph in graphs if ends_by_kind(graph) == ends}
    drawn = Counter(arcs_of(links.switched(random, 100)) for _ in range(1_500))
    assert drawn.keys() <= alike
    assert len(drawn) == len(alike) - n_unreached > 1
    assert chisquare(list(drawn.values())).pvalue > 0.001
