from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import metrics
from statsmodels.distributions.discrete import zipoisson

from rowkin.families import (
    Classes,
    Gamma,
    Gaussian,
    NegativeBinomial,
    Poisson,
    Tweedie,
    ZeroInflated,
    append_shape,
)
from rowkin.outcome import Outcome

ROWS = 40
# The families under which a mean is fitted, and so whose gradients are used.
OF_MEANS = [
    Gaussian(),
    Gamma(),
    Tweedie(1.2),
    Tweedie(1.8),
    Poisson(),
    NegativeBinomial(0.7),
    Classes(2),
    Classes(4),
]


def sample(family, random, rows=ROWS):
    """A linear predictor, and an outcome that the family could have produced from it."""
    linear_predictor = random.normal(0, 0.7, (rows, family.n_outputs))
    weight = random.uniform(0.5, 2, rows)
    if isinstance(family, Classes):
        cumulative = family.probabilities(linear_predictor).cumsum(axis=1)
        y = (random.random((rows, 1)) > cumulative).sum(axis=1)
        return Outcome.of(y, weight=weight), linear_predictor
    exposure = random.uniform(0.2, 3, rows)
    mean = family.inverse_link(linear_predictor)[:, 0] * exposure
    y = {
        "gaussian": lambda: random.normal(mean),
        "gamma": lambda: random.gamma(2, mean / 2),
        "tweedie": lambda: random.poisson(1, rows) * random.gamma(2, mean / 2),
    }.get(family.name, lambda: random.poisson(mean))()
    return Outcome.of(y, weight=weight, exposure=exposure), linear_predictor


def derivative(function, linear_predictor, step=1e-5):
    """Central differences in each column. Rows are independent, so all move at once."""
    moves = step * np.eye(linear_predictor.shape[1])
    differences = [
        function(linear_predictor + each) - function(linear_predictor - each) for each in moves
    ]
    return np.stack(differences, axis=1) / (2 * step)


@pytest.mark.parametrize("family", OF_MEANS, ids=repr)
def test_the_gradient_is_that_of_the_weighted_log_likelihood(family, random):
    outcome, at = sample(family, random)
    expected = derivative(lambda each: -outcome.weight * family.loss(outcome, each), at)
    assert_allclose(family.gradient_hessian(outcome, at)[0], expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("family", OF_MEANS, ids=repr)
def test_the_hessian_is_the_expected_fall_of_the_gradient(family, random):
    outcome, at = sample(family, random)
    # The gradient is linear in y, so its expectation is its value where y is the mean. For classes
    # its derivative does not depend on y at all.
    if not isinstance(family, Classes):
        outcome = replace(outcome, y=family.inverse_link(at)[:, 0] * outcome.exposure)
    jacobian = derivative(lambda each: family.gradient_hessian(outcome, each)[0], at)
    expected = -np.diagonal(jacobian, axis1=1, axis2=2)
    assert_allclose(family.gradient_hessian(outcome, at)[1], expected, rtol=1e-6)


@pytest.mark.parametrize("family", [*OF_MEANS, NegativeBinomial(), ZeroInflated()], ids=repr)
def test_jax_differentiates_the_same_loss_shape_included(family, random):
    import jax

    outcome, at = sample(family, random)
    if family.n_shape:
        at = np.hstack([at, random.normal(size=(ROWS, family.n_shape))])
    with jax.enable_x64(True):
        gradient = jax.grad(lambda each: family.loss(outcome, each, jax.numpy).sum())(at)
    expected = derivative(lambda each: family.loss(outcome, each), at)
    assert_allclose(gradient, expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("family", "power"),
    [(Gaussian(), 0), (Poisson(), 1), (Tweedie(1.3), 1.3), (Gamma(), 2)],
    ids=repr,
)
def test_the_loss_is_half_of_scikit_learns_deviance_of_the_rate(family, power, random):
    outcome, at = sample(family, random)
    deviance = metrics.mean_tweedie_deviance(
        outcome.y / outcome.exposure,
        family.inverse_link(at)[:, 0],
        sample_weight=outcome.volume,
        power=power,
    )
    total = outcome.weight @ family.loss(outcome, at)
    assert 2 * total / outcome.volume.sum() == pytest.approx(deviance)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_loss_of_classes_is_scikit_learns_log_loss(n_classes, random):
    family = Classes(n_classes)
    outcome, at = sample(family, random)
    probabilities = special.expit(at[:, 0]) if n_classes == 2 else special.softmax(at, axis=1)
    expected = metrics.log_loss(outcome.y, probabilities, sample_weight=outcome.weight)
    assert family.mean_loss(outcome, at) == pytest.approx(expected)


def test_count_probabilities_match_scipy_and_statsmodels(random):
    outcome, at = sample(Poisson(), random)
    y, mean = outcome.y, np.exp(at[:, 0]) * outcome.exposure
    assert_allclose(Poisson().log_probability(outcome, at), stats.poisson.logpmf(y, mean))

    alpha = 0.7
    overdispersed = NegativeBinomial().loss(outcome, append_shape(at, np.log([alpha])))
    assert_allclose(-overdispersed, stats.nbinom.logpmf(y, 1 / alpha, 1 / (1 + alpha * mean)))

    inflation = 0.3
    inflated = ZeroInflated().loss(outcome, append_shape(at, special.logit([inflation])))
    assert_allclose(-inflated, zipoisson.logpmf(y, mean / (1 - inflation), inflation))


@pytest.mark.parametrize("family", OF_MEANS[:5] + OF_MEANS[6:], ids=repr)
def test_no_constant_beats_the_null_predictor(family, random):
    outcome, _ = sample(family, random, rows=200)
    null = np.tile(family.null_predictor(outcome), (200, 1))
    assert_allclose(family.gradient_hessian(outcome, null)[0].sum(axis=0), 0, atol=1e-9)


@pytest.mark.parametrize("family", OF_MEANS[:3], ids=repr)
def test_standardising_removes_the_units_and_can_be_undone(family, random):
    outcome, _ = sample(family, random)
    standard, shift, scale = family.standardise(outcome)
    in_cents = family.standardise(replace(outcome, y=100 * outcome.y)).outcome
    assert_allclose(in_cents.y, standard.y)
    restored = shift + scale * family.null_predictor(standard)
    assert_allclose(restored, family.null_predictor(outcome))


def test_a_planted_shape_is_recovered(random):
    rows, mean = 20_000, 2.0
    at = np.full((rows, 1), np.log(mean))
    overdispersed = Outcome.of(random.negative_binomial(2, 2 / (2 + mean), rows))
    inflated = Outcome.of(random.poisson(mean / 0.7, rows) * (random.random(rows) > 0.3))
    assert_allclose(np.exp(NegativeBinomial().fit_shape(overdispersed, at)), [0.5], atol=0.04)
    assert_allclose(special.expit(ZeroInflated().fit_shape(inflated, at)), [0.3], atol=0.02)
