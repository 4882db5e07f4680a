"""What the rows of an edge list mean: their ends, direction, repeats, signs, times and kinds."""

from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin import DataError
from rowkin.data.networks.edges import edges_graph
from rowkin.options.network import Edges

CLUB = list(nx.karate_club_graph().edges)
MIXED = [(1, 2), (2, 1), (2, 3)]


def messages(result):
    return {each.kind: each.message for each in result.findings}


def tagged(node):
    return f"#n{node}" if node in (2, 3) else f"@n{node}"


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("source,target", lambda row, a, b: f"{tagged(a)},{tagged(b)}"),
        ("#source target", lambda row, a, b: f"{tagged(a)} {tagged(b)}"),
        ("id,source_id,target_id", "{},{},{}".format),
        ("id,a,b", "{},{},{}".format),
        ("timestamp,a,b", "{},{},{}".format),
        ("source,target", "{1},{2}.0".format),
    ],
)
def test_the_karate_club_in_an_ordinary_file(header, line, tmp_path):
    lines = [header, *(line(row, *edge) for row, edge in enumerate(CLUB))]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    graph = rowkin.read_graph(tmp_path / "a.csv")
    assert (len(graph), graph.n_edges) == (34, 78)


@pytest.mark.parametrize("header", [None, False])
def test_a_sheet_without_a_header_loses_no_edge(header, tmp_path):
    pd.DataFrame(CLUB).to_excel(tmp_path / "a.xlsx", index=False, header=False)
    assert rowkin.read_graph(tmp_path / "a.xlsx", header=header).n_edges == 78


@pytest.mark.parametrize("header", [None, False])
@pytest.mark.parametrize("step", [1, -1])
def test_edges_with_an_empty_last_cell_are_no_title(header, step, tmp_path):
    rows = ["a\tb\t", "b\tc\t", "c\td\t", "d\te\t2", "e\tf\t4", "f\tg\t1"][::step]
    (tmp_path / "a.tsv").write_text("\n".join(rows))
    graph = rowkin.read_graph(tmp_path / "a.tsv", header=header)
    assert (len(graph), graph.n_edges) == (7, 6)


def test_an_edge_that_was_commented_out_is_skipped_and_counted(tmp_path):
    (tmp_path / "a.csv").write_text("1,2\n#2,3\n3,4\n")
    graph = rowkin.read_graph(tmp_path / "a.csv")
    assert graph.n_edges == 2
    assert "'#2,3'" in messages(graph)["skipped_lines"]


def test_the_ends_are_named_and_can_be_chosen():
    staff = pd.DataFrame({"id": [1, 2, 3], "boss": [2, 3, 4], "mentor": [7, 8, 9]})
    assert "'id' and 'boss'. Not used: 'mentor'" in messages(rowkin.read_graph(staff))["edge_ends"]
    assert len(rowkin.read_graph(staff, ends="id,3")) == 6


def test_times_are_never_nodes_and_the_log_keeps_every_event():
    random = np.random.default_rng(0)
    rows = np.column_stack([random.integers(*span, 900) for span in ((99, 400), (0, 30), (30, 60))])
    graph = rowkin.read_graph(rows, time=1)
    assert len(graph) == 60
    assert graph.log.times.tolist() == sorted(rows[:, 0])
    earlier = graph.of_log(graph.log.take(graph.log.times < 200))
    assert earlier.n_edges == len({(a, b) for time, a, b in rows if time < 200})


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("repeats", "merge"), [(None, sum), ("mean", np.mean), ("max", max)])
def test_each_view_merges_repeats_as_brute_force_does(seed, repeats, merge):
    rows = np.random.default_rng(seed).integers(1, 9, (80, 3))
    graph = rowkin.read_graph(rows, weight=3, repeats=repeats, directed=True)
    for view, is_entry in (
        (graph.out_links, lambda ends, a, b: ends == [a, b]),
        (graph.in_links, lambda ends, a, b: ends == [b, a]),
        (graph, lambda ends, a, b: set(ends) == {a, b}),
    ):
        expected = [
            merge([w for *ends, w in rows.tolist() if a != b and is_entry(ends, a, b)] or [0])
            for a in range(1, 9)
            for b in range(1, 9)
        ]
        assert view.matrix.toarray().ravel() == pytest.approx(expected)


def test_a_hundred_calls_outweigh_one():
    calls = [("a", "b", 60)] * 100 + [("a", "c", 90)]
    assert rowkin.read_graph(calls, weight=3).matrix[[0]].data.tolist() == [6_000, 90]
    assert rowkin.read_graph(calls, repeats="sum").matrix[[0]].data.tolist() == [100, 1]
    assert rowkin.read_graph(calls).side is None


def test_a_mirrored_list_is_undirected_and_its_weights_are_not_doubled():
    graph = rowkin.read_graph([(1, 2, 5), (2, 1, 5), (2, 3, 1), (3, 2, 1)], weight=3)
    assert not graph.is_directed
    assert graph.matrix[0, 1] == 5
    assert rowkin.read_graph([(1, 2, 5), (2, 1, 4)], weight=3).is_direction_guessed


def test_a_list_that_goes_one_way_says_that_it_is_undirected():
    assert "directed=True" in messages(rowkin.read_graph(CLUB))["undirected"]
    assert rowkin.read_graph(CLUB, directed=True).in_links.degree[0] == 0


@pytest.mark.parametrize("command", ["centrality", "simulate opinions --steps 2 --edges"])
def test_commands_ask_where_only_some_pairs_go_both_ways(command, cli):
    Path("a.txt").write_text("1 2\n2 1\n2 3\n")
    asked = cli(f"{command} a.txt --out out")
    assert asked.status != 0
    assert "1 pair both ways and 1 one way only. Say --directed" in asked.err
    assert "--undirected" in asked.err
    assert cli(f"{command} a.txt --out out --undirected").status == 0


def test_the_answer_may_come_after_the_graph_is_read():
    graph = rowkin.read_graph(MIXED)
    assert rowkin.centrality(graph, directed=True).by_node["degree"].tolist() == [2, 3, 1]
    assert rowkin.centrality(graph, directed=False).by_node["degree"].tolist() == [1, 2, 1]


def test_influence_in_a_simulation_follows_the_direction():
    star = nx.DiGraph(("hub", leaf) for leaf in "abc")
    tables = rowkin.simulate("opinions", edges=star, steps=3).tables
    assert set(tables["interactions"]["source"]) == {"hub"}


@pytest.mark.parametrize(
    "column", [[4, -10, 1], [1, 0, 1], ["+", "-", "+"], [True, False, True], ["pos", "NEG", "pos"]]
)
def test_signs_in_any_spelling(column):
    edges = pd.DataFrame({"trust": column, "a": [1, 2, 3], "b": [2, 3, 4]})
    assert rowkin.read_graph(edges, sign="trust", directed=True).arcs.signs.tolist() == [1, -1, 1]


def test_a_rating_may_be_both_sign_and_weight_and_a_neutral_one_is_no_edge():
    ratings = [(1, 2, 4), (2, 3, -10), (3, 4, 1)]
    assert rowkin.read_graph(ratings, sign=3, weight=3).matrix[1, 2] == 10
    with pytest.raises(DataError, match="sign='3'"):
        rowkin.read_graph(ratings, weight=3)
    graph = rowkin.read_graph([*ratings, (4, 5, 0), (5, 6, None)], sign=3, weight=3)
    assert graph.n_edges == 3
    assert "Dropped 2 edges" in messages(graph)["unsigned_edges"]


def test_users_and_items_that_are_numbered_alike_stay_apart():
    random = np.random.default_rng(0)
    edges = pd.DataFrame(random.integers(0, (100, 200), (1_500, 2)), columns=["user_id", "item_id"])
    table = rowkin.centrality(edges).table
    assert Counter(table["kind"]) == {"user_id": 100, "item_id": 200}
    beside_items = edges_graph(Edges(edges=edges), "item_id")
    assert beside_items.degree[beside_items.locate(["1", "user_id 1"])].tolist() == [
        edges.query("item_id == 1")["user_id"].nunique(),
        edges.query("user_id == 1")["item_id"].nunique(),
    ]
    assert len(rowkin.read_graph(edges.set_axis(["follower", "followee"], axis=1))) == 200


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("# Directed graph: a.txt\n1\t2\n2\t3", "3 nodes and 2 directed edges"),
        ("% sym unweighted\n1 2\n2 1\n2 3", "3 nodes and 2 edges"),
        ("% bip unweighted\n1 1\n2 1", "3 nodes and 2 edges"),
        ("Source,Target,Type\na,b,Directed\nb,c,Directed", "3 nodes and 2 directed edges"),
        ("Our study,2020,\nsource,target,w\na,b,1\nb,c,1", "3 nodes and 2 edges"),
    ],
)
def test_what_a_file_says_above_or_beside_its_edges(text, size, tmp_path):
    (tmp_path / "a.txt").write_text(text)
    assert rowkin.read_graph(tmp_path / "a.txt").size_in_words == size


def test_only_a_command_that_has_a_use_for_weights_offers_to_count_the_repeats():
    edges = [*CLUB, CLUB[0]]
    assert "repeats=" in rowkin.read_graph(edges).findings[-1].message
    for found in (rowkin.motifs(edges, shuffles=0), rowkin.mine(edges, min_support=9, max_size=1)):
        assert found.findings[-1].message == "Merged 1 edge given again, either way."
