import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rowkin.explanation.exact import of_trees
from rowkin.models.trees.model_text import parse_trees


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classes", [1, 3])
def test_trees_match_shap_with_categories_and_gaps(classes, random):
    import shap

    X = random.normal(size=(1_500, 14))
    X[:, 0] = random.integers(0, 40, len(X))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + np.abs(X[:, 3:]).sum(1)
    X[random.random(X.shape) < 0.1] = np.nan
    options = {"num_leaves": 120, "min_data_in_leaf": 3, "min_data_per_group": 5, "verbosity": -1}
    if classes > 1:
        options, y = options | {"objective": "multiclass", "num_class": 3}, y.astype(int) % 3
    booster = lightgbm.train(options, lightgbm.Dataset(X, y, categorical_feature=[0]), 8)
    trees = parse_trees([booster.model_to_string()], np.zeros(classes)).trees
    shares = np.zeros((200, 14, classes))
    base = of_trees(trees, X[:200], np.arange(14), shares)
    theirs = shap.TreeExplainer(booster)
    assert_allclose(shares, theirs.shap_values(X[:200]).reshape(shares.shape), atol=1e-9)
    assert_allclose(base, theirs.expected_value, atol=1e-9)
