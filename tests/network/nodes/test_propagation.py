import networkx as nx
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from rowkin.network import correct_and_smooth, propagate_labels


def test_propagation_solves_its_equation():
    graph = nx.karate_club_graph()
    matrix = nx.to_numpy_array(graph, weight=None)
    normalised = matrix / np.sqrt(np.outer(matrix.sum(axis=0), matrix.sum(axis=0)))
    exact = np.linalg.solve(np.eye(34) - 0.9 * normalised, np.eye(34)[:, [0, 33]])[1:-1]
    found = propagate_labels(graph, {0: "a", 33: "b"})
    assert_allclose(found.probabilities, exact / exact.sum(axis=1, keepdims=True), atol=1e-4)


def test_a_node_that_no_label_reaches_gets_the_shares_of_the_classes(club):
    found = propagate_labels(club, {0: "a", 1: "a", 2: "a", 33: "b"})
    assert_allclose(found.probabilities.loc["34"], [0.75, 0.25])


def test_smoothing_helps_a_weak_model(adoption):
    friendships, people = adoption
    weak = pd.DataFrame({"yes": 0.7 - people["age"] / 200, "no": 0.3 + people["age"] / 200})
    truth = people["adopted"][300:] == "yes"
    found = correct_and_smooth(friendships, people["adopted"][:300], weak)
    smoothed = found.probabilities["yes"].reindex(truth.index, fill_value=0.5)
    assert roc_auc_score(truth, smoothed) > roc_auc_score(truth, weak["yes"][300:]) + 0.05
