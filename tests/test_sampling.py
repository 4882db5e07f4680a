from itertools import combinations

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


@pytest.fixture(scope="module")
def baskets():
    random = np.random.default_rng(0)
    chances = np.linspace(0.1, 0.6, 8) * random.uniform(0.2, 1.6, (20_000, 1))
    return pd.DataFrame(random.random((20_000, 8)) < chances, columns=list("abcdefgh"))


def shares(found):
    return dict(zip(found.table["items"], found.table["frequency"], strict=True))


def test_itemsets_match_brute_force_in_every_form(baskets, cli):
    table = baskets[:900]
    expected = {
        own: share
        for size in range(1, 9)
        for own in combinations(table, size)
        if (share := table[list(own)].all(axis=1).mean()) >= 0.04
    }
    lists = [list(table.columns[row]) for row in table.to_numpy()]
    long = pd.Series(lists).explode().rename("item").reset_index()
    forms = [
        (table, {}),
        (table.astype(int), {}),
        (lists, {}),
        (pd.DataFrame({"all": map(", ".join, lists)}), {"items": "all"}),
        (pd.concat([long, long]), {"items": "item", "basket": "index"}),
    ]
    for source, options in forms:
        assert shares(rowkin.itemsets(source, min_frequency=0.04, **options)) == pytest.approx(
            expected
        )
    pd.DataFrame({"ward": list("aab") * 10, "age": [70, 70, 20] * 10}).to_csv(
        "table.csv", index=False
    )
    assert cli("itemsets table.csv --min-frequency 0.5 --out out").status == 0
    assert pd.read_csv("out/itemsets.csv")["items"].tolist() == [
        "age = 70",
        "ward = a",
        "age = 70; ward = a",
    ]


@pytest.mark.parametrize("bound", ["proved", "vc"])
def test_sampled_itemsets_keep_their_promise_over_200_seeds(baskets, bound):
    truth, failures = shares(rowkin.itemsets(baskets, min_frequency=0.1)), 0
    for seed in range(200):
        found = rowkin.itemsets(
            baskets, min_frequency=0.1, error=0.04, bound=bound, seed=seed, jobs=1
        )
        failures += not all(
            abs(shares(found).get(own, -1) - share) <= found.error for own, share in truth.items()
        )
    assert found.sampled < 5_000
    assert failures <= 20


def test_both_covers_cover_and_nets_escape_the_greedy_trap(random):
    sets = [set(random.choice(60, 9).tolist()) for _ in range(40)]
    found = rowkin.set_cover(sets)
    for cover in (found.by_nets, found.greedy):
        assert set().union(*(sets[place] for place in cover)) == set().union(*sets)
    trap = {row: {(row, x) for x in range(1, 128)} for row in "ab"}
    trap |= {k: {(row, x) for row in "ab" for x in range(2**k, 2 ** (k + 1))} for k in range(7)}
    found = rowkin.set_cover(trap)
    assert (len(found.greedy), found.best) == (7, ["a", "b"])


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
