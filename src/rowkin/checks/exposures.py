"""Exposures that cannot be, and counts that do not follow them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect, Question
from rowkin.data.schema import Column
from rowkin.findings import Severity, counted
from rowkin.problem.problem import Problem
from rowkin.problem.rates import rates_by_band
from rowkin.problem.rows import read_amounts
from rowkin.spelling import option
from rowkin.stats.intervals import Z_95

# A year, in years, months, weeks and days.
_FULL_TERMS = (1, 12, 52, 365, 366)
# A full term that was worked out from dates may be off by rounding.
_TERM_TOLERANCE = 1e-3
# A term is the evident limit if rows pile up on it, and very few pass it.
_LEAST_SHARE_AT_TERM = 0.05
_MOST_SHARE_OVER_TERM = 0.02

# Fifty events give a band's rate to within about a seventh.
_EVENTS_A_BAND = 50
_MOST_BANDS = 10
# In a large table any difference is significant, so it must also be worth acting on.
_MATERIAL_RATIO = 1.15

# A total grows in proportion to its number of claims, and an average not at all. This is between.
_ELASTICITY_OF_DOUBT = 0.5


def zero_exposures(problem: Problem) -> Iterator[Defect]:
    """They are looked for in the whole table, since the problem's rows leave them out."""
    name = problem.spec.exposure
    if not name:
        return
    _, exposure = read_amounts(problem.table, name)
    is_zero = exposure == 0
    if not is_zero.any():
        return
    rows = tuple(problem.table.cells.index[is_zero].tolist())
    total = np.nansum(problem.task.read(problem.table).y[is_zero])
    opening = f"{name!r} is zero in {counted(len(rows), 'row')}"
    severity: Severity
    if total:
        severity = "medium"
        message = (
            f"{opening}, yet they hold {total:,.10g} of {problem.task.target!r}, which is "
            f"impossible. Mend them, or say {option('bad_rows', 'drop')}."
        )
    else:
        severity = "low"
        message = f"{opening}. They say nothing, and fit leaves them out."
    yield Defect("zero_exposure", message, severity, columns=(name,), rows=rows)


def exposures(problem: Problem) -> Iterator[Defect]:
    name = problem.spec.exposure
    if not name:
        return
    yield from _over_full_term(problem, name)
    if "not_proportional" in problem.task.checks and np.ptp(problem.outcome.exposure) > 0:
        yield from _not_proportional(problem, name)
    if problem.family.sums_over_exposure and name not in problem.spec.keep:
        yield from _averages(problem, name)


def _over_full_term(problem: Problem, name: str) -> Iterator[Defect]:
    exposure = problem.outcome.exposure
    for term in _FULL_TERMS:
        is_full = np.abs(exposure / term - 1) <= _TERM_TOLERANCE
        is_over = exposure > term * (1 + _TERM_TOLERANCE)
        if is_full.mean() > _LEAST_SHARE_AT_TERM and 0 < is_over.mean() < _MOST_SHARE_OVER_TERM:
            rows = problem.row_numbers(is_over)
            message = (
                f"{name!r} seems to stop at {term}, yet {counted(len(rows), 'row')} exceed that, "
                f"up to {exposure.max():g}. Check them, and cap any slips."
            )
            yield Defect("impossible_exposure", message, "medium", columns=(name,), rows=rows)
            return


def _not_proportional(problem: Problem, name: str) -> Iterator[Defect]:
    """Compare the rate in the band of the shortest exposures with that of the longest."""
    outcome = problem.outcome
    n_bands = int(np.clip(outcome.y.sum() // _EVENTS_A_BAND, 2, _MOST_BANDS))
    view = rates_by_band(problem, Column(name, "number"), pd.Series(outcome.exposure), most=n_bands)
    short = view.iloc[0]
    long = view.iloc[-1]
    if not (_is_clearly_above(short, long) or _is_clearly_above(long, short)):
        return
    target = problem.task.target
    message = (
        f"{target!r} is not proportional to {name!r}: the rate is {short['actual']:.2g} where it "
        f"is {short.name}, and {long['actual']:.2g} where it is {long.name}. An event may end the "
        "exposure, or short terms be other risks. If the term is known in advance, "
        f"{option('keep', name)} makes it an input."
    )
    yield Defect("not_proportional", message, "medium", columns=(name, target), view=view)


def _averages(problem: Problem, name: str) -> Iterator[Defect]:
    """Amounts that do not grow with their number of claims, so that each is likely an average."""
    outcome = problem.outcome
    log_count = np.log(outcome.exposure) - np.log(outcome.exposure).mean()
    if np.ptp(log_count) == 0:
        return
    # A gamma regression's first step from no effect. One of log amounts would find a slope even in
    # averages, since those of few claims are more skewed.
    residual = outcome.y / outcome.y.mean() - 1
    elasticity = log_count @ residual / (log_count @ log_count)
    error = np.sqrt(
        max(np.sum((log_count * residual) ** 2), residual.var() * log_count @ log_count)
    )
    if elasticity + Z_95 * error / (log_count @ log_count) >= _ELASTICITY_OF_DOUBT:
        return
    target = problem.task.target
    message = (
        f"{target!r} hardly grows with {name!r}, so it seems to be an average, which an exposure "
        f"would divide by {name!r} again. If it is one, say {option('weight', name)} in place of "
        f"{option('exposure', name)}. If it is a total, add {option('keep', name)}."
    )
    yield Question("average_amounts", message, "high", columns=(target, name))


def _is_clearly_above(upper: pd.Series, lower: pd.Series) -> bool:
    """Whether two bands' intervals of 95%, doubled on the log scale, still stay well apart."""
    floor = upper["low"] ** 2 / (upper["actual"] + 1e-300)
    ceiling = lower["high"] ** 2 / (lower["actual"] + 1e-300)
    return bool(floor / ceiling > _MATERIAL_RATIO)
