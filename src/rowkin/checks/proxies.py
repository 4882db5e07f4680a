"""The groups of a sensitive column, and the inputs that could stand in for it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect, sampled
from rowkin.prepare.bands import banded
from rowkin.prepare.information import entropy
from rowkin.prepare.relevance import Coded, chi_squared, mutual
from rowkin.problem.problem import Problem
from rowkin.problem.rates import rates_by_band

_TELLING = 0.1


def group_count(is_numeric: bool) -> int:
    return 5 if is_numeric else 24


def group_rates(problem: Problem, name: str) -> pd.DataFrame:
    """Each group's share of the rows, and its rate with an interval."""
    column, cells = problem.column(name)
    table = rates_by_band(problem, column, cells, most=group_count(column.is_numeric), least=1)
    return table.assign(share=table["rows"] / len(cells))


def proxies(problem: Problem) -> Iterator[Defect]:
    rows = sampled(len(problem.frame), 20_000)
    for name in problem.spec.sensitive:
        column, cells = problem.column(name)
        groups = Coded(
            banded(column, cells.iloc[rows], group_count(column.is_numeric))[0].astype(np.int32),
            None,
        )
        for other, values in problem.frame.iloc[rows].items():
            coded = Coded.of(values)
            share = mutual(coded, groups) / max(entropy(np.bincount(groups.fine)), 1e-300)
            if other != name and share >= _TELLING and chi_squared(coded, groups)[2] < 1e-4:
                message = (
                    f"{other!r} acts as a proxy for {name!r}: it removes {share:.0%} of the "
                    "uncertainty about it. A model can use it in its place, unless you say --drop "
                    f"{other!r}."
                )
                yield Defect("proxy", message, "medium", (other, name))
