import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from rowkin import models
from rowkin.data.examples import motor_portfolio


@pytest.fixture(scope="module")
def motor():
    policies = motor_portfolio(6_000).dropna()
    X = policies.drop(columns=["policy_id", "years", "paid", "claims"])
    return X, policies["claims"].to_numpy(float), policies["years"].to_numpy()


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
    from rowkin.runtime.jax_setup import _slot

    X, claims, years = motor
    model = models.NeuralRegressor(members=2, epochs=2, patience=None)
    model.fit(X[:5000], claims[:5000], exposure=years[:5000])
    compiled = _slot.cache_info().misses
    model.fit(X[400:], claims[400:], exposure=years[400:])
    assert _slot.cache_info().misses == compiled
