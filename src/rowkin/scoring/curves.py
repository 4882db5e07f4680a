"""Held-out predictions summed into the tables that charts draw. None shows a single row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from rowkin.families import Classes, Family, Outcome
from rowkin.records import Array
from rowkin.scoring.metrics import OutOfFold
from rowkin.stats.intervals import wilson

_GRID = np.linspace(0, 1, 101)


def pooled(repeats: Sequence[OutOfFold]) -> OutOfFold:
    """One prediction for each row: the mean link over repeats, which all score the same rows."""
    first = repeats[0]
    linear_predictor = np.mean([each.linear_predictor for each in repeats], 0)
    threshold = np.mean([each.threshold for each in repeats], 0)
    return OutOfFold(first.rows, first.outcome, linear_predictor, first.fold, threshold)


def equal_bins(value: Array, mass: Array, bins: int) -> Array:
    """Number rows by rising value into bins of about equal mass. Ties share a bin."""
    rank = np.unique(value, return_inverse=True)[1]
    masses = np.bincount(rank, mass)
    return ((np.cumsum(masses) - masses / 2) / masses.sum() * bins).astype(np.intp)[rank]


def actual_by_bin(
    family: Family, outcome: Outcome, bin: Array, actual: Array, **expected: Array
) -> pd.DataFrame:
    """The mean actual rate in each occupied bin, with its interval, beside each expected rate."""
    volume = outcome.volume
    rows = np.bincount(bin)
    occupied = np.flatnonzero(rows)
    total = np.bincount(bin, volume)

    def mean(rate: Array) -> Array:
        return np.bincount(bin, volume * rate) / np.maximum(total, 1e-300)

    middle = mean(actual)
    variance = np.bincount(bin, (volume * (actual - middle[bin])) ** 2)[occupied]
    rows, middle, volumes = rows[occupied], middle[occupied], total[occupied]
    variance = variance * rows / np.maximum(rows - 1, 1) / volumes**2
    if family.task == "classification":
        counts = volumes**2 / np.bincount(bin, volume**2)[occupied]
        ends = [wilson(share, count) for share, count in zip(middle, counts, strict=True)]
        low, high = np.array([[end.low, end.high] for end in ends]).T
    elif family.task == "count":
        # Garwood's exact interval, widened where counts vary more than a Poisson's.
        unit = np.maximum(1 / volumes, variance / np.maximum(middle, 1e-300))
        low = unit * gammaincinv(np.maximum(middle / unit, 1e-9), 0.025)
        high = unit * gammaincinv(middle / unit + 1, 0.975)
    else:
        low, high = middle - 1.96 * np.sqrt(variance), middle + 1.96 * np.sqrt(variance)
    columns = {"rows": rows, "exposure": volumes, "actual": middle, "low": low, "high": high}
    rates = {name: mean(rate)[occupied] for name, rate in expected.items()}
    return pd.DataFrame(columns | rates, index=occupied)


def calibration(family: Family, predicted: OutOfFold) -> pd.DataFrame:
    """Actual against predicted, by rising prediction. Several classes: of the likeliest one."""
    outcome = predicted.outcome
    rate, observed = family.inverse_link(predicted.linear_predictor), family.observed(outcome)
    top = np.arange(len(rate)), rate.argmax(1)
    bin = equal_bins(rate[top], outcome.volume, int(np.clip(len(rate) // 30, 2, 10)))
    return actual_by_bin(family, outcome, bin, observed[top], expected=rate[top])


def _gathered(value: Array, across: Array, up: Array) -> Array:
    """The share of `up` gathered at each share of `across`, by falling value."""
    rank = np.unique(-value, return_inverse=True)[1]
    x, y = (np.append(0, np.cumsum(np.bincount(rank, mass))) for mass in (across, up))
    return np.interp(_GRID, x / max(x[-1], 1e-300), y / max(y[-1], 1e-300))


def ranking_curve(family: Family, repeats: Sequence[OutOfFold], output: int = 0) -> pd.Series:
    """The ROC curve of a class, or the Lorenz curve of a count or amount, averaged over fits."""
    curves = []
    for each in repeats:
        up = family.observed(each.outcome)[:, output] * each.outcome.volume
        across = each.outcome.volume - up * (family.task == "classification")
        rate = family.inverse_link(each.linear_predictor)[:, output]
        for fold in np.unique(each.fold):
            rows = each.fold == fold
            if up[rows].any() and across[rows].any():
                curves.append(_gathered(rate[rows], across[rows], up[rows]))
    return pd.Series(np.append(0, np.mean(curves, 0)) if curves else np.nan, np.append(0, _GRID))


def trade_off(family: Classes, repeats: Sequence[OutOfFold]) -> pd.DataFrame:
    """Recall, precision and false alarms at each threshold, for two classes."""
    chance = np.concatenate([family.inverse_link(each.linear_predictor)[:, 0] for each in repeats])
    y = np.concatenate([each.outcome.y for each in repeats])
    weight = np.concatenate([each.outcome.weight for each in repeats])
    thresholds = _GRID * np.quantile(chance, 0.998)
    step = np.searchsorted(thresholds, chance, "right") - 1
    hits, alarms = (
        np.cumsum(np.bincount(step, weight * (y == k), len(_GRID))[::-1])[::-1] for k in (1, 0)
    )
    table = pd.DataFrame({"hits": hits, "alarms": alarms}, index=thresholds)
    return pd.DataFrame(
        {
            "recall": table["hits"] / hits[0],
            "precision": table["hits"] / (hits + alarms),
            "false alarms": table["alarms"] / alarms[0],
        }
    )
