import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin.network import classify_nodes
from rowkin.network.nodes.iteration import Labelling
from rowkin.runtime.seeding import generator


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ("count", [2, 1, 0]),
        ("sum", [3, 5, 0]),
        ("mean", [3 / 8, 5 / 8, 0]),
        ("max", [1, 1, 0]),
        ("mode", [0, 1, 0]),
    ],
)
def test_pooling_at_the_centre_of_a_weighted_star(pooling, expected):
    star = rowkin.read_graph([(0, 1, 1), (0, 2, 2), (0, 3, 5), (0, 4, 9)], weight=3)
    one_hot = np.zeros((5, 3))
    one_hot[[1, 2, 3], [0, 0, 1]] = 1
    assert_allclose(Labelling(star, one_hot, pooling).pooled(np.array([0]))[0], expected)


@pytest.mark.parametrize("updates", ["synchronous", "random"])
def test_a_rule_matches_a_plain_loop(updates, random):
    graph = nx.connected_watts_strogatz_graph(150, 6, 0.3, seed=0)
    known = {node: bool(random.random() < 0.5) for node in range(0, 150, 3)}
    unknown, order = [node for node in graph if node not in known], generator(0)
    labels = known | {
        node: sum(known.get(each, False) for each in graph[node]) >= 2 for node in unknown
    }
    for _ in range(2):
        seen = labels if updates == "random" else dict(labels)
        for node in np.array(unknown)[order.permutation(len(unknown))]:
            labels[node] = sum(seen[each] for each in graph[node]) >= 2
    found = classify_nodes(
        graph, known, local=lambda seen: seen[True] >= 2, pooling="count", updates=updates, rounds=2
    )
    assert found.labels.tolist() == [labels[node] for node in unknown]
    assert (found.rounds, found.converged) == (2, False)
