import pytest
from numpy.testing import assert_array_equal

import rowkin
from rowkin import DataError
from rowkin.network import similarity
from rowkin.network.measures import MEASURES

ODD = [("C#", "007"), ("007", "7"), ("7", "1234567890123456789012"), ("NA", "C#"), ("7", "NA")]


def edge_set(graph):
    return {frozenset(graph.ids[[a, b]]) for a, b in zip(*graph.edges()[:2], strict=True)}


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "   "])
@pytest.mark.parametrize(
    "top",
    [
        [],
        ["source,target"],
        ["# A comment, with commas", "# From To"],
        ["% made by hand", "From,To"],
    ],
)
def test_any_form_of_an_edge_list_gives_the_same_graph_and_ids(separator, top, tmp_path):
    lines = [line if line[0] in "#%" else line.replace(",", separator) for line in top]
    (tmp_path / "edges").write_text("\r\n".join([*lines, *map(separator.join, ODD), ""]))
    assert edge_set(rowkin.read_graph(tmp_path / "edges")) == set(map(frozenset, ODD))


def test_ids_may_hold_spaces_and_a_doubtful_header_is_asked_about(tmp_path):
    (path := tmp_path / "edges").write_text("Ann Lee,Bo Chen\nCy,Di\nDi,Ed\n")
    with pytest.raises(DataError, match="--no-header"):
        rowkin.read_graph(path)
    assert "Ann Lee" in rowkin.read_graph(path, header=False).ids
    assert rowkin.read_graph(path, header=True).n_edges == 2


def test_repeats_and_loops_are_counted_and_change_nothing():
    edges = [(1, 2, 5), (2, 3, 1), (3, 4, 1)]
    messy = rowkin.read_graph([*edges, (2, 1, 3), (2, 3, 1), (2, 2, 9)])
    assert [each.message.split()[1] for each in messy.findings] == ["1", "2"]
    assert messy.weights is None
    assert_array_equal(similarity(messy, [(1, 3)], MEASURES), similarity(edges, [(1, 3)], MEASURES))
    assert rowkin.read_graph([*edges, (2, 1, 3)], weight=3).matrix[0, 1] == 4
