"""Scores of held-out predictions, and comparisons of two models on the same rows."""

from collections.abc import Sequence

import numpy as np

from rowkin.outcome import OutOfFold
from rowkin.stats.intervals import Z_95, Estimate, Scores, Statistic, ratio
from rowkin.stats.repeats import estimates
from rowkin.tasks import Task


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
