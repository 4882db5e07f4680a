"""A Gaussian mixture for each class, fitted by scikit-learn."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from rowkin.models.bayes.sample import EMPTY_CLASS_WEIGHT, ScoredRows
from rowkin.plot_spec import with_plot_spec
from rowkin.predictors.densities import Mixture
from rowkin.records import Array

# Fewer rows say next to nothing of a spread.
_FEWEST_ROWS_A_CLASS = 3
_FEWEST_ROWS_A_COMPONENT = 5
# Scores have a variance of about 1. The floor keeps a component from collapsing onto tied values.
_RIDGE_RANGE = (0.03, 1)


@dataclass(frozen=True, kw_only=True)
class MixtureFitter:
    """`Bayes` describes the options."""

    covariance: str
    ridge: float | None
    seed: int

    def criteria(self, rows: ScoredRows, criterion: str, most_components: int) -> pd.DataFrame:
        """The criterion by components (down) and class (across). NaN where rows are too few."""
        index = pd.RangeIndex(1, most_components + 1, name="components")
        table = pd.DataFrame(np.nan, index=index, columns=range(rows.n_classes))
        ridge = self._ridge(rows)
        for label in range(rows.n_classes):
            points = _class_points(rows, label)
            affordable = np.count_nonzero(rows.y == label) // _FEWEST_ROWS_A_COMPONENT
            for n_components in index[: max(affordable, 1)]:
                fitted = self._fit_class(points, n_components, ridge)
                table.loc[n_components, label] = getattr(fitted, criterion)(points)
        return with_plot_spec(table, "criteria", criterion=criterion.upper())

    def fit(self, rows: ScoredRows, n_components_by_class: Sequence[int]) -> Mixture:
        ridge = self._ridge(rows)
        fits = [
            self._fit_class(_class_points(rows, label), n_components, ridge)
            for label, n_components in enumerate(n_components_by_class)
        ]
        masses = [
            fitted.weights_ * (rows.weight[rows.y == label].sum() + EMPTY_CLASS_WEIGHT)
            for label, fitted in enumerate(fits)
        ]
        return Mixture(
            classes=rows.n_classes,
            labels=np.repeat(np.arange(rows.n_classes), [fitted.n_components for fitted in fits]),
            masses=np.concatenate(masses),
            means=np.vstack([fitted.means_ for fitted in fits]),
            covariances=np.concatenate([self._full_covariances(fitted) for fitted in fits]),
            kind=self.covariance,
            ridge=ridge,
        )

    def _ridge(self, rows: ScoredRows) -> float:
        """By default the scores for each row of a class, which is how noisy a covariance is."""
        scores_a_row = rows.width * (rows.y.max() + 1) / len(rows)
        return self.ridge or float(np.clip(scores_a_row, *_RIDGE_RANGE))

    def _fit_class(self, points: Array, n_components: int, ridge: float) -> Any:
        from sklearn.mixture import GaussianMixture

        mixture = GaussianMixture(
            n_components=min(n_components, len(points)),
            covariance_type=self.covariance,
            reg_covar=ridge,
            random_state=self.seed,
        )
        # An unfinished mixture is still a density, and held-out rows calibrate it like any other.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return mixture.fit(points)

    def _full_covariances(self, fitted: Any) -> Array:
        """A whole matrix for each component, however scikit-learn stores them."""
        n_components, width = fitted.means_.shape
        if self.covariance == "diag":
            return fitted.covariances_[:, None] * np.eye(width)
        return np.broadcast_to(fitted.covariances_, (n_components, width, width))


def _class_points(rows: ScoredRows, label: int) -> Array:
    """A class's scores, repeated in proportion to their weights, which scikit-learn cannot take."""
    is_own = rows.y == label
    # A class too small to model borrows the density of all rows, and so offers no evidence.
    own = rows.take(is_own) if np.count_nonzero(is_own) >= _FEWEST_ROWS_A_CLASS else rows
    # Rounding the running total, and not each weight, keeps the number of rows.
    running_copies = np.round(np.cumsum(own.weight / own.weight.mean()))
    copies = np.diff(running_copies, prepend=0).astype(int)
    return np.repeat(own.scores, copies, axis=0)
