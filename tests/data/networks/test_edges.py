import inspect

import networkx as nx
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import rowkin
from rowkin import OptionError
from rowkin.network import similarity
from rowkin.network.links.measures import MEASURES

PATH = nx.path_graph(3)


def test_repeats_and_loops_are_counted_and_change_nothing():
    edges = [(1, 2, 5), (2, 3, 1), (3, 4, 1)]
    messy = rowkin.read_graph([*edges, (2, 1, 3), (2, 3, 1), (2, 2, 9)], directed=False)
    assert [each.message.split()[1] for each in messy.findings[1:]] == ["1", "2"]
    assert messy.weights is None
    assert_array_equal(similarity(messy, [(1, 3)], MEASURES), similarity(edges, [(1, 3)], MEASURES))
    assert rowkin.read_graph([*edges, (2, 1, 3)], weight=3).matrix[0, 1] == 8


def test_the_weight_has_both_of_its_command_line_names():
    edges = [(1, 2, 5), (2, 3, 1)]
    assert rowkin.read_graph(edges, edge_weight=3).matrix[0, 1] == 5
    with pytest.raises(OptionError, match="same option"):
        rowkin.read_graph(edges, edge_weight=3, weight=3)


def test_reading_options_are_in_the_signature_and_a_slip_is_refused():
    assert "decimal" in inspect.signature(rowkin.read_graph).parameters
    with pytest.raises(OptionError, match="Did you mean 'weight'"):
        rowkin.read_graph(PATH, weights="w")


@pytest.mark.parametrize(
    ("source", "name", "value"),
    [
        (rowkin.read_graph(PATH), "weight", "w"),
        (rowkin.read_graph(PATH), "two_mode", True),
        (nx.to_scipy_sparse_array(PATH), "time", "day"),
        (PATH, "header", False),
        (PATH, "decimal", ","),
    ],
)
def test_an_option_that_the_source_cannot_use_is_refused(source, name, value):
    with pytest.raises(OptionError, match=f"`{name}` does not apply"):
        rowkin.read_graph(source, **{name: value})


def test_a_column_named_adj_does_not_make_a_frame_a_networkx_graph():
    edges = pd.DataFrame({"noun": ["sky", "sea"], "adj": ["blue", "blue"]})
    assert rowkin.read_graph(edges).n_edges == 2
