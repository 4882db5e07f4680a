"""What a regressor does when it is given times to an event."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rowkin.data.schema import Column
from rowkin.families.incidence import EventTimes
from rowkin.models.given_rows import given_outcome, refuse_impossible, row_amounts
from rowkin.records import Array
from rowkin.tasks import Survival
from rowkin.tasks.base import UNNAMED
from rowkin.tasks.survival_metrics import c_index
from rowkin.tasks.timeline import Timeline, given_event_times


def holds_event_times(y: Any) -> bool:
    """Whether `y` is a record array, as scikit-survival's is, or a frame of two columns."""
    if isinstance(y, pd.DataFrame):
        return y.shape[1] == 2
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def timed_outcome(
    rows: Any,
    y: Any,
    *,
    sample_weight: ArrayLike | None,
    entry: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> EventTimes:
    """As `given_outcome`, and refused if a time is impossible."""
    timed = given_event_times(y)
    plain = given_outcome(rows, timed.y, sample_weight=sample_weight, groups=groups)
    entries = row_amounts(0 if entry is None else entry, len(timed), "entry")
    outcome = replace(timed, entry=np.array(entries), **plain.arrays)
    refuse_impossible(outcome, outcome.impossible_rows())
    return outcome


def survival_task(outcome: EventTimes, horizon: ArrayLike | None) -> Survival:
    causes = tuple(map(str, range(1, max(int(outcome.y.max()), 1) + 1)))
    timeline = Timeline(
        status=UNNAMED, censored=("0",), causes=causes, follow_up=Column("time", "number")
    )
    names = [] if horizon is None else list(map(str, np.ravel(horizon).tolist()))
    return Survival.of(outcome.take(outcome.weight > 0), timeline, names)


def concordance_score(outcome: EventTimes, risk: Array) -> float:
    return c_index(outcome, risk, fold=np.zeros(len(risk), int)).value
