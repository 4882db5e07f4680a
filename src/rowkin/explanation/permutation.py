"""The rise in each row's loss when a column takes another row's value.

Three things make a prediction go further than in a plain shuffle. Rows whose loss is sensitive get
more draws, in Neyman's proportion. Donors follow a golden-ratio sequence along the column's order,
which covers it evenly. A row that draws its own value is not predicted again.
"""

from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from rowkin.explanation.subject import Subject
from rowkin.families import Family
from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map, single_threaded
from rowkin.runtime.seeding import generator

_GOLDEN_STEP = (5**0.5 - 1) / 2
# Sensitivity is only a local guess, so some draws are spread evenly. That bounds any row's weight.
_EVEN_SHARE = 0.15
# A call of the model has a fixed cost, so it gets at least this many rows, and at most 32 MB.
_FEWEST_ROWS_A_CALL = 4_096
_MOST_CELLS_A_CALL = 2**22
# A donor's effect is averaged with its neighbours' over about this many draws, to quieten it.
_DRAWS_A_WINDOW = 24


class LossRises(NamedTuple):
    """A column for each input, and a row for each row.

    Attributes
    ----------
    own
        The weighted rise in the row's loss.
    caused
        How much more than the average row it raises the others' loss by giving them its value.
        The donors are a sample too, so this is part of the error.
    """

    own: pd.DataFrame
    caused: pd.DataFrame


def loss_rises(
    subject: Subject,
    values: Array,
    outcome: Outcome,
    *,
    repeats: float,
    seed: int,
    jobs: int | None,
    only: Container[str] | None = None,
) -> LossRises:
    """Each row's weighted rise in loss, for each column or `only` some.

    `repeats` is the mean number of donors that a row draws for a column.
    """
    random = generator(seed)
    with single_threaded():
        linear_predictor = subject.linear_predictor(values)
    drawn, weight = _allocate_draws(subject.family, outcome, linear_predictor, repeats, random)
    shuffle = _Shuffle(
        subject=subject,
        values=values,
        outcome=outcome,
        loss=subject.family.loss(outcome, linear_predictor),
        drawn=drawn,
        weight=weight,
        offsets=random.random(len(subject.columns)),
    )
    names = [name for name in subject.columns if only is None or name in only]
    if not names:
        nothing = pd.DataFrame(np.zeros((len(values), 0)), columns=names)
        return LossRises(nothing, nothing)
    players = pd.Index(subject.columns).get_indexer(names)
    players_a_call = _FEWEST_ROWS_A_CALL // max(len(drawn), 1) + 1
    batches = [players[part] for part in blocks(len(players), players_a_call)]
    own, caused = np.concatenate(parallel_map(shuffle.total_rises, batches, jobs=jobs), axis=2)
    return LossRises(pd.DataFrame(own, columns=names), pd.DataFrame(caused, columns=names))


def _allocate_draws(
    family: Family,
    outcome: Outcome,
    linear_predictor: Array,
    repeats: float,
    random: np.random.Generator,
) -> tuple[Array, Array]:
    """The row of each draw, and the weight that makes the sum of each row's draws unbiased."""
    of_mean = linear_predictor[:, : family.n_outputs]
    gradient, hessian = family.mean_gradient_hessian(outcome, linear_predictor)
    # A move d changes the loss by about d (gradient + hessian d / 2), and d is about the spread.
    sensitivity = np.abs(gradient).sum(axis=1) + hessian @ (of_mean.std(axis=0) / 2) + 1e-300
    expected = repeats * (_EVEN_SHARE + (1 - _EVEN_SHARE) * sensitivity / sensitivity.mean())
    # Systematic sampling, along an order in which neighbours react alike.
    order = np.argsort(gradient[:, 0], kind="stable")
    running_total = np.floor(np.cumsum(expected[order]) + random.random())
    drawn = np.repeat(order, np.diff(running_total, prepend=0).astype(int))
    n_draws = np.maximum(np.bincount(drawn, minlength=len(outcome)), 1)
    # A row of under one draw is weighted up for the times that it is missed.
    return drawn, outcome.weight / np.where(expected < 1, expected, n_draws)


@dataclass(frozen=True, kw_only=True)
class _Shuffle:
    """`drawn` is the row of each draw, and `offsets` is where each player's sequence starts."""

    subject: Subject
    values: Array
    outcome: Outcome
    loss: Array
    drawn: Array
    weight: Array
    offsets: Array

    def total_rises(self, players: Array) -> Array:
        """Both parts of `LossRises`, for players that are in order: (2, rows, players)."""
        subject = self.subject
        values = self.values
        total = np.zeros((2, len(values), len(players)))
        own, caused = total
        changes = np.hstack([self._changes(player) for player in players])
        if not changes.size:
            return total
        for part in blocks(changes.shape[1], max(_MOST_CELLS_A_CALL // values.shape[1], 1)):
            rows, donors, player = changes[:, part]
            changed = np.where(subject.player == player[:, None], values[donors], values[rows])
            loss = subject.family.loss(self.outcome.take(rows), subject.linear_predictor(changed))
            rise = self.weight[rows] * (loss - self.loss[rows])
            index = np.searchsorted(players, player)
            np.add.at(own, (rows, index), rise)
            np.add.at(caused, (donors, index), rise)
        window = _DRAWS_A_WINDOW * len(values) // len(self.drawn) + 1
        for player, of_player in zip(players, caused.T, strict=True):
            order = self._order(player)
            of_player[order] = uniform_filter1d(of_player[order], window)
        caused -= caused.mean(axis=0)
        return total

    def _order(self, player: int) -> Array:
        """The rows by their value of a column."""
        features = self.values[:, self.subject.player == player]
        return np.lexsort(features.T[::-1]) if features.size else np.arange(len(features))

    def _changes(self, player: int) -> Array:
        """The row, the donor and the player of each draw that changes a value: (3, draws)."""
        features = self.values[:, self.subject.player == player]
        n_rows = len(features)
        order = self._order(player)
        quantiles = (self.offsets[player] + _GOLDEN_STEP * np.arange(len(self.drawn))) % 1
        donors = order[(quantiles * n_rows).astype(np.intp)]
        # Two missing values must count as equal.
        comparable = np.nan_to_num(features, nan=np.inf)
        differs = (comparable[donors] != comparable[self.drawn]).any(axis=1)
        return np.stack([self.drawn, donors, np.full(len(donors), player)])[:, differs]
