from collections import Counter
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

from rowkin.data.graphs import Graph
from rowkin.network.switching import Links


def graph_of(arcs, directed=True):
    first, second = np.array(arcs).T
    ids = pd.Index(range(max(first.max(), second.max()) + 1)).astype("str")
    return Graph.of_pairs(ids, first, second, directed=directed)


def arcs_of(links):
    pairs = list(zip(links.first.tolist(), links.second.tolist(), strict=True))
    return frozenset(pairs + [pair[::-1] for pair in pairs[links.n_arcs :]])


def ends_by_kind(arcs):
    """Who starts and who ends each one-way link, and each mutual one."""
    return Counter((role, node, arc[::-1] in arcs) for arc in arcs for role, node in enumerate(arc))


def test_each_node_keeps_its_links_of_each_kind_and_most_links_move(random):
    links = Links.of(graph_of(random.zipf(1.4, (3_000, 2)) % 300))
    switched = links.switched(random, 10)
    assert 0 < links.n_arcs < len(links)
    assert ends_by_kind(arcs_of(switched)) == ends_by_kind(arcs_of(links))
    assert all(start != end for start, end in arcs_of(switched))
    lost = arcs_of(links) - arcs_of(switched)
    assert len(lost) > len(links) / 4
    assert not links.n_absent_from(links).any()
    one_way = {arc for arc in arcs_of(links) if arc[::-1] not in arcs_of(links)}
    still = {arc for arc in one_way & arcs_of(switched) if arc[::-1] not in arcs_of(switched)}
    assert links.n_absent_from(switched)[0] == len(one_way - still)


@pytest.mark.parametrize("directed", [False, True])
def test_links_still_cross_the_modes(random, directed):
    arcs = random.permuted(random.integers(20, size=(200, 2)) * 2 + [0, 1], axis=1)
    graph = replace(graph_of(arcs, directed), side=np.arange(40) % 2 == 1)
    links = Links.of(graph)
    switched = arcs_of(links.switched(random, 10))
    assert all((start + end) % 2 for start, end in switched)
    assert switched != arcs_of(links)
    assert ends_by_kind(switched) == ends_by_kind(arcs_of(links))


@pytest.mark.parametrize(
    ("arcs", "n_unreached"),
    [
        ([(0, 1), (1, 2), (2, 0)], 0),
        ([(0, 1), (1, 0), (2, 3), (3, 2), (0, 2), (1, 4), (4, 3)], 0),
        # So crowded that every way to one graph passes through a further mutual link.
        ([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 3), (4, 0)], 1),
    ],
)
def test_the_graphs_of_these_degrees_are_equally_likely(random, arcs, n_unreached):
    links = Links.of(graph_of(arcs))
    ends = ends_by_kind(frozenset(arcs))
    alike = set()
    for pairs in combinations(combinations(range(np.max(arcs) + 1), 2), len(links)):
        if Counter(np.ravel(pairs)) == Counter([*links.first, *links.second]):
            ways = [([pair], [pair[::-1]], [pair, pair[::-1]]) for pair in pairs]
            graphs = (frozenset(sum(choice, [])) for choice in product(*ways))  # noqa: RUF017
            alike |= {graph for graph in graphs if ends_by_kind(graph) == ends}
    drawn = Counter(arcs_of(links.switched(random, 100)) for _ in range(1_500))
    assert drawn.keys() <= alike
    assert len(drawn) == len(alike) - n_unreached > 1
    assert chisquare(list(drawn.values())).pvalue > 0.001
