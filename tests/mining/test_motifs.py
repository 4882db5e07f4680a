from collections import Counter
from functools import cache
from itertools import combinations, permutations
from math import comb

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rowkin
from rowkin.mining.motifs import census, mixing, planning
from rowkin.mining.motifs.rows import Numbering
from rowkin.mining.motifs.shapes import catalogue_of
from rowkin.mining.motifs.significance import comparison

FEED_FORWARD_LOOP = [(0, 1), (0, 2), (1, 2)]
BI_FAN = [(0, 2), (0, 3), (1, 2), (1, 3)]


@cache
def mfinder_id(arcs, size):
    orders = permutations(range(size))
    return min(sum(1 << order[a] * size + order[b] for a, b in arcs) for order in orders)


def brute_force(network, size):
    """The induced subgraphs by id, the disconnected ones included."""
    arcs = set(network.to_directed().edges)
    pairs = list(permutations(range(size), 2))
    return Counter(
        mfinder_id(tuple((a, b) for a, b in pairs if (nodes[a], nodes[b]) in arcs), size)
        for nodes in combinations(network, size)
    )


def counts(graph, key="shape", **options):
    table = rowkin.motifs(graph, shuffles=0, **options).table
    return dict(zip(table[key], table["count"], strict=True))


def planted(random, shape, n_copies):
    copies = [random.choice(600, 4, replace=False)[np.array(shape)] for _ in range(n_copies)]
    return np.vstack([random.integers(600, size=(1_000, 2)), *copies])


@pytest.mark.parametrize(
    ("size", "directed", "n_shapes"), [(3, False, 2), (4, False, 6), (3, True, 13), (4, True, 199)]
)
def test_counts_are_those_of_brute_force(size, directed, n_shapes):
    seen = set()
    for seed, density in enumerate([0.15, 0.25, 0.35, 0.45, 0.55, 0.7, 0.85]):
        network = nx.gnp_random_graph(20 if directed else 12, density, seed, directed)
        found = counts(network, "id", size=size)
        expected = brute_force(network, size)
        assert found == {id: expected[id] for id in found}
        seen |= {id for id in found if found[id]}
    assert len(seen) == len(found) == n_shapes


def test_triads_are_those_of_networkx():
    network = nx.gnp_random_graph(40, 0.3, seed=0, directed=True)
    expected = nx.triadic_census(network)
    found = counts(network, "triad")
    assert found == {triad: expected[triad] for triad in found}
    assert len(found) == 13


@pytest.mark.parametrize("size", [3, 4])
def test_the_edges_of_a_row_make_its_shape(size):
    table = rowkin.motifs([(0, 1)], size=size, shuffles=0, directed=True).table
    assert table["shape"].is_unique
    for text, id in zip(table["edges"], table["id"], strict=True):
        arcs = tuple(tuple(map(int, arc.split(">"))) for arc in text.split("; "))
        assert mfinder_id(arcs, size) == id


@pytest.mark.parametrize(
    ("arcs", "name"),
    [
        (FEED_FORWARD_LOOP, "feed-forward loop"),
        ([(0, 1), (1, 2), (2, 0)], "cycle"),
        ([(0, 1), (1, 0), (0, 2), (1, 2)], "mutual pair with a common target"),
        ([(0, 1), (1, 0), (2, 0)], "mutual pair with a link in"),
        (BI_FAN, "bi-fan"),
        ([(0, 1), (0, 2), (1, 3), (2, 3)], "bi-parallel"),
        ([(0, 1), (1, 2), (2, 3)], "chain"),
        ([(0, 1), (1, 2), (2, 3), (3, 0)], "directed cycle"),
        ([(1, 0), (2, 0), (3, 0)], "in-star"),
        (list(permutations(range(4), 2)), "mutual clique"),
    ],
)
def test_shapes_have_their_usual_names(arcs, name):
    assert +Counter(counts(nx.DiGraph(arcs), size=int(np.max(arcs)) + 1)) == {name: 1}


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_cliques_are_counted_across_several_words_of_bits(kind):
    found = counts(kind(combinations(range(140), 2)), size=4)
    assert [count for count in found.values() if count] == [comb(140, 4)]


def test_the_stars_of_a_huge_hub_are_exact_and_written_in_full(monkeypatch, tmp_path, results):
    degree = 5_000_000
    hub = census.Census(
        catalogue_of(4, False), Numbering(None, np.array([[0, 0, 0, degree]])), None
    )
    stars = hub.star_copies()
    assert stars[0] == comb(degree, 3) > 2**64
    monkeypatch.setattr(census.Census, "star_copies", lambda _: stars)
    # This has one tailed triangle, and so one star that is not induced.
    found = rowkin.motifs([*FEED_FORWARD_LOOP, (0, 3)], size=4, shuffles=20)
    rowkin.write(found, tmp_path)
    assert f",{comb(degree, 3) - 1}," in (tmp_path / "motifs.csv").read_text().replace('"', "")
    assert results(tmp_path)["shapes"][0]["count"] == comb(degree, 3) - 1


@pytest.mark.parametrize("directed", [False, True])
def test_sampled_counts_are_close_and_within_their_bounds(random, directed):
    graph = rowkin.read_graph(random.zipf(1.3, (900, 2)) % 60, directed=directed)
    exact = rowkin.motifs(graph, size=4, shuffles=0).table["count"]
    table = rowkin.motifs(graph, size=4, shuffles=0, sample=200_000).table
    assert exact.between(table["count_low"], table["count_high"]).all()
    assert 0 < (table["count"] - exact).abs().sum() < 0.03 * exact.sum()
    assert (table["count_high"] - table["count_low"]).sum() < 0.4 * exact.sum()


def test_a_graph_that_is_too_dear_is_sampled_unless_exact_counts_are_asked_for(monkeypatch):
    network = nx.gnp_random_graph(30, 0.5, seed=0)
    assert rowkin.motifs(network, size=4, shuffles=0).sample is None
    monkeypatch.setattr(planning, "_exact_steps", lambda *_: 1e12)
    found = rowkin.motifs(network, size=4, shuffles=0)
    assert "estimates from 1,000,000 random paths" in repr(rowkin.report(found))
    assert rowkin.motifs(network, size=4, shuffles=0, exact=True).sample is None


def test_a_sample_of_a_graph_without_paths_is_exact():
    table = rowkin.motifs(nx.star_graph(6), size=4, sample=100, shuffles=20).table
    assert table["count_low"].tolist() == table["count_high"].tolist() == [20, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("shape", "size", "name"), [(FEED_FORWARD_LOOP, 3, "feed-forward loop"), (BI_FAN, 4, "bi-fan")]
)
def test_planted_shapes_are_the_only_motif(random, shape, size, name):
    found = rowkin.motifs(planted(random, shape, 30), size=size, directed=True, shuffles=100)
    assert found.motifs == [name]
    row = found.table.set_index("shape").loc[name]
    rewired = found.rewired[name]
    assert row["z"] == pytest.approx((row["count"] - rewired.mean()) / rewired.std())
    assert (found.table["profile"] ** 2).sum() == pytest.approx(1)


def test_mutual_links_alone_make_no_motif(random):
    arcs = random.integers(300, size=(900, 2))
    found = rowkin.motifs(np.vstack([arcs, arcs[:400, ::-1]]), directed=True, shuffles=100)
    assert found.motifs == found.anti_motifs == []
    assert found.table.set_index("shape").loc["mutual wedge", "ratio"] == pytest.approx(1, abs=0.05)


def test_two_modes_make_no_triangle_rare(random):
    pairs = pd.DataFrame(random.integers(40, size=(400, 2)), columns=["user", "item"])
    table = rowkin.motifs(pairs, shuffles=20).table
    assert table["verdict"].tolist() == ["fixed", "too rare"]
    assert table["z"].isna().all()


def test_rare_and_constant_counts_are_not_claimed_but_many_copies_of_an_unseen_shape_are():
    observed = [2, 500, 12]
    rows = np.array([observed] + [[0, 500, 0]] * 100)
    table = comparison(rows, np.zeros(3), np.ones(3))
    assert table["verdict"].tolist() == ["too rare", "fixed", "motif"]
    assert table.loc[2, ["z", "p"]].tolist() == pytest.approx([120, 1 / 101])


def test_just_one_graph_in_twenty_can_have_a_claim_however_skewed_its_counts(random):
    rows = random.lognormal(2, 2, (40, 199)).round()
    tables = [
        comparison(np.roll(rows, shift, 0), np.zeros(199), np.ones(199)) for shift in range(40)
    ]
    assert sum(table["verdict"].str.endswith("motif").any() for table in tables) == 2


def test_a_dense_graph_gets_more_swaps_and_a_chain_that_is_cut_short_says_so(monkeypatch):
    sparse, dense = (nx.gnp_random_graph(60, density, seed=0) for density in (0.05, 0.9))
    swaps = [rowkin.motifs(each, shuffles=2).mixing.swaps_per_edge for each in (sparse, dense)]
    assert swaps[0] < swaps[1]
    monkeypatch.setattr(mixing, "_MOST_DOUBLINGS", 0)
    assert "slow_mixing" in [each.kind for each in rowkin.motifs(dense, shuffles=2).findings]


def test_a_graph_that_its_degrees_dictate_says_so():
    found = rowkin.motifs(nx.complete_graph(8), shuffles=20)
    assert [each.kind for each in found.findings] == ["nearly_fixed"]
    assert found.motifs == []


@pytest.mark.parametrize("sample", [None, 2_000])
def test_the_answer_ignores_the_threads_but_not_the_seed(random, sample):
    graph = rowkin.read_graph(random.integers(50, size=(300, 2)), directed=True)
    one, three, other = (
        rowkin.motifs(graph, size=4, shuffles=20, sample=sample, jobs=jobs, seed=seed).table
        for jobs, seed in ((1, 0), (3, 0), (1, 1))
    )
    assert_frame_equal(one, three, check_exact=True)
    assert not one["z"].equals(other["z"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 5}, "must be 3 or 4"),
        ({"size": "3"}, "whole number"),
        ({"shuffles": 1}, "at least 2"),
        ({"shuffles": -1}, "at least 2"),
        ({"sample": 10}, "always exact"),
        ({"sample": 0, "size": 4}, "at least 1"),
        ({"sample": 10, "size": 4, "exact": True}, "Leave out"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(rowkin.OptionError, match=message):
        rowkin.motifs(FEED_FORWARD_LOOP, **options)


def test_the_command_asks_for_direction_and_then_names_the_motif(cli, random, results):
    arcs = [*planted(random, FEED_FORWARD_LOOP, 30), (1, 2), (2, 1)]
    pd.DataFrame(arcs, columns=["source", "target"]).to_csv("edges.csv", index=False)
    asked = cli("motifs edges.csv --out out")
    assert (asked.status, "--directed" in asked.err) == (2, True)
    ran = cli("motifs edges.csv --directed --shuffles 50 --out out")
    assert "1 shape is commoner than in 50 rewirings" in ran.out
    assert results("out")["motifs"] == ["feed-forward loop"]
    assert "too few to show" in cli("motifs edges.csv --undirected --shuffles 5 --out out").out
    assert cli("motifs edges.csv --directed --size 4 --shuffles 0 --out out").status == 0
    table = pd.read_csv("out/motifs.csv")
    assert len(table) == 199
    assert table["z"].isna().all()


def test_the_report_draws_every_shape(random):
    found = rowkin.motifs(planted(random, BI_FAN, 30), size=4, directed=True, shuffles=20)
    html = rowkin.report(found).html
    assert all(f">{name}</text>" in html for name in found.table["shape"])
