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


def test_the_partial_dependence_of_a_line_has_its_slope(random):
    X = pd.DataFrame(random.normal(size=(500, 3)), columns=list("abc"))
    curve = rowkin.explain(lambda X: 2 * X["a"] + X["b"], X).partial_dependence("a")
    assert_allclose(np.diff(curve["value"]), 2 * np.diff(curve.index.astype(float)), atol=1e-4)


def test_the_interval_of_h_reaches_zero_where_only_three_columns_interact():
    def covers_zero(seed):
        X = pd.DataFrame(np.random.default_rng(seed).normal(size=(300, 3)), columns=list("abc"))
        pairs = rowkin.explain(lambda X: X.a + X.b + X.a * X.b * X.c, X, seed=seed).interactions
        is_pair = (pairs["first"] != "c") & (pairs["second"] != "c")
        return pairs["low"][is_pair].item() == 0

    assert sum(map(covers_zero, range(10))) >= 8
