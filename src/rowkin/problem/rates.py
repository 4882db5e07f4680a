"""The target's rate in each band of a column."""

import numpy as np
import pandas as pd

from rowkin.data.schema import Column
from rowkin.plot_spec import with_plot_spec
from rowkin.prepare.bands import FEWEST_ROWS, banded
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.scoring.curves import actual_by_bin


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
    actual = problem.rates[rows]
    most = most or (int(np.clip(len(actual) // 40, 3, 20)) if column.is_numeric else 24)
    band, labels = banded(column, cells.iloc[rows], most)
    table = actual_by_bin(problem.family, problem.outcome.take(rows), band, actual, **expected)
    table.index = pd.Index(np.array(labels, object)[table.index], name=column.name)
    return with_plot_spec(
        table[table["rows"] >= least], "bands", unit=problem.unit, is_ordered=column.is_ordered
    )
