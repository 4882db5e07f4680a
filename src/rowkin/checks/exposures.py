"""Exposures that cannot be, and counts that do not follow them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect
from rowkin.data.schema import Column
from rowkin.findings import counted
from rowkin.problem.problem import Problem
from rowkin.problem.rates import rates_by_band
from rowkin.problem.rows import read_amounts

_FULL_TERMS = (1, 12, 52, 365, 366)


def zero_exposures(problem: Problem) -> Iterator[Defect]:
    if not (name := problem.spec.exposure):
        return
    is_zero, y = read_amounts(problem.table, name)[1] == 0, problem.task.read(problem.table).y
    if rows := tuple(problem.table.cells.index[is_zero].tolist()):
        total = np.nansum(y[is_zero])
        held = (
            f", yet they hold {total:,.10g} of {problem.task.target!r}, which is impossible. Mend "
            "them, or say --bad-rows drop"
            if total
            else ". They say nothing, and fit leaves them out"
        )
        yield Defect(
            "zero_exposure",
            f"{name!r} is zero in {counted(len(rows), 'row')}{held}.",
            "medium" if total else "low",
            (name,),
            rows,
        )


def exposures(problem: Problem) -> Iterator[Defect]:
    if not (name := problem.spec.exposure):
        return
    outcome = problem.outcome
    for term in _FULL_TERMS:
        over = outcome.exposure > term * (1 + 1e-3)
        if np.mean(np.abs(outcome.exposure / term - 1) <= 1e-3) > 0.05 and 0 < over.mean() < 0.02:
            message = (
                f"{name!r} seems to stop at {term}, yet {counted(over.sum(), 'row')} exceed that, "
                f"up to {outcome.exposure.max():g}. Check them, and cap any slips."
            )
            yield Defect(
                "impossible_exposure", message, "medium", (name,), problem.row_numbers(over)
            )
            break
    if "not_proportional" not in problem.task.checks or not np.ptp(outcome.exposure):
        return
    view = rates_by_band(
        problem,
        Column(name, "number"),
        pd.Series(outcome.exposure),
        most=int(np.clip(outcome.y.sum() // 50, 2, 10)),
    )
    short, long = view.iloc[0], view.iloc[-1]
    # Intervals of 95%, doubled on the log scale, that still stay well apart.
    ends = [
        (
            each["low"] ** 2 / (each["actual"] + 1e-300),
            each["high"] ** 2 / (each["actual"] + 1e-300),
        )
        for each in (short, long)
    ]
    if max(ends[0][0] / ends[1][1], ends[1][0] / ends[0][1]) > 1.15:
        message = (
            f"{problem.task.target!r} is not proportional to {name!r}: the rate is "
            f"{short['actual']:.2g} where it is {short.name}, and {long['actual']:.2g} where it is "
            f"{long.name}. "
            "An event may end the exposure, or short terms be other risks. If the term is known "
            f"in advance, --keep {name!r} makes it an input."
        )
        yield Defect("not_proportional", message, "medium", (name, problem.task.target), view=view)
