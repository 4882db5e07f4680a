import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rowkin import OptionError
from rowkin.network import similarity, top_links
from rowkin.network.links.measures import LOCAL_MEASURES, MEASURES


def test_measures_match_networkx_and_matrix_powers(club):
    pairs = np.array([(a, b) for a in club for b in club if a != b])
    found = similarity(club, pairs, MEASURES, length=5)
    for name, theirs in (
        ("jaccard", nx.jaccard_coefficient),
        ("adamic_adar", nx.adamic_adar_index),
        ("resource_allocation", nx.resource_allocation_index),
        ("preferential_attachment", nx.preferential_attachment),
    ):
        assert_allclose(found[name], [score for *_, score in theirs(club, pairs.tolist())])
    matrix = nx.to_numpy_array(club, weight=None)
    walk, power = matrix / np.maximum(matrix.sum(1, keepdims=True), 1), np.linalg.matrix_power
    katz = sum(power(matrix * 0.5 / np.linalg.eigvalsh(matrix)[-1], k) for k in range(1, 6))
    rooted = sum(0.15 * power(0.85 * walk, k) for k in range(1, 6))
    for name, theirs in (
        ("common_neighbours", matrix @ matrix),
        ("katz", katz),
        ("rooted_pagerank", (rooted + rooted.T) / 2),
    ):
        assert_allclose(found[name], theirs[tuple(pairs.T)], rtol=1e-4)
    assert_array_equal(
        similarity(nx.to_scipy_sparse_array(club), pairs.astype(str)), found[list(LOCAL_MEASURES)]
    )
    assert not similarity(club, [(0, "stranger"), (35, 35 + 99)], MEASURES).any(axis=None)


@pytest.mark.parametrize("measure", [*LOCAL_MEASURES, "katz"])
def test_top_lists_match_scoring_every_pair(club, measure):
    pairs = pd.DataFrame([(a, b) for a in club for b in nx.non_neighbors(club, a)])
    expected = similarity(club, pairs, measure)[measure].groupby(pairs[0]).nlargest(4)
    found = top_links(club, 4, measure).astype({"source": int}).sort_values(["source", "rank"])
    assert_allclose(found["score"], expected, rtol=1e-5)


def test_a_length_is_refused_where_no_measure_walks(club):
    with pytest.raises(OptionError, match="`length` applies only to katz"):
        similarity(club, [(0, 1)], "jaccard", length=3)
