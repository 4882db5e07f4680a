import numpy as np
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


@pytest.mark.parametrize("non_induced", [False, True])
def test_a_sampled_directed_image_is_the_true_one_within_the_sample(non_induced, random):
    """The bound asks no more of an orbit than this."""
    arcs = random.integers(1_500, size=(4_000, 2))
    graph = rowkin.read_labelled_graph(np.vstack([arcs, arcs[:1_500, ::-1]]), directed=True)
    options = {"max_size": 3, "non_induced": non_induced, "jobs": 1}
    exact = rowkin.mine(graph, min_support=1, **options)
    sampled = rowkin.mine(graph, min_frequency=0.3, sample=500, **options)
    numbers = {form: number for number, form in enumerate(by_form(exact))}
    frequent = {form for form, each in by_form(exact).items() if each.frequency >= 0.3}
    assert len(frequent) > 5
    assert frequent <= by_form(sampled).keys()
    for number, form in enumerate(by_form(sampled)):
        drawn = graph.graph.ids[sampled.search.sample_for(len(form[0]))]
        for part, whole in zip(sampled.images(number), exact.images(numbers[form]), strict=True):
            assert set(part) == set(whole) & set(drawn)


def test_samples_that_are_too_small_too_large_or_set_by_the_error(firm):
    options = {"min_frequency": 0.14, "max_size": 3}
    with pytest.raises(OptionError, match=r"at least \d+ vertices"):
        rowkin.mine(firm, sample=50, **options)
    assert (
        rowkin.mine(firm, sample=10**6, **options).patterns == rowkin.mine(firm, **options).patterns
    )
    assert 0 < max(level.error for level in rowkin.mine(firm, error=0.05, **options).levels) <= 0.05
