"""Rank columns by how strongly they go with a target, and find those that repeat another."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rowkin.outcome import Outcome
from rowkin.prepare.adapter import SklearnAdapter
from rowkin.prepare.association import BinnedColumn, chi_squared, f_test, mutual_information
from rowkin.prepare.information import adjusted_information, contingency_table, entropy
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.tasks import Task

# Below the deviate of any test that could be made, so that an untestable column ranks last.
_UNTESTABLE_DEVIATE = -9.0
# In elimination only a column's commonest levels get an indicator, which bounds the design.
_MOST_INDICATORS = 30
# An even indicator has a standard deviation of a half, so this puts it on a par with a number.
_INDICATOR_SCALE = 2.0
# Dropping one column in this many at a time makes the refits logarithmic in number.
_COLUMNS_PER_DROP = 10
# At this closeness, little of a column is left that the other does not already give.
_REDUNDANT = 0.9
_TINY = 1e-300


def _normal_deviate(mean_square: float, freedom: int) -> float:
    """Wilson and Hilferty's (1931) cube root, which orders tests whose p-values underflow."""
    if not freedom:
        return _UNTESTABLE_DEVIATE
    variance = 2 / (9 * freedom)
    inverse_deviation = (9 / 2 * freedom) ** 0.5
    return (mean_square ** (1 / 3) - 1 + variance) * inverse_deviation


def _chi_squared_score(column: BinnedColumn, target: BinnedColumn) -> float:
    test = chi_squared(column, target)
    return _normal_deviate(test.statistic / max(test.freedom, 1), test.freedom)


def _f_score(column: BinnedColumn, target: BinnedColumn) -> float:
    test = f_test(column, target)
    return _normal_deviate(test.statistic, test.freedom)


_FILTERS: dict[str, Callable[[BinnedColumn, BinnedColumn], float]] = {
    "mi": mutual_information,
    "chi2": _chi_squared_score,
    "f": _f_score,
}


def relevance(
    columns: Sequence[BinnedColumn], target: BinnedColumn, method: str, estimator: Any = None
) -> Array:
    """A score for each column; higher is better. For "rfe", the share of rounds survived."""
    if method == "rfe":
        return _recursive_elimination(columns, target, estimator)
    return np.array([_FILTERS[method](column, target) for column in columns])


def _recursive_elimination(
    columns: Sequence[BinnedColumn], target: BinnedColumn, estimator: Any
) -> Array:
    """Refit again and again, each time without the tenth of the columns that moves it least."""
    from sklearn.linear_model import Ridge, RidgeClassifier

    if estimator is None:
        ridge = RidgeClassifier if target.numbers is None else Ridge
        estimator = ridge(alpha=len(columns))
    adapter = SklearnAdapter(estimator)
    y = target.fine if target.numbers is None else target.numbers
    designs = [_design(column) for column in columns]
    remaining = np.arange(len(columns))
    dropped: list[int] = []
    while len(remaining):
        in_use = [designs[index] for index in remaining]
        importances = _importances(adapter.fit(np.hstack(in_use), y), in_use)
        n_weakest = len(remaining) // _COLUMNS_PER_DROP + 1
        weakest = np.argsort(importances, kind="stable")[:n_weakest]
        dropped.extend(remaining[weakest])
        remaining = np.delete(remaining, weakest)
    return (np.argsort(dropped) + 1) / len(columns)


def _design(column: BinnedColumn) -> Array:
    """A standardised number with its gaps at the mean, or an indicator for each common level."""
    if column.numbers is None:
        levels = np.arange(min(column.fine.max() + 1, _MOST_INDICATORS))
        return _INDICATOR_SCALE * (column.fine[:, None] == levels)
    numbers = pd.Series(column.numbers)
    standardised = (numbers - numbers.mean()) / numbers.std()
    return standardised.fillna(0).to_numpy()[:, None]


def _importances(fitted: SklearnAdapter, designs: Sequence[Array]) -> list[float]:
    """For each column: the variance of its term in a linear model, or its summed importances."""
    boundaries = np.cumsum([design.shape[1] for design in designs])[:-1]
    coefficients = fitted.coefficients
    if coefficients is None:
        return [own.sum() for own in np.split(fitted.importances, boundaries)]
    by_column = zip(designs, np.split(coefficients, boundaries, axis=1), strict=True)
    return [np.var(design @ own.T, axis=0).sum() for design, own in by_column]


def coded_target(outcome: Outcome, task: Task, seed: int) -> tuple[Array, BinnedColumn]:
    """The rows to compare columns on, and their target."""
    rows, values = task.association_target(outcome, generator(seed))
    return rows, BinnedColumn.of(values)


def redundancies(
    columns: Sequence[BinnedColumn], least: float = _REDUNDANT
) -> dict[int, tuple[int, float]]:
    """For each column that an earlier one all but repeats: that column, and how closely.

    Closeness is Spearman's correlation for two numbers, and otherwise the share of the column's
    entropy that the earlier one accounts for.
    """
    correlations = _rank_correlations(columns)
    redundant: dict[int, tuple[int, float]] = {}
    for later, column in enumerate(columns[1:], start=1):
        closeness = correlations[later, :later]
        own_entropy = entropy(np.bincount(column.coarse))
        for earlier, other in enumerate(columns[:later]):
            are_numbers = column.numbers is not None and other.numbers is not None
            if own_entropy > 0 and not are_numbers:
                counts = contingency_table(other.fine, column.coarse)
                closeness[earlier] = adjusted_information(counts) / own_entropy
        # A column that is itself left out cannot stand in for this one.
        closeness[list(redundant)] = 0
        if closeness.max() >= least:
            redundant[later] = (int(closeness.argmax()), float(closeness.max()))
    return redundant


def _rank_correlations(columns: Sequence[BinnedColumn]) -> Array:
    """The size of Spearman's correlation for each two columns of numbers, and 0 for the rest."""
    correlations = np.zeros((len(columns), len(columns)))
    numeric = [index for index, column in enumerate(columns) if column.numbers is not None]
    if len(numeric) > 1:
        ranks = pd.DataFrame({index: columns[index].numbers for index in numeric}).rank()
        centred = (ranks - ranks.mean()).fillna(0).to_numpy()
        unit = centred / np.maximum(np.linalg.norm(centred, axis=0), _TINY)
        correlations[np.ix_(numeric, numeric)] = np.abs(unit.T @ unit)
    return correlations
