import inspect
import pickle
import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import d2_tweedie_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from rowkin import DataError, OptionError, models
from rowkin.data.examples import motor_portfolio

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
@pytest.mark.slow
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
    # Weights count only beside each other, so a penalty means the same where their mean is 1.
    years = years / years.mean()
    model = models.GLMRegressor(family="poisson", penalty=1)
    offset = clone(model).fit(X, claims, exposure=years).predict(X)
    assert_allclose(clone(model).fit(X, claims / years, years).predict(X), offset, rtol=1e-6)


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


@pytest.fixture(scope="module")
def small():
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 3))
    return X, X[:, 0] + random.normal(size=150)


def fitted_outputs(model, small):
    X, y = small
    return model.fit(X, y if is_regressor(model) else y > 0).predict_link(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", ALL, ids=names)
def test_negative_jobs_and_a_random_state_survive_cloning_and_pickling(model, small):
    model = clone(model).set_params(random_state=np.random.RandomState(1), n_jobs=-1)
    copy = pickle.loads(pickle.dumps(clone(model))).set_params(n_jobs=-2)
    filters = list(warnings.filters)
    assert_array_equal(fitted_outputs(model, small), fitted_outputs(copy, small))
    assert warnings.filters == filters


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_moves_on_with_each_fit_but_not_inside_a_blend(make, small):
    forest = models.ForestRegressor(trees=5, random_state=make(1))
    blend = models.BlendRegressor(models=[forest, "baseline"])
    assert_array_equal(fitted_outputs(blend, small), fitted_outputs(blend, small))
    assert not np.allclose(fitted_outputs(forest, small), fitted_outputs(forest, small))
    with pytest.raises(OptionError, match="random_state must be"):
        fitted_outputs(forest.set_params(random_state="one"), small)


@pytest.mark.parametrize(
    ("family", "power"),
    [("gaussian", 0), ("poisson", 1), ("negative_binomial", 1), ("tweedie", 1.5), ("gamma", 2)],
)
def test_score_with_an_exposure_is_the_share_of_deviance_explained(family, power, motor):
    X, claims, years = motor
    y = claims + (family == "gamma")
    weight = 1 + np.arange(len(y)) % 3
    model = models.GLMRegressor(family=family).fit(X, y, exposure=years)
    expected = d2_tweedie_score(
        y / years, model.predict(X), sample_weight=weight * years, power=power
    )
    assert model.score(X, y, weight, exposure=years) == pytest.approx(expected)


def test_score_without_an_exposure_is_r_squared_and_warns_if_one_was_forgotten(motor):
    X, claims, years = motor
    model = models.GLMRegressor(family="poisson").fit(X, claims)
    assert model.score(X, claims, years) == r2_score(claims, model.predict(X), sample_weight=years)
    with pytest.warns(UserWarning, match="fitted with an exposure"):
        model.fit(X, claims, exposure=years).score(X, claims)


def test_routing_takes_the_exposure_through_a_pipeline_a_search_and_cross_validation(motor):
    X, claims, years = motor
    model = models.GLMRegressor(penalty=1)
    by_hand = [
        clone(model)
        .fit(X.iloc[train], claims[train], exposure=years[train])
        .score(X.iloc[held], claims[held], exposure=years[held])
        for train, held in KFold(2).split(X)
    ]
    pipeline = Pipeline([("same", FunctionTransformer()), ("glm", model)])
    with config_context(enable_metadata_routing=True):
        scores = cross_val_score(pipeline, X, claims, cv=2, params={"exposure": years})
        search = GridSearchCV(pipeline, {"glm__penalty": [1]}, cv=2).fit(X, claims, exposure=years)
        total = search.best_estimator_.predict(X, exposure=years).sum()
    assert_allclose(scores, by_hand)
    assert search.best_score_ == pytest.approx(np.mean(by_hand))
    assert total == pytest.approx(claims.sum())


def test_a_blend_takes_the_family_of_a_member_and_refuses_two(small):
    X, y = small
    members = [models.GLMRegressor(family="gamma"), "baseline"]
    assert models.BlendRegressor(models=members).fit(X, np.exp(y)).family_.name == "gamma"
    with pytest.raises(OptionError, match="'poisson' and 'gamma'"):
        models.BlendRegressor(models=members, family="poisson").fit(X, np.exp(y))


@pytest.mark.parametrize("model", ALL, ids=names)
def test_help_describes_each_option_once(model):
    described = re.findall(r"^(\w+(?:, \w+)*)\n {4}", inspect.getdoc(model), re.MULTILINE)
    options = [name for entry in described for name in entry.split(", ") if name[-1] != "_"]
    assert sorted(options) == sorted(model.get_params(deep=False))


def test_help_gives_the_formula_and_source_of_the_model():
    assert "sum(w[m] * f[m](x))" in models.BlendClassifier.__doc__
    assert "References\n----------\nBreiman" in models.BlendClassifier.__doc__
