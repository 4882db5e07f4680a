"""Every measure of `centrality`, with and without direction and weight, against networkx."""

from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import DataError
from rowkin.mining.betweenness import exact_betweenness, sampled_betweenness
from rowkin.mining.harmonic import harmonic, harmonic_error

KINDS = [(directed, weight) for directed in (False, True) for weight in (None, "w")]


def random_network(directed, seed, n_nodes=70):
    """With many paths of equal length, a second part and a lone node."""
    random = np.random.default_rng(seed)
    network = nx.gnm_random_graph(n_nodes, 3 * n_nodes, seed, directed)
    nx.add_path(network, range(n_nodes, n_nodes + 3))
    network.add_node(n_nodes + 3)
    for *_, edge in network.edges(data=True):
        edge["w"] = int(random.choice([1, 2, 3, 6]))
        edge["length"] = Fraction(1, edge["w"])
    return network


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("directed", "weight"), KINDS)
def test_the_measures_match_networkx(directed, weight, seed):
    network = random_network(directed, seed)
    found = rowkin.centrality(network, weight=weight, jobs=1)
    length = weight and "length"
    n_nodes = len(network)
    expected = {
        "betweenness": pd.Series(nx.betweenness_centrality(network, weight=length))
        * (n_nodes - 2)
        / n_nodes,
        "harmonic": nx.harmonic_centrality(network, distance=length),
        "pagerank": nx.pagerank(network, weight=weight, tol=1e-12, max_iter=999),
        "eigenvector": nx.eigenvector_centrality(network, 9_999, 1e-12, weight=weight),
        "clustering": nx.clustering(network),
        "core": nx.core_number(network),
        "degree": dict(network.degree),
    }
    if directed:
        expected |= {"in_degree": dict(network.in_degree), "out_degree": dict(network.out_degree)}
    if weight:
        strength = network.in_degree if directed else network.degree
        expected["in_strength" if directed else "strength"] = dict(strength(weight=weight))
    for name, values in expected.items():
        assert_allclose(found.by_node[name], [float(values[node]) for node in network], atol=1e-6)


@pytest.mark.parametrize(("directed", "weight"), KINDS)
def test_sampled_paths_are_drawn_evenly_among_the_shortest(directed, weight):
    graph = rowkin.read_graph(random_network(directed, 0, n_nodes=14), weight=weight)
    sampled = sampled_betweenness(graph, error=0.005, delta=0.1, bound="proved", seed=0, jobs=1)
    assert_allclose(sampled, exact_betweenness(graph, jobs=1), atol=0.003)


@pytest.mark.parametrize(("directed", "weight"), KINDS)
def test_sampled_harmonic_centrality_is_unbiased_and_within_its_bound(directed, weight):
    graph = rowkin.read_graph(random_network(directed, 0), weight=weight)
    exact = harmonic(graph, len(graph), seed=0, jobs=1)
    misses = np.array([harmonic(graph, 30, seed=seed, jobs=1) - exact for seed in range(100)])
    assert 0 < np.abs(misses).max() < harmonic_error(graph, 30, 0.1)
    assert np.abs(misses.mean(axis=0)).max() < 0.02 * exact.max()


def test_a_page_that_nobody_links_to_has_the_lowest_pagerank():
    links = [("spam", page) for page in range(30)] + [(page, "authority") for page in range(20)]
    found = rowkin.centrality(nx.DiGraph(links))
    pagerank = found.table.set_index("id")["pagerank"]
    assert (pagerank.idxmin(), pagerank.idxmax()) == ("spam", "authority")
    assert found.table["eigenvector"].isna().all()
    assert "no_eigenvector" in {each.kind for each in found.findings}


def test_a_weight_is_a_strength_and_a_distance_is_a_length():
    roads = [("a", "b", 1), ("b", "c", 1), ("a", "c", 5), ("a", "b", 9)]
    by_distance = rowkin.centrality(roads, distance=3).by_node
    assert_allclose(by_distance["betweenness"], [0, 2 / 6, 0])
    assert_allclose(by_distance["harmonic"], [1.5, 2, 1.5])
    assert_allclose(rowkin.centrality(roads, weight=3).by_node["betweenness"], [2 / 6, 0, 0])


def test_distrust_makes_nobody_central():
    ratings = [(rater, "fraud", -5) for rater in "abcd"] + [("a", "b", 2), ("c", "b", 1)]
    table = rowkin.centrality(ratings, sign=3, directed=True).table.set_index("id")
    assert table["pagerank"].idxmax() == "b"
    assert table.loc["fraud", ["in_degree", "negative_in_degree"]].tolist() == [0, 4]
    with pytest.raises(DataError, match="no positive edge"):
        rowkin.centrality(ratings[:4], sign=3)


def test_a_long_chain_has_the_eigenvector_of_the_formula():
    sines = np.sin(np.pi * np.arange(1, 61) / 61)
    found = rowkin.centrality(nx.path_graph(60)).by_node["eigenvector"]
    assert_allclose(found, sines / np.linalg.norm(sines), atol=1e-6)


def test_planted_communities_are_found_and_numbered_by_size():
    network = nx.random_partition_graph([20, 40, 30], 0.5, 0.02, seed=0)
    found = rowkin.centrality(network)
    assert found.by_node["community"].tolist() == [3] * 20 + [1] * 40 + [2] * 30
    planted = nx.community.modularity(network, network.graph["partition"])
    assert found.modularity == pytest.approx(planted)
    assert found.rewired_modularity < planted - 0.25
    assert rowkin.centrality(network, resolution=8).table["community"].max() > 3


def test_the_communities_of_a_random_graph_are_no_better_than_its_rewiring():
    network = nx.gnm_random_graph(400, 1_200, seed=0)
    found = rowkin.centrality(network, jobs=1)
    assert found.modularity > 0.35
    assert found.modularity == pytest.approx(found.rewired_modularity, abs=0.02)
    assert rowkin.centrality(network, jobs=2).table.equals(found.table)


@pytest.mark.parametrize(
    ("network", "options", "picture"),
    [
        (nx.davis_southern_women_graph(), {}, "and squares of"),
        (nx.ring_of_cliques(3, 50), {}, "each circle is a community"),
        (nx.path_graph(3), {"communities": False}, None),
    ],
)
def test_the_report_draws_a_small_network_and_the_communities_of_a_large_one(
    network, options, picture
):
    page = rowkin.report(rowkin.centrality(network, **options)).page
    assert (page.sections[0].title == "The network") == bool(picture)
    assert not picture or picture in page.blocks[0].caption


def test_a_stray_pair_of_nodes_leaves_most_of_the_drawing_to_the_main_part():
    network = nx.disjoint_union(nx.complete_graph(20), nx.path_graph(2))
    axes = rowkin.report(rowkin.centrality(network)).figures["Nodes and edges"].axes[0]
    x = axes.collections[1].get_offsets()[:, 0]
    assert np.ptp(x[:20]) > 0.7 * np.ptp(axes.get_xlim())
    assert x[20:].min() > x[:20].max()
