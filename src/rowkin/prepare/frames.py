"""The boundary between scikit-learn's X and a table."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from rowkin.data.files import Table, read_table
from rowkin.errors import DataError


def as_table(estimator: Any, X: Any, *, fitting: bool) -> Table:
    """Take a frame's columns by name, and an array's by position."""
    if not fitting:
        check_is_fitted(estimator)
    if isinstance(X, pd.DataFrame | Table) or hasattr(X, "__arrow_c_stream__"):
        table = read_table(X)
        if fitting:
            if not min(table.cells.shape):
                raise DataError(f"X has the shape {table.cells.shape}. It needs rows and columns.")
            estimator.n_features_in_ = table.cells.shape[1]
            estimator.feature_names_in_ = table.cells.columns.to_numpy(object)
        return table
    array = validate_data(estimator, X, reset=fitting, dtype=None, ensure_all_finite="allow-nan")
    return read_table(pd.DataFrame(array, columns=column_names(estimator)).infer_objects())


def column_names(estimator: Any) -> np.ndarray:
    """The names that an estimator was fitted on, or x0, x1, ... for an array."""
    numbered = np.array([f"x{place}" for place in range(estimator.n_features_in_)], object)
    return getattr(estimator, "feature_names_in_", numbered)
