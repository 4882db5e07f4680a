"""Fit the candidates on every split of a plan, and gather what they predict for held-out rows."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rowkin.models.base import Model
from rowkin.models.cross_validation import FoldFit, fit_folds
from rowkin.models.outside import OutsideModel
from rowkin.options.study import FitOptions, Threshold
from rowkin.outcome import OutOfFold
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.selection.candidates import Candidates
from rowkin.selection.folds import ProblemFold, affordable_jobs, make_folds
from rowkin.selection.plan import CVPlan, Holdout, make_plan

# Predictions of the same rows, one for each repeat of the cross-validation.
Repeats = list[OutOfFold]


@dataclass(frozen=True, kw_only=True)
class CVPredictions:
    """The held-out predictions of every candidate on every split of a plan."""

    problem: Problem
    options: FitOptions
    plan: CVPlan
    candidates: Candidates
    folds: Sequence[ProblemFold]
    fits: Sequence[Mapping[str, FoldFit]]

    def of_rows(self, name: str, holdouts: Sequence[Holdout]) -> Array:
        """One model's linear predictor of these rows, each by the fit that held it out."""
        parts = []
        for holdout in holdouts:
            indices = np.searchsorted(self.plan.splits[holdout.split].held, holdout.rows)
            parts.append(self.fits[holdout.split][name].linear_predictor[indices])
        return np.concatenate(parts)

    def of_training_rows(self, name: str, split: int, rows: Array) -> Array:
        """The mean part of one fit's linear predictor of rows that it trained on."""
        of_training = self.fits[split][name].of_training
        assert of_training is not None
        return of_training[np.searchsorted(self.plan.splits[split].train, rows)]

    def by_repeat(self, tests: Sequence[Array], thresholds: Sequence[float]) -> Repeats:
        """Join the linear predictor and the threshold of each outer fold, in the rows' order."""
        repeats = []
        for repeat in range(self.plan.n_repeats):
            numbers = [
                number
                for number, outer in enumerate(self.plan.outer_folds)
                if outer.repeat == repeat
            ]
            parts = [self.plan.outer_folds[number].test.rows for number in numbers]
            rows = np.concatenate(parts)
            fold = np.repeat(np.arange(len(parts)), list(map(len, parts)))
            joined = OutOfFold(
                rows=rows,
                outcome=self.problem.outcome.take(rows),
                linear_predictor=np.concatenate([tests[number] for number in numbers]),
                fold=fold,
                threshold=np.array([thresholds[number] for number in numbers])[fold],
            )
            repeats.append(joined.take(np.argsort(rows)))
        return repeats


def plan_for(problem: Problem, options: FitOptions) -> CVPlan:
    if problem.in_parts:
        return problem.in_parts.plan
    return make_plan(
        problem.outcome,
        problem.task,
        seed=options.seed,
        time=problem.time,
        n_columns=len(problem.schema.columns),
        effort=options.effort,
    )


def cross_validate(
    problem: Problem,
    options: FitOptions,
    plan: CVPlan,
    candidates: Candidates,
    *,
    stage: str | None,
    keep: Container[int] = (),
    begun: CVPredictions | None = None,
) -> CVPredictions:
    """What was learned is kept for the splits numbered in `keep`.

    `begun` has the fits of the plan's first splits, where those have been made already.
    """
    models = candidates.models
    folds = list(begun.folds) if begun else []
    fits = [{name: each[name] for name in models} for each in begun.fits] if begun else []
    if splits := plan.splits[len(folds) :]:
        later = make_folds(
            problem, options, splits, list(models), predicts_training=plan.is_cross_fitted
        )
        fits += fit_folds(
            later,
            models,
            problem.task,
            jobs=affordable_jobs(problem, options.jobs),
            keep=[number for number in range(len(later)) if len(folds) + number in keep],
            stage=stage,
            in_turn=problem.in_parts is not None,
        )
        folds += later
    return CVPredictions(
        problem=problem, options=options, plan=plan, candidates=candidates, folds=folds, fits=fits
    )


def predict_tests(
    problem: Problem,
    options: FitOptions,
    plan: CVPlan,
    models: Mapping[str, Model | OutsideModel],
    *,
    stage: str | None,
) -> dict[str, Repeats]:
    """Each model's predictions of the plan's test rows, with no choosing and no blend."""
    plan = plan.tests_only()
    predictions = cross_validate(problem, options, plan, Candidates(dict(models)), stage=stage)
    thresholds = [Threshold.parse(options.threshold).value] * len(plan.outer_folds)
    return {
        name: predictions.by_repeat(
            [predictions.of_rows(name, [outer.test]) for outer in plan.outer_folds], thresholds
        )
        for name in models
    }
