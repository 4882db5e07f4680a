"""What a model would have done otherwise: under another seed, or with a table held monotone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.charted import charted
from rowkin.models.base import Learned, Model
from rowkin.models.foreign import Foreign
from rowkin.models.tables import Tabular
from rowkin.predictors.tariff import Tariff
from rowkin.prepare.encoding import Encoder
from rowkin.problem.posing import Problem
from rowkin.records import Array
from rowkin.scoring.intervals import Estimate
from rowkin.scoring.metrics import Predicted, loss_difference
from rowkin.scoring.splits import Plan, Split
from rowkin.seeding import generator
from rowkin.settings import Procedure, Threshold
from rowkin.study.choosing import Choice, Contest
from rowkin.study.entrants import Entrants
from rowkin.study.folds import fit_splits

_MOVES = np.linspace(0, 0.3, 61).round(3)
_ROWS_COMPARED = 20_000
_MOST_ZIGZAGS_PRICED = 4


def held_out(
    problem: Problem,
    procedure: Procedure,
    plan: Plan,
    models: Mapping[str, Model | Foreign],
    stage: str,
) -> dict[str, list[Predicted]]:
    """Each model's predictions of the plan's test rows, with no choosing."""
    plan, threshold = plan.tests_only(), Threshold.parse(procedure.threshold)
    fits = fit_splits(problem, procedure, plan.splits, models, stage)
    choice = Choice(next(iter(models)), {}, dict.fromkeys(models, threshold.value), None)
    contest = Contest(problem, plan, Entrants(dict(models), (), ()), fits, threshold)
    return contest.test([choice] * len(plan.trials))[1]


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
    contest: Contest, choice: Choice, encoder: Encoder, learned: Mapping[str, Learned], seeds: int
) -> pd.DataFrame:
    """For each model, the share of rows whose prediction moves by more than so much.

    The move is relative: of the rate, or of the odds. For a Gaussian target it is a share of the
    target's standard deviation.
    """
    problem = contest.problem
    values = encoder.values(problem.frame.iloc[:: len(problem.frame) // _ROWS_COMPARED + 1])
    links = {
        name: each.fitted.link(values)[:, : problem.family.n_outputs]
        for name, each in learned.items()
    }
    lines = {}
    for name, model in contest.entrants.saved.items():
        if f"{name}/1" in links or not model.is_seeded:
            lines[name] = np.array(
                [links.get(f"{name}/{more}", links[name]) - links[name] for more in range(1, seeds)]
            )
    if choice.mixture and lines.keys() >= set(contest.entrants.blended):
        lines["blend"] = np.tensordot(
            choice.mixture[1], [lines[name] for name in contest.entrants.blended], 1
        )
    shares = {}
    for name, change in lines.items():
        move = (
            np.abs(change) / problem.outcome.y.std()
            if problem.family.scale == "identity"
            else np.expm1(np.minimum(np.abs(change), 9))
        )
        shares[name] = 1 - np.searchsorted(np.sort(move, None), _MOVES, "right") / move.size
    return charted(pd.DataFrame(shares, pd.Index(_MOVES, name="move")), "seeds")


@dataclass(frozen=True)
class Zigzag:
    """A table that turns often. `cost` is the test loss that holding it to `direction` adds."""

    turns: int
    direction: str
    cost: Estimate | None


def zigzags(
    contest: Contest, procedure: Procedure, tariff: Tariff, free: list[Predicted]
) -> dict[str, Zigzag]:
    """Refit the tables with each of the strongest zigzagging columns held monotone."""
    found, model = tariff.zigzags(), contest.entrants.models["tables"]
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


def thinned(plan: Plan, size: int, problem: Problem, seed: int) -> Plan:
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
