"""The way in: calibrate one model of a task, and give the columns that `predict` adds."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from rowkin.conformal.amounts import AmountIntervals, calibrate_amounts
from rowkin.conformal.classes import ClassSets, calibrate_sets, spelled_sets
from rowkin.conformal.noise import Contrasts
from rowkin.conformal.quantiles import LEVELS
from rowkin.errors import require
from rowkin.outcome import OutOfFold
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.tasks import Task

# The level that reports and calculators show, unless another is asked for.
USUAL_LEVEL = 0.9

AnyIntervals = AmountIntervals | ClassSets


def require_level(task: Task, level: Any) -> None:
    require(
        task.interval_kind,
        f"{option('interval')} needs a model of amounts, counts or classes.",
    )
    require(
        isinstance(level, Real) and LEVELS[0] <= level <= LEVELS[-1],
        f"{option('interval')} is the share of the rows to cover, from {LEVELS[0]:g} to "
        f"{LEVELS[-1]:g}, as in {option('interval', USUAL_LEVEL)}. It cannot be {level!r}.",
    )


def gives_sets(task: Task) -> bool:
    return task.interval_kind in ("class", "grade")


def expected(task: Task, linear_predictor: Array, exposure: Array) -> Array:
    """The prediction of an amount or a count."""
    return task.family.inverse_link(linear_predictor)[:, 0] * exposure


def calibrate(task: Task, held_out: OutOfFold, contrasts: Contrasts) -> AnyIntervals | None:
    """`contrasts` are of the same rows. None if those are too few for even the lowest level."""
    held_out = _without_fold_levels(held_out)
    outcome = held_out.outcome
    if gives_sets(task):
        probabilities, _ = task.class_choice(held_out.linear_predictor, held_out.threshold)
        return calibrate_sets(probabilities, outcome, is_ordered=task.interval_kind == "grade")
    prediction = expected(task, held_out.linear_predictor, outcome.exposure)
    return calibrate_amounts(prediction, outcome, contrasts, is_count=task.interval_kind == "count")


def _without_fold_levels(held_out: OutOfFold) -> OutOfFold:
    """A constant model differs only between folds, which must not pass for bands of predictions."""
    linear_predictor = held_out.linear_predictor
    first_of_fold = np.zeros(held_out.fold.max() + 1, np.intp)
    first_of_fold[held_out.fold] = np.arange(len(held_out.fold))
    if (linear_predictor != linear_predictor[first_of_fold[held_out.fold]]).any():
        return held_out
    constant = np.broadcast_to(linear_predictor.mean(axis=0), linear_predictor.shape)
    return replace(held_out, linear_predictor=constant)


def interval_columns(
    intervals: AnyIntervals,
    task: Task,
    linear_predictor: Array,
    *,
    exposure: Array,
    values: Array,
    threshold: float,
    level: float,
) -> dict[str, Array]:
    """`low` and `high`, or `set`. `values` are the rows' features, if the intervals read any."""
    if isinstance(intervals, ClassSets):
        is_member = intervals.members(*task.class_choice(linear_predictor, threshold), level)
        return {"set": spelled_sets(is_member, task.class_names)}
    prediction = expected(task, linear_predictor, exposure)
    low, high = intervals.ends(prediction, exposure, values, level)
    return {"low": low, "high": high}
