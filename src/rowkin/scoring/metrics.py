"""Scores of held-out predictions, each with its influence function."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rowkin.families import Classes, Family, Outcome, Poisson
from rowkin.records import Array
from rowkin.stats.intervals import Estimate, Statistic, average, estimate, ratio

Scores = dict[str, Estimate]


@dataclass(frozen=True)
class OutOfFold:
    """Predictions for rows that the model never saw.

    Rows of one `fold` were predicted by one fit. `threshold` is the probability at which that fit
    predicts the second of two classes.
    """

    rows: Array
    outcome: Outcome
    linear_predictor: Array
    fold: Array
    threshold: Array

    def take(self, rows: Array) -> "OutOfFold":
        return OutOfFold(
            self.rows[rows],
            self.outcome.take(rows),
            self.linear_predictor[rows],
            self.fold[rows],
            self.threshold[rows],
        )


def row_losses(family: Family, predicted: OutOfFold) -> Array:
    """Each row's weighted loss: what models are chosen by."""
    outcome = predicted.outcome
    return outcome.weight * family.loss(outcome.y, predicted.linear_predictor, outcome.exposure)


def loss_name(family: Family) -> str:
    """The metric that orders models as their loss does."""
    if family.task == "classification" or family.has_shape:
        return "log_loss"
    return "mse" if family.name == "gaussian" else "deviance"


def loss_units(family: Family) -> int:
    """That metric over the family's loss."""
    return 1 if loss_name(family) == "log_loss" else 2


def score(family: Family, repeats: Sequence[OutOfFold]) -> Scores:
    """Every metric of the task, averaged over repeats, with intervals."""
    measured = [_statistics(family, predicted) for predicted in repeats]
    groups = [predicted.outcome.group for predicted in repeats]
    scores = {name: estimate([each[name] for each in measured], groups) for name in measured[0]}
    if "gini" in scores:
        scores["gini"] = scores["gini"].map(2, -1)
    if "r2" in scores:
        scores["r2"] = scores["r2"].map(-1, 1)
    return scores


def loss_difference(
    family: Family, ours: Sequence[OutOfFold], theirs: Sequence[OutOfFold]
) -> Estimate:
    """Our loss minus theirs on the same rows, in the units of `loss_name`."""
    differences = [
        ratio(row_losses(family, one) - row_losses(family, other), one.outcome.weight)
        for one, other in zip(ours, theirs, strict=True)
    ]
    return estimate(differences, [one.outcome.group for one in ours]).map(loss_units(family))


def loss_saved(family: Family, ours: Sequence[OutOfFold], theirs: Sequence[OutOfFold]) -> Estimate:
    """The share of their loss that we avoid on the same rows."""
    shares = [
        ratio(row_losses(family, one), row_losses(family, other), "positive")
        for one, other in zip(ours, theirs, strict=True)
    ]
    return estimate(shares, [one.outcome.group for one in ours]).map(-1, 1)


def concordance(value: Array, high: Array, low: Array, fold: Array) -> Statistic:
    """The chance that a row drawn by the mass `high` outranks one drawn by the mass `low`.

    Ties count half. Pairs are formed within folds, since two fits' predictions are not
    comparable. The influence is that of DeLong and others (1988).
    """
    share_below, share_above = np.zeros(len(value)), np.zeros(len(value))
    high, low = high.astype(float), low.astype(float)
    for each in np.flatnonzero(np.bincount(fold)):
        rows = np.flatnonzero(fold == each)
        rank = np.unique(value[rows], return_inverse=True)[1]
        highs, lows = np.bincount(rank, high[rows]), np.bincount(rank, low[rows])
        if highs.sum() > 0 and lows.sum() > 0:
            share_below[rows] = ((np.cumsum(lows) - lows / 2) / lows.sum())[rank]
            share_above[rows] = 1 - ((np.cumsum(highs) - highs / 2) / highs.sum())[rank]
        else:
            high[rows] = low[rows] = 0
    first, second = ratio(high * share_below, high), ratio(low * share_above, low)
    influence = first.influence + second.influence
    return Statistic(first.value, influence, "share", min(first.count, second.count))


def confusion(family: Classes, repeats: Sequence[OutOfFold]) -> Array:
    """Rows by actual class (down) and predicted class (across), averaged over repeats."""
    size = family.n_classes
    counts = np.zeros(size * size)
    for each in repeats:
        cell = each.outcome.y.astype(np.intp) * size + family.decide(
            each.linear_predictor, each.threshold
        )
        counts += np.bincount(cell, each.outcome.weight, size * size)
    return counts.reshape(size, size) / len(repeats)


def _statistics(family: Family, predicted: OutOfFold) -> dict[str, Statistic]:
    outcome, linear_predictor = predicted.outcome, predicted.linear_predictor
    y, weight = outcome.y, outcome.weight
    loss = ratio(row_losses(family, predicted), weight, "positive")
    if isinstance(family, Classes):
        return {**_class_statistics(family, predicted), "log_loss": loss, "deviance": _twice(loss)}
    rate = family.inverse_link(linear_predictor)[:, 0]
    error = y - rate * outcome.exposure
    found = {"deviance": _twice(loss)}
    if isinstance(family, Poisson):
        found["deviance"] = ratio(
            2 * weight * Poisson().loss(y, linear_predictor, outcome.exposure), weight, "positive"
        )
        found["log_loss"] = ratio(
            -weight * family.log_probability(y, linear_predictor, outcome.exposure),
            weight,
            "positive",
        )
    if family.scale == "log":
        found["balance"] = ratio(rate * outcome.volume, weight * y, "positive")
        found["gini"] = concordance(rate, weight * y, outcome.volume, predicted.fold)
    if family.task == "regression":
        squared = ratio(weight * error**2, weight, "positive")
        root = float(np.sqrt(squared.value))
        spread = y - outcome.exposure * (weight @ y) / outcome.volume.sum()
        found["mse"] = found["deviance"] if family.name == "gaussian" else squared
        found["rmse"] = squared.map(root, 0.5 / max(root, 1e-300), "positive")
        found["mae"] = ratio(weight * np.abs(error), weight, "positive")
        found["r2"] = ratio(weight * error**2, weight * spread**2, "positive")
    return found


def _twice(loss: Statistic) -> Statistic:
    return loss.map(2 * loss.value, 2, "positive")


def _class_statistics(family: Classes, predicted: OutOfFold) -> dict[str, Statistic]:
    """Of the positive class; with several classes, the mean over each against the rest."""
    y, weight = predicted.outcome.y, predicted.outcome.weight
    chances = family.probabilities(predicted.linear_predictor)
    decision = family.decide(predicted.linear_predictor, predicted.threshold)
    by_class = []
    for each in [1] if family.n_classes == 2 else np.unique(y).astype(int):
        actual, called = weight * (y == each), weight * (decision == each)
        hit, rest = actual * (decision == each), weight * (y != each)
        precision = ratio(hit, called, "share")
        if family.n_classes > 2 and np.isnan(precision.value):
            precision = Statistic(0.0, precision.influence, "share")
        by_class.append(
            {
                "auc": concordance(chances[:, each], actual, rest, predicted.fold),
                "precision": precision,
                "recall": ratio(hit, actual, "share"),
                "f1": ratio(2 * hit, actual + called, "share"),
                "false_alarm_rate": ratio(rest * (decision == each), rest, "share"),
                "miss_rate": ratio(actual * (decision != each), actual, "share"),
            }
        )
    found = {name: average([each[name] for each in by_class]) for name in by_class[0]}
    errors = family.observed(predicted.outcome) - family.inverse_link(predicted.linear_predictor)
    found["accuracy"] = ratio(weight * (decision == y), weight, "share")
    found["brier"] = ratio(weight * np.sum(errors**2, 1), weight, "positive")
    if family.n_classes == 2:
        found["calibration_slope"] = _calibration_slope(family, predicted)
    return found


def _calibration_slope(family: Classes, predicted: OutOfFold) -> Statistic:
    """The slope of a logistic regression on the predicted log odds: below 1 is overconfident."""
    linear_predictor = predicted.linear_predictor[:, 0]
    unknown = Statistic(np.nan, np.zeros(len(linear_predictor)))
    if len(np.unique(linear_predictor)) <= predicted.fold.max() + 1:
        return unknown
    design = np.column_stack(
        [np.ones(len(linear_predictor)), linear_predictor - linear_predictor.mean()]
    )
    coefficients = np.array([family.null_predictor(predicted.outcome)[0], 0.0])
    for _ in range(30):
        slope, curvature = family.gradient_hessian(
            predicted.outcome, design @ coefficients[:, None]
        )
        steps = (slope * design) @ np.linalg.pinv(design.T @ (curvature * design))
        coefficients += steps.sum(0)
        if np.abs(steps.sum(0)).max() < 1e-8:
            return Statistic(float(coefficients[1]), steps[:, 1])
    return unknown
