import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import rowkin


def test_sampled_values_add_up_and_miss_by_their_standard_errors(random):
    X = pd.DataFrame(random.normal(size=(150, 6)), columns=list("abcdef"))

    def function(X):
        return np.tanh(X["a"] * X["b"] + X["c"]) + X["d"] ** 2 * X["e"]

    exact, runs = (
        rowkin.explain(function, X, exact=True),
        [rowkin.explain(function, X, exact=False, seed=seed) for seed in range(8)],
    )
    found, errors = (
        pd.concat(run.contributions for run in runs),
        pd.concat(run.errors for run in runs),
    )
    assert_allclose(found.iloc[:, :-1].sum(axis=1), np.tile(function(X), 8), atol=1e-12)
    miss = found - exact.contributions.loc[found.index]
    assert_allclose(miss[list("abcde")].std(), (errors[list("abcde")] ** 2).mean() ** 0.5, rtol=0.3)
    assert not found["f"].any()
    assert not exact.contributions["f"].any()
