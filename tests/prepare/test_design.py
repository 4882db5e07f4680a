import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rowkin.prepare.design import Design
from rowkin.prepare.features import Feature, Features

INFO = (
    Feature("kind", "kind", levels=("a", "b")),
    Feature("patchy", "patchy"),
    Feature("count", "count"),
    Feature("constant", "constant"),
)


@pytest.fixture
def design():
    values = np.array([[0, 1, 0, 7], [1, 3, 0, 7], [0, np.nan, 3, 7], [1, np.nan, 3, 7]])
    return Design.learn(Features(values, INFO), np.ones(4), logged=[2])


def test_each_kind_of_feature_gets_the_columns_worked_out_by_hand(design):
    new = np.array([[1, 4, 15, 1e9], [np.nan, np.nan, np.nan, 7], [0, 2, -5, 7]])
    expected = [[0, 1, 1, 0, 1.5, 0], [0, 0, 0, 1, 0, 0], [1, 0, 0, 0, -0.5, 0]]
    assert_allclose(design.dense(new), expected, atol=1e-12)
    assert_array_equal(design.sparse(new).toarray(), design.dense(new))
