"""Held-out predictions summed into bins, for charts. No bin shows a single row."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array
from rowkin.stats.intervals import degrees_of_freedom
from rowkin.stats.ranking import equal_bins
from rowkin.tasks.base import Task
from rowkin.tasks.bins import BinSummary

# Tenths are the custom, and a bin of fewer rows has an interval too wide to read.
_MOST_CALIBRATION_BINS = 10
_ROWS_A_CALIBRATION_BIN = 30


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

    summary = _summary(outcome, bin, task.actual_within(outcome, bin, actual))
    low, high = task.mean_interval(summary)
    columns = {"rows": n_rows, "exposure": volume, "actual": summary.mean, "low": low, "high": high}
    columns |= {name: mean(rate) for name, rate in expected.items()}
    return pd.DataFrame(columns, index=np.flatnonzero(is_occupied))


def cells_of(bin: Array, group: Array) -> tuple[Array, Array]:
    """Number the sets of rows that share a bin and a group. Also gives each such cell's bin."""
    if np.bincount(group).max() == 1:
        return np.arange(len(bin)), bin
    n_bins = bin.max() + 1
    cell, keys = pd.factorize(group.astype(np.int64) * n_bins + bin)
    return cell, keys % n_bins


def _summary(outcome: Outcome, bin: Array, actual: Array) -> BinSummary:
    """The rows of a group are not independent, so each group counts once in each bin."""
    cell, bin_of_cell = cells_of(bin, outcome.group)
    cell_volume = np.bincount(cell, outcome.volume)
    cell_total = np.bincount(cell, outcome.volume * actual)

    def summed(values: Array) -> Array:
        return np.bincount(bin_of_cell, values)

    n_groups = np.bincount(bin_of_cell)
    volume = np.maximum(summed(cell_volume), 1e-300)
    mean = summed(cell_total) / volume
    residual = cell_total - cell_volume * mean[bin_of_cell]
    squares = summed(residual**2)
    scaled = residual / np.maximum(np.sqrt(squares), 1e-300)[bin_of_cell]
    shares = scaled**2
    return BinSummary(
        mean=mean,
        variance_of_mean=squares * n_groups / np.maximum(n_groups - 1, 1) / volume**2,
        skewness=summed(shares * scaled),
        quantile=stdtrit(degrees_of_freedom(summed(shares**2), n_groups), 0.975),
        volume=volume,
        effective_groups=volume**2 / summed(cell_volume**2),
        event_size=float(cell_total @ cell_total / max(np.abs(cell_total).sum(), 1e-300)),
    )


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
