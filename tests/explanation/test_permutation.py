import pandas as pd
from numpy.testing import assert_allclose

import rowkin


def test_the_rise_in_squared_error_is_twice_the_variance_of_a_term(random):
    X = pd.DataFrame(random.normal(size=(20_000, 3)), columns=list("abc"))

    def function(X):
        return 2 * X["a"] + X["b"]

    table = rowkin.permutation_importance(function, X, function(X) + random.normal(size=len(X)))
    assert_allclose(table["value"], [8, 2, 0], rtol=0.04)
