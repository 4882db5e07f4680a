"""One network, in every form that it can come in."""

import gzip
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import rowkin
from rowkin import DataError, OptionError

WRITERS = {
    "a.graphml": nx.write_graphml,
    "a.gexf": nx.write_gexf,
    "a.gml": nx.write_gml,
    "a.net": nx.write_pajek,
}


def links(graph):
    """The weight from each id to each other."""
    view = graph.out_links
    ends = zip(graph.ids[view.owners], graph.ids[view.indices], strict=True)
    return dict(zip(ends, view.matrix.data.tolist(), strict=True))


def links_of(network, name=str):
    arcs = network.to_directed().edges(data="weight")
    return {(name(source), name(target)): weight for source, target, weight in arcs}


@pytest.fixture(params=[False, True], ids=["undirected", "directed"])
def network(request):
    network = nx.gnm_random_graph(12, 30, 1, request.param)
    for number, (*_, edge) in enumerate(network.edges(data=True)):
        edge["weight"] = number + 0.5
    nx.set_node_attributes(network, {node: "ab"[node % 2] for node in network}, "team")
    return network


@pytest.mark.parametrize("name", WRITERS)
def test_a_graph_file_keeps_its_direction_weights_lone_nodes_and_attributes(
    name, network, tmp_path
):
    named = nx.relabel_nodes(network, "Zoé {}".format)
    named.add_node("alone", team="c")
    WRITERS[name](named, tmp_path / name)
    # Known by its content, whatever its name.
    (tmp_path / "packed").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
    for path in (tmp_path / name, tmp_path / "packed"):
        graph = rowkin.read_graph(path, weight="weight")
        assert graph.is_directed == network.is_directed()
        assert links(graph) == links_of(named)
        assert list(graph.ids) == list(named)
    if name != "a.net":
        assert graph.node_table.set_index("id")["team"].to_dict() == dict(named.nodes("team"))


def test_an_adjacency_matrix_in_any_form_is_the_graph(network, tmp_path):
    dense = nx.to_numpy_array(network)
    frame = nx.to_pandas_adjacency(network)
    np.savetxt(tmp_path / "bare.txt", dense)
    np.save(tmp_path / "a.npy", dense)
    sparse.save_npz(tmp_path / "a.npz", sparse.csr_array(dense))
    frame.to_csv(tmp_path / "named.csv")
    frame.to_csv(tmp_path / "headed.csv", index=False)
    for source in (dense, dense.tolist(), sparse.csr_array(dense), frame, *tmp_path.iterdir()):
        graph = rowkin.read_graph(source, weight="value")
        assert graph.is_directed == network.is_directed()
        assert links(graph) == links_of(network)

    lettered = frame.rename(index="n{}".format, columns="n{}".format).iloc[::-1]
    lettered.to_csv(tmp_path / "named.csv")
    lettered.to_excel(tmp_path / "named.xlsx")
    for source in (lettered, tmp_path / "named.csv", tmp_path / "named.xlsx"):
        assert links(rowkin.read_graph(source, weight="value")) == links_of(network, "n{}".format)
    io.mmwrite(tmp_path / "a.mtx", sparse.coo_array(dense))
    from_one = links_of(network, lambda node: str(node + 1))
    assert links(rowkin.read_graph(tmp_path / "a.mtx", weight="value")) == from_one


def test_an_array_with_a_row_for_each_end_is_the_graph(network, tmp_path):
    ends = np.array(network.to_directed().edges).T
    np.savetxt(tmp_path / "a.txt", ends, "%d")
    for source in (ends, tuple(ends), ends.tolist(), tmp_path / "a.txt"):
        graph = rowkin.read_graph(source)
        assert graph.is_directed == network.is_directed()
        assert links(graph).keys() == links_of(network).keys()


def test_a_few_edges_with_as_many_columns_are_no_matrix():
    graph = rowkin.read_graph(np.array([(1, 2, 5), (2, 3, 1), (3, 4, 1)]), weight=3)
    assert (len(graph), graph.matrix[0, 1]) == (4, 5)
    assert len(rowkin.read_graph(pd.DataFrame(np.eye(3), columns=["source", "target", "w"]))) == 2


def test_a_matrix_as_r_writes_it(tmp_path):
    (tmp_path / "a.txt").write_text('"a" "b" "c"\n"a" 0 1 1\n"b" 1 0 0\n"c" 1 0 0\n')
    assert rowkin.read_graph(tmp_path / "a.txt").degree.tolist() == [2, 1, 1]


def test_a_table_of_who_attended_what_has_two_modes(tmp_path):
    cells = np.random.default_rng(0).integers(0, 2, (30, 12))
    frame = pd.DataFrame(cells).add_prefix("event ").add_prefix("person ", axis=0)
    frame.to_csv(tmp_path / "a.csv")
    for source in (cells, frame, tmp_path / "a.csv"):
        assert rowkin.read_graph(source).degree.tolist() == [*cells.sum(1), *cells.sum(0)]


def test_a_matrix_that_is_not_square_has_two_modes():
    graph = rowkin.read_graph(sparse.csr_array([[1, 0, 1], [0, 1, 1]]))
    assert graph.kinds_of(np.arange(5)).tolist() == ["row"] * 2 + ["column"] * 3
    assert graph.degree.tolist() == [2, 2, 1, 1, 2]


def test_an_igraph_object_is_read_through_its_methods():
    class Attributes(dict):
        attributes = dict.keys

    stand_in = SimpleNamespace(
        get_edgelist=lambda: [(0, 1), (2, 1)],
        vcount=lambda: 4,
        is_directed=lambda: True,
        vs=Attributes(name=list("abcd"), age=[1, 2, 3, None]),
        es=Attributes(w=[2, 3]),
    )
    graph = rowkin.read_graph(stand_in, weight="w")
    assert links(graph) == {("a", "b"): 2, ("c", "b"): 3}
    assert graph.node_table["age"].tolist()[:3] == [1, 2, 3]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("*Vertices 3\n*Arcs\n*Edges\n1 2\n2 3 4", {"12": 1, "21": 1, "23": 4, "32": 4}),
        ("*Vertices 3\n*Arcs\n1 2 c Red\n*Edges\n2 3", {"12": 1, "23": 1, "32": 1}),
        ('% a\n*vertices 3\n1 "x y"\n2 "x y"\n3 z\n*Arcslist\n1 2 3', {"12": 1, "13": 1}),
        ("*Vertices 2\n1 a\n2 b\n*Matrix\n0 2.5\n0 0", {"ab": 2.5}),
    ],
)
def test_each_way_to_write_links_in_pajek(text, expected, tmp_path):
    (tmp_path / "a.net").write_text(text)
    found = links(rowkin.read_graph(tmp_path / "a.net", weight="weight"))
    assert {"".join(ends): weight for ends, weight in found.items()} == expected


def test_a_pajek_project_has_two_modes_and_partitions(tmp_path):
    text = "*Network a\n*Vertices 3 1\n*Edges\n1 2\n1 3\n*Partition age\n*Vertices 3\n7\n8\n9\n"
    (tmp_path / "a.paj").write_text(text)
    graph = rowkin.read_graph(tmp_path / "a.paj")
    assert graph.side.tolist() == [False, True, True]
    assert graph.node_table["age"].tolist() == [7, 8, 9]


def test_gml_may_repeat_an_edge_without_declaring_it(tmp_path):
    edge = "edge [ source 1 target 2 value 3 ]\n"
    (tmp_path / "a.gml").write_text(f"graph [ node [ id 1 ] node [ id 2 ] {edge * 2} ]")
    assert links(rowkin.read_graph(tmp_path / "a.gml", weight="value"))["1", "2"] == 6


@pytest.mark.parametrize("name", [*WRITERS, "a.mtx", "a.npz"])
def test_a_damaged_file_gets_one_message(name, tmp_path):
    (tmp_path / name).write_text("*Vertices 2\n*Arcs\n1 3\n" if name == "a.net" else "<graph [")
    with pytest.raises(DataError, match=f"Cannot read .*{name} as "):
        rowkin.read_graph(tmp_path / name)


def test_a_source_that_states_its_direction_is_taken_at_its_word():
    assert rowkin.read_graph(nx.DiGraph([(1, 2), (2, 1)])).is_directed
    assert not rowkin.read_graph(nx.DiGraph([(1, 2)]), directed=False).is_directed
    with pytest.raises(OptionError, match="states that it is undirected"):
        rowkin.read_graph(nx.path_graph(3), directed=True)


def test_centrality_writes_graphml_with_its_results_and_the_attributes(cli, network):
    nx.set_node_attributes(network, {0: "<mine>"}, "community")
    nx.write_gexf(network, "a.gexf")
    assert cli("centrality a.gexf --weight weight --out out").status == 0
    written = nx.read_graphml("out/network.graphml")
    table = pd.read_csv("out/centrality.csv", dtype={"id": str}).set_index("id")
    assert written.is_directed() == network.is_directed()
    assert links_of(written) == links_of(network)
    for name in ("betweenness", "community", "harmonic"):
        assert dict(written.nodes(name)) == pytest.approx(table[name].to_dict())
    assert (written.nodes["0"]["given community"], written.nodes["1"]["team"]) == ("<mine>", "b")
    assert "colour its community" in Path("out/report.html").read_text()


def test_a_graph_file_is_also_the_table_of_its_nodes(network, tmp_path):
    nx.write_graphml(network, path := tmp_path / "a.graphml")
    assert rowkin.read_table(path).cells.iloc[1].to_dict() == {"id": "1", "team": "b"}
    assert rowkin.read_labelled_graph(path, label="team").labels == ("a", "b")
