"""How often intervals or sets held what happened, in rows that did not calibrate them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.conformal.classes import ClassSets
from rowkin.conformal.intervals import AnyIntervals, expected
from rowkin.conformal.quantiles import independent_rows
from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array
from rowkin.stats.intervals import Estimate, estimate, ratio
from rowkin.tasks import Task

_THIRDS = ("lowest third", "middle third", "highest third")
# A share of fewer rows has an interval too wide to tell anything.
_FEWEST_ROWS_A_THIRD = 20
# Beyond the usual 1.96, since learning the noise's size adds luck that no count of rows shows.
_ERRORS_OF_A_SHORTFALL = 2.5


class Trial(NamedTuple):
    """For each row: whether it was covered, the width or the size of its set, and its prediction.

    The prediction of classes is the highest probability.
    """

    is_covered: Array
    size: Array
    prediction: Array


def tried(
    intervals: AnyIntervals, task: Task, predicted: OutOfFold, values: Array, level: float
) -> Trial:
    outcome = predicted.outcome
    if isinstance(intervals, ClassSets):
        probabilities, decision = task.class_choice(predicted.linear_predictor, predicted.threshold)
        is_member = intervals.members(probabilities, decision, level)
        is_covered = is_member[np.arange(len(outcome)), outcome.y.astype(np.intp)]
        return Trial(is_covered, is_member.sum(axis=1), probabilities.max(axis=1))
    prediction = expected(task, predicted.linear_predictor, outcome.exposure)
    low, high = intervals.ends(prediction, outcome.exposure, values, level)
    return Trial((low <= outcome.y) & (outcome.y <= high), high - low, prediction)


def joined(trials: Sequence[Trial]) -> Trial:
    return Trial(*map(np.concatenate, zip(*trials, strict=True)))


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """The check of intervals or sets at one `level`.

    Attributes
    ----------
    table
        For all rows and each third of the predictions: the `rows`, the share `covered` with its
        95% interval, and the mean `size`, which is a width or a number of classes.
    is_short
        Whether fewer were covered than the luck of these rows and of the calibration explains.
    """

    level: float
    of_sets: bool
    table: pd.DataFrame
    is_short: bool

    @property
    def covered(self) -> Estimate:
        return self.table["covered"].iloc[0]

    @property
    def size(self) -> float:
        return float(self.table["size"].iloc[0])

    @property
    def noun(self) -> str:
        return f"{100 * self.level:g}% {'sets' if self.of_sets else 'intervals'}"

    def summary(self) -> dict[str, Any]:
        return {
            "level": self.level,
            "covered": self.covered,
            "mean_size" if self.of_sets else "mean_width": self.size,
            "is_short": self.is_short,
            "thirds": self.table.iloc[1:].to_dict("index"),
        }


def coverage(intervals: AnyIntervals, trial: Trial, outcome: Outcome, level: float) -> Coverage:
    parts = {"all rows": np.arange(len(outcome))} | _thirds(trial.prediction)
    rows = {name: _part(trial, outcome, part) for name, part in parts.items()}
    table = pd.DataFrame.from_dict(rows, orient="index")
    n_rows = independent_rows(trial.is_covered.astype(float), outcome)
    # A share of covered rows varies as a binomial one, in the calibration as in the check.
    luck = np.sqrt(level * (1 - level) * (1 / n_rows + 1 / intervals.n_rows))
    # Half a row corrects for continuity, which counts where few misses are expected.
    shortfall = level - rows["all rows"]["covered"].value - 0.5 / n_rows
    return Coverage(
        level=level,
        of_sets=isinstance(intervals, ClassSets),
        table=table,
        is_short=bool(shortfall > _ERRORS_OF_A_SHORTFALL * luck),
    )


def _thirds(prediction: Array) -> dict[str, Array]:
    """Rows that tie stay together, so a model of few predictions may have no thirds."""
    third = np.searchsorted(np.quantile(prediction, [1 / 3, 2 / 3]), prediction)
    if np.bincount(third, minlength=3).min() < _FEWEST_ROWS_A_THIRD:
        return {}
    return {name: np.flatnonzero(third == number) for number, name in enumerate(_THIRDS)}


def _part(trial: Trial, outcome: Outcome, rows: Array) -> dict[str, Any]:
    weight = outcome.weight[rows]
    share = ratio(weight * trial.is_covered[rows], weight, "share")
    return {
        "rows": len(rows),
        "covered": estimate([share], [outcome.group[rows]]),
        "size": float(np.average(trial.size[rows], weights=weight)),
    }
