"""How strongly each column goes with a target, or with another column, without a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from rowkin.outcome import Outcome
from rowkin.prepare.information import crossed, entropy, information
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.tasks import Task

_MOST_LEVELS = 1_000
_FINER = 4
_REDUNDANT = 0.9


@dataclass(frozen=True)
class Coded:
    """A column as positions among its levels or its narrow bands. `numbers` is None for levels.

    Bands hold about equal numbers of rows. Position 0 is a gap.
    """

    fine: Array
    numbers: Array | None
    merged: int = 1

    @classmethod
    def of(cls, cells: pd.Series) -> "Coded":
        if isinstance(cells.dtype, pd.CategoricalDtype):
            codes = cells.array.codes.astype(np.intp) + 1
            rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
            return cls(np.minimum(rank, _MOST_LEVELS)[codes].astype(np.int32), None)
        values = cells.to_numpy(float)
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        starts = np.flatnonzero(np.diff(values[order], prepend=-np.inf))
        sizes, bands = np.diff(starts, append=len(order)), max(round(len(values) ** 0.4 / 2), 3)
        is_short = len(starts) <= bands
        band = (
            np.arange(len(starts))
            if is_short
            else (starts + sizes / 2) * _FINER * bands // len(order)
        )
        codes = np.zeros(len(values), np.int32)
        codes[order] = 1 + np.repeat(band, sizes)
        return cls(codes, values, 1 if is_short else _FINER)

    def take(self, rows: Array) -> "Coded":
        return Coded(
            self.fine[rows], None if self.numbers is None else self.numbers[rows], self.merged
        )

    @cached_property
    def coarse(self) -> Array:
        return (self.fine + self.merged - 1) // self.merged


def mutual(column: Coded, target: Coded) -> float:
    """Narrow bands are used where they show more than their extra noise could."""
    coarse = information(crossed(column.coarse, target.coarse))
    if column.merged == target.merged == 1:
        return coarse
    counts = crossed(column.fine, target.fine)
    fine = information(counts)
    return fine if fine - coarse > 3 * np.sqrt(counts.size / 2) / len(column.fine) else coarse


def chi_squared(column: Coded, target: Coded) -> tuple[float, int, float]:
    """Pearson's statistic on the wide bands, its degrees of freedom and its p-value."""
    counts = crossed(column.coarse, target.coarse)
    counts = counts[counts.any(1)][:, counts.any(0)]
    expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
    statistic, freedom = (
        float(np.sum((counts - expected) ** 2 / expected)),
        (len(counts) - 1) * (counts.shape[1] - 1),
    )
    return statistic, freedom, float(chdtrc(freedom, statistic)) if freedom else 1.0


def f_test(column: Coded, target: Coded) -> tuple[float, int, float]:
    """F of a line or of an analysis of variance, without gaps. Two categories: chi-squared's."""
    amount, other = (target, column) if column.numbers is None else (column, target)
    if amount.numbers is None:
        statistic, freedom, p = chi_squared(column, target)
        return statistic / max(freedom, 1), freedom, p
    known = ~np.isnan(amount.numbers if other.numbers is None else amount.numbers + other.numbers)
    if known.sum() < 3 or not np.ptp(values := amount.numbers[known]):
        return 0.0, 0, 1.0
    values = values - values.mean()
    if other.numbers is None:
        sizes = np.bincount(other.fine[known])
        explained, freedom = (
            np.sum(np.bincount(other.fine[known], values) ** 2 / np.maximum(sizes, 1)),
            int(np.count_nonzero(sizes)) - 1,
        )
    else:
        line = other.numbers[known] - other.numbers[known].mean()
        explained, freedom = (line @ values) ** 2 / max(line @ line, 1e-300), int(np.ptp(line) > 0)
    if not freedom or (left := len(values) - freedom - 1) < 1:
        return 0.0, 0, 1.0
    statistic = float(
        explained / freedom / (max(values @ values - explained, 1e-12 * explained) / left)
    )
    return statistic, int(freedom), float(fdtrc(freedom, left, statistic))


def _deviate(mean_square: float, freedom: int) -> float:
    """Wilson and Hilferty's normal deviate, which orders tests whose p-values underflow."""
    return (
        (mean_square ** (1 / 3) - 1 + 2 / (9 * freedom)) * (4.5 * freedom) ** 0.5
        if freedom
        else -9.0
    )


def _chi_score(column: Coded, target: Coded) -> float:
    statistic, freedom, _ = chi_squared(column, target)
    return _deviate(statistic / max(freedom, 1), freedom)


_FILTERS: dict[str, Callable[[Coded, Coded], float]] = {
    "mi": mutual,
    "chi2": _chi_score,
    "f": lambda column, target: _deviate(*f_test(column, target)[:2]),
}


def relevance(columns: Sequence[Coded], target: Coded, method: str, estimator: Any = None) -> Array:
    """A score for each column; higher is better. For "rfe", the share of rounds survived."""
    if method == "rfe":
        return _eliminate(columns, target, estimator)
    return np.array([_FILTERS[method](column, target) for column in columns])


def _standardised(column: Coded) -> Array:
    if column.numbers is None:
        return 2.0 * (column.fine[:, None] == np.arange(min(column.fine.max() + 1, 30)))
    series = pd.Series(column.numbers)
    return ((series - series.mean()) / series.std()).fillna(0).to_numpy()[:, None]


def _eliminate(columns: Sequence[Coded], target: Coded, estimator: Any) -> Array:
    """Refit again and again, each time without the tenth of the columns that moves it least."""
    from sklearn.base import clone
    from sklearn.linear_model import Ridge, RidgeClassifier

    parts, left = list(map(_standardised, columns)), np.arange(len(columns))
    y = target.fine if target.numbers is None else target.numbers
    default = (RidgeClassifier if target.numbers is None else Ridge)(alpha=len(columns))
    gone: list[int] = []
    while len(left):
        model = clone(default if estimator is None else estimator).fit(
            np.hstack([parts[place] for place in left]), y
        )
        starts = np.cumsum([parts[place].shape[1] for place in left])[:-1]
        if hasattr(model, "coef_"):
            sizes = [
                np.var(parts[place] @ own.T, 0).sum()
                for place, own in zip(
                    left, np.split(np.atleast_2d(model.coef_), starts, 1), strict=True
                )
            ]
        else:
            sizes = [own.sum() for own in np.split(model.feature_importances_, starts)]
        weakest = np.argsort(sizes, kind="stable")[: len(left) // 10 + 1]
        gone, left = [*gone, *left[weakest]], np.delete(left, weakest)
    return (np.argsort(gone) + 1) / len(columns)


def coded_target(outcome: Outcome, task: Task, seed: int) -> tuple[Array, Coded]:
    """The rows to compare columns on, and their target."""
    rows, values = task.association_target(outcome, generator(seed))
    return rows, Coded.of(values)


def redundancies(
    columns: Sequence[Coded], least: float = _REDUNDANT
) -> dict[int, tuple[int, float]]:
    """For each column that an earlier one all but repeats: that column, and how closely.

    Closeness is Spearman's correlation for two numbers, and otherwise the share of the column's
    entropy that the earlier one accounts for.
    """
    numeric = np.flatnonzero([each.numbers is not None for each in columns]).tolist()
    closeness = np.zeros((len(columns), len(columns)))
    if len(numeric) > 1:
        ranks = pd.DataFrame({place: columns[place].numbers for place in numeric}).rank()
        unit = (ranks - ranks.mean()).fillna(0).to_numpy()
        unit = unit / np.maximum(np.linalg.norm(unit, axis=0), 1e-300)
        closeness[np.ix_(numeric, numeric)] = np.abs(unit.T @ unit)
    found: dict[int, tuple[int, float]] = {}
    for later, column in enumerate(columns):
        own = entropy(np.bincount(column.coarse))
        for earlier, other in enumerate(columns[:later]):
            if (column.numbers is None or other.numbers is None) and own > 0:
                closeness[later, earlier] = information(crossed(other.fine, column.coarse)) / own
        closeness[later, list(found)] = 0
        if later and (best := closeness[later, :later].max()) >= least:
            found[later] = int(closeness[later, :later].argmax()), float(best)
    return found
