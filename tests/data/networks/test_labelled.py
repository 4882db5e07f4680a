import networkx as nx
import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin import DataError, OptionError

EDGES = [("a", "b"), ("b", "c"), ("c", "d")]


def labels_by_id(labelled):
    labels = np.repeat(labelled.labels, np.diff(labelled.starts))
    return dict(zip(labelled.graph.ids, labels, strict=True))


def test_each_vertex_keeps_its_label_and_its_edges():
    nodes = pd.DataFrame({"id": list("cabe"), "role": ["cook", "cook", "chef", "chef"]})
    labelled = rowkin.read_labelled_graph(EDGES, nodes=nodes, id="id", label="role")
    expected = {"a": "cook", "b": "chef", "c": "cook", "d": "(empty)", "e": "chef"}
    assert labels_by_id(labelled) == expected
    ids = labelled.graph.ids
    first, second, _ = labelled.graph.edges()
    assert (
        sorted(tuple(sorted(ends)) for ends in zip(ids[first], ids[second], strict=True)) == EDGES
    )


def test_a_networkx_attribute_gives_the_labels():
    graph = nx.karate_club_graph()
    expected = {str(node): club for node, club in graph.nodes(data="club")}
    assert labels_by_id(rowkin.read_labelled_graph(graph, label="club")) == expected


def test_an_edge_with_two_labels_is_refused():
    with pytest.raises(DataError, match="Edge 1 is given twice"):
        rowkin.read_labelled_graph([(1, 2, "x"), (2, 1, "y")], edge_label=True, directed=False)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (EDGES, {"id": "id"}, "Leave out `id`, of no use without `nodes`"),
        (EDGES, {"label": "role"}, "`label` needs `nodes`"),
        (EDGES, {"nodes": "staff.csv"}, "`nodes` needs `label`"),
        ("graph.lg", {"label": "role", "decimal": ","}, "Leave out `label` and `decimal`"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(source, options, message):
    with pytest.raises(OptionError, match=message):
        rowkin.read_labelled_graph(source, **options)


def test_a_graph_that_is_already_read_takes_no_new_labels():
    labelled = rowkin.read_labelled_graph(EDGES)
    assert rowkin.read_labelled_graph(labelled) is labelled
    with pytest.raises(OptionError, match="Leave out `edge_label`"):
        rowkin.read_labelled_graph(labelled, edge_label=True)
