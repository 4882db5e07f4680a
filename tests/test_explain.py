from itertools import combinations
from math import comb

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit, softmax
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rowkin
from rowkin import OptionError, models
from rowkin.data.examples import motor_portfolio
from rowkin.explanation.exact import of_trees
from rowkin.models.lightgbm_trees import flatten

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
    trees, _ = flatten([booster.model_to_string()], np.zeros(classes))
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


def test_an_outside_pipeline_is_explained_in_the_users_columns(patients):
    X = patients[["age", "smoker", "ward"]]
    columns = make_column_transformer(
        (OneHotEncoder(), ["smoker", "ward"]), remainder="passthrough"
    )
    model = make_pipeline(columns, LogisticRegression(max_iter=999)).fit(X, patients["outcome"])
    found = rowkin.explain(model, X, background=X[:50], y=patients["outcome"])
    assert_allclose(
        found.contributions["age"],
        model[-1].coef_[0, -1] * (X["age"] - X["age"][:50].mean()),
        atol=1e-6,
    )
    assert found.permutation.index[0] == "age"
    with pytest.raises(OptionError, match="background"):
        rowkin.explain(model, X[:1])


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


@pytest.fixture(scope="module")
def motor(tmp_path_factory):
    folder, policies = tmp_path_factory.mktemp("motor"), motor_portfolio(9_000).drop(columns="paid")
    rowkin.fit(
        policies[:6_000],
        "claims",
        exposure="years",
        models="glm,tables,forest,boosted,neural,blend",
        time="vehicle_age",
    ).save(folder / "model")
    policies[5_000:].to_csv(folder / "new.csv", index=False)
    return folder


@pytest.mark.parametrize(
    "use", ["baseline", "glm", "tables", "forest", "boosted", "neural", "blend"]
)
def test_every_model_adds_up_to_its_prediction_whatever_the_jobs(motor, use):
    rows = pd.read_csv(motor / "new.csv")[:400]
    found = rowkin.explain(motor / "model", rows, use=use, jobs=2).contributions.set_index(
        "policy_id"
    )
    assert_allclose(found.iloc[:, :-1].sum(axis=1), found["prediction"], atol=1e-12)
    assert_allclose(
        np.exp(found["prediction"]), rowkin.predict(motor / "model", rows, use=use)["prediction"]
    )
    assert_allclose(found["years"], np.log(rows["years"]))
    assert_array_equal(
        rowkin.explain(motor / "model", rows, use=use, jobs=1).contributions.iloc[:, 1:], found
    )


def test_the_command_shows_picked_rows_and_permutes_only_new_ones(motor, cli, results):
    ran = cli(
        "explain --out out --use blend --row 2 --id p0005009 --sentences",
        motor / "model",
        motor / "new.csv",
    )
    assert ran.status == 0
    assert [each["row"] for each in results("out")["shown"]] == [2, 9]
    assert pd.read_csv("out/sentences.csv")["sentence"][8] in ran.out
    assert {each["column"] for each in results("out")["permutation"][:3]} >= {"driver_age"}
    pd.read_csv(motor / "new.csv")[:900].to_csv("old.csv", index=False)
    assert cli("explain --out out --use glm", motor / "model", "old.csv").status == 0
    assert results("out")["permutation"] is None


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--use forrest", "Did you mean 'forest'"),
        ("--id nobody", "0 rows have"),
        ("--row 0", "count from 1"),
    ],
)
def test_bad_requests_are_refused(motor, cli, more, message):
    ran = cli(f"explain --out out {more}", motor / "model", motor / "new.csv")
    assert (ran.status, message in ran.err) == (2, True)


def test_a_missing_column_is_named_and_one_row_is_enough(motor, cli):
    rows = pd.read_csv(motor / "new.csv")[:1]
    rows.to_csv("one.csv", index=False)
    rows.drop(columns="fuel").to_csv("short.csv", index=False)
    assert "'fuel'" in cli("explain --out out", motor / "model", "short.csv").err
    assert cli("explain --out out --use blend", motor / "model", "one.csv").status == 0


def test_classes_get_log_odds_or_a_row_each_and_convert_to_shap(patients):
    study = rowkin.fit(patients, "outcome", models="glm")
    found = study.explain(patients)
    assert_allclose(found.contributions["prediction"], logit(study.predict(patients)["p_ill"]))
    study = rowkin.fit(patients, "ward", models="forest")
    found = study.explain(patients)
    links = found.contributions["prediction"].to_numpy().reshape(-1, 3)
    assert_allclose(softmax(links, 1), study.predict(patients).iloc[:, 2:])
    assert list(found.contributions["class"][:3]) == ["Café", "North", "South"]
    assert "Every row's contributions" in rowkin.report(found).figures


@pytest.mark.filterwarnings("ignore")
def test_the_conversion_to_shap_keeps_the_sum(patients):
    model = models.BoostedClassifier().fit(patients[INPUTS], patients["outcome"])
    theirs = rowkin.explain(model, patients).to_shap()
    assert_allclose(theirs.values.sum(1) + theirs.base_values, model.predict_link(patients)[:, 0])


def test_a_category_of_many_levels_gets_one_modest_importance(random):
    table = pd.DataFrame({"x": random.normal(size=4_000), "shop": random.integers(0, 200, 4_000)})
    table["y"] = table["x"] + random.normal(size=4_000)
    study = rowkin.fit(table, "y", category="shop", models="boosted")
    for importance in (study.overview.importance, study.permutation):
        assert list(importance.index) == ["x", "shop"]
        assert importance["value"]["shop"] < 0.15 * importance["value"]["x"]
