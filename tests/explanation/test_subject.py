import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rowkin
from rowkin import OptionError


def test_an_outside_pipeline_is_explained_in_the_users_columns(patients):
    X = patients[["age", "smoker", "ward"]]
    columns = make_column_transformer(
        (OneHotEncoder(), ["smoker", "ward"]), remainder="passthrough"
    )
    model = make_pipeline(columns, LogisticRegression(max_iter=999)).fit(X, patients["outcome"])
    found = rowkin.explain(model, X, background=X[:50], y=patients["outcome"])
    assert_allclose(
        found.contributions["age"],
        model[-1].coef_[0, -1] * (X["age"] - X["age"][:50].mean()),
        atol=1e-6,
    )
    assert found.permutation.index[0] == "age"
    with pytest.raises(OptionError, match="background"):
        rowkin.explain(model, X[:1])
