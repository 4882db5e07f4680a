"""How much a defect changes a score, by a quick model fitted with it and without it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rowkin.checks.defect import Change, Defect
from rowkin.models.boosted import Boosted
from rowkin.prepare.encoding import Encoder
from rowkin.problem.problem import Problem
from rowkin.runtime.parallel import parallel_map
from rowkin.runtime.seeding import generator
from rowkin.scoring.metrics import OutOfFold, score
from rowkin.scoring.splits import holdouts
from rowkin.stats.intervals import Estimate

_MOST_CELLS = 400_000


@dataclass(frozen=True)
class Harm:
    """The held-out `metric` with the defect and without it."""

    metric: str
    flawed: Estimate
    mended: Estimate


def harms(problem: Problem, defects: Sequence[Defect], seed: int, jobs: int | None) -> list[Harm]:
    metric = "auc" if problem.target.classes else "gini" if problem.family.scale == "log" else "r2"
    share = max(_MOST_CELLS / len(problem.schema.columns), 2_000) / len(problem.frame)
    # Whole groups are drawn, so that twins stay twins.
    drawn = generator(seed).random(problem.outcome.group.max() + 1)[problem.outcome.group] < share
    sample = problem.take(drawn)

    def scored(change: Change | None) -> Estimate:
        changed = change(sample) if change else sample
        if len(changed.frame) > 2 * len(sample.frame) > 4_000:
            changed = changed.take(generator(seed).random(len(changed.frame)) < share)
        return _quick_score(changed, metric, seed)

    changes = list(
        dict.fromkeys(change for each in defects for change in (each.flawed, each.mended))
    )
    scores = dict(
        zip(
            changes,
            parallel_map(scored, changes, jobs=jobs, stage="Measuring the harm"),
            strict=True,
        )
    )
    return [Harm(metric, scores[each.flawed], scores[each.mended]) for each in defects]


def _quick_score(problem: Problem, metric: str, seed: int) -> Estimate:
    outcome, family, is_small = (
        problem.outcome,
        problem.family.for_mean(),
        len(problem.frame) < 10_000,
    )
    splits, linear_predictors = (
        holdouts(outcome, family, *((5, 5) if is_small else (1, 2)), seed),
        [],
    )
    if not splits:
        return Estimate(np.nan, np.nan, np.nan)
    for split in splits:
        encoder = Encoder.learn(problem.schema, problem.frame.iloc[split.train])
        features = encoder.encode(problem.frame)
        model = Boosted(learning_rate=0.2, rounds=30, patience=None, random_state=seed, n_jobs=1)
        linear_predictors.append(
            model.learn(
                features.take(split.train), outcome.take(split.train), family
            ).fitted.linear_predictor(features.values[split.held])
        )
    rows = np.concatenate([split.held for split in splits])
    fold = np.repeat(np.arange(len(splits)), [len(split.held) for split in splits])
    return score(
        family,
        [
            OutOfFold(
                rows,
                outcome.take(rows),
                np.concatenate(linear_predictors),
                fold,
                np.full(len(rows), 0.5),
            )
        ],
    )[metric]
