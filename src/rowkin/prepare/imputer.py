"""Imputation from the nearest rows, as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from msgspec import structs
from sklearn.base import TransformerMixin

from rowkin.data.cells import from_days
from rowkin.errors import require
from rowkin.prepare.imputation import MOST_NEIGHBOURS, ImputerState
from rowkin.prepare.step import Step, categorical_names, in_form_of
from rowkin.records import Array


@dataclass(kw_only=True, repr=False, eq=False)
class HEOMImputer(TransformerMixin, Step):
    """Fill each gap from the nearest training rows that have a value there.

    Rows are compared by the heterogeneous Euclidean-overlap metric, ``sqrt(sum(d[j] ** 2))``.
    `d[j]` is 1 where either value is missing, 0 or 1 for categories, and the difference over the
    range for numbers. The fitted imputer holds the training rows. A column of numbers that is
    empty throughout becomes 0.

    Parameters
    ----------
    n_neighbors
        How many donors give their mean, or their commonest category.
    lenient
        Whether a donor's missing number adds only what a near row's would, half the column's
        variance. That departs from HEOM, and finds better donors where few rows are complete.
    categorical
        Number columns that stand for categories. Text and two-valued columns always do.
    n_jobs
        How many cores to use: all by default or with -1, all but one with -2.

    References
    ----------
    Wilson and Martinez (1997). Improved heterogeneous distance functions. Journal of Artificial
    Intelligence Research 6.

    Examples
    --------
    >>> HEOMImputer().fit_transform([[1, 10], [2, float("nan")], [8, 30], [9, 40]])[1]
    array([ 2., 10.])
    """

    n_neighbors: int = 1
    lenient: bool = False
    categorical: Sequence[str | int] | None = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the rows that will lend their values.

        Parameters
        ----------
        X
            The training rows: a frame as it is, an array or a sparse matrix.
        y
            Not used.

        Returns
        -------
        self
        """
        require(
            1 <= self.n_neighbors <= MOST_NEIGHBOURS,
            f"n_neighbors must be from 1 to {MOST_NEIGHBOURS}.",
        )
        table, frame = self._learn_schema(X)
        nominal = categorical_names(table, self.categorical)
        donors = ImputerState.learn(self.schema_, frame, self.n_neighbors, nominal)
        self.donors_ = structs.replace(donors, is_lenient=self.lenient)
        # A lent level is written as the user first wrote it, such as "Yes" or True.
        self.spellings_ = {
            column.name: table.cells[column.name].groupby(frame[column.name]).first().to_dict()
            for column in self.schema_.columns
            if not column.is_numeric
        }
        return self

    def transform(self, X: Any) -> Any:
        """Fill the gaps.

        Parameters
        ----------
        X
            Rows with the columns of `fit`.

        Returns
        -------
        DataFrame or ndarray
            A pandas frame for any frame, and otherwise an array, unless `set_output` chose.
        """
        table = self._later_table(X)
        frame = self.schema_.apply(table)
        filled = self.donors_.fill(frame, self.n_jobs)
        columns: dict[str, Any] = {}
        for column in self.schema_.columns:
            name = column.name
            if column.kind == "date":
                columns[name] = from_days(filled[name].to_numpy())
            elif column.is_numeric:
                columns[name] = filled[name].fillna(0)
            else:
                given = table.cells[table.find(name)].astype(object)
                lent = self._as_spelled(filled[name])
                columns[name] = given.where(frame[name].notna(), lent).infer_objects()
        index = None if table.labels is None else table.index
        return in_form_of(X, pd.DataFrame(columns), index)

    def _as_spelled(self, levels: pd.Series) -> pd.Series:
        spellings = self.spellings_[levels.name]
        spelled = levels.astype(object).map(spellings)
        # A column with no level at all is taken for an empty column of numbers.
        return spelled if spellings else spelled.fillna(0)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """The names of the columns that `transform` gives, which are those that it takes.

        Parameters
        ----------
        input_features
            Names for the columns of `fit`. By default a frame's own, or x0, x1, ...

        Returns
        -------
        ndarray of str
        """
        return self._input_names(input_features)
