import numpy as np
import pytest
from msgspec import structs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from rowkin import models
from rowkin.data.examples import motor_portfolio
from rowkin.families import Gaussian, Standardised
from rowkin.models.neural import Neural
from rowkin.outcome import Outcome
from rowkin.prepare.features import Feature, Features
from rowkin.tasks import task_of_family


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


def test_the_net_finds_a_jagged_whole_number(random):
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


class TwoShapes(Gaussian, frozen=True):
    """A toy whose shape has two parts, which are drawn to the row's group and to minus that."""

    @property
    def n_shape(self):
        return 2

    def standardise(self, outcome):
        return Standardised(outcome)

    def fit_shape(self, outcome, linear_predictor):
        return np.zeros(2)

    def loss(self, outcome, linear_predictor, xp=np):
        wanted = xp.stack([outcome.y, outcome.group % 2, -(outcome.group % 2)], axis=1)
        return xp.sum((linear_predictor - wanted) ** 2, axis=1)


def test_the_loss_sees_the_whole_outcome_and_a_shape_of_several_parts(random):
    group = np.arange(600)
    y = random.integers(0, 2, 600)
    values = np.column_stack([y, group % 2]).astype(float)
    features = Features(values, (Feature("a", "a"), Feature("b", "b")))
    task = structs.replace(task_of_family("gaussian"), family=TwoShapes())
    model = Neural(members=1, epochs=40, patience=None)
    fitted = model.learn(features, Outcome.of(y, group=group), task).predictor
    expected = np.column_stack([y, group % 2, -(group % 2)])
    assert_allclose(fitted.linear_predictor(values), expected, atol=0.05)
