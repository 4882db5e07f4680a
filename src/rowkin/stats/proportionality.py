"""Tests of proportional hazards or odds, and the verdict on a table of them."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import scipy

from rowkin.records import Array

# The row that tests every coefficient at once.
ALL_COLUMNS = "(all)"
# For the whole table: Bonferroni's rule shares it among the columns.
_SIGNIFICANCE = 0.05


def score_tests(
    score: Array, variance: Array, is_finite: Array, columns: Mapping[str, Iterable[int]]
) -> pd.DataFrame:
    """Of a drift in the coefficients of each column, and in all of them."""
    # A level without events has nothing that could drift.
    usable = np.flatnonzero(is_finite & (np.diag(variance) > 1e-8))
    tested = {name: np.intersect1d(list(each), usable) for name, each in columns.items()}
    rows = []
    for name, indices in (tested | {ALL_COLUMNS: usable}).items():
        if len(indices):
            block = variance[np.ix_(indices, indices)]
            solution, _, rank, _ = np.linalg.lstsq(block, score[indices], rcond=1e-9)
            statistic = max(float(score[indices] @ solution), 0)
            rows.append((name, statistic, int(rank), float(scipy.special.chdtrc(rank, statistic))))
    return pd.DataFrame(rows, columns=["column", "chi_squared", "degrees_of_freedom", "p"])


def drifting_tests(tests: pd.DataFrame) -> pd.DataFrame:
    """The tests of single columns that show a clear drift, the clearest first."""
    single = tests[tests["column"] != ALL_COLUMNS].sort_values("p", kind="stable")
    return single[single["p"] * len(single) < _SIGNIFICANCE]


def drifting_columns(tests: pd.DataFrame) -> list[str]:
    return drifting_tests(tests)["column"].unique().tolist()
