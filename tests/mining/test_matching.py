from collections import defaultdict
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin.mining import matching


def arcs_of(edges, is_directed):
    """An edge may have a label after its ends. Without direction it runs both ways."""
    return [*edges, *([] if is_directed else [(b, a, *label) for a, b, *label in edges])]


def spelling(labels, arcs, order):
    """A pattern with its vertices in some order."""
    moved = [(order.index(a), order.index(b), *label) for a, b, *label in arcs]
    return tuple(labels[vertex] for vertex in order), tuple(sorted(moved))


def least_spelling(labels, arcs):
    """The least spelling, and every order that gives it."""
    spellings = {each: spelling(labels, arcs, each) for each in permutations(range(len(labels)))}
    least = min(spellings.values())
    return least, [order for order, each in spellings.items() if each == least]


def images_of(mining):
    """For each pattern's least spelling, the image of each position."""
    found = {}
    for number, pattern in enumerate(mining.patterns):
        edges = [
            (*edge, *pattern.edge_labels[at : at + 1]) for at, edge in enumerate(pattern.edges)
        ]
        least, orders = least_spelling(pattern.labels, arcs_of(edges, mining.is_directed))
        orbits = zip(pattern.orbits, mining.images(number), strict=True)
        images = {vertex: set(map(int, ids)) for orbit, ids in orbits for vertex in orbit}
        assert pattern.support == min(map(len, images.values()))
        found[least] = {position: images[vertex] for position, vertex in enumerate(orders[0])}
    return found


def subsets(values, max_size):
    return [subset for size in range(max_size + 1) for subset in combinations(values, size)]


def occurrences(graph, max_size, *, is_induced, has_edge_labels):
    """Each connected subgraph: its nodes, and its edges as positions among them."""
    for nodes in subsets(graph, max_size)[1:]:
        edges = [
            (nodes.index(a), nodes.index(b), kind)
            for a, b, kind in graph.subgraph(nodes).edges(data="kind")
        ]
        if not has_edge_labels:
            edges = [edge[:2] for edge in edges]
        for used in [edges] if is_induced else subsets(edges, len(edges)):
            shape = nx.empty_graph(len(nodes))
            shape.add_edges_from(edge[:2] for edge in used)
            if nx.is_connected(shape):
                yield nodes, used


def brute_force(graph, max_size, **semantics):
    images = defaultdict(lambda: defaultdict(set))
    for nodes, edges in occurrences(graph, max_size, **semantics):
        labels = [graph.nodes[node]["label"] for node in nodes]
        least, orders = least_spelling(labels, arcs_of(edges, graph.is_directed()))
        for order in orders:
            for position, vertex in enumerate(order):
                images[least][position].add(nodes[vertex])
    return images


@pytest.mark.parametrize("is_directed", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_exact_mining_agrees_with_brute_force(seed, is_directed, monkeypatch):
    random = np.random.default_rng(seed)
    is_induced = seed % 2 == 0
    has_edge_labels = seed % 3 == 0
    max_size = 5 if is_induced else 4
    graph = nx.gnm_random_graph(9, 15 if is_induced else 12, seed=seed)
    if is_directed:
        graph = graph.to_directed()
        lower_first = [(a, b) for a, b in graph.edges if a < b and random.random() < 0.75]
        graph.remove_edges_from(edge[:: random.choice([1, -1])] for edge in lower_first)
    labels = random.integers(0, 1 + seed // 2 % 3, 9).tolist()
    nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
    nx.set_edge_attributes(graph, {edge: "xy"[random.integers(2)] for edge in graph.edges}, "kind")
    expected = brute_force(graph, max_size, is_induced=is_induced, has_edge_labels=has_edge_labels)
    for min_support, is_hard in ((1, False), (3, False), (2, True)):
        if is_hard:
            # So small a graph has no hard question and no hub, unless the limits are lowered.
            for name in ("_PLANNED_STEPS", "_HUB_DEGREE", "_PLANNED_HUB_DEGREE"):
                monkeypatch.setattr(matching, name, 2)
        found = rowkin.mine(
            nx.to_pandas_edgelist(graph),
            nodes=pd.DataFrame({"id": list(graph), "label": labels}),
            id="id",
            label="label",
            edge_label=has_edge_labels and "kind",
            directed=is_directed,
            min_support=min_support,
            max_size=max_size,
            non_induced=not is_induced,
            jobs=1,
        )
        frequent = {
            key: own for key, own in expected.items() if min(map(len, own.values())) >= min_support
        }
        assert images_of(found) == frequent
        assert len(found.patterns) == len(frequent)
        for pattern in found.patterns:
            for a, b in pattern.edges:
                assert graph.has_edge(int(pattern.example[a]), int(pattern.example[b]))


def shape(pattern):
    """The vertices, the edges and the highest degree, which tell small patterns apart."""
    degrees = np.bincount(np.ravel(pattern.edges).astype(int))
    return len(pattern.labels), len(pattern.edges), degrees.max(initial=0)


def test_a_grid_has_the_same_supports_under_any_numbering(random):
    edges = np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4)).edges)
    for numbers in (np.arange(16), random.permutation(16)):
        patterns = rowkin.mine(numbers[edges], min_support=1, max_size=4).patterns
        largest = {shape(each): each.support for each in patterns if len(each.labels) == 4}
        assert largest == {(4, 3, 2): 16, (4, 4, 2): 16, (4, 3, 3): 12}


def test_a_hub_is_matched_like_any_vertex():
    patterns = rowkin.mine(nx.wheel_graph(1_201), min_support=1, max_size=4).patterns
    shapes = {shape(pattern): pattern.support for pattern in patterns}
    assert shapes == {
        (1, 0, 0): 1_201,
        (2, 1, 1): 1_201,
        (3, 2, 2): 1_200,
        (3, 3, 2): 1_201,
        (4, 3, 2): 1_200,
        (4, 3, 3): 1,
        (4, 4, 3): 1,
        (4, 5, 3): 1_200,
    }
