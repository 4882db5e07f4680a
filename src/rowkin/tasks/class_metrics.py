"""The scores of predicted classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.families import Classes
from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array
from rowkin.stats.intervals import Statistic, average, ratio
from rowkin.stats.ranking import SHARES, concordance
from rowkin.tasks.reports import DEVIANCE, LOG_LOSS, Metric

METRICS = {
    "auc": Metric(
        "AUC", "The chance that a row of the class outranks a row outside it. 0.5 is guessing."
    ),
    "log_loss": LOG_LOSS,
    "deviance": DEVIANCE,
    "accuracy": Metric("accuracy", "The share of rows whose class was predicted."),
    "precision": Metric("precision", "Of the rows called positive, the share that were."),
    "recall": Metric("recall", "Of the positive rows, the share that were found."),
    "f1": Metric("F1", "The harmonic mean of precision and recall."),
    "false_alarm_rate": Metric(
        "false-alarm rate", "Of the negative rows, the share called positive."
    ),
    "miss_rate": Metric("miss rate", "Of the positive rows, the share that were missed."),
    "brier": Metric("Brier score", "The mean squared error of the probabilities."),
    "calibration_slope": Metric("calibration slope", "1 is right; below 1 is overconfident."),
}

# Newton's method needs far fewer steps unless the classes are separated, when no slope exists.
_MOST_NEWTON_STEPS = 30


def decide(family: Classes, linear_predictor: Array, threshold: Array | float) -> Array:
    """Each row's predicted class. Of two, the second once its probability reaches `threshold`."""
    if family.n_classes == 2:
        return (family.inverse_link(linear_predictor)[:, 0] >= threshold).astype(np.intp)
    return linear_predictor.argmax(axis=1)


def class_statistics(family: Classes, predicted: OutOfFold) -> dict[str, Statistic]:
    """Of the positive class; with several classes, the mean over each against the rest."""
    outcome = predicted.outcome
    probabilities = family.probabilities(predicted.linear_predictor)
    decision = decide(family, predicted.linear_predictor, predicted.threshold)
    is_binary = family.n_classes == 2
    by_class = [
        _against_the_rest(predicted, label, probabilities[:, label], decision, is_binary=is_binary)
        for label in ([1] if is_binary else np.unique(outcome.y).astype(int))
    ]
    found = {name: average([each[name] for each in by_class]) for name in by_class[0]}

    errors = family.observed(outcome) - family.inverse_link(predicted.linear_predictor)
    found["accuracy"] = ratio(outcome.weight * (decision == outcome.y), outcome.weight, "share")
    found["brier"] = ratio(outcome.weight * np.sum(errors**2, axis=1), outcome.weight, "positive")
    if is_binary:
        found["calibration_slope"] = calibration_slope(family, predicted)
    return found


def _against_the_rest(
    predicted: OutOfFold, label: int, probability: Array, decision: Array, *, is_binary: bool
) -> dict[str, Statistic]:
    outcome = predicted.outcome
    is_called = decision == label
    positives = outcome.weight * (outcome.y == label)
    negatives = outcome.weight * (outcome.y != label)
    called = outcome.weight * is_called
    true_positives = positives * is_called
    precision = ratio(true_positives, called, "share")
    if not is_binary and np.isnan(precision.value):
        # A class that is never called must lower the mean, and not drop out of it.
        precision = Statistic(0.0, precision.influence, "share")
    return {
        "auc": concordance(probability, positives, negatives, predicted.fold),
        "precision": precision,
        "recall": ratio(true_positives, positives, "share"),
        "f1": ratio(2 * true_positives, positives + called, "share"),
        "false_alarm_rate": ratio(negatives * is_called, negatives, "share"),
        "miss_rate": ratio(positives * ~is_called, positives, "share"),
    }


def calibration_slope(family: Classes, predicted: OutOfFold) -> Statistic:
    """The slope of a logistic regression on the predicted log odds: below 1 is overconfident."""
    log_odds = predicted.linear_predictor[:, 0]
    unknown = Statistic(np.nan, np.zeros(len(log_odds)))
    is_constant_in_each_fold = len(np.unique(log_odds)) <= predicted.fold.max() + 1
    if is_constant_in_each_fold:
        return unknown
    design = np.column_stack([np.ones(len(log_odds)), log_odds - log_odds.mean()])
    fit = logistic_regression(design, predicted.outcome)
    return unknown if fit is None else Statistic(float(fit.coefficients[1]), fit.influence[:, 1])


class LogisticFit(NamedTuple):
    """`influence` has a row for each row, and a column for each coefficient."""

    coefficients: Array
    influence: Array
    inverse_information: Array


def logistic_regression(
    design: Array, outcome: Outcome, offset: Array | float = 0.0
) -> LogisticFit | None:
    """Of a few columns, the first a constant. None if they separate the classes."""
    family = Classes(2)
    coefficients = np.zeros(design.shape[1])
    coefficients[0] = family.null_predictor(outcome)[0] - np.mean(offset)
    for _ in range(_MOST_NEWTON_STEPS):
        fitted = design @ coefficients + offset
        gradient, hessian = family.gradient_hessian(outcome, fitted[:, None])
        inverse_information = np.linalg.pinv(design.T @ (hessian * design))
        # Each row's share of the Newton step is, at the optimum, its influence.
        influence = (gradient * design) @ inverse_information
        step = influence.sum(axis=0)
        coefficients += step
        if np.abs(step).max() < 1e-8:
            return LogisticFit(coefficients, influence, inverse_information)
    return None


def threshold_trade_off(family: Classes, repeats: Sequence[OutOfFold]) -> pd.DataFrame:
    """Recall, precision and false alarms at each threshold, for two classes."""
    linear_predictor = np.concatenate([each.linear_predictor for each in repeats])
    probability = family.inverse_link(linear_predictor)[:, 0]
    y = np.concatenate([each.outcome.y for each in repeats])
    weight = np.concatenate([each.outcome.weight for each in repeats])
    # Beyond this quantile too few rows are called for a precision to mean anything.
    thresholds = SHARES * np.quantile(probability, 0.998)
    highest_passed = np.searchsorted(thresholds, probability, "right") - 1

    def called(label: int) -> pd.Series:
        masses = np.bincount(highest_passed, weight * (y == label), len(thresholds))
        return pd.Series(np.cumsum(masses[::-1])[::-1], index=thresholds)

    true_positives = called(1)
    false_positives = called(0)
    return pd.DataFrame(
        {
            "recall": true_positives / true_positives.iloc[0],
            "precision": true_positives / (true_positives + false_positives),
            "false alarms": false_positives / false_positives.iloc[0],
        }
    )
