"""The chosen model of a study as a whole, from a sample of the rows."""

import numpy as np
import pandas as pd

from rowkin.explanation.importance import by_permutation
from rowkin.explanation.overview import Overview
from rowkin.explanation.permutation import LossRises, loss_rises
from rowkin.explanation.shapley import contributions
from rowkin.explanation.subject import Subject
from rowkin.options.study import BASELINE, BLEND, FitOptions
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.fitted import FittedModel
from rowkin.problem.problem import Problem
from rowkin.runtime.seeding import generator
from rowkin.selection.choice import Choice
from rowkin.selection.cross_validation import CVPredictions

# Budgets that keep these two summaries a small part of the wait for a study.
_CELLS_EXPLAINED = 8_000
_CELLS_PERMUTED = 300_000
# A table of up to a million cells is soon fitted, so it gets down to this share of each budget.
_LEAST_SHARE = 0.35
_CELLS_FOR_FULL_BUDGET = 1_000_000
# Permuting the same rows again adds less than new rows do, so it gets only this share of that.
_SHARE_FOR_REPEATS = 0.1
# Fewer rows could not rank the columns, and more would not change the ranking.
_ROWS_EXPLAINED = (50, 2_000)
_FEWEST_ROWS_PERMUTED = 30
_MOST_PERMUTATIONS = 8
# The errors of single rows average out in an importance, so each needs few draws.
_DRAWS = 4


def overview(model: SavedModel, problem: Problem, options: FitOptions) -> Overview:
    # Each further output costs about as much as two more columns.
    cells_a_row = len(model.schema.columns) + 2 * (problem.family.n_outputs - 1)
    n_rows = int(np.clip(_budget(_CELLS_EXPLAINED, problem) // cells_a_row, *_ROWS_EXPLAINED))
    rows = generator(options.seed).permutation(len(problem.frame))[:n_rows]
    frame = problem.frame.iloc[rows]
    subject = model.subject(model.chosen)
    found = contributions(
        subject, frame, draws=_DRAWS, exact=False, seed=options.seed, jobs=options.jobs
    )
    return Overview(
        subject=subject,
        schema=model.schema,
        frame=frame,
        inputs=frame,
        found=found,
        volume=problem.outcome.volume[rows],
        seed=options.seed,
        jobs=options.jobs,
    )


def held_out_permutation(
    predictions: CVPredictions, choice: Choice, only: set[str]
) -> pd.DataFrame:
    """Permutation importance of each fold's fit of the chosen model, on that fold's test rows."""
    problem = predictions.problem
    options = predictions.options
    random = generator(options.seed)
    tests = predictions.plan.first_tests
    most_rows = _rows_to_permute(problem, len(tests))
    rises = []
    used = []
    for test in tests:
        subject = Subject.own(_fold_model(predictions, choice, test.split), problem.task)
        rows = random.permutation(test.rows)[:most_rows]
        frame = predictions.folds[test.split].problem.frame.iloc[rows]
        used.append(rows)
        rises.append(
            loss_rises(
                subject,
                subject.encode(frame),
                problem.outcome.take(rows),
                repeats=np.clip(_SHARE_FOR_REPEATS * most_rows / len(rows), 1, _MOST_PERMUTATIONS),
                seed=options.seed,
                jobs=options.jobs,
                only=only,
            )
        )
    # A column that a fold did not select matters nothing there.
    joined = LossRises(*(pd.concat(part).fillna(0) for part in zip(*rises, strict=True)))
    return by_permutation(problem.task, joined, problem.outcome.take(np.concatenate(used)))


def _budget(most_cells: int, problem: Problem) -> int:
    share = np.clip(problem.frame.size / _CELLS_FOR_FULL_BUDGET, _LEAST_SHARE, 1)
    return int(share * most_cells)


def _rows_to_permute(problem: Problem, n_folds: int) -> int:
    n_columns = len(problem.schema.columns)
    # Each prediction costs more with several outputs, or beyond 25 columns.
    cost = max(problem.family.n_outputs, n_columns / 25, 1)
    return max(
        int(_budget(_CELLS_PERMUTED, problem) // n_columns // n_folds / cost), _FEWEST_ROWS_PERMUTED
    )


def _fold_model(predictions: CVPredictions, choice: Choice, split: int) -> FittedModel:
    """The chosen model as one split fitted it."""
    fits = predictions.fits[split]
    results = {name: fit.result for name, fit in fits.items() if fit.result}
    if choice.stacking:
        members = [results[name] for name in predictions.candidates.blended]
        results[BLEND] = choice.stacking.join(members)
    # All models of a split learn the same encoder.
    encoder = fits[BASELINE].encoder
    assert encoder is not None
    return FittedModel(encoder, results[choice.chosen].predictor)
