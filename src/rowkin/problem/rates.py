"""The target's rate in each band of a column."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.data.schema import Column
from rowkin.outcome import Outcome
from rowkin.plot_spec import with_plot_spec
from rowkin.prepare.bands import banded
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.scoring.curves import actual_by_bin
from rowkin.tasks import Task

# As many labels as fit along a chart, and bands of rows enough for a rate to be worth drawing.
MOST_LEVELS_CHARTED = 24
_MOST_BANDS = 20
_ROWS_A_BAND = 40


class RowRates(NamedTuple):
    """Each row's `actual` rate, and the `unit` of a mean of them."""

    task: Task
    outcome: Outcome
    actual: Array
    unit: str


def rates_by_band(
    problem: Problem,
    column: Column,
    cells: pd.Series,
    rows: Array | slice = slice(None),
    *,
    most: int | None = None,
    least: int = FEWEST_ROWS,
    **expected: Array,
) -> pd.DataFrame:
    """The exposure, and the actual and any expected rates, in bands of `least` rows or more."""
    rates = RowRates(problem.task, problem.outcome.take(rows), problem.rates[rows], problem.unit)
    return banded_rates(rates, column, cells.iloc[rows], most=most, least=least, **expected)


def banded_rates(
    rates: RowRates,
    column: Column,
    cells: pd.Series,
    *,
    most: int | None = None,
    least: int = FEWEST_ROWS,
    **expected: Array,
) -> pd.DataFrame:
    """The same for any rows, such as those of a later table."""
    if most is None:
        n_bands = int(np.clip(len(cells) // _ROWS_A_BAND, 3, _MOST_BANDS))
        most = n_bands if column.is_numeric else MOST_LEVELS_CHARTED
    band, labels = banded(column, cells, most)
    table = actual_by_bin(rates.task, rates.outcome, band, rates.actual, **expected)
    table.index = pd.Index(np.array(labels, object)[table.index], name=column.name)
    shown = table[table["rows"] >= least]
    return with_plot_spec(shown, "bands", unit=rates.unit, is_ordered=column.is_ordered)
