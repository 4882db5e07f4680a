"""Patterns in the missing cells."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect
from rowkin.checks.inputs import sampled
from rowkin.data.schema import Column
from rowkin.errors import listing
from rowkin.prepare.association import BinnedColumn, chi_squared
from rowkin.prepare.relevance import coded_target
from rowkin.problem.problem import Problem
from rowkin.problem.rates import rates_by_band
from rowkin.spelling import option

# Fewer missing cells make no pattern.
_FEWEST_MISSING = 5
# Beyond this share, a column's effect rests on little more than half of the rows.
_LARGE_SHARE = 0.4
# Every pair of columns is compared, so on a sample.
_SAMPLE_ROWS = 5_000
# Below 1, so that a few stray cells do not hide a skipped form.
_TOGETHER_CORRELATION = 0.9
# For the whole table: Bonferroni's rule shares it among the columns.
_SIGNIFICANCE = 1e-4


def missingness(problem: Problem) -> Iterator[Defect]:
    is_missing = problem.frame.isna()
    is_missing = is_missing.loc[:, (is_missing.sum() >= _FEWEST_MISSING) & ~is_missing.all()]
    if is_missing.columns.empty:
        return
    yield from _often_missing(is_missing)
    yield from _missing_together(problem, is_missing)
    yield from _missing_with_target(problem, is_missing)


def _often_missing(is_missing: pd.DataFrame) -> Iterator[Defect]:
    names = tuple(is_missing.columns[is_missing.mean() > _LARGE_SHARE])
    if names:
        message = (
            f"{listing(names)}: empty in over {_LARGE_SHARE:.0%} of the rows. The models take gaps "
            f"as they are; {option('impute', True)} fills them."
        )
        yield Defect("many_gaps", message, "low", columns=names)


def _missing_together(problem: Problem, is_missing: pd.DataFrame) -> Iterator[Defect]:
    sample = is_missing.iloc[sampled(len(is_missing), _SAMPLE_ROWS)]
    # A correlation needs both kinds of row.
    sample = sample.loc[:, sample.any() & ~sample.all()]
    if len(sample.columns) < 2:
        return
    are_together = np.corrcoef(sample.T) > _TOGETHER_CORRELATION
    blocks = [tuple(sample.columns[row]) for row in are_together if row.sum() > 1]
    for names in dict.fromkeys(blocks):
        message = (
            f"{listing(names)} are empty in the same rows, as when a form or a test is skipped. "
            "Find out who skips it."
        )
        rows = problem.row_numbers(is_missing[list(names)].all(axis=1).to_numpy())
        yield Defect("gaps_together", message, "low", columns=names, rows=rows)


def _missing_with_target(problem: Problem, is_missing: pd.DataFrame) -> Iterator[Defect]:
    rows, target = coded_target(problem.outcome, problem.task, 0)
    for name, indicator in is_missing.items():
        _, _, p_value = chi_squared(BinnedColumn(indicator.to_numpy(np.int32)[rows], None), target)
        if p_value >= _SIGNIFICANCE / len(is_missing.columns):
            continue
        cells = indicator.map({True: "empty", False: "filled"}).astype("category")
        view = rates_by_band(problem, Column(name, "category"), cells, least=1)
        rates = view["actual"]
        message = (
            f"Whether {name!r} is empty goes with the target: the {problem.unit} is "
            f"{rates.iloc[0]:.3g} against {rates.iloc[1]:.3g}. If it is filled in only after the "
            f"outcome is known, say {option('drop', name)}."
        )
        yield Defect("telling_gaps", message, "medium", columns=(name,), view=view)
