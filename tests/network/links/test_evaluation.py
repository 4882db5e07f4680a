import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import rowkin
from rowkin import DataError
from rowkin.data.examples import community
from rowkin.network.links.evaluation import average_precision, evaluate_links, hidden_edges
from rowkin.network.links.features import FEATURE_GROUPS
from rowkin.network.links.model import LinkSettings


def test_average_precision_matches_scikit_learn(random):
    is_edge = random.random(300) < 0.3
    scores = random.normal(is_edge).round(1)
    expected = average_precision_score(is_edge, scores)
    assert average_precision(scores, is_edge).value == pytest.approx(expected)


def test_no_pair_is_in_two_sets_and_no_negative_is_a_known_edge():
    graph = rowkin.read_graph(community(300)[1])
    settings = LinkSettings(
        feature_groups=FEATURE_GROUPS,
        classifier="glm",
        negatives=2,
        test_negatives=3,
        walk_length=4,
        attributes=None,
        seed=0,
        jobs=1,
    )
    evaluation = evaluate_links(graph, settings, k=5)
    holdout = evaluation.holdout
    trained = evaluation.model.negatives
    tested = np.append(holdout.uniform_negatives, holdout.hard_negatives)
    assert len(np.union1d(trained, tested)) == len(trained) + len(tested)
    assert not np.isin(tested, graph.keys).any()
    assert not np.isin(trained, np.setdiff1d(graph.keys, holdout.hidden)).any()
    # Training knows nothing of the hidden edges, so it draws some of them by chance.
    assert np.isin(trained, holdout.hidden).any()


def test_edges_all_of_one_time_cannot_be_parted():
    graph = rowkin.read_graph([(node, node + 1, 2020) for node in range(50)], time=3)
    with pytest.raises(DataError, match="Give `time` a finer column"):
        hidden_edges(graph, seed=0)
