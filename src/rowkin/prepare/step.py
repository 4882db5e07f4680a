"""What the public imputer, oversampler, selector and projection share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_consistent_length, column_or_1d

from rowkin.data.files import Table
from rowkin.data.schema import Schema
from rowkin.errors import DataError
from rowkin.prepare.frames import TableEstimator


class Step(TableEstimator):
    """A step of preparation. It takes a frame as it is, an array or a sparse matrix."""

    def _learn_schema(self, X: Any) -> tuple[Table, pd.DataFrame]:
        """The cells as they were given, and as typed columns."""
        table = self._training_table(X)
        self.schema_, frame = Schema.learn(table, table.cells.columns)
        return table, frame


def categorical_names(table: Table, columns: Sequence[str | int] | None) -> list[str]:
    """The names of columns that were given by name, by position or as a mask."""
    given = np.asarray([] if columns is None else list(columns))
    # Whole numbers are names where the frame's own labels are such numbers.
    if given.dtype.kind in "ib" and not all(map(table.find, given)):
        return list(table.cells.columns[given])
    return [table.column(name, "categorical") for name in given.tolist()]


def target_series(table: Table, y: Any) -> pd.Series:
    """A value for each row. scikit-learn's checks look for the wording of the first refusal."""
    if y is None:
        raise DataError("This step requires y to be passed, but the target y is None.")
    target = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y)).infer_objects()
    check_consistent_length(table.cells, target)
    if target.isna().any():
        raise DataError(f"y is empty in row {target.isna().argmax() + 1}. Leave such rows out.")
    return target


def in_form_of(X: Any, frame: pd.DataFrame, index: pd.Index | None) -> Any:
    """A frame if X is one, under its own column labels, and otherwise an array."""
    if not hasattr(X, "columns"):
        return frame.to_numpy()
    if isinstance(X, pd.DataFrame):
        frame = frame.rename(columns={str(label).strip(): label for label in X.columns})
    return frame.reset_index(drop=True) if index is None else frame.set_axis(index)
