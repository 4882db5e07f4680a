"""Selection of whole columns, as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rowkin.errors import require
from rowkin.options.study import SelectionMethod
from rowkin.options.validation import check_choices
from rowkin.prepare.column_scores import binned_inputs
from rowkin.prepare.relevance import relevance
from rowkin.prepare.step import Step, in_form_of
from rowkin.records import Array


@dataclass(kw_only=True, repr=False, eq=False)
class ColumnSelector(TransformerMixin, Step):
    """Keep the `k` best columns, whole and in their order.

    Parameters
    ----------
    k
        How many columns to keep.
    method
        Mutual information ("mi"), "chi2", "f" or recursive elimination ("rfe").
    estimator
        For "rfe": one with `coef_` or `feature_importances_`. By default ridge regression.
    n_jobs
        How many cores to use: all by default or with -1, all but one with -2.

    Attributes
    ----------
    scores_
        Each column's score; higher is better. A test gives the normal deviate of its p-value, and
        "rfe" the share of the columns that were dropped no later.
    support_
        A mask of the columns kept.

    Examples
    --------
    >>> selector = ColumnSelector(k=1).fit([[5, 0], [5, 1]] * 20, ["a", "b"] * 20)
    >>> selector.get_feature_names_out().tolist()
    ['x1']
    """

    k: int = 10
    method: SelectionMethod = "mi"
    estimator: Any = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Score the columns.

        Parameters
        ----------
        X
            The training rows: a frame as it is, an array or a sparse matrix.
        y
            An amount if it holds fractions or over 20 different numbers, and otherwise classes.

        Returns
        -------
        self
        """
        check_choices(self)
        columns, target = binned_inputs(self, X, y, self.n_jobs)
        require(
            1 <= self.k <= len(columns),
            f"k must be from 1 to the {len(columns)} columns of X, not {self.k}.",
        )
        self.scores_ = relevance(columns, target, self.method, self.estimator)
        best_first = np.argsort(-self.scores_, kind="stable")
        self.support_ = np.isin(np.arange(len(columns)), best_first[: self.k])
        return self

    def transform(self, X: Any) -> Any:
        """Take the chosen columns.

        Parameters
        ----------
        X
            Rows with the columns of `fit`. A frame needs only the chosen ones.

        Returns
        -------
        DataFrame, ndarray or sparse matrix
            A pandas frame for any frame, and otherwise the form of X, unless `set_output` chose.
        """
        if sparse.issparse(X):
            check_is_fitted(self)
            X = validate_data(self, X, reset=False, accept_sparse="csr", ensure_all_finite=False)
            return X[:, self.get_support(indices=True)]
        table = self._later_table(X)
        names = [table.column(name, "selected") for name in self.get_feature_names_out()]
        return in_form_of(X, table.cells[names], table.labels)

    def get_support(self, indices: bool = False) -> Array:
        """Which columns are kept.

        Parameters
        ----------
        indices
            Whether to give their positions instead of a mask.

        Returns
        -------
        ndarray
        """
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """The names of the columns kept.

        Parameters
        ----------
        input_features
            Names for the columns of `fit`. By default a frame's own, or x0, x1, ...

        Returns
        -------
        ndarray of str
        """
        return self._input_names(input_features)[self.support_]
