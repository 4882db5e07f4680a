"""Oversampling of the rarer classes, with the interface of imbalanced-learn's samplers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rowkin.data.cells import from_days
from rowkin.errors import require
from rowkin.prepare.imputation import ImputerState
from rowkin.prepare.oversampling import N_NEIGHBOURS, SyntheticSamples
from rowkin.prepare.random_state import RandomState, draw_seed
from rowkin.prepare.step import Step, categorical_names, in_form_of, target_series
from rowkin.records import Array


@dataclass(kw_only=True, repr=False, eq=False)
class SMOTE(Step):
    """Bring each class up to the largest, with rows between a row and a near one of its class.

    A new row is ``a + u * (b - a)``, with `b` among the nearest rows to `a` and `u` uniform from
    0 to 1. Its categories and gaps are those of its nearer parent. Whole numbers stay whole.

    Parameters
    ----------
    k_neighbors
        How many near rows to draw among. A smaller class uses all it has.
    categorical
        Number columns that stand for categories. Text and two-valued columns always do.
    random_state
        The seed, or a numpy `RandomState` or `Generator` to draw one from.
    n_jobs
        How many cores to use: all by default or with -1, all but one with -2.

    Attributes
    ----------
    parents_
        For each new row, the positions of its nearer and its farther parent.

    References
    ----------
    Chawla, Bowyer, Hall and Kegelmeyer (2002). SMOTE: synthetic minority over-sampling technique.
    Journal of Artificial Intelligence Research 16.

    Examples
    --------
    >>> SMOTE().fit_resample([[0.5], [1.5], [7], [8], [9]], [1, 1, 0, 0, 0])[1].tolist()
    [1, 1, 0, 0, 0, 1]
    """

    k_neighbors: int = N_NEIGHBOURS
    categorical: Sequence[str | int] | None = None
    random_state: RandomState = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Check the rows and learn their columns, without resampling.

        Parameters
        ----------
        X, y
            As in `fit_resample`.

        Returns
        -------
        self
        """
        table, _ = self._learn_schema(X)
        target_series(table, y)
        return self

    def fit_resample(self, X: Any, y: ArrayLike) -> tuple[Any, Any]:
        """Add rows until the classes are equal.

        Parameters
        ----------
        X
            The training rows: a frame as it is, an array or a sparse matrix.
        y
            Each row's class.

        Returns
        -------
        X, y
            The given rows, then the new ones: a pandas frame for any frame, a series for a
            series, and otherwise arrays.
        """
        require(self.k_neighbors >= 1, "k_neighbors must be at least 1.")
        table, frame = self._learn_schema(X)
        labels = target_series(table, y)
        nominal = categorical_names(table, self.categorical)
        parents = ImputerState.learn(self.schema_, frame, nominal=nominal)
        samples = SyntheticSamples.draw(
            parents.values,
            parents.nominal,
            pd.factorize(labels)[0],
            n_neighbours=self.k_neighbors,
            seed=draw_seed(self.random_state),
            jobs=self.n_jobs,
        )
        self.parents_ = np.column_stack([samples.near, samples.far])

        rows = np.append(np.arange(len(frame)), samples.near)
        resampled = table.cells.iloc[rows].reset_index(drop=True)
        for index in np.flatnonzero(~parents.nominal):
            name = parents.names[index]
            given = parents.values[:, index]
            numbers = np.append(given, samples.between(given))
            resampled[name] = self._as_cells(numbers, resampled[name])
        labels = labels.iloc[rows].reset_index(drop=True)
        new_y = labels if isinstance(y, pd.Series) else labels.to_numpy()
        return in_form_of(X, resampled, None), new_y

    def _as_cells(self, numbers: Array, given: pd.Series) -> Any:
        if self.schema_[str(given.name)].kind == "date":
            return from_days(numbers)
        return pd.Series(numbers).astype(given.dtype if given.dtype.kind in "iuf" else float)

    def corrected(self, chances: ArrayLike, y: ArrayLike) -> Array:
        """Put probabilities from a model of the balanced rows back on the real shares.

        Parameters
        ----------
        chances
            A column for each class, in sorted order.
        y
            The classes before resampling.

        Returns
        -------
        ndarray
            Each probability times its class's count, scaled so that a row adds up to 1.
        """
        _, class_sizes = np.unique(y, return_counts=True)
        odds = np.asarray(chances) * class_sizes
        return odds / odds.sum(axis=1, keepdims=True)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """The names of the columns that `fit_resample` gave, which are those that it took.

        Parameters
        ----------
        input_features
            Names for those columns. By default a frame's own, or x0, x1, ...

        Returns
        -------
        ndarray of str
        """
        return self._input_names(input_features)
