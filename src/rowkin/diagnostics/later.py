"""Actual against expected in a later table, in the bands of a column."""

import numpy as np
import pandas as pd

from rowkin.data.schema import Column
from rowkin.outcome import OutOfFold
from rowkin.problem.rates import RowRates, banded_rates
from rowkin.tasks import Task


def actual_vs_expected(
    task: Task, predicted: OutOfFold, column: Column, cells: pd.Series, *, has_exposure: bool
) -> pd.DataFrame:
    """Of several classes, the one that the model expects least."""
    outcome = predicted.outcome
    expected = task.family.inverse_link(predicted.linear_predictor)
    output = int(np.argmin(outcome.volume @ expected))
    rates = RowRates(
        task=task,
        outcome=outcome,
        actual=task.family.observed(outcome)[:, output],
        unit=task.rate_name(output, has_exposure=has_exposure),
    )
    return banded_rates(rates, column, cells, expected=expected[:, output])
