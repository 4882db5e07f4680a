import pickle
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import logit

import rowkin
from rowkin import models
from rowkin.predictors.fitted import Bag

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


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_bag_is_explained_as_the_mean_of_members_with_different_encoders(patients):
    study = rowkin.fit(patients, "outcome", models="glm")
    trees = rowkin.fit(patients[:200].drop(columns="age"), "outcome", models="boosted")
    without_a_ward = patients[patients["ward"] != "North"].drop(columns=["dose", "seen"])
    briefly = {"neural": {"members": 1, "epochs": 4}}
    neural = rowkin.fit(without_a_ward, "outcome", models="neural", options=briefly, seeds=1)
    members = {
        "a": study.model.models["glm"],
        "b": trees.model.models["boosted"],
        "c": neural.model.models["neural"],
    }
    bag = Bag(tuple(members.values()))
    model = structs.replace(study.model, models={**study.model.models, **members, "bag": bag})
    rows = patients[:40]

    explanation = rowkin.explain(model, rows, use="bag", exact=False)
    found = explanation.contributions.set_index("patient")
    assert_allclose(found.iloc[:, :-1].sum(axis=1), found["prediction"], atol=1e-12)
    assert_allclose(found["prediction"], logit(rowkin.predict(model, rows, use="bag")["p_ill"]))
    alone = [rowkin.explain(model, rows, use=name, exact=False).contributions for name in members]
    mean = pd.concat(alone).fillna(0).groupby("patient").mean()
    assert_frame_equal(found, mean.loc[found.index, found.columns])
    assert "Partial dependence: age" in rowkin.report(explanation).figures
    assert pickle.loads(pickle.dumps(explanation)).sentence(1) == explanation.sentence(1)
