from collections import defaultdict
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import rowkin


def spelling(labels, edges, order):
    """A pattern with its vertices in some order. An edge may have a label after its ends."""
    position = np.argsort(order).tolist()
    moved = [(*sorted((position[a], position[b])), *label) for a, b, *label in edges]
    return tuple(labels[vertex] for vertex in order), tuple(sorted(moved))


def least_spelling(labels, edges):
    return min(spelling(labels, edges, order) for order in permutations(range(len(labels))))


def supports(mining):
    found = {}
    for pattern in mining.patterns:
        edges = [
            (*edge, *pattern.edge_labels[at : at + 1]) for at, edge in enumerate(pattern.edges)
        ]
        found[least_spelling(pattern.labels, edges)] = pattern.support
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
        for order in permutations(range(len(nodes))):
            for position, vertex in enumerate(order):
                images[spelling(labels, edges, order)][position].add(nodes[vertex])
    return {least_spelling(*key): min(map(len, own.values())) for key, own in images.items()}


@pytest.mark.parametrize("seed", range(12))
def test_exact_mining_agrees_with_brute_force(seed):
    random = np.random.default_rng(seed)
    is_induced = seed % 2 == 0
    has_edge_labels = seed % 3 == 0
    max_size = 5 if is_induced else 4
    graph = nx.gnm_random_graph(9, 15 if is_induced else 12, seed=seed)
    labels = random.integers(0, 1 + seed % 4, 9).tolist()
    nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
    nx.set_edge_attributes(graph, {edge: "xy"[random.integers(2)] for edge in graph.edges}, "kind")
    expected = brute_force(graph, max_size, is_induced=is_induced, has_edge_labels=has_edge_labels)
    for min_support in (1, 3):
        found = rowkin.mine(
            nx.to_pandas_edgelist(graph),
            nodes=pd.DataFrame({"id": list(graph), "label": labels}),
            id="id",
            label="label",
            edge_label=has_edge_labels and "kind",
            min_support=min_support,
            max_size=max_size,
            non_induced=not is_induced,
        )
        frequent = {key: support for key, support in expected.items() if support >= min_support}
        assert supports(found) == frequent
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
