import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from rowkin import DataError, models
from rowkin.data.examples import motor_portfolio
from rowkin.models.lightgbm_trees import flatten

QUICK = {
    "Forest": {"trees": 10},
    "Neural": {"members": 1, "layers": (8,), "epochs": 40, "learning_rate": 0.03},
    "Blend": {"models": ("glm", "baseline")},
    "Boosted": {"learning_rate": 0.3},
}


def quick(name):
    options = next((each for key, each in QUICK.items() if name.startswith(key)), {})
    return getattr(models, name)(**options)


ALL = [quick(name) for name in models.__all__]
REGRESSORS = [model for model in ALL if hasattr(model, "family")]


def names(model):
    return type(model).__name__


@pytest.fixture(scope="module")
def motor():
    policies = motor_portfolio(6_000).dropna()
    X = policies.drop(columns=["policy_id", "years", "paid", "claims"])
    return X, policies["claims"].to_numpy(float), policies["years"].to_numpy()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(ALL)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", REGRESSORS, ids=names)
def test_counts_balance_take_exposure_once_and_ignore_the_batch(model, motor):
    X, claims, years = motor
    model = clone(model).fit(X, claims, exposure=years)
    expected = model.predict(X, exposure=years)
    assert expected.sum() == pytest.approx(claims.sum(), rel=1e-9)
    assert_allclose(model.predict(X) * years, expected)
    for rows in ([17], [5, 3, 4000]):
        assert_allclose(
            model.predict(X.iloc[rows], exposure=years[rows]), expected[rows], rtol=1e-12
        )


def test_few_boosting_rounds_still_balance_and_say_that_they_were_too_few(motor):
    X, claims, years = motor
    with pytest.warns(ConvergenceWarning):
        model = models.BoostedRegressor(rounds=3).fit(X, claims, exposure=years)
    assert model.predict(X, exposure=years).sum() == pytest.approx(claims.sum())


def test_offset_and_weighted_rate_agree(motor):
    X, claims, years = motor
    model = models.GLMRegressor(family="poisson", penalty=1)
    offset = clone(model).fit(X, claims, exposure=years).predict(X)
    assert_allclose(clone(model).fit(X, claims / years, years).predict(X), offset, rtol=1e-6)


@pytest.mark.parametrize("family", ["poisson", "gamma", "gaussian", "binomial"])
def test_unpenalised_glm_matches_statsmodels(family, random):
    X = pd.DataFrame(
        {"x": random.normal(size=800), "kind": random.choice(["a", "b"], 800, p=[0.7, 0.3])}
    )
    design = np.column_stack([np.ones(800), X["x"], X["kind"] == "b"])
    mean = np.exp(design @ [0.2, 0.4, -0.5])
    y, theirs = {
        "poisson": (random.binomial(10, mean / (10 + mean)), sm.families.Poisson()),
        "gamma": (random.gamma(3, mean), sm.families.Gamma(sm.families.links.Log())),
        "gaussian": (random.normal(mean), sm.families.Gaussian()),
        "binomial": (random.binomial(1, mean / (1 + mean)), sm.families.Binomial()),
    }[family]
    model = (
        models.GLMClassifier(penalty=1e-6)
        if family == "binomial"
        else models.GLMRegressor(family=family, penalty=1e-6)
    )
    effects = model.fit(X, y).tables_["effects"].set_index("level").loc[["+1", "b"]]
    expected = sm.GLM(y, design, family=theirs).fit()
    assert_allclose(effects["effect"], expected.params[1:], atol=1e-4)
    assert_allclose(effects[["low", "high"]], expected.conf_int()[1:], atol=2e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", REGRESSORS, ids=names)
def test_huge_units_change_nothing_that_matters(model, random):
    X = random.normal(size=(400, 2))
    y = X[:, 0] + 0.3 * random.normal(size=400)
    huge = X * [1e12, 1e-9] + [1e13, 0]
    score = clone(model).fit(huge, 1e9 * y).score(huge, 1e9 * y)
    assert score == pytest.approx(clone(model).fit(X, y).score(X, y), abs=0.03)


def test_negative_count_is_refused_by_row():
    with pytest.raises(DataError, match=r"Row 3 .*negative"):
        models.GLMRegressor().fit([[1], [2], [3]], [0, 1, -1], exposure=[1, 1, 1])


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
    trees, _ = flatten([booster.model_to_string()], np.zeros(classes))
    assert_allclose(trees.link(X), booster.predict(X, raw_score=True).reshape(2000, -1), atol=1e-12)


def test_early_stopping_restores_the_best_epoch(random):
    X = random.normal(size=(300, 8))
    y = X[:, 0] + 2 * random.normal(size=300)
    stopped = models.NeuralRegressor(members=2, min_gain=0).fit(X, y)
    best = stopped.curve_["validation"].idxmin()
    assert stopped.curve_.index[-1] == best + 10
    with pytest.warns(ConvergenceWarning):
        cut_short = models.NeuralRegressor(members=2, min_gain=0, epochs=best).fit(X, y)
    assert_array_equal(stopped.predict(X), cut_short.predict(X))


@pytest.mark.parametrize(
    "options", [{"dropout": 0.25}, {"batch_norm": True}, {"batch_size": "full", "epochs": 150}]
)
def test_the_classic_recipe_learns(options, random):
    X = random.normal(size=(1500, 3))
    y = np.abs(X[:, 0]) + X[:, 1]
    recipe = {
        "layers": (24, 24),
        "activation": "elu",
        "encoding": "one_hot",
        "members": 1,
        "epochs": 25,
        "patience": None,
        "averaging": False,
    }
    assert models.NeuralRegressor(**recipe | options).fit(X, y).score(X, y) > 0.9


def test_network_finds_a_jagged_whole_number(random):
    level = random.integers(0, 60, 12_000)
    rate = np.where(level % 7 == 3, 1.5, 0.3)
    model = models.NeuralRegressor(family="poisson", members=2).fit(
        level[:, None], random.poisson(rate)
    )
    assert_allclose(model.predict([[30], [31], [32]]), [0.3, 1.5, 0.3], rtol=0.3)


def test_folds_share_one_compilation(motor):
    from rowkin.models.network_steps import run_steps

    X, claims, years = motor
    model = models.NeuralRegressor(members=2, epochs=2, patience=None)
    model.fit(X[:5000], claims[:5000], exposure=years[:5000])
    compiled = run_steps._cache_size()
    model.fit(X[400:], claims[400:], exposure=years[400:])
    assert run_steps._cache_size() == compiled
