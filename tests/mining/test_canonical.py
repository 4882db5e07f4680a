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
