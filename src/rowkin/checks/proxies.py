"""The groups of a sensitive column, and the inputs that could stand in for it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect
from rowkin.checks.inputs import sampled
from rowkin.prepare.association import BinnedColumn, chi_squared, mutual_information
from rowkin.prepare.bands import banded
from rowkin.prepare.information import entropy
from rowkin.problem.problem import Problem
from rowkin.problem.rates import MOST_LEVELS_CHARTED, rates_by_band
from rowkin.spelling import option

# The groups of a number are its quintiles.
_N_BANDS = 5
# Enough to measure a tenth of an entropy closely.
_SAMPLE_ROWS = 20_000
# Most inputs tell a little of sex or age. The share of its entropy that makes one a stand-in:
_TELLING_SHARE = 0.1
# Strict, because every input is tested.
_SIGNIFICANCE = 1e-4


def group_count(is_numeric: bool) -> int:
    """The most groups into which a sensitive column is cut."""
    return _N_BANDS if is_numeric else MOST_LEVELS_CHARTED


def group_rates(problem: Problem, name: str) -> pd.DataFrame:
    """Each group's share of the rows, and its rate with an interval."""
    column, cells = problem.column(name)
    table = rates_by_band(problem, column, cells, most=group_count(column.is_numeric), least=1)
    return table.assign(share=table["rows"] / len(cells))


def proxies(problem: Problem) -> Iterator[Defect]:
    """Inputs with a high uncertainty coefficient: mutual information over the groups' entropy."""
    rows = sampled(len(problem.frame), _SAMPLE_ROWS)
    for sensitive in problem.spec.sensitive:
        column, cells = problem.column(sensitive)
        band, _ = banded(column, cells.iloc[rows], group_count(column.is_numeric))
        groups = BinnedColumn(band.astype(np.int32), None)
        uncertainty = max(entropy(np.bincount(band)), 1e-300)
        for name, values in problem.frame.iloc[rows].items():
            if name == sensitive:
                continue
            coded = BinnedColumn.of(values)
            share = mutual_information(coded, groups) / uncertainty
            if share < _TELLING_SHARE:
                continue
            _, _, p_value = chi_squared(coded, groups)
            if p_value < _SIGNIFICANCE:
                yield _proxy(name, sensitive, share)


def _proxy(name: str, sensitive: str, share: float) -> Defect:
    message = (
        f"{name!r} acts as a proxy for {sensitive!r}: it removes {share:.0%} of the uncertainty "
        f"about it. A model can use it in its place, unless you say {option('drop', name)}."
    )
    return Defect("proxy", message, "medium", columns=(name, sensitive))
