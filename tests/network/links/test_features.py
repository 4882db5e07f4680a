import numpy as np
from numpy.testing import assert_allclose

import rowkin
from rowkin.network.links.features import FEATURE_GROUPS, PairFeatures


def test_features_are_finite_and_ignore_the_order_of_a_pair(club, random):
    graph = rowkin.read_graph(club, weight="weight")
    attributes = random.normal(size=(len(graph), 3))
    features = PairFeatures(
        graph=graph, groups=FEATURE_GROUPS, walk_length=5, attributes=attributes
    )
    first, second = np.triu_indices(34, k=1)
    assert_allclose(features.of(first, second).values, features.of(second, first).values, atol=1e-4)
    assert np.isfinite(features.of(np.array([34, 35]), np.array([0, 34])).values).all()
