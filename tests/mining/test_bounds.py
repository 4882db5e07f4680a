from itertools import combinations, product

import numpy as np

from rowkin.mining.bounds import (
    empirical_vc_dimension,
    error_bound,
    sample_size_for,
    union_complexity,
)


def test_the_sample_size_is_the_least_that_gives_the_error():
    complexity = union_complexity(50)
    size = sample_size_for(0.05, complexity, delta=0.1)
    assert size == 1_382  # ln(2 * 50 / 0.1) / (2 * 0.05^2) is 1,381.6.
    assert error_bound(size, complexity, 0.1) <= 0.05 < error_bound(size - 1, complexity, 0.1)


def shatters(sets, points):
    """The empty set is taken as given, as it is by the bound."""
    traces = {tuple(members) for members in sets[:, points]} | {(False,) * len(points)}
    return len(traces) == 2 ** len(points)


def test_the_vc_bound_is_never_below_the_true_dimension(random):
    for _ in range(50):
        sets = random.random((random.integers(2, 30), 6)) < random.uniform(0.2, 0.8)
        subsets = [points for size in range(5) for points in combinations(range(6), size)]
        dimension = max(len(points) for points in subsets if shatters(sets, list(points)))
        assert empirical_vc_dimension(list(np.packbits(sets, 1)), are_supersets=False) >= dimension


def test_the_vc_bound_is_exact_for_a_power_set():
    sets = [np.packbits(members) for members in product([False, True], repeat=4)]
    assert empirical_vc_dimension(sets, are_supersets=False) == 4
