"""The chosen model of a study as a whole, from a sample of the rows."""

import numpy as np
import pandas as pd

from rowkin.explanation.importance import by_permutation, loss_rises
from rowkin.explanation.overview import Overview
from rowkin.explanation.shapley import contributions
from rowkin.explanation.subject import Subject
from rowkin.models.blend import blend_of
from rowkin.options.study import FitOptions
from rowkin.persistence.saved import SavedModel
from rowkin.problem.problem import Problem
from rowkin.runtime.seeding import generator
from rowkin.selection.choice import Choice, CVPredictions

_CELLS_EXPLAINED = 20_000
_CELLS_PERMUTED = 300_000


def overview(model: SavedModel, problem: Problem, procedure: FitOptions) -> Overview:
    size = int(
        np.clip(
            _CELLS_EXPLAINED // (len(model.schema.columns) + 2 * problem.family.n_outputs - 2),
            50,
            2_000,
        )
    )
    rows = generator(procedure.seed).permutation(len(problem.frame))[:size]
    subject, frame = model.subject(model.chosen), problem.frame.iloc[rows]
    found = contributions(
        subject, frame, draws=4, exact=False, seed=procedure.seed, jobs=procedure.jobs
    )
    return Overview(
        subject,
        model.schema,
        frame,
        frame,
        found,
        problem.outcome.volume[rows],
        procedure.seed,
        procedure.jobs,
    )


def held_out_permutation(
    contest: CVPredictions, choice: Choice, procedure: FitOptions, only: set[str]
) -> pd.DataFrame:
    """Permutation importance of each fold's fit of the chosen model, on that fold's test rows."""
    problem, random = contest.problem, generator(procedure.seed)
    tests = [outer.test for outer in contest.plan.outer_folds if outer.repeat == 0]
    cells = _CELLS_PERMUTED // len(problem.schema.columns) // len(tests)
    # Each prediction costs more with many classes or columns.
    most = max(
        int(cells / max(problem.family.n_outputs / 4, len(problem.schema.columns) / 25, 1)), 30
    )
    rises, used = [], []
    for test in tests:
        fits = contest.fits[test.split]
        learned = {name: fit.learned for name, fit in fits.items() if fit.learned}
        if choice.mixture:
            learned["blend"] = blend_of(
                [learned[name] for name in contest.candidates.blended], *choice.mixture
            )
        encoder, frame = fits["baseline"].encoder, fits["baseline"].frame
        subject = Subject.own(
            encoder, learned[choice.chosen].fitted, problem.family, np.zeros(0), ()
        )
        used.append(random.permutation(test.rows)[:most])
        values = subject.encode(frame.iloc[used[-1]])
        repeats = min(most / len(values), 8)
        outcome = problem.outcome.take(used[-1])
        rises.append(
            loss_rises(
                subject,
                values,
                outcome,
                repeats=repeats,
                seed=procedure.seed,
                jobs=procedure.jobs,
                only=only,
            )
        )
    # A column that a fold did not select matters nothing there.
    return by_permutation(
        problem.family, pd.concat(rises).fillna(0), problem.outcome.take(np.concatenate(used))
    )
