"""How much each column matters to a model: by contribution, by permutation and by weights."""

from collections.abc import Container, Sequence
from dataclasses import astuple

import numpy as np
import pandas as pd

from rowkin.explanation.games import NetworkGame
from rowkin.explanation.shapley import game_of, parts_of
from rowkin.explanation.subject import Subject
from rowkin.outcome import Outcome
from rowkin.plot_spec import with_plot_spec
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map, single_threaded
from rowkin.runtime.seeding import generator
from rowkin.stats.intervals import Range, estimate, ratio
from rowkin.tasks import Task

_GOLDEN = (5**0.5 - 1) / 2


def _ranked(
    columns: Sequence[str], tops: Array, bottom: Array, group: Array, range: Range
) -> pd.DataFrame:
    rows = [astuple(estimate([ratio(top, bottom, range)], [group])) for top in tops.T]
    table = pd.DataFrame(rows, pd.Index(columns, name="column"), ["value", "low", "high"])
    table["value"] = tops.sum(0) / bottom.sum()
    return table.sort_values("value", ascending=False, kind="stable")


def by_contribution(subject: Subject, shares: Array, volume: Array) -> pd.DataFrame:
    """The mean size of each column's contribution, weighted by exposure."""
    sizes = np.abs(shares).mean(2) * volume[:, None]
    table = _ranked(subject.columns, sizes, volume, np.arange(len(volume)), "positive")
    return with_plot_spec(table, "importance", kind="contribution", unit=subject.family.scale.name)


def loss_rises(
    subject: Subject,
    values: Array,
    outcome: Outcome,
    *,
    repeats: float,
    seed: int,
    jobs: int | None,
    only: Container[str] | None = None,
) -> pd.DataFrame:
    """Each row's weighted rise in loss when each column, or `only` some, takes another row's value.

    Three things make a prediction go further than in a plain shuffle. Rows whose loss is sensitive
    get more draws, in Neyman's proportion. Donors follow a golden-ratio sequence along the
    column's order. A row that draws its own value is not predicted again.
    """
    family, random = subject.family, generator(seed)
    with single_threaded():
        linear_predictor = subject.linear_predictor(values)
    loss = family.loss(outcome, linear_predictor)
    slope, curvature = family.for_mean().gradient_hessian(
        outcome, linear_predictor[:, : family.n_outputs]
    )
    move = linear_predictor[:, : family.n_outputs].std(0) / 2
    sensitivity = np.abs(slope).sum(1) + curvature @ move + 1e-300
    expected = repeats * (0.15 + 0.85 * sensitivity / sensitivity.mean())
    order = np.argsort(slope[:, 0], kind="stable")
    counts = np.diff(np.floor(np.cumsum(expected[order]) + random.random()), prepend=0).astype(int)
    drawn = np.repeat(order, counts)
    # A row of under one draw is weighted up for the times that it is missed.
    weight = outcome.weight / np.where(
        expected < 1, expected, np.maximum(np.bincount(drawn, minlength=len(linear_predictor)), 1)
    )

    def donors_of(player: int, offset: float) -> Array:
        """The rows, each with its donor and the player."""
        own = values[:, subject.player == player]
        ranking = np.lexsort(own.T[::-1]) if own.size else np.arange(len(own))
        donors = ranking[
            ((offset + _GOLDEN * np.arange(len(drawn))) % 1 * len(own)).astype(np.intp)
        ]
        differs = (
            np.nan_to_num(own[donors], nan=np.inf) != np.nan_to_num(own[drawn], nan=np.inf)
        ).any(1)
        return np.stack([drawn, donors, np.full(len(drawn), player)])[:, differs]

    def rises(group: list[int]) -> Array:
        changes = np.hstack([donors_of(player, offsets[player]) for player in group])
        total = np.zeros((len(values), len(group)))
        for part in (
            blocks(changes.shape[1], max(2**22 // values.shape[1], 1)) if changes.size else ()
        ):
            at, donors, player = changes[:, part]
            changed = subject.linear_predictor(
                np.where(subject.player == player[:, None], values[donors], values[at])
            )
            rise = family.loss(outcome.take(at), changed) - loss[at]
            np.add.at(total, (at, np.searchsorted(group, player)), rise)
        return weight[:, None] * total

    offsets = random.random(len(subject.columns))
    players = [place for place, name in enumerate(subject.columns) if only is None or name in only]
    # Where rows are few, several columns share one call of the model.
    groups = [
        players[part] for part in blocks(len(players), 4_096 // max(len(drawn), 1) + 1) if players
    ]
    found = np.hstack([np.zeros((len(values), 0)), *parallel_map(rises, groups, jobs=jobs)])
    return pd.DataFrame(found, columns=[subject.columns[place] for place in players])


def by_permutation(task: Task, rises: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    table = _ranked(
        list(rises), task.loss_units * rises.to_numpy(), outcome.weight, outcome.group, "any"
    )
    return with_plot_spec(table, "importance", kind="permutation", unit=task.loss_name)


def by_first_layer(subject: Subject) -> pd.DataFrame | None:
    """Each column's share of the spread in a network's first layer. None without a network."""
    for _, predictor in parts_of(subject.predictor) if subject.predictor else ():
        if isinstance(game := game_of(subject, predictor), NetworkGame):
            spread = np.sqrt(game.background_parts.var(2, float).mean((1, 2)))
            table = pd.DataFrame(
                {"value": spread / spread.sum()}, pd.Index(subject.columns, name="column")
            )
            return with_plot_spec(
                table.sort_values("value", ascending=False), "importance", kind="weights", unit=""
            )
    return None
