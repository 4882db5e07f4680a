from itertools import permutations

import networkx as nx
import numpy as np

from rowkin.mining.canonical import canonical


def test_forms_and_orbits_are_right_for_every_small_graph(random):
    for graph in nx.graph_atlas_g()[1:400]:
        matrix, order = nx.to_numpy_array(graph, dtype=np.int32), random.permutation(len(graph))
        form, places, orbits = canonical(matrix)
        assert (canonical(np.ascontiguousarray(matrix[order][:, order]))[0] == form).all()
        moves = {
            (a, b)
            for each in nx.isomorphism.GraphMatcher(graph, graph).isomorphisms_iter()
            for a, b in each.items()
        }
        assert moves == {
            (a, b) for a in graph for b in graph if orbits[places[a]] == orbits[places[b]]
        }


def test_directed_forms_and_orbits_agree_with_trying_every_order(random):
    for _ in range(300):
        size = random.integers(2, 6)
        matrix = random.choice(3, (size, size), p=random.dirichlet([2, 2, 0.3])).astype(np.int32)
        np.fill_diagonal(matrix, random.random(size) < 0.1)
        form, places, orbits = canonical(matrix)
        assert (form[np.ix_(places, places)] == matrix).all()
        moves = set()
        for order in permutations(range(size)):
            moved = form[np.ix_(order, order)]
            assert (canonical(moved)[0] == form).all()
            if (moved == form).all():
                moves |= set(enumerate(order))
        assert moves == {(a, b) for a, b in np.ndindex(size, size) if orbits[a] == orbits[b]}
