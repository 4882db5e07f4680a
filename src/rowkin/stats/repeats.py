"""Intervals for any statistics of held-out predictions, over the repeats of a cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rowkin.outcome import OutOfFold
from rowkin.records import Array
from rowkin.stats.intervals import Scores, Statistic, estimate

# Two of `retrained` stand for ten refits, which is enough for a variance. More only cost time.
_MOST_RETRAINED = 2


def estimates(measure: Callable[..., dict[str, Statistic]], *models: Sequence[OutOfFold]) -> Scores:
    """`measure` takes one repeat of each of the models."""
    measured = [_measured(measure, repeat) for repeat in zip(*models, strict=True)]
    groups = [predicted.outcome.group for predicted in models[0]]
    return {name: estimate([each[name] for each in measured], groups) for name in measured[0]}


def _measured(
    measure: Callable[..., dict[str, Statistic]], models: Sequence[OutOfFold]
) -> dict[str, Statistic]:
    """The statistics of one repeat, each with the variance that comes from training."""
    statistics = measure(*models)
    n_other_folds = min(len(each.retrained) for each in models)
    retrained = [
        measure(*(replace(each, linear_predictor=each.retrained[index]) for each in models))
        for index in range(min(n_other_folds, _MOST_RETRAINED))
    ]
    if not retrained:
        return statistics
    group = models[0].outcome.group
    for name, statistic in statistics.items():
        others = [each[name] for each in retrained]
        variance = _training_variance(statistic, others, group, n_folds=n_other_folds + 1)
        statistics[name] = replace(statistic, training_variance=variance)
    return statistics


def _training_variance(
    statistic: Statistic, retrained: Sequence[Statistic], group: Array, n_folds: int
) -> float:
    """The covariance between the folds' scores, which the influences leave out.

    Row i helps to train the model that scores row j, and j the one that scores i, so their errors
    are correlated. Over all pairs that adds, once more, the part of the influences' variance that
    is due to the training rows. Training on one fold less moves an influence by 1 / (folds - 2)
    of that part. A part is no more than the whole, which bounds it for a score that moves in
    jumps, or a model that draws random numbers.
    """
    own = np.bincount(group, statistic.influence)
    others = [np.bincount(group, each.influence) for each in retrained if np.isfinite(each.value)]
    if not others:
        return 0.0
    movement = np.mean([np.sum((other - own) ** 2) for other in others])
    whole = max(own @ own, np.mean([other @ other for other in others]))
    return float(min((n_folds - 2) * movement, whole))
