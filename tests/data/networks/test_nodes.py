import pandas as pd
import pytest

import rowkin
from rowkin import DataError, OptionError
from rowkin.data.networks.nodes import join_nodes

GRAPH = rowkin.read_graph([("a", "b"), ("b", "c"), ("c", "d")])


def table(**columns):
    return rowkin.read_table(pd.DataFrame(columns))


def test_rows_join_by_id_and_what_does_not_join_is_reported():
    graph, joined, nodes = join_nodes(GRAPH, table(name=["c", "a", "new", "a", "b"]), "name")
    assert list(graph.ids[nodes]) == list(joined.cells["name"]) == ["c", "a", "new", "b"]
    added = graph.findings[len(GRAPH.findings) :]
    assert [finding.kind for finding in added] == [
        "duplicate_rows",
        "unlinked_nodes",
        "unknown_nodes",
    ]


def test_a_wrong_id_column_is_refused_and_the_right_one_offered():
    with pytest.raises(OptionError, match="say id='name'"):
        join_nodes(GRAPH, table(number=[1, 2, 3], name=["a", "b", "c"]), "number")


def test_rows_of_one_node_must_agree_on_its_label():
    with pytest.raises(DataError, match="rows 1, 3"):
        join_nodes(GRAPH, table(name=["a", "b", "a"], label=["x", "y", "z"]), "name", "label")
