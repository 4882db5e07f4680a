import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from rowkin import DataError
from rowkin.models import GLMClassifier, GLMRegressor
from rowkin.prepare import SMOTE, ColumnSelector, Components, HEOMImputer

TRANSFORMERS = [HEOMImputer(), ColumnSelector(k=1), Components(k=1)]
each_transformer = pytest.mark.parametrize("step", TRANSFORMERS, ids=repr)


@estimator_checks.parametrize_with_checks(TRANSFORMERS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_transformer
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
    ],
)
def test_scikit_learns_checks_of_output_and_names(step, check):
    check(type(step).__name__, step)


@pytest.mark.parametrize(("output", "frame"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_a_pipeline_of_mixed_columns_gives_the_frame_asked_for(output, frame, ward):
    X, y = ward
    steps = make_pipeline(HEOMImputer(n_jobs=-1), ColumnSelector(k=6), Components(k=2))
    expected = clone(steps).fit_transform(X, y)
    steps = pickle.loads(pickle.dumps(steps.set_output(transform=output).fit(X, y)))
    found = steps.transform(X)
    assert isinstance(found, frame)
    assert list(found.columns) == steps.get_feature_names_out().tolist()
    assert_allclose(found.to_numpy(), expected)


def test_a_column_transformer_names_its_output(ward):
    X, y = ward
    X = X.rename(columns={"age": " age"})
    steps = make_column_transformer(
        (HEOMImputer(), [" age", "smoker"]), (Components(k=1), ["albumin", "stage"])
    )
    found = steps.set_output(transform="pandas").fit_transform(X, y)
    assert list(found) == ["heomimputer__ age", "heomimputer__smoker", "components__component 1"]
    assert found.index.equals(X.index)


def test_names_follow_the_last_fit_and_a_frame_can_follow_an_array(random):
    X = pd.DataFrame(random.normal(size=(40, 2)), columns=["a", "b"])
    model = GLMRegressor().fit(X, X["a"])
    assert model.feature_names_in_.tolist() == ["a", "b"]
    model.fit(X.to_numpy(), X["a"])
    assert model.n_features_in_ == 2
    assert not hasattr(model, "feature_names_in_")
    with pytest.warns(UserWarning, match="fitted without feature names"):
        assert_allclose(model.predict(X), model.predict(X.to_numpy()))


@pytest.mark.parametrize(
    "form",
    [
        sparse.csr_array,
        sparse.coo_matrix,
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    ],
)
def test_sparse_input_gives_what_dense_does(form, random):
    X = random.poisson(0.7, (80, 3)).astype(float)
    y = X[:, 0] + random.normal(size=80) > 1
    dense = GLMClassifier().fit(X, y).predict_proba(X)
    assert_allclose(GLMClassifier().fit(form(X), y).predict_proba(form(X)), dense)
    assert_allclose(SMOTE().fit_resample(form(X), y)[0], SMOTE().fit_resample(X, y)[0])


@pytest.mark.parametrize("estimator", [GLMRegressor(), Components()], ids=repr)
def test_a_sparse_matrix_too_large_to_densify_is_refused(estimator):
    X = sparse.eye_array(1_000_000, format="csr")
    with pytest.raises(DataError, match=r"1,000,000 by 1,000,000 dense needs .* TruncatedSVD"):
        estimator.fit(X, np.arange(1_000_000))
