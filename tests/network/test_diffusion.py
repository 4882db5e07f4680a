import networkx as nx
import numpy as np
from numpy.testing import assert_allclose

import rowkin
from rowkin.network.diffusion import neighbour_mean, spectrum


def test_a_neighbour_mean_follows_the_weights_and_is_zero_for_an_isolated_node():
    network = nx.Graph([(0, 1, {"weight": 3}), (0, 2, {"weight": 1})])
    network.add_node(3)
    graph = rowkin.read_graph(network, weight="weight")
    means = neighbour_mean(graph, np.array([[1.0], [10.0], [2.0], [7.0]]))
    assert_allclose(means[:, 0], [8, 1, 1, 0])


def test_subspace_iteration_finds_the_leading_eigenpairs():
    network = nx.planted_partition_graph(3, 130, 0.2, 0.01, seed=0)
    matrix = nx.to_numpy_array(network)
    regularised = matrix.sum(axis=0) + matrix.sum(axis=0).mean()
    matrix /= np.sqrt(np.outer(regularised, regularised))
    values, vectors = spectrum(rowkin.read_graph(network), rank=3, steps=12)
    assert_allclose(values, np.linalg.eigvalsh(matrix)[::-1][:3], rtol=1e-4)
    assert_allclose(matrix @ vectors, vectors * values, atol=1e-3)
    assert_allclose(np.mean(vectors**2, axis=0), 1, rtol=1e-3)
