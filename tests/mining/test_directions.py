"""How `mine` settles a direction, and shows it."""

import re
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import rowkin
from rowkin import DataError, OptionError

LOOP = [(0, 1), (1, 2), (0, 2)]
CYCLE = [(0, 1), (1, 2), (2, 0)]


def copies(*shapes):
    return nx.disjoint_union_all(nx.DiGraph(shape) for shape in shapes)


def test_a_feed_forward_loop_and_a_cycle_are_told_apart():
    graph = copies(*[LOOP] * 5, *[CYCLE] * 2)
    found = rowkin.mine(graph, min_support=1)
    triangles = {
        nx.is_directed_acyclic_graph(nx.DiGraph(each.edges)): each.image_sizes
        for each in found.patterns
        if len(each.edges) == 3
    }
    assert triangles == {True: (5, 5, 5), False: (6,)}
    merged = rowkin.mine(graph, min_support=1, directed=False).patterns
    assert [each.support for each in merged if len(each.edges) == 3] == [21]


def test_a_mutual_link_holds_a_one_way_edge_only_where_not_induced():
    graph = copies([(0, 1), (1, 0)], [(0, 1)])
    for non_induced, one_way in ((False, 1), (True, 3)):
        patterns = rowkin.mine(graph, min_support=1, non_induced=non_induced).patterns
        assert {len(each.edges): each.support for each in patterns} == {0: 4, 1: one_way, 2: 2}


def test_an_edge_list_that_leaves_its_direction_open_is_asked_about():
    mixed = [(1, 2, "x"), (2, 1, "y"), (2, 3, "x")]
    for edge_label in (None, True):
        with pytest.raises(DataError, match="1 pair both ways and 1 one way only"):
            rowkin.mine(mixed, min_support=1, edge_label=edge_label)
    read = rowkin.read_labelled_graph(mixed, edge_label=True, directed=True)
    pairs = rowkin.mine(read, min_support=1, max_size=2, directed=True).patterns[1:]
    assert sorted(sorted(each.edge_labels) for each in pairs) == [["x"], ["x", "y"]]
    with pytest.raises(DataError, match="given twice, with different labels"):
        rowkin.mine(mixed, min_support=1, edge_label=True, directed=False)
    with pytest.raises(OptionError, match="`directed`, of no use for a graph that is already"):
        rowkin.mine(read, min_support=1, directed=False)


def test_the_command_writes_arrows_for_an_lg_file_only_when_asked(cli, results):
    Path("a.lg").write_text("v 0 a\nv 1 b\nv 2 c\ne 0 1\ne 1 0\ne 2 1\n")
    assert cli("mine a.lg --min-support 1 --out plain").status == 0
    assert cli("mine a.lg --min-support 1 --directed --out arrows").status == 0
    assert [results(each)["directed"] for each in ("plain", "arrows")] == [False, True]
    whole = pd.read_csv("arrows/patterns.csv").iloc[-1]
    labels = whole["labels"].split("; ")
    arcs = {labels[int(a)] + labels[int(b)] for a, b in re.findall(r"(\d)>(\d)", whole["edges"])}
    assert arcs == {"ab", "ba", "cb"}
    n_heads = [
        Path(each, "report.html").read_text().count('z" fill="#525a64"')
        for each in ("plain", "arrows")
    ]
    # One for each edge of a<->b, of c->b, and of both together.
    assert n_heads == [0, 6]
