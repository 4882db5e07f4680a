import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from rowkin import DataError, models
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
