"""Calibrate the intervals of every saved model, and check those of the chosen one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rowkin.conformal.coverage import Coverage, coverage, joined, tried
from rowkin.conformal.intervals import USUAL_LEVEL, AnyIntervals, calibrate, gives_sets
from rowkin.conformal.noise import Contrasts
from rowkin.findings import Finding
from rowkin.options.study import BLEND
from rowkin.outcome import OutOfFold
from rowkin.persistence.saved import SavedModel
from rowkin.prepare.features import Features
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.runtime.seeding import generator
from rowkin.spelling import option

if TYPE_CHECKING:
    # Selection loads scikit-learn, which `evaluate` need not wait for.
    from rowkin.selection.choice import Comparison
    from rowkin.selection.cross_validation import CVPredictions

# These put a 90% interval's coverage within half a point, and more would only cost time.
_MOST_ROWS = 30_000
# The check needs a calibration for each part. Two thirds of the rows do about as well as all.
_N_PARTS = 3


def with_intervals[Model: SavedModel](
    model: Model,
    frame: pd.DataFrame,
    held_out: Mapping[str, OutOfFold],
    is_test: Array | None = None,
) -> tuple[Model, Coverage | None]:
    """The model with intervals from these rows alone, and the check of the chosen one's.

    Parameters
    ----------
    frame
        The inputs of some rows that no model learned from.
    held_out
        Each model's predictions of those rows.
    is_test
        The rows to check on, after calibrating on the others. By default each third in turn.
    """
    task = model.task
    if not task.interval_kind:
        return model.with_intervals({}), None
    rows = np.sort(generator(0).permutation(len(frame))[:_MOST_ROWS])
    with single_threaded():
        # A control may change no prediction, and so no interval.
        contrasts = Contrasts.of(_noise_features(model, frame.iloc[rows]), model.controls)
        taken = {name: each.take(rows) for name, each in held_out.items()}
        found = {name: calibrate(task, each, contrasts) for name, each in taken.items()}
        chosen = taken[model.chosen]
        parts = _in_turn(chosen) if is_test is None else [is_test[rows]]
        checked = _checked(model, chosen, contrasts, parts)
    return model.with_intervals({name: each for name, each in found.items() if each}), checked


def _noise_features(model: SavedModel, frame: pd.DataFrame) -> Features:
    # What a network adds to a labelled row was made with other labels than a later row's is.
    if gives_sets(model.task) or model.network:
        return Features(np.empty((len(frame), 0)), ())
    return model.baseline.encoder.encode(frame)


def _in_turn(held_out: OutOfFold) -> list[Array]:
    _, group = np.unique(held_out.outcome.group, return_inverse=True)
    part = generator(0).permutation(group.max() + 1)[group] % _N_PARTS
    return [part == number for number in np.unique(part)]


def _checked(
    model: SavedModel, held_out: OutOfFold, contrasts: Contrasts, parts: list[Array]
) -> Coverage | None:
    trials = []
    intervals: AnyIntervals | None = None
    for is_test in parts:
        if is_test.all() or not is_test.any():
            return None
        intervals = calibrate(model.task, held_out.take(~is_test), contrasts.take(~is_test))
        if intervals is None or intervals.highest_level < USUAL_LEVEL:
            return None
        values = contrasts.values[is_test]
        trials.append(tried(intervals, model.task, held_out.take(is_test), values, USUAL_LEVEL))
    assert intervals is not None
    rows = np.concatenate([np.flatnonzero(is_test) for is_test in parts])
    return coverage(intervals, joined(trials), held_out.outcome.take(rows), USUAL_LEVEL)


def with_study_intervals[Model: SavedModel](
    model: Model, predictions: CVPredictions, comparison: Comparison
) -> tuple[Model, Coverage | None]:
    """From every row that the study held out. Of three parts, the test rows are checked on."""
    plan = predictions.plan
    problem = predictions.problem
    held_out = {name: comparison.by_model[name][0] for name in model.models}
    if plan.is_cross_fitted:
        return with_intervals(model, problem.frame.iloc[held_out[model.chosen].rows], held_out)

    holdouts = [*plan.validation, *plan.first_tests]
    rows = np.concatenate([each.rows for each in holdouts])
    found = {name: predictions.of_rows(name, holdouts) for name in predictions.candidates.models}
    if stacking := comparison.choice.stacking:
        found[BLEND] = stacking.apply([found[name] for name in predictions.candidates.blended])
    held_out = {
        name: OutOfFold(
            rows=rows,
            outcome=problem.outcome.take(rows),
            linear_predictor=found[name],
            fold=np.zeros(len(rows), int),
            threshold=np.full(len(rows), comparison.choice.thresholds[name]),
        )
        for name in model.models
    }
    is_test = np.isin(rows, plan.first_tests[0].rows)
    return with_intervals(model, problem.frame.iloc[rows], held_out, is_test)


def later_coverage(
    model: SavedModel, name: str, frame: pd.DataFrame, predicted: OutOfFold, level: float
) -> Coverage:
    """The check of one saved model's intervals on later rows."""
    intervals = model.intervals_at(name, level)
    trial = tried(intervals, model.task, predicted, model.noise_features(frame, intervals), level)
    return coverage(intervals, trial, predicted.outcome, level)


def shortfall_findings(checked: Coverage | None) -> list[Finding]:
    if not (checked and checked.is_short):
        return []
    message = (
        f"The {checked.noun} cover only {checked.covered.value:.1%} of the rows that they were "
        "checked on, which are unlike those that calibrated them. Refit on recent rows, or give "
        f"such rows to evaluate with {option('recalibrate', 'intercept')}."
    )
    return [Finding("narrow_intervals", message, "medium")]
