"""How much a defect changes a score, by a quick model fitted with it and without it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from rowkin.checks.defect import Change, Defect
from rowkin.models.boosted import Boosted
from rowkin.options.study import FitOptions
from rowkin.problem.problem import Problem
from rowkin.runtime.parallel import parallel_map
from rowkin.runtime.seeding import generator
from rowkin.scoring.metrics import score
from rowkin.scoring.splits import LARGE_TABLE, holdouts
from rowkin.selection.cross_validation import predict_tests
from rowkin.selection.plan import CVPlan
from rowkin.stats.intervals import UNKNOWN, Estimate

# Each defect takes a fit or two, so they see a sample, though never a very small one.
_MOST_CELLS = 400_000
_FEWEST_ROWS = 2_000
# Big steps and few of them: rough, but it finds any leak that matters.
_QUICK_MODEL = Boosted(learning_rate=0.2, rounds=30, patience=None)


@dataclass(frozen=True)
class Impact:
    """The held-out `metric` with the defect and without it."""

    metric: str
    flawed: Estimate
    mended: Estimate


def impacts(
    problem: Problem, defects: Sequence[Defect], seed: int, jobs: int | None
) -> list[Impact]:
    n_rows = max(_MOST_CELLS / len(problem.schema.columns), _FEWEST_ROWS)
    share = n_rows / len(problem.frame)
    # Whole groups are drawn, so that twins stay twins.
    group = problem.outcome.group
    sample = problem.take(generator(seed).random(group.max() + 1)[group] < share)

    def scored(change: Change | None) -> Estimate:
        changed = change(sample) if change else sample
        # A change that restores rows gives the whole table back.
        if len(sample.frame) > _FEWEST_ROWS and len(changed.frame) > 2 * len(sample.frame):
            changed = changed.take(generator(seed).random(len(changed.frame)) < share)
        return _quick_score(changed, seed)

    changes = list(dict.fromkeys(each for one in defects for each in (one.flawed, one.mended)))
    found = parallel_map(scored, changes, jobs=jobs, stage="Measuring the harm")
    scores = dict(zip(changes, found, strict=True))
    metric = problem.task.skill_metric
    return [Impact(metric, scores[each.flawed], scores[each.mended]) for each in defects]


def _quick_score(problem: Problem, seed: int) -> Estimate:
    task = problem.task
    if not task.family.is_staged:
        task = structs.replace(task, family=task.family.for_mean())
    if len(problem.frame) < LARGE_TABLE:
        splits = holdouts(problem.outcome, task, n_splits=5, n_folds=5, seed=seed)
    else:
        splits = holdouts(problem.outcome, task, n_splits=1, n_folds=2, seed=seed)
    if not (splits and _QUICK_MODEL.supports(task)):
        return UNKNOWN
    tests = predict_tests(
        replace(problem, task=task, side=None),
        FitOptions(seed=seed, jobs=1),
        CVPlan.testing_on(splits),
        {"quick": _QUICK_MODEL.seeded(seed)},
        stage=None,
    )
    return score(task, tests["quick"])[task.skill_metric]
