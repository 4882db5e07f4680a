import networkx as nx
import numpy as np
from sklearn.metrics import roc_auc_score

import rowkin
from rowkin.network.nodes.implication import Implication

GRAPH = rowkin.read_graph(nx.random_regular_graph(4, 1_500, seed=0))


def test_a_count_of_smoking_friends_gives_the_smokers_away(visible, random):
    smokes = (random.random(len(GRAPH)) < 0.3).astype(float)
    is_known = random.random(len(GRAPH)) < 0.5
    labels = visible(smokes, is_known)
    has_answered = random.random(len(GRAPH)) < 0.6
    answer = np.where(has_answered, GRAPH.matrix @ smokes, -1)
    implication = Implication(GRAPH, np.column_stack([answer, random.normal(size=len(GRAPH))]))
    assert implication.is_telling(labels)

    hidden = np.flatnonzero(~is_known)
    one_step = GRAPH.matrix @ np.where(has_answered, answer - 1.2, 0)
    auc = roc_auc_score(smokes[hidden], implication.deviations(labels, hidden))
    assert auc > roc_auc_score(smokes[hidden], one_step[hidden]) + 0.05


def test_noise_tells_nothing(visible, random):
    for share_known in (0.1, 0.3, 0.9):
        labels = visible(random.integers(0, 2, len(GRAPH)), random.random(len(GRAPH)) < share_known)
        assert not Implication(GRAPH, random.normal(size=(len(GRAPH), 5))).is_telling(labels)
