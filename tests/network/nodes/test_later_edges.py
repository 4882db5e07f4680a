import pandas as pd
import pytest

import rowkin
from rowkin.network.nodes.later_edges import joined

KEPT = ["ab", "bc", "cd", "da"]


def graph_of(arcs):
    return rowkin.read_graph([tuple(arc) for arc in arcs], directed=True)


def arcs_of(graph):
    source, target, _ = graph.links()
    return set(graph.ids[source] + graph.ids[target])


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (["xa", "by", "xy"], [*KEPT, "xa", "by", "xy"]),
        (["ab", "bc", "cd", "xa"], ["ab", "bc", "cd", "xa"]),
    ],
    ids=["newcomers add to it", "a whole graph replaces it"],
)
def test_the_same_network(later, expected):
    kept = graph_of(KEPT)
    graph, is_same_network, _ = joined(kept, graph_of(later))
    assert is_same_network
    assert arcs_of(graph) == set(expected)
    assert graph.ids[:4].equals(kept.ids)


@pytest.mark.parametrize("later", [["ac", "bd", "xa"], ["xy", "yz"]])
def test_another_network_shares_no_node_with_the_kept_one(later):
    graph, is_same_network, findings = joined(graph_of(KEPT), graph_of(later))
    assert not is_same_network
    assert findings[-1].kind == "new_network"
    assert graph.locate(pd.Series([later[0][0]]))[0] >= 4
    assert graph.n_links == len(KEPT) + len(later)
