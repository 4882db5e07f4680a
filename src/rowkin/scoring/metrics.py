"""Scores of held-out predictions, and comparisons of two models on the same rows."""

from collections.abc import Sequence

from rowkin.outcome import OutOfFold
from rowkin.records import Array
from rowkin.stats.intervals import Estimate, Scores, estimate, ratio
from rowkin.tasks import Task


def _groups(repeats: Sequence[OutOfFold]) -> list[Array]:
    return [predicted.outcome.group for predicted in repeats]


def score(task: Task, repeats: Sequence[OutOfFold]) -> Scores:
    """Every metric of the task, averaged over repeats, with intervals."""
    measured = [task.statistics(predicted) for predicted in repeats]
    groups = _groups(repeats)
    return {name: estimate([each[name] for each in measured], groups) for name in measured[0]}


def loss_difference(task: Task, ours: Sequence[OutOfFold], theirs: Sequence[OutOfFold]) -> Estimate:
    """Our loss minus theirs on the same rows, in the units of the task's `loss_name`."""
    differences = [
        ratio(task.row_losses(one) - task.row_losses(other), one.outcome.weight)
        for one, other in zip(ours, theirs, strict=True)
    ]
    return estimate(differences, _groups(ours)).map(task.loss_units)


def loss_saved(task: Task, ours: Sequence[OutOfFold], theirs: Sequence[OutOfFold]) -> Estimate:
    """The share of their loss that we avoid on the same rows."""
    shares_left = [
        ratio(task.row_losses(one), task.row_losses(other), "positive")
        for one, other in zip(ours, theirs, strict=True)
    ]
    return estimate(shares_left, _groups(ours)).map(scale=-1, shift=1)
