from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin import OptionError
from rowkin.mining.betweenness import sampled_betweenness
from rowkin.mining.clustering import sampled_clustering


def by_node(found, name):
    return found.table.set_index(found.table["id"].astype(int)).sort_index()[name]


@pytest.mark.parametrize("bound", ["proved", "vc"])
def test_sampled_centrality_keeps_its_promise_over_200_seeds(two_parts, bound):
    graph = rowkin.read_graph(two_parts)
    exact = rowkin.centrality(graph)
    misses = []
    for seed in range(200):
        asked = {"error": 0.1, "delta": 0.05, "seed": seed, "jobs": 1}
        sampled = [
            sampled_betweenness(graph, bound=bound, **asked),
            sampled_clustering(graph, **asked),
        ]
        misses.append(sampled - exact.by_node[["betweenness", "clustering"]].to_numpy().T)
    found = rowkin.centrality(graph, error=0.1, exact=False, bound=bound)
    assert np.mean(np.abs(misses).max((1, 2)) > 0.1) <= 0.1
    assert np.abs(np.mean(misses, 0)).max() < 0.005
    assert (by_node(found, "rank_best") <= by_node(exact, "rank_best")).all()
    assert not found.table["resolved"].all()


def test_the_centrality_command_marks_open_ranks(cli, two_parts):
    nx.write_edgelist(two_parts, "edges", data=False)
    assert " to " in cli("centrality edges --error 0.02 --out out").out
    assert len(pd.read_csv("out/centrality.csv")) == 186


def test_both_doors_take_both_spellings_of_an_option(cli):
    edges = pd.DataFrame({"source": list("aabc"), "target": list("bccd"), "w": [1, 9, 2, 3]})
    edges.to_csv("edges.csv", index=False)
    expected = rowkin.centrality(edges, weight="w", exact=False, error=0.1)
    assert expected.errors == {"betweenness": 0.1, "clustering": 0.1}
    assert rowkin.centrality(edges, edge_weight="w", sampled=True, error=0.1).table.equals(
        expected.table
    )
    for spelling in ("--weight w --no-exact", "--edge-weight w --sampled"):
        assert cli(f"centrality edges.csv {spelling} --error 0.1 --out out").status == 0
        pd.testing.assert_frame_equal(
            pd.read_csv("out/centrality.csv"), expected.table, check_dtype=False
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exact": True, "error": 0.1}, "Leave out `error`, of no use with exact=True"),
        ({"exact": True, "bound": "vc"}, "Leave out `bound`"),
        ({"exact": True, "sampled": True}, "exact=True or sampled=True"),
        ({"weight": "w"}, "already read"),
        ({"time": "day"}, "already read"),
        ({"weight": "w", "distance": "km"}, "Give `weight` or `distance`"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options, message):
    with pytest.raises(OptionError, match=message):
        rowkin.centrality(rowkin.read_graph([(1, 2)]), **options)


def test_a_table_of_nodes_adds_the_unlinked_and_its_columns_go_to_the_graphml(cli):
    Path("edges.csv").write_text("from,to\n1,2\n2,3\n3,4\n")
    Path("pupils.csv").write_text("id,class,age,degree\n9,b,17,y\n3,a,,n\n2,,16.5,n\n1,a,15,y\n")
    printed = cli("centrality edges.csv --nodes pupils.csv --id id --out out").out
    assert "pass through node 2:" in printed
    assert "do not link 1 of the table's 4 nodes" in printed
    assert "1 node that the table lacks ('4')" in printed
    nodes = nx.read_graphml("out/network.graphml").nodes
    given = {name: [nodes[name].get(key) for key in ("class", "age", "degree")] for name in nodes}
    assert given == {
        "1": ["a", 15, 1],
        "2": [None, 16.5, 2],
        "3": ["a", None, 2],
        "4": [None, None, 1],
        "9": ["b", 17, 0],
    }
    assert nodes["9"]["given degree"] == "y"


def test_a_table_of_nodes_joins_the_attributes_that_the_source_has():
    network = nx.Graph([("a", "b"), ("b", "c")])
    nx.set_node_attributes(network, "old", "club")
    nx.set_node_attributes(network, 1.5, "height")
    table = pd.DataFrame({"name": ["c", "b", "a"], "club": ["z", "y", "x"]})
    found = rowkin.centrality(network, nodes=table, id="name", communities=False)
    node = found.graphml.to_networkx().nodes["a"]
    assert (node["club"], node["height"]) == ("x", 1.5)
    with pytest.raises(OptionError, match="needs `nodes`"):
        rowkin.centrality(network, id="name")
