"""What a model would have done otherwise: under another seed, or with a table held monotone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.models.adapter import SklearnAdapter
from rowkin.models.base import FitResult, Model
from rowkin.models.tables import Tabular
from rowkin.options.study import FitOptions, Threshold
from rowkin.plot_spec import with_plot_spec
from rowkin.predictors.tariff import Tariff
from rowkin.prepare.encoding import Encoder
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.scoring.metrics import OutOfFold, loss_difference
from rowkin.scoring.splits import CVPlan, Split
from rowkin.selection.candidates import Candidates
from rowkin.selection.choice import Choice, CVPredictions
from rowkin.selection.folds import fit_splits
from rowkin.stats.intervals import Estimate

_MOVES = np.linspace(0, 0.3, 61).round(3)
_ROWS_COMPARED = 20_000
_MOST_ZIGZAGS_PRICED = 4


def held_out(
    problem: Problem,
    procedure: FitOptions,
    plan: CVPlan,
    models: Mapping[str, Model | SklearnAdapter],
    stage: str,
) -> dict[str, list[OutOfFold]]:
    """Each model's predictions of the plan's test rows, with no choosing."""
    plan, threshold = plan.tests_only(), Threshold.parse(procedure.threshold)
    fits = fit_splits(problem, procedure, plan.splits, models, stage)
    choice = Choice(next(iter(models)), {}, dict.fromkeys(models, threshold.value), None)
    contest = CVPredictions(problem, plan, Candidates(dict(models), (), ()), fits, threshold)
    return contest.test([choice] * len(plan.outer_folds))[1]


def reseeded(models: Mapping[str, Model], seeds: int) -> dict[str, Model]:
    """Copies, under further seeds, of the models that draw random numbers."""
    return {
        f"{name}/{more}": replace(
            model, random_state=((model.random_state or 0) + 101 * more) % 2**30
        )
        for name, model in models.items()
        for more in range(1, seeds)
        if model.is_seeded
    }


def seed_movement(
    contest: CVPredictions,
    choice: Choice,
    encoder: Encoder,
    learned: Mapping[str, FitResult],
    seeds: int,
) -> pd.DataFrame:
    """For each model, the share of rows whose prediction moves by more than so much.

    The move is relative: of the rate, or of the odds. For a Gaussian target it is a share of the
    target's standard deviation.
    """
    problem = contest.problem
    values = encoder.values(problem.frame.iloc[:: len(problem.frame) // _ROWS_COMPARED + 1])
    linear_predictors = {
        name: each.fitted.linear_predictor(values)[:, : problem.family.n_outputs]
        for name, each in learned.items()
    }
    lines = {}
    for name, model in contest.candidates.saved.items():
        if f"{name}/1" in linear_predictors or not model.is_seeded:
            lines[name] = np.array(
                [
                    linear_predictors.get(f"{name}/{more}", linear_predictors[name])
                    - linear_predictors[name]
                    for more in range(1, seeds)
                ]
            )
    if choice.mixture and lines.keys() >= set(contest.candidates.blended):
        lines["blend"] = np.tensordot(
            choice.mixture[1], [lines[name] for name in contest.candidates.blended], 1
        )
    shares = {}
    for name, change in lines.items():
        move = (
            np.abs(change) / problem.outcome.y.std()
            if problem.family.scale == "identity"
            else np.expm1(np.minimum(np.abs(change), 9))
        )
        shares[name] = 1 - np.searchsorted(np.sort(move, None), _MOVES, "right") / move.size
    return with_plot_spec(pd.DataFrame(shares, pd.Index(_MOVES, name="move")), "seeds")


@dataclass(frozen=True)
class Zigzag:
    """A table that turns often. `cost` is the test loss that holding it to `direction` adds."""

    turns: int
    direction: str
    cost: Estimate | None


def zigzags(
    contest: CVPredictions, procedure: FitOptions, tariff: Tariff, free: list[OutOfFold]
) -> dict[str, Zigzag]:
    """Refit the tables with each of the strongest zigzagging columns held monotone."""
    found, model = tariff.zigzags(), contest.candidates.models["tables"]
    assert isinstance(model, Tabular)
    held = {
        name: replace(model, monotone={**(model.monotone or {}), name: direction}, forced_pairs=())
        for name, (_, direction) in list(found.items())[:_MOST_ZIGZAGS_PRICED]
    }
    problem = contest.problem
    predicted = (
        held_out(problem, procedure, contest.plan, held, "Trying monotone tables") if held else {}
    )
    return {
        name: Zigzag(
            *shape, loss_difference(problem.family, predicted[name], free) if name in held else None
        )
        for name, shape in found.items()
    }


def thinned(plan: CVPlan, size: int, problem: Problem, seed: int) -> CVPlan:
    """Each training set cut to `size` rows: whole groups, each smaller set within the larger."""
    group = problem.outcome.group
    priority: Array = generator(seed).random(group.max() + 1)[group]
    splits = [
        Split(
            np.sort(split.train[np.argsort(priority[split.train], kind="stable")[:size]]),
            split.held,
        )
        for split in plan.splits
    ]
    return replace(plan, splits=tuple(splits))
