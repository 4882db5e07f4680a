"""An order of the rows, or of their ids, that predicts the target."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from rowkin.checks.defect import Defect, WithCells
from rowkin.data.schema import Column
from rowkin.findings import Finding
from rowkin.problem.problem import Problem
from rowkin.problem.rates import rates_by_band
from rowkin.records import Array
from rowkin.spelling import option

# A run needs some rows for its mean to be about normal, and more runs would dilute the test.
_ROWS_A_RUN = 20
_MOST_RUNS = 100
# Strict, since with rare events the statistic has a longer tail than chi-squared.
_SIGNIFICANCE = 1e-5
# In a large table any trend is significant, so the runs must also explain this share of variance.
_LEAST_EXPLAINED = 0.002
# The message states an opening run as a fact, so it must be far beyond luck.
_OPENING_SIGNIFICANCE = 1e-9


def row_order(problem: Problem) -> Iterator[Defect]:
    if problem.time is not None or not _predicts_target(problem, np.arange(len(problem.frame))):
        return
    row_numbers = problem.frame.index.to_series().astype(float)
    view = rates_by_band(problem, Column("row number", "number"), row_numbers)
    rates = view["actual"]
    message = (
        f"The order of the rows predicts the target: the {problem.unit} is {rates.max():.3g} in "
        f"rows {rates.idxmax()}, and {rates.min():.3g} in rows {rates.idxmin()}. rowkin shuffles "
        f"before it splits. If the rows are in time order, name the time with {option('time')}."
    )
    flawed = WithCells("(row number)", row_numbers)
    yield Defect("row_order", message, "low", view=view, flawed=flawed)


def with_order_evidence(problem: Problem, identifier: Finding) -> Finding:
    """Add to the finding of an identifier of numbers whether it predicts the target."""
    column, cells = problem.column(identifier.columns[0])
    if not column.is_numeric:
        return identifier
    order = np.argsort(cells.to_numpy(), kind="stable")
    if not _predicts_target(problem, order):
        return identifier
    n_opening = _opening_events(problem, order) if "opening_events" in problem.task.checks else 0
    detail = ""
    if n_opening:
        last_id = cells.iloc[order[n_opening - 1]]
        detail = f": all {n_opening:,} rows up to {last_id:.15g} have an event"
    return Defect(
        identifier.kind,
        f"{identifier.message} It also predicts the target{detail}.",
        "high",
        columns=identifier.columns,
        view=rates_by_band(problem, column, cells),
        flawed=WithCells(column.name, cells),
    )


def _predicts_target(problem: Problem, order: Array) -> bool:
    """An analysis of variance: whether runs of rows in this order differ in their target."""
    n_rows = len(order)
    volume = problem.outcome.volume
    mean_rate = np.average(problem.rates, weights=volume)
    residuals = (volume * (problem.rates - mean_rate))[order]
    if problem.family.has_free_dispersion:
        # Ranks keep one huge amount from passing for a run.
        residuals = pd.Series(residuals).rank().to_numpy() - (n_rows + 1) / 2
    n_runs = int(np.clip(n_rows // _ROWS_A_RUN, 2, _MOST_RUNS))
    run = np.arange(n_rows) * n_runs // n_rows
    between_runs = np.sum(np.bincount(run, residuals) ** 2 / np.bincount(run))
    statistic = between_runs / max(residuals.var(), 1e-300)
    is_significant = chdtrc(n_runs - 1, statistic) < _SIGNIFICANCE
    is_material = statistic - n_runs > _LEAST_EXPLAINED * n_rows
    return bool(is_significant and is_material)


def _opening_events(problem: Problem, order: Array) -> int:
    """How many of the first rows in this order all have an event, if far more than by chance."""
    has_event = problem.rates[order] > 0
    n_opening = int(np.argmin(has_event))
    log_probability = n_opening * np.log(has_event.mean() + 1e-300)
    return n_opening if log_probability < np.log(_OPENING_SIGNIFICANCE) else 0
