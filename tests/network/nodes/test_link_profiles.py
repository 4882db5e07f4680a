import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from rowkin.data.networks.graphs import Graph
from rowkin.network.nodes.link_profiles import LinkProfiles

N_NODES = 150
EVERY_NODE = np.arange(N_NODES)


@pytest.fixture
def case(random):
    """Weighted arcs, and their tf-idf by hand. The last node points nowhere."""
    ids = pd.Index(EVERY_NODE.astype(str))
    source, target = random.integers(0, [[N_NODES - 1], [N_NODES]], (2, 2_000))
    graph = Graph.of_pairs(ids, source, target, random.uniform(1, 3, 2_000), directed=True)
    matrix = graph.out_links.matrix.toarray()
    rows = matrix * np.log1p(N_NODES / np.count_nonzero(matrix, axis=0))
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return LinkProfiles(graph.out_links), rows, random.integers(0, 2, N_NODES)


def test_the_regression_is_a_weighted_ridge_on_the_rows(case, visible, random):
    profiles, rows, label = case
    labels = visible(label, EVERY_NODE % 3 > 0, random.uniform(0.5, 1.5, N_NODES))
    known = labels.nodes
    ridge = Ridge(alpha=1, fit_intercept=False)
    ridge.fit(rows[known], labels.deviations[known, 0], labels.volume[known])
    found = profiles.by_regression(labels, EVERY_NODE)
    assert_allclose(found[:, 0], ridge.predict(rows), atol=1e-3)


def test_the_nearest_are_those_of_brute_force_and_never_the_node_itself(case, visible):
    profiles, rows, label = case
    labels = visible(label, EVERY_NODE % 3 > 0)
    similarity = rows @ rows.T * (1 - np.eye(N_NODES)) * labels.volume
    highest = similarity.max(axis=1)
    weights = (similarity[:-1] / highest[:-1, None]) ** 32
    expected = highest[:-1] * (weights @ labels.deviations[:, 0]) / weights.sum(axis=1)
    assert_allclose(profiles.among_nearest(labels, EVERY_NODE)[:, 0], [*expected, 0], atol=1e-4)
