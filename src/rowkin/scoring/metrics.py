"""Scores of held-out predictions, and comparisons of two models on the same rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rowkin.outcome import OutOfFold
from rowkin.records import Array
from rowkin.stats.intervals import Z_95, Estimate, Scores, Statistic, estimate, ratio
from rowkin.tasks import Task

# Two of `retrained` stand for ten refits, which is enough for a variance. More only cost time.
_MOST_RETRAINED = 2


def score(task: Task, repeats: Sequence[OutOfFold]) -> Scores:
    """Every metric of the task, averaged over repeats, with intervals."""
    return estimates(task.statistics, repeats)


def loss_difference(task: Task, ours: Sequence[OutOfFold], theirs: Sequence[OutOfFold]) -> Estimate:
    """Our loss minus theirs on the same rows, in the units of the task's `loss_name`."""

    def measure(one: OutOfFold, other: OutOfFold) -> dict[str, Statistic]:
        difference = task.row_losses(one) - task.row_losses(other)
        return {"difference": ratio(difference, one.outcome.weight)}

    return estimates(measure, ours, theirs)["difference"].map(task.loss_units)


def loss_saved(task: Task, ours: Sequence[OutOfFold], theirs: Sequence[OutOfFold]) -> Estimate:
    """The share of their loss that we avoid on the same rows."""

    def measure(one: OutOfFold, other: OutOfFold) -> dict[str, Statistic]:
        return {"left": ratio(task.row_losses(one), task.row_losses(other), "positive")}

    gain = estimates(measure, ours, theirs)["left"].map(scale=-1, shift=1)
    their_loss = task.row_losses(theirs[0]).sum()
    if not (ours[0].retrained and their_loss > 0):
        return gain
    return _allowing_for_missed_signal(gain, noise=_dispersion(task, ours[0]) / their_loss)


def _allowing_for_missed_signal(gain: Estimate, noise: float) -> Estimate:
    """Widen the interval of a cross-validated gain, given the dispersion over the total loss.

    Where luck hides a signal, the models stay near the baseline, and the gain and its error are
    both small. A gain in log likelihood has a variance of twice itself times the dispersion, so
    the upper end takes the variance that holds there, as Wilson's interval does for a share.
    Fitting noise costs about one dispersion even where this table happened to lose nothing.
    """
    # Half of Wilson's, since the variance between training sets has widened the interval already.
    pull = Z_95**2 * noise / 2
    above = pull + np.hypot(pull, gain.high - gain.value)
    below = np.hypot(noise, gain.value - gain.low)
    return Estimate(gain.value, float(gain.value - below), float(min(gain.value + above, 1)))


def _dispersion(task: Task, predicted: OutOfFold) -> float:
    """Pearson's, of whole groups, so that it includes the likeness of their rows."""
    outcome = predicted.outcome
    gradient, hessian = task.family.mean_gradient_hessian(outcome, predicted.linear_predictor)
    squares = sum(np.sum(np.bincount(outcome.group, each) ** 2) for each in gradient.T)
    return float(squares / max(hessian.sum(), 1e-300))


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
