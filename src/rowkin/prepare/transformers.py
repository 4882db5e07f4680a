"""Imputing, oversampling, selecting and projecting as scikit-learn estimators.

Each takes a frame as it is, or an array. Fit them on training rows only.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec import structs
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_consistent_length, column_or_1d

import rowkin.prepare.relevance as relevance
from rowkin.data.cells import from_days
from rowkin.data.files import Table
from rowkin.data.schema import Schema
from rowkin.errors import DataError, require
from rowkin.options.study import SelectionMethod
from rowkin.options.validation import check_choices
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.frames import as_table, column_names
from rowkin.prepare.imputation import ImputerState
from rowkin.prepare.oversampling import SyntheticSamples
from rowkin.prepare.projection import Projection
from rowkin.prepare.relevance import Coded
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map

_MOST_CLASSES = 20


@dataclass(kw_only=True, repr=False, eq=False)
class _Step(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _read(self, X: Any) -> tuple[Table, pd.DataFrame]:
        table = as_table(self, X, fitting=True)
        self.schema_, frame = Schema.learn(table, table.cells.columns)
        return table, frame


def _named(table: Table, columns: Sequence[str | int] | None) -> list[str]:
    """Columns given by name, by position or as a mask."""
    given = np.asarray([] if columns is None else list(columns))
    if given.dtype.kind in "ib" and not all(map(table.find, given)):
        return list(table.cells.columns[given])
    return [table.column(name, "categorical") for name in given.tolist()]


def _like(X: Any, frame: pd.DataFrame, index: pd.Index | None) -> Any:
    """A frame for a frame, and otherwise an array."""
    if not hasattr(X, "columns"):
        return frame.to_numpy()
    frame = (
        frame.rename(columns={str(label).strip(): label for label in X.columns})
        if isinstance(X, pd.DataFrame)
        else frame
    )
    return frame.reset_index(drop=True) if index is None else frame.set_axis(index)


@dataclass(kw_only=True, repr=False, eq=False)
class HEOMImputer(OneToOneFeatureMixin, TransformerMixin, _Step, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Fill each gap from the nearest training rows that have a value there.

    The distance is 1 on a column where either value is missing, 0 or 1 for categories, and
    the difference over the range for numbers, combined as Euclidean. The fitted imputer holds the
    training rows. A column of numbers that is empty throughout becomes 0.

    Parameters
    ----------
    n_neighbors
        How many donors give their mean, or their commonest category.
    categorical
        Number columns that stand for categories. Text and two-valued columns always do.
    lenient
        Whether a donor's missing number adds only what a near row's would, half the column's
        variance. That departs from HEOM, and finds better donors where few rows are complete.

    Examples
    --------
    >>> HEOMImputer().fit_transform([[1, 10], [2, np.nan], [8, 30], [9, 40]])[1]
    array([ 2., 10.])
    """

    n_neighbors: int = 1
    lenient: bool = False
    categorical: Sequence[str | int] | None = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        require(1 <= self.n_neighbors <= 100, "n_neighbors must be from 1 to 100.")
        table, frame = self._read(X)
        donors = ImputerState.learn(
            self.schema_, frame, self.n_neighbors, _named(table, self.categorical)
        )
        self.donors_ = structs.replace(donors, is_lenient=self.lenient)
        self.spellings_ = {
            column.name: table.cells[column.name].groupby(frame[column.name]).first().to_dict()
            for column in self.schema_.columns
            if not column.is_numeric
        }
        return self

    def transform(self, X: Any) -> Any:
        table = as_table(self, X, fitting=False)
        frame = self.schema_.apply(table)
        filled, columns = self.donors_.fill(frame, self.n_jobs), {}
        for column in self.schema_.columns:
            cells, given = filled[column.name], table.cells[table.find(column.name)]
            if column.is_numeric:
                columns[column.name] = (
                    from_days(cells.to_numpy()) if column.kind == "date" else cells.fillna(0)
                )
            else:
                lent = cells.astype(object).map(self.spellings_[column.name])
                columns[column.name] = (
                    given.astype(object)
                    .where(
                        frame[column.name].notna(),
                        lent.fillna(0) if not self.spellings_[column.name] else lent,
                    )
                    .infer_objects()
                )
        return _like(X, pd.DataFrame(columns), table.index if table.labels is not None else None)


@dataclass(kw_only=True, repr=False, eq=False)
class SMOTE(_Step):
    """Bring each class up to the largest, with rows between a row and a near one of its class.

    A new row's categories and gaps are those of its nearer parent. Whole numbers stay whole.

    Parameters
    ----------
    k_neighbors
        How many near rows to draw among. A smaller class uses all it has.
    categorical
        Number columns that stand for categories. Text and two-valued columns always do.
    """

    k_neighbors: int = 5
    categorical: Sequence[str | int] | None = None
    random_state: int | None = 0
    n_jobs: int | None = None

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The given rows, then the new ones. `parents_` holds each new row's two positions."""
        require(self.k_neighbors >= 1, "k_neighbors must be at least 1.")
        table, frame = self._read(X)
        labels = _target(table, y)
        donors = ImputerState.learn(self.schema_, frame, nominal=_named(table, self.categorical))
        new = SyntheticSamples.draw(
            donors.values,
            donors.nominal,
            pd.factorize(labels)[0],
            self.k_neighbors,
            self.random_state or 0,
            self.n_jobs,
        )
        rows = np.append(np.arange(len(frame)), new.near)
        grown, self.parents_ = (
            table.cells.iloc[rows].reset_index(drop=True),
            np.column_stack([new.near, new.far]),
        )
        for place in np.flatnonzero(~donors.nominal):
            name, column = donors.names[place], donors.values[:, place]
            values, dtype = np.append(column, new.between(column)), grown[name].dtype
            is_date = self.schema_[name].kind == "date"
            grown[name] = (
                from_days(values)
                if is_date
                else pd.Series(values).astype(dtype if dtype.kind in "iuf" else float)
            )
        labels = labels.iloc[rows].reset_index(drop=True)
        return _like(X, grown, None), labels if isinstance(y, pd.Series) else labels.to_numpy()

    def corrected(self, chances: Array, y: Any) -> Array:
        """Probabilities from a model of the balanced rows, put back on the shares of the real `y`.

        Columns are in the sorted order of the classes.
        """
        odds = np.asarray(chances) * np.unique(y, return_counts=True)[1]
        return odds / odds.sum(1, keepdims=True)


def _target(table: Table, y: Any) -> pd.Series:
    if y is None:
        raise DataError("This step requires y to be passed, but the target y is None.")
    labels = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y)).infer_objects()
    check_consistent_length(table.cells, labels)
    if labels.isna().any():
        raise DataError(f"y is empty in row {labels.isna().argmax() + 1}. Leave such rows out.")
    return labels


def _coded(step: _Step, X: Any, y: Any) -> tuple[list[Coded], Coded]:
    """A target of over 20 different numbers, or of any fractions, is an amount; else classes."""
    table, frame = step._read(X)
    labels = _target(table, y)
    is_amount = labels.dtype.kind in "iuf" and (
        labels.nunique() > _MOST_CLASSES or (labels % 1).any()
    )
    columns = parallel_map(Coded.of, [cells for _, cells in frame.items()], jobs=None)
    return columns, Coded.of(labels if is_amount else labels.astype("category"))


def mutual_information(X: Any, y: Any) -> Array:
    """Each column's mutual information with `y`, in nats, less what chance would give.

    Numbers are banded by rank and gaps form a band, so no seed or unit changes the answer.

    >>> mutual_information([[0, 5], [1, 5]] * 20, ["a", "b"] * 20).round(3)
    array([0.693, 0.   ])
    """
    return relevance.relevance(*_coded(_Step(), X, y), "mi")


def _tested(test: Any, X: Any, y: Any) -> pd.DataFrame:
    columns, target = _coded(step := _Step(), X, y)
    return pd.DataFrame(
        [test(column, target) for column in columns],
        step.schema_.names,
        ["statistic", "freedom", "p"],
    )


def chi_squared(X: Any, y: Any) -> pd.DataFrame:
    """Pearson's test of each column, with numbers banded by rank, against `y`."""
    return _tested(relevance.chi_squared, X, y)


def f_test(X: Any, y: Any) -> pd.DataFrame:
    """The F test of each column against `y`: of a line, or of an analysis of variance."""
    return _tested(relevance.f_test, X, y)


@dataclass(kw_only=True, repr=False, eq=False)
class ColumnSelector(TransformerMixin, _Step, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Keep the `k` best columns, whole and in their order.

    Parameters
    ----------
    method
        Mutual information ("mi"), "chi2", "f" or recursive elimination ("rfe").
    estimator
        For "rfe": one with `coef_` or `feature_importances_`. By default ridge regression.
    """

    k: int = 10
    method: SelectionMethod = "mi"
    estimator: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        check_choices(self)
        columns, target = _coded(self, X, y)
        require(
            1 <= self.k <= len(columns),
            f"k must be from 1 to the {len(columns)} columns of X, not {self.k}.",
        )
        self.scores_ = relevance.relevance(columns, target, self.method, self.estimator)
        self.support_ = np.argsort(np.argsort(-self.scores_, kind="stable")) < self.k
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return column_names(self)[self.support_]

    def transform(self, X: Any) -> Any:
        table = as_table(self, X, fitting=False)
        names = [table.column(name, "selected") for name in self.get_feature_names_out()]
        return _like(X, table.cells[names], table.labels)


@dataclass(kw_only=True, repr=False, eq=False)
class Components(TransformerMixin, _Step):
    """The first `k` principal components of standardised numbers and one-hot categories.

    `loadings_` has a row for each number and level; `description_` names each one's largest.
    """

    k: int = 2

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = self._read(X)[1]
        self.encoder_ = Encoder.learn(self.schema_, frame)
        self.projection_ = Projection.learn(self.encoder_.encode(frame), self.k)
        self.loadings_, self.description_ = (
            self.projection_.loadings(self.encoder_.info),
            self.projection_.described(self.encoder_.info),
        )
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return self.loadings_.columns.to_numpy(object)

    def transform(self, X: Any) -> Array:
        table = as_table(self, X, fitting=False)
        return self.projection_.apply(self.encoder_.values(self.schema_.apply(table)))
