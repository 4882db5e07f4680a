import numpy as np
import pytest
from numpy.testing import assert_allclose

from rowkin.prepare import (
    SMOTE,
)


def test_new_rows_lie_between_near_rows_of_their_class(random):
    X, y = random.random((400, 3)), np.arange(400) < 60
    smote = SMOTE(k_neighbors=3)
    new = smote.fit_resample(X, y)[0][400:]
    near, far = smote.parents_.T
    step = (new - X[near]) / (X[far] - X[near])
    assert_allclose(step, step[:, [0, 0, 0]], atol=1e-6)
    rank = (((X[:60, None] - X[:60]) / np.ptp(X, axis=0)) ** 2).sum(2).argsort().argsort()
    assert set(np.minimum(rank[near, far], rank[far, near])) == {1, 2, 3}
    assert_allclose(smote.corrected([[0.5, 0.5]], y), [[0.85, 0.15]])


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_seeds_it_and_moves_on(make, random):
    X, y = random.random((60, 2)), np.arange(60) < 15
    smote = SMOTE(random_state=make(1), n_jobs=-1)
    first, second = smote.fit_resample(X, y)[0], smote.fit_resample(X, y)[0]
    assert_allclose(SMOTE(random_state=make(1), n_jobs=-2).fit_resample(X, y)[0], first)
    assert not np.allclose(first, second)
    assert smote.get_feature_names_out().tolist() == ["x0", "x1"]
