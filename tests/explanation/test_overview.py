import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin


def test_h_finds_a_planted_interaction_and_is_zero_for_a_sum(random):
    X = random.uniform(-1, 1, (600, 4))
    pairs = rowkin.explain(
        lambda X: X[:, 0] * X[:, 1] + X[:, 0] + np.exp(X[:, 2]) + X[:, 3] ** 3, X
    ).interactions
    assert {*pairs.iloc[0, :2]} == {"x0", "x1"}
    # The product has variance 1/9, and the pair's whole effect 1/9 + 1/3.
    assert pairs["h"][0] == pytest.approx(0.5, abs=0.08)
    assert pairs["h"][1:].max() < 1e-6


def test_permutation_importance_and_partial_dependence_match_their_formulas(random):
    X = pd.DataFrame(random.normal(size=(20_000, 3)), columns=list("abc"))

    def function(X):
        return 2 * X["a"] + X["b"]

    table = rowkin.permutation_importance(function, X, function(X) + random.normal(size=len(X)))
    assert_allclose(table["value"], [8, 2, 0], rtol=0.04)
    curve = rowkin.explain(function, X[:500]).partial_dependence("a")
    assert_allclose(np.diff(curve["value"]), 2 * np.diff(curve.index.astype(float)), atol=1e-4)


def test_a_category_of_many_levels_gets_one_modest_importance(random):
    table = pd.DataFrame({"x": random.normal(size=4_000), "shop": random.integers(0, 200, 4_000)})
    table["y"] = table["x"] + random.normal(size=4_000)
    study = rowkin.fit(table, "y", category="shop", models="boosted")
    for importance in (study.overview.importance, study.permutation):
        assert list(importance.index) == ["x", "shop"]
        assert importance["value"]["shop"] < 0.15 * importance["value"]["x"]
