"""An order of the rows, or of their ids, that predicts the target."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from rowkin.checks.defect import Defect, with_cells
from rowkin.data.schema import Column
from rowkin.findings import Finding
from rowkin.problem.problem import Problem
from rowkin.problem.rates import rates_by_band
from rowkin.records import Array

_CHANCE = 1e-5
_LEAST_EXPLAINED = 0.002


def predicts(problem: Problem, order: Array) -> bool:
    """Whether runs of rows in this order differ in their target, clearly and materially."""
    outcome, rates = problem.outcome, problem.rates
    misses = (outcome.volume * (rates - np.average(rates, weights=outcome.volume)))[order]
    runs = int(np.clip(len(order) // 20, 2, 100))
    run = np.arange(len(order)) * runs // len(order)
    # Ranks keep one huge amount from passing for a run.
    misses = (
        misses
        if not problem.family.has_free_dispersion
        else pd.Series(misses).rank().to_numpy() - (len(order) + 1) / 2
    )
    statistic = np.sum(np.bincount(run, misses) ** 2 / np.bincount(run)) / max(misses.var(), 1e-300)
    return bool(
        chdtrc(runs - 1, statistic) < _CHANCE and statistic - runs > _LEAST_EXPLAINED * len(order)
    )


def opening_run(problem: Problem, order: Array) -> int:
    """How many of the first rows in this order all have an event, if far more than by chance."""
    has_event = problem.rates[order] > 0
    count = int(np.argmin(has_event))
    return count if count * np.log(has_event.mean() + 1e-300) < np.log(1e-9) else 0


def row_order(problem: Problem) -> Iterator[Defect]:
    if problem.time is not None or not predicts(problem, np.arange(len(problem.frame))):
        return
    cells = problem.frame.index.to_series().astype(float)
    view = rates_by_band(problem, Column("row number", "number"), cells)
    low, high = view["actual"].idxmin(), view["actual"].idxmax()
    message = (
        f"The order of the rows predicts the target: the {problem.unit} is "
        f"{view['actual'][high]:.3g} in rows {high}, "
        f"and {view['actual'][low]:.3g} in rows {low}. rowkin shuffles before it splits. If the "
        "rows are in time order, name the time with --time."
    )
    yield Defect("row_order", message, "low", view=view, flawed=with_cells("(row number)", cells))


def with_order_evidence(problem: Problem, identifier: Finding) -> Finding:
    """Add to the finding of an identifier of numbers whether it predicts the target."""
    column, cells = problem.column(identifier.columns[0])
    if not column.is_numeric:
        return identifier
    order = np.argsort(cells.to_numpy(), kind="stable")
    if not predicts(problem, order):
        return identifier
    detail = ""
    if "opening_events" in problem.task.checks and (run := opening_run(problem, order)):
        detail = f": all {run:,} rows up to {cells.iloc[order[run - 1]]:.15g} have an event"
    return Defect(
        identifier.kind,
        f"{identifier.message} It also predicts the target{detail}.",
        "high",
        columns=identifier.columns,
        view=rates_by_band(problem, column, cells),
        flawed=with_cells(column.name, cells),
    )
