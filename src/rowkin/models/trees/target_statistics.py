"""Categories as numbers that trees can split: each level's shrunken effect, and its size.

A row gets the effect that the other folds give its level, so that no tree sees a row's own target
(Micci-Barreca, 2001). A split on such a number only parts the levels, and is saved as that.
"""

from typing import NamedTuple

import numpy as np

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.outcome import Outcome
from rowkin.prepare.features import Features, level_codes
from rowkin.records import Array
from rowkin.scoring.splits import assign_folds
from rowkin.tasks import Task

_N_FOLDS = 5
# A level is half trusted once it has as much information as this many average rows.
_PRIOR_ROWS = 10
# Each class adds a column for each category, so only the commonest ones do.
_MOST_OUTPUTS = 4


class LevelStatistic(NamedTuple):
    """A number for each level of a feature, and a last one for any other category."""

    index_of_feature: int
    by_level: Array


class CodedFeatures(NamedTuple):
    """What trees are grown on. `statistics` says what each new column, by its index, holds."""

    values: Array
    categorical: Array
    statistics: dict[int, LevelStatistic]

    @classmethod
    def unchanged(cls, features: Features) -> CodedFeatures:
        return cls(features.values, features.categorical, {})


def with_target_statistics(
    features: Features, outcome: Outcome, task: Task, seed: int, *, fewest_levels: int
) -> CodedFeatures:
    """A category's size takes its place, and its effects follow the last feature.

    Those with under `fewest_levels` stay as they are.
    """
    n_levels = [len(feature.levels or ()) for feature in features.info]
    is_coded = features.categorical & (np.array(n_levels) >= fewest_levels)
    indices = np.flatnonzero(is_coded)
    if not len(indices):
        return CodedFeatures.unchanged(features)
    gradient, hessian = _at_the_null(outcome, task)
    fold = assign_folds(outcome, task, _N_FOLDS, seed).astype(np.intp)

    columns = list(features.values.T)
    statistics = {}
    for index in indices.tolist():
        level = level_codes(features.values[:, index], n_levels[index])
        size = np.bincount(level, minlength=n_levels[index] + 1)
        columns[index] = size[level]
        statistics[index] = LevelStatistic(index, size)
        for output in range(gradient.shape[1]):
            out_of_fold, by_level = _effects(
                level, fold, gradient[:, output], hessian[:, output], size
            )
            statistics[len(columns)] = LevelStatistic(index, by_level)
            columns.append(out_of_fold)
    categorical = np.pad(features.categorical & ~is_coded, (0, len(columns) - len(is_coded)))
    return CodedFeatures(np.column_stack(columns), categorical, statistics)


def _at_the_null(outcome: Outcome, task: Task) -> tuple[Array, Array]:
    """Each row's gradient and Hessian under the best constant, for the commonest outputs."""
    family = task.family.for_mean()
    null_fit = family.null_fit(outcome)
    gradient, hessian = family.gradient_hessian(outcome, null_fit)
    commonest = np.argsort(-null_fit[0], kind="stable")[:_MOST_OUTPUTS]
    return gradient[:, commonest], hessian[:, commonest]


def _effects(
    level: Array, fold: Array, gradient: Array, hessian: Array, size: Array
) -> tuple[Array, Array]:
    """A shrunken Newton step for each row, from the other folds; and for each level, from all."""
    shape = (_N_FOLDS, len(size))
    cell = np.ravel_multi_index((fold, level), shape)
    gradients, hessians = (
        np.bincount(cell, each, np.prod(shape)).reshape(shape) for each in (gradient, hessian)
    )
    # The place of a smaller level among the others would tell of a row's own target.
    gradients[:, size < FEWEST_ROWS] = 0
    total_gradient = gradients.sum(axis=0)
    total_hessian = hessians.sum(axis=0) + _PRIOR_ROWS * hessian.mean()
    without_fold = (total_gradient - gradients) / (total_hessian - hessians)
    return without_fold[fold, level], total_gradient / total_hessian
