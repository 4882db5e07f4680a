from itertools import combinations
from math import comb

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import models
from rowkin.explanation.exact import of_trees
from rowkin.models.trees.model_text import parse_trees

INPUTS = ["age", "dose", "smoker", "ward", "seen"]


def brute_force(function, row, background):
    """Shapley's formula, coalition by coalition."""
    names, values = list(background), dict.fromkeys(background, 0.0)

    def worth(coalition):
        return function(background.assign(**{name: row[name] for name in coalition})).mean(0)

    for name in names:
        for size in range(len(names)):
            for rest in combinations([each for each in names if each != name], size):
                values[name] += (
                    (worth((*rest, name)) - worth(rest)) / len(names) / comb(len(names) - 1, size)
                )
    return np.array(list(values.values()))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [
        models.GLMClassifier(),
        models.RatingTablesClassifier(forced_pairs=["age:ward"]),
        models.NeuralClassifier(members=2, epochs=8),
        models.NeuralClassifier(
            members=1, epochs=8, encoding="one_hot", activation="tanh", layers=(6,)
        ),
    ],
    ids=["glm", "tables", "neural", "one_hot"],
)
def test_values_match_brute_force(model, patients):
    X = patients[INPUTS]
    patients.loc[(X["age"] > 65) & (X["ward"] == "South"), "outcome"] = "well"
    model.fit(X, patients["outcome"])
    found = rowkin.explain(model, X.iloc[:3], background=X.iloc[10:22])
    assert found.errors is None
    expected = brute_force(model.predict_link, X.iloc[2], X.iloc[10:22])
    assert_allclose(found.contributions[INPUTS].iloc[2], expected[:, 0], atol=1e-5)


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


def test_sampled_values_add_up_and_miss_by_their_standard_errors(random):
    X = pd.DataFrame(random.normal(size=(150, 6)), columns=list("abcdef"))

    def function(X):
        return np.tanh(X["a"] * X["b"] + X["c"]) + X["d"] ** 2 * X["e"]

    exact, runs = (
        rowkin.explain(function, X, exact=True),
        [rowkin.explain(function, X, exact=False, seed=seed) for seed in range(8)],
    )
    found, errors = (
        pd.concat(run.contributions for run in runs),
        pd.concat(run.errors for run in runs),
    )
    assert_allclose(found.iloc[:, :-1].sum(axis=1), np.tile(function(X), 8), atol=1e-12)
    miss = found - exact.contributions.loc[found.index]
    assert_allclose(miss[list("abcde")].std(), (errors[list("abcde")] ** 2).mean() ** 0.5, rtol=0.3)
    assert not found["f"].any()
    assert not exact.contributions["f"].any()
