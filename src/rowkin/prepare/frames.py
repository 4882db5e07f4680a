"""The boundary between scikit-learn's X and a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from rowkin.data.files import Table, read_table
from rowkin.errors import DataError
from rowkin.records import Array
from rowkin.runtime.memory import require_memory

# A cell is held as a float four times: dense, in the table, typed, and encoded.
_BYTES_A_DENSE_CELL = 4 * 8


class TableEstimator(BaseEstimator):
    """An estimator that takes a frame's columns by name, and an array's by position."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags

    def _training_table(self, X: Any) -> Table:
        """X as a table, whose number of columns and their names are remembered."""
        if not is_frame(X):
            return self._table_of_array(X, reset=True)
        table = _table_of_frame(X)
        if not min(table.cells.shape):
            raise DataError(f"X has the shape {table.cells.shape}. It needs rows and columns.")
        self.n_features_in_ = table.cells.shape[1]
        self.feature_names_in_ = table.cells.columns.to_numpy(object)
        return table

    def _later_table(self, X: Any) -> Table:
        """X as a table in which the columns of training can be found by name."""
        check_is_fitted(self)
        if not is_frame(X):
            return self._table_of_array(X, reset=False)
        table = _table_of_frame(X)
        if hasattr(self, "feature_names_in_") or all(map(table.find, self._column_names())):
            return table
        # Training gave no names, so this checks the width and warns, as scikit-learn does.
        validate_data(self, table.cells, reset=False, skip_check_array=True)
        return read_table(table.cells.set_axis(self._column_names(), axis=1).set_axis(table.index))

    def _table_of_array(self, X: Any, *, reset: bool) -> Table:
        if sparse.issparse(X):
            _require_room_to_densify(X.shape)
            X = X.toarray()
        array = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan")
        return read_table(pd.DataFrame(array, columns=self._column_names()).infer_objects())

    def _column_names(self) -> Array:
        """The names that it was fitted on, or x0, x1, ... for an array."""
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_
        return np.array([f"x{index}" for index in range(self.n_features_in_)], object)

    def _input_names(self, input_features: Sequence[str] | None) -> Array:
        """The names for `get_feature_names_out`: a pipeline's, if they agree with training."""
        check_is_fitted(self)
        if input_features is None:
            return self._column_names()
        # scikit-learn's checks look for the wording of both refusals.
        stripped = [str(name).strip() for name in input_features]
        if hasattr(self, "feature_names_in_") and stripped != list(self.feature_names_in_):
            raise DataError("input_features is not equal to feature_names_in_.")
        if len(stripped) != self.n_features_in_:
            raise DataError(
                "input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(stripped)}."
            )
        return np.asarray(input_features, object)


def is_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame | Table) or hasattr(X, "__arrow_c_stream__")


def _table_of_frame(X: Any) -> Table:
    if isinstance(X, pd.DataFrame):
        sparse_types = {
            name: dtype.subtype
            for name, dtype in X.dtypes.items()
            if isinstance(dtype, pd.SparseDtype)
        }
        if sparse_types:
            _require_room_to_densify(X.shape)
            X = X.astype(sparse_types)
    return read_table(X)


def _require_room_to_densify(shape: tuple[int, ...]) -> None:
    sizes = " by ".join(f"{size:,}" for size in shape)
    require_memory(
        _BYTES_A_DENSE_CELL * np.prod(shape, dtype=float),
        f"Making the sparse X of {sizes} dense",
        "Reduce its columns first, as with scikit-learn's TruncatedSVD or SelectKBest.",
    )
