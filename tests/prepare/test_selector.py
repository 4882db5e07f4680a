import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from rowkin import OptionError
from rowkin.prepare import (
    ColumnSelector,
)


@pytest.mark.parametrize(
    "options",
    [{"method": each} for each in ("mi", "chi2", "f", "rfe")]
    + [{"method": "rfe", "estimator": RandomForestClassifier(20, random_state=0)}],
)
def test_selectors_find_the_planted_columns(options, random):
    X = (
        pd.DataFrame(random.normal(size=(600, 10)))
        .add_prefix("x")
        .assign(kind=random.choice(list("abc"), 600))
    )
    y = X["x3"] - X["x7"] + 2 * (X["kind"] == "b") > 0.6
    assert list(ColumnSelector(k=3, **options).fit_transform(X, y)) == ["x3", "x7", "kind"]
    with pytest.raises(OptionError, match="11 columns"):
        ColumnSelector(k=12).fit(X, y)


def test_a_sparse_matrix_stays_sparse(random):
    X = random.poisson(0.5, (80, 3))
    kept = ColumnSelector(k=1, n_jobs=-1).fit_transform(sparse.csc_array(X), X[:, 2] > 0)
    assert_allclose(kept.toarray(), X[:, [2]])


def test_elimination_refuses_an_estimator_that_cannot_rank_columns(random):
    selector = ColumnSelector(k=1, method="rfe", estimator=KNeighborsClassifier())
    with pytest.raises(OptionError, match="neither coef_ nor"):
        selector.fit(random.normal(size=(20, 2)), np.arange(20) % 2)
