"""Single cells so far from their column that each alone would decide a fit or a score."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.findings import Finding, counted
from rowkin.outcome import Outcome
from rowkin.prepare.coder_learning import fence_of
from rowkin.prepare.fences import USUAL_SPREADS, learn_fence
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.tasks import Task

# Large losses are what a model of amounts is for, and its loss bears them far better than squares.
_SPREADS_OF_A_LOSS = 100
# A row is large in an input if it lies twice as far out as any other.
_STANDS_OUT = 2


class CappedTarget(NamedTuple):
    """`explaining` holds the inputs that show a far target to be real."""

    outcome: Outcome
    findings: list[Finding]
    explaining: list[str]


def with_wild_cells_capped(problem: Problem) -> Problem:
    """Cap any wild target, and say which inputs each fold is to fence."""
    if problem.spec.wild_cells == "keep":
        return problem
    capped = capped_target(problem.outcome, problem.task, problem.frame)
    numeric = {each.name for each in problem.schema.columns if each.is_numeric}
    fenced = frozenset(numeric - set(capped.explaining))
    return replace(problem, outcome=capped.outcome, fenced=fenced).noting(*capped.findings)


def capped_target(outcome: Outcome, task: Task, frame: pd.DataFrame) -> CappedTarget:
    """Each wild target becomes the nearest of the others.

    A row that is far out in the target and in an input too is no slip: it is a large case, such as
    a capital among towns, and the one explains the other.
    """
    is_wild = _wild_targets(outcome, task)
    if not is_wild.any():
        return CappedTarget(outcome, [], [])
    numbers = frame.select_dtypes(float)
    if explaining := [name for name in numbers if _stand_out(numbers[name].to_numpy(), is_wild)]:
        return CappedTarget(outcome, [], explaining)
    others = outcome.y[~is_wild]
    capped = replace(outcome, y=outcome.y.clip(others.min(), others.max()))
    return CappedTarget(capped, [_finding(task.target, frame.index[is_wild])], [])


def _wild_targets(outcome: Outcome, task: Task) -> Array:
    """A mask of the rows whose target is wild both as it stands and for its exposure."""
    family = task.family
    if "wild_target" not in task.checks or not len(outcome):
        return np.zeros(len(outcome), bool)
    is_loss = family.has_free_dispersion and family.scale.is_multiplicative
    is_wild = np.ones(len(outcome), bool)
    for values in (outcome.y, outcome.y / outcome.exposure):
        fence = learn_fence(values, _SPREADS_OF_A_LOSS if is_loss else USUAL_SPREADS)
        is_wild &= fence.excludes(values) if fence else False
    return is_wild


def wild_inputs(problem: Problem, names: Iterable[str]) -> Iterator[Finding]:
    """The cells of these columns that the saved model's own fences cap."""
    for name in names:
        values = problem.frame[name].to_numpy(float)
        is_trend = name == problem.spec.time
        fence = fence_of(problem.schema[name], values[~np.isnan(values)], is_trend=is_trend)
        if fence and (is_wild := fence.excludes(values)).any():
            yield _finding(name, problem.frame.index[is_wild])


def _finding(name: str, rows: pd.Index) -> Finding:
    """It names the row and not its value, since a report gets passed around."""
    others = f" ({counted(len(rows), 'row')} in all)" if len(rows) > 1 else ""
    message = (
        f"{name!r} holds a wild value in row {rows[0]}{others}, far beyond the column's own tail. "
        "It counts as about the nearest ordinary value. If it is real, fit with "
        f"{option('wild_cells', 'keep')}."
    )
    return Finding("wild_cell", message, "high", columns=(name,), rows=tuple(rows.tolist()))


def _stand_out(values: Array, rows: Array) -> bool:
    if np.isnan(values[rows]).any() or np.isnan(values[~rows]).all():
        return False
    distances = np.abs(values - np.nanmedian(values))
    return bool(distances[rows].min() > _STANDS_OUT * np.nanmax(distances[~rows]) > 0)
