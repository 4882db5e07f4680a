"""The parts of a thin table, each against brute force."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from rowkin.models.rating.thin.collective import Hierarchy
from rowkin.models.rating.thin.evidence import Evidence, Units
from rowkin.models.rating.thin.own_effects import of_factors
from rowkin.predictors.zoning import zones_of


def test_a_hierarchy_is_the_gaussian_posterior(random):
    parent, grandparent = random.integers(7, size=30), np.append(random.integers(3, size=6), 3)
    estimate, precision = random.normal(size=30), random.uniform(0.5, 3, 30)
    hierarchy = Hierarchy([parent, grandparent], [7, 4])
    hierarchy.variances = np.array([0.3, 0.7])
    means = hierarchy.means(estimate, precision)

    def shared(member, none):
        return (member[:, None] == member) & (member != none)

    flat = np.full((30, 30), 1e5)
    prior = flat + 0.3 * shared(parent, 6) + 0.7 * shared(grandparent[parent], 3)
    noise = np.diag(1 / precision)
    weights = prior @ np.linalg.inv(prior + noise)
    assert means.values == pytest.approx(weights @ estimate, abs=1e-4)
    assert means.variances == pytest.approx(np.diag(weights @ noise), abs=1e-4)
    with_parents, without = (multivariate_normal(cov=each + noise) for each in (prior, flat))
    gain = with_parents.logpdf(estimate) - without.logpdf(estimate)
    assert means.gain == pytest.approx(gain, abs=1e-3)


def evidence_of(level, gradient, hessian):
    units = Units.of(level, np.arange(len(level)))
    return Evidence.of(units, gradient, hessian, level.max() + 1)


def test_the_variances_are_those_of_an_analysis_of_variance(random):
    level = np.repeat(np.arange(400), 6)
    y = random.normal(0, 0.7, 400)[level] + random.normal(0, 2, 2_400)
    evidence = evidence_of(level, y - y.mean(), np.ones(2_400))
    within = y.reshape(400, 6).var(axis=1, ddof=1).mean()
    between = y.reshape(400, 6).mean(axis=1).var() - within / 6
    spread = evidence.agreement(np.zeros(400), np.zeros(400), np.ones(400, bool)).spread()
    assert evidence.dispersion == pytest.approx(within)
    assert spread.variance == pytest.approx(between, rel=0.06)


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_a_factor_is_its_posterior_mean(power, random):
    level = np.repeat(np.arange(20), 5)
    y = random.gamma(2, np.exp(random.normal(0, 0.6, 20))[level] / 2)
    evidence = evidence_of(level, y - 1, np.ones(100))
    own = of_factors(evidence, 0.4, np.zeros(20), power)

    # The log likelihood is the integral of its gradient, (y - m) / m ** (power - 1).
    grid = np.linspace(-5, 5, 20_001)
    gradient = (np.bincount(level, y)[:, None] - 5 * np.exp(grid)) * np.exp((1 - power) * grid)
    log_likelihood = (np.cumsum(gradient, axis=1) - gradient / 2) * (grid[1] - grid[0])
    variance = np.log(1.4)
    log_density = log_likelihood / evidence.dispersion - (grid + variance / 2) ** 2 / (2 * variance)
    density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    expected = density @ np.exp(grid) / density.sum(axis=1)
    assert np.exp(own.values + own.uplift) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_zones_lose_the_least_of_any_partition(seed):
    random = np.random.default_rng(seed)
    values, weights = np.sort(random.normal(size=12)), random.uniform(0.5, 3, 12)

    def loss(zones):
        means = np.bincount(zones, weights * values) / np.bincount(zones, weights)
        return weights @ (values - means[zones]) ** 2

    partitions = (
        np.searchsorted(cuts, np.arange(12), "right") for cuts in combinations(range(1, 12), 3)
    )
    assert loss(zones_of(values, weights, n_zones=4)) == pytest.approx(min(map(loss, partitions)))
