import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rowkin.models.trees.model_text import parse_trees


@pytest.mark.parametrize("classes", [1, 3])
def test_flat_trees_predict_as_lightgbm_does(classes, random):
    X = np.column_stack([random.normal(size=(2000, 2)), random.integers(0, 70, 2000)])
    y = (X[:, 0] > 0) * 1 + (X[:, 2] % 3 == 0)
    X[random.random(2000) < 0.2, 0] = np.nan
    options = {
        "objective": "multiclass" if classes > 1 else "l2",
        "num_class": classes,
        "verbosity": -1,
        "min_data_per_group": 5,
        "num_threads": 1,
    }
    booster = lightgbm.train(options, lightgbm.Dataset(X, y, categorical_feature=[2]), 15)
    X[random.random(X.shape) < 0.1] = np.nan
    X[:5, 2] = 500
    trees = parse_trees([booster.model_to_string()], np.zeros(classes)).trees
    assert_allclose(
        trees.linear_predictor(X), booster.predict(X, raw_score=True).reshape(2000, -1), atol=1e-12
    )
