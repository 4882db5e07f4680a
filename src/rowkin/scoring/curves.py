"""Held-out predictions summed into bins, for charts. No bin shows a single row."""

import numpy as np
import pandas as pd

from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array
from rowkin.tasks.base import BinSummary, Task

# Tenths are the custom, and a bin of fewer rows has an interval too wide to read.
_MOST_CALIBRATION_BINS = 10
_ROWS_A_CALIBRATION_BIN = 30


def equal_bins(value: Array, mass: Array, n_bins: int) -> Array:
    """Number rows by rising value into bins of about equal mass. Ties share a bin."""
    rank = np.unique(value, return_inverse=True)[1]
    masses = np.bincount(rank, mass)
    middle_share = (np.cumsum(masses) - masses / 2) / masses.sum()
    return (middle_share * n_bins).astype(np.intp)[rank]


def actual_by_bin(
    task: Task, outcome: Outcome, bin: Array, actual: Array, **expected: Array
) -> pd.DataFrame:
    """The mean actual rate in each occupied bin, with its interval, beside each expected rate."""
    is_occupied = np.bincount(bin) > 0
    bin = (np.cumsum(is_occupied) - 1)[bin]
    n_rows = np.bincount(bin)
    volume = np.bincount(bin, outcome.volume)

    def mean(rate: Array) -> Array:
        return np.bincount(bin, outcome.volume * rate) / np.maximum(volume, 1e-300)

    actual_mean = mean(actual)
    squares = np.bincount(bin, (outcome.volume * (actual - actual_mean[bin])) ** 2)
    summary = BinSummary(
        mean=actual_mean,
        variance_of_mean=squares * n_rows / np.maximum(n_rows - 1, 1) / volume**2,
        volume=volume,
        effective_rows=volume**2 / np.bincount(bin, outcome.volume**2),
    )
    low, high = task.mean_interval(summary)
    columns = {"rows": n_rows, "exposure": volume, "actual": actual_mean, "low": low, "high": high}
    columns |= {name: mean(rate) for name, rate in expected.items()}
    return pd.DataFrame(columns, index=np.flatnonzero(is_occupied))


def calibration(task: Task, predicted: OutOfFold) -> pd.DataFrame:
    """Actual against predicted, by rising prediction. Of several outputs: the largest."""
    outcome = predicted.outcome
    means = task.family.inverse_link(predicted.linear_predictor)
    largest = (np.arange(len(means)), means.argmax(axis=1))
    expected = means[largest]
    actual = task.family.observed(outcome)[largest]
    n_bins = int(np.clip(len(means) // _ROWS_A_CALIBRATION_BIN, 2, _MOST_CALIBRATION_BINS))
    bin = equal_bins(expected, outcome.volume, n_bins)
    return actual_by_bin(task, outcome, bin, actual, expected=expected)
