import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import rowkin
from rowkin import DataError
from rowkin.data.examples import community
from rowkin.network.links.evaluation import average_precision, evaluate_links
from rowkin.network.links.features import FEATURE_GROUPS
from rowkin.network.links.inputs import Method
from rowkin.network.links.splits import holdout_split


def test_average_precision_matches_scikit_learn(random):
    is_edge = random.random(300) < 0.3
    scores = random.normal(is_edge).round(1)
    expected = average_precision_score(is_edge, scores)
    assert average_precision(scores, is_edge).value == pytest.approx(expected)


def test_no_pair_is_in_two_sets_and_no_negative_is_a_known_edge():
    graph = rowkin.read_graph(community(300)[1])
    method = Method(measures=FEATURE_GROUPS, classifier="glm", negatives=2, test_negatives=3)
    evaluation = evaluate_links(graph, method.settings(graph, None, seed=0, jobs=1), k=None)
    hidden = holdout_split(graph, seed=0, do_links_recur=False).keys
    holdout = evaluation.holdout
    trained = np.unique(evaluation.model.negatives)
    tested = np.append(holdout.uniform_negatives, holdout.hard_negatives)
    assert len(np.union1d(trained, tested)) == len(trained) + len(tested)
    assert not np.isin(tested, graph.keys).any()
    assert not np.isin(trained, np.setdiff1d(graph.keys, hidden)).any()
    # Training knows nothing of the hidden edges, so it draws some of them by chance.
    assert np.isin(trained, hidden).any()


def test_edges_all_of_one_time_cannot_be_parted():
    graph = rowkin.read_graph([(node, node + 1, 2020) for node in range(50)], time=3)
    with pytest.raises(DataError, match="Give `time` a finer column"):
        holdout_split(graph, seed=0, do_links_recur=False)
