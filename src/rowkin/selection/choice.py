"""Blend, choose and set thresholds on validation rows; then predict the test rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rowkin.families import Family
from rowkin.models.stacking import Stacking, fit_averaging_weights, fit_stacking_weights
from rowkin.options.study import BASELINE, BLEND, Threshold
from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.scoring.drift import with_drift_granted
from rowkin.selection.candidates import Candidates
from rowkin.selection.cross_validation import CVPredictions, Repeats
from rowkin.selection.plan import Holdout
from rowkin.selection.retraining import Retraining
from rowkin.tasks import Task

# The blend has only a few weights, so thirds judge it well enough.
_BLEND_PARTS = 3

Blending = Callable[[Sequence[Array], Outcome, Family], Stacking]


@dataclass(frozen=True, kw_only=True)
class Choice:
    """What one set of validation rows decided, with each model's loss on them."""

    chosen: str
    losses: dict[str, float]
    thresholds: dict[str, float]
    stacking: Stacking | None = None

    def best_of(self, names: Sequence[str]) -> str | None:
        return _least(self.losses, names) if names else None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The choice for the saved model, and test predictions under each outer fold's own choice.

    Attributes
    ----------
    procedure
        Of whichever model each outer fold chose.
    by_model
        Of each model, the blend included.
    """

    choice: Choice
    procedure: Repeats
    by_model: dict[str, Repeats]


def choose(
    linear_predictors: Mapping[str, Array],
    outcome: Outcome,
    task: Task,
    candidates: Candidates,
    threshold: Threshold,
    blending: Blending = fit_stacking_weights,
) -> Choice:
    """The eligible model of least loss on some validation rows. A tie goes to the simpler."""
    family = task.family
    stacking = None
    if members := [linear_predictors[name] for name in candidates.blended]:
        stacking = blending(members, outcome, family)
        # Its rival is the best of many models, whose loss that choice has flattered. To allow the
        # blend about as much, it is judged halfway between weights from other rows and its own.
        cross_fitted = _cross_fitted_blend(members, outcome, family, blending)
        blend = (cross_fitted + stacking.apply(members)) / 2
        linear_predictors = {**linear_predictors, BLEND: blend}
    losses = {name: family.mean_loss(outcome, each) for name, each in linear_predictors.items()}
    thresholds = {
        name: task.decision_threshold(outcome, each, threshold)
        for name, each in linear_predictors.items()
    }
    chosen = _least(losses, candidates.eligible)
    return Choice(chosen=chosen, losses=losses, thresholds=thresholds, stacking=stacking)


def _least(losses: Mapping[str, float], names: Sequence[str]) -> str:
    return min(names, key=lambda name: np.nan_to_num(losses[name], nan=np.inf))


def _cross_fitted_blend(
    members: Sequence[Array], outcome: Outcome, family: Family, blending: Blending
) -> Array:
    """The blend with weights found on other rows."""
    part = np.unique(outcome.group, return_inverse=True)[1] % _BLEND_PARTS
    blend = np.mean(members, axis=0)
    if not part.any():
        return blend
    for number in np.unique(part):
        is_held_out = part == number
        others = [member[~is_held_out] for member in members]
        stacking = blending(others, outcome.take(~is_held_out), family)
        blend[is_held_out] = stacking.apply([member[is_held_out] for member in members])
    return blend


def compare(predictions: CVPredictions) -> Comparison:
    plan = predictions.plan
    with single_threaded():
        choices = [_choose_on(predictions, outer.validation) for outer in plan.outer_folds]
        # A plan of three parts has one outer fold, whose validation rows are the plan's.
        final = choices[0] if len(choices) == 1 else _choose_on(predictions, plan.validation)
        retraining = Retraining(predictions)
    tests = [
        _test_predictors(predictions, outer.test, choice)
        for outer, choice in zip(plan.outer_folds, choices, strict=True)
    ]

    def gathered(names: Sequence[str]) -> Repeats:
        """The test predictions of the model named for each outer fold."""
        repeats = predictions.by_repeat(
            [test[name] for test, name in zip(tests, names, strict=True)],
            [choice.thresholds[name] for choice, name in zip(choices, names, strict=True)],
        )
        return retraining.fill_in(repeats, names, [each.stacking for each in choices])

    procedure = gathered([choice.chosen for choice in choices])
    by_model = {name: gathered([name] * len(choices)) for name in predictions.candidates.names}
    problem = predictions.problem
    if problem.time is not None:
        (tested,) = procedure
        time = problem.time[tested.rows] if problem.spec.time in problem.frame else None
        (baseline,) = by_model[BASELINE]
        by_model[BASELINE] = [with_drift_granted(baseline, tested, problem.family, time)]
    return Comparison(choice=final, procedure=procedure, by_model=by_model)


def _choose_on(predictions: CVPredictions, holdouts: Sequence[Holdout]) -> Choice:
    problem = predictions.problem
    candidates = predictions.candidates
    rows = np.concatenate([holdout.rows for holdout in holdouts])
    outcome = problem.outcome.take(rows)
    # Repeats show each row several times, but that is no more evidence.
    outcome = replace(outcome, weight=outcome.weight / np.bincount(rows)[rows])
    linear_predictors = {name: predictions.of_rows(name, holdouts) for name in candidates.models}
    threshold = Threshold.parse(predictions.options.threshold)
    blending = fit_stacking_weights if problem.time is None else fit_averaging_weights
    return choose(linear_predictors, outcome, problem.task, candidates, threshold, blending)


def _test_predictors(predictions: CVPredictions, test: Holdout, choice: Choice) -> dict[str, Array]:
    candidates = predictions.candidates
    found = {name: predictions.of_rows(name, [test]) for name in candidates.models}
    if choice.stacking:
        found[BLEND] = choice.stacking.apply([found[name] for name in candidates.blended])
    return found
