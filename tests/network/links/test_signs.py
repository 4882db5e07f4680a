import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import rowkin
from rowkin.network.links.signs import SignFeatures


@pytest.fixture(scope="module")
def camps():
    """Two camps: friends within and foes across, so that no node's own record tells a sign."""
    random = np.random.default_rng(0)
    pairs = np.unique(np.sort(random.integers(0, 100, (900, 2)), axis=1), axis=0)
    edges = pd.DataFrame(random.permutation(pairs[pairs[:, 0] < pairs[:, 1]]), columns=["a", "b"])
    return edges.assign(sign=np.where((edges["a"] + edges["b"]) % 2, -1, 1))


@pytest.mark.parametrize("directed", [False, True])
def test_balance_is_the_square_of_the_signed_matrix(camps, directed):
    graph = rowkin.read_graph(camps, sign="sign", directed=directed)
    matrix = np.zeros((100, 100))
    matrix[camps["a"], camps["b"]] = matrix[camps["b"], camps["a"]] = camps["sign"]
    pairs = np.triu_indices(100, k=1)
    rules = SignFeatures(graph, is_large=False, jobs=1).rules(*map(graph.locate, pairs))
    assert_allclose(rules["balance"], (matrix @ matrix)[pairs])


def test_signs_are_predicted_and_every_reason_adds_up(camps):
    asked = camps[:60]
    found = rowkin.links(camps[50:], sign="sign", pairs=asked[["a", "b"]], top=1, jobs=1)
    assert ((found.pairs["p_positive"] > 0.5) == (asked["sign"] > 0)).mean() > 0.95
    assert found.pairs["p_positive"][50:].tolist() == (asked["sign"][50:] > 0).tolist()
    assert set(found.pairs["reason"][50:]) == {"linked already"}
    assert found.scores["sign_auc"].low > found.sign_rules["positive_shares"]["sign_auc"].high

    expected = {
        "score": found.pairs["score"][:50],
        "top": found.top["score"],
        "p_positive": [*found.pairs["p_positive"][:50], *found.top["p_positive"]],
    }
    for explained, scores in expected.items():
        shares = found.reasons[found.reasons["explains"] == explained].select_dtypes(float)
        assert_allclose(expit(shares.sum(axis=1)), scores)


def test_edges_of_one_sign_give_a_finding_and_no_probability(camps):
    found = rowkin.links(camps.assign(sign=1), sign="sign", pairs=[(0, 1)], classifier="bayes")
    assert "p_positive" not in found.pairs
    assert "one_sign" in [finding.kind for finding in found.findings]
