import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.model_selection import train_test_split

from rowkin.data.examples import community
from rowkin.network import classify_nodes, correct_and_smooth, propagate_labels
from rowkin.runtime.seeding import generator

PEOPLE, EDGES = community(700)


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


def test_propagation_solves_its_equation_and_smoothing_helps_a_weak_model():
    graph = nx.karate_club_graph()
    matrix = nx.to_numpy_array(graph, weight=None)
    exact = np.linalg.solve(
        np.eye(34) - 0.9 * matrix / np.sqrt(np.outer(matrix.sum(0), matrix.sum(0))),
        np.eye(34)[:, [0, 33]],
    )[1:-1]
    assert_allclose(
        propagate_labels(graph, {0: "a", 33: "b"}).probabilities,
        exact / exact.sum(1, keepdims=True),
        atol=1e-4,
    )
    labels = PEOPLE.set_index("person").dropna()
    weak = pd.DataFrame({"yes": 0.7 - labels["age"] / 200, "no": 0.3 + labels["age"] / 200})
    truth = labels["adopted"][300:] == "yes"
    results = [correct_and_smooth(EDGES, labels["adopted"][:300], weak)]
    results += [
        classify_nodes(
            EDGES,
            labels["adopted"][:300],
            attributes=PEOPLE.set_index("person")[["age"]],
            pooling=each,
        )
        for each in ("mean", "sum", "mode")
    ]
    for found in results:
        assert (
            roc_auc_score(truth, found.probabilities["yes"].reindex(truth.index, fill_value=0.5))
            > roc_auc_score(truth, weak["yes"][300:]) + 0.05
        )


def test_the_textbook_rule_gives_its_published_figures(shared):
    mature = pd.read_csv(shared / "twitch/musae_DE_target.csv", index_col="new_id")["mature"]
    known, hidden = train_test_split(mature, test_size=0.5, random_state=42)
    found = classify_nodes(
        shared / "twitch/musae_DE_edges.csv",
        known,
        local=lambda seen: seen[True] >= 4,
        pooling="count",
    )
    called = found.labels[hidden.index.astype(str)]
    assert (accuracy_score(hidden, called), f1_score(hidden, called)) == pytest.approx(
        (0.6390819, 0.7404603)
    )
