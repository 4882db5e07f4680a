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


def plan_for(problem: Problem, seed: int) -> CVPlan:
    n_columns = len(problem.schema.columns)
    return make_plan(
        problem.outcome, problem.task, seed=seed, time=problem.time, n_columns=n_columns
    )


def cross_validate(
    problem: Problem,
    options: FitOptions,
    plan: CVPlan,
    candidates: Candidates,
    *,
    stage: str | None,
    keep: Container[int] = (),
) -> CVPredictions:
    """What was learned is kept for the splits numbered in `keep`."""
    jobs = affordable_jobs(problem, options.jobs)
    folds = make_folds(problem, options, plan.splits, list(candidates.models))
    fits = fit_folds(folds, candidates.models, problem.task, jobs=jobs, keep=keep, stage=stage)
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
