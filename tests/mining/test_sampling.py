import pytest

import rowkin
from rowkin import OptionError


def by_form(mining):
    return {(pattern.labels, pattern.edges): pattern for pattern in mining.patterns}


@pytest.mark.parametrize("bound", ["proved", "vc"])
def test_sampled_mining_keeps_its_promise_over_200_seeds(firm, bound):
    options = {"min_frequency": 0.14, "max_size": 3, "jobs": 1}
    truth = by_form(rowkin.mine(firm, **options))
    n_failures = 0
    for seed in range(200):
        mining = rowkin.mine(firm, sample=1_000, bound=bound, seed=seed, **options)
        found = by_form(mining)
        n_failures += not all(
            form in found and abs(found[form].frequency - exact.frequency) <= found[form].error
            for form, exact in truth.items()
        )
    assert len(truth) > 8
    assert n_failures <= 20
    assert [level.sample for level in mining.levels] == [1_000, 900, 810]


def test_samples_that_are_too_small_too_large_or_set_by_the_error(firm):
    options = {"min_frequency": 0.14, "max_size": 3}
    with pytest.raises(OptionError, match=r"at least \d+ vertices"):
        rowkin.mine(firm, sample=50, **options)
    assert (
        rowkin.mine(firm, sample=10**6, **options).patterns == rowkin.mine(firm, **options).patterns
    )
    assert 0 < max(level.error for level in rowkin.mine(firm, error=0.05, **options).levels) <= 0.05
