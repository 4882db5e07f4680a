"""Shapley values of any game: over every coalition, or over sampled orders of the players."""

from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np

from rowkin.explanation.games import Game
from rowkin.records import Array
from rowkin.runtime.parallel import blocks
from rowkin.runtime.seeding import generator
from rowkin.scoring.groups import value_hashes

# A walk holds an array for each player and each pair of a row and its reference. These keep that
# small, and yet leave each step enough rows to be worth a call.
_MOST_PAIRS_AT_ONCE = 512
_FEWEST_PAIRS_AT_ONCE = 16
_CELLS_AT_ONCE = 32_768
# An error in the control variates is the same in every row, so they get more draws than a row does.
_BACKGROUND_DRAWS_A_DRAW = 4
# A smaller gain, relative to the worth, is the rounding error of a mean.
_ROUNDING = 1e-14


def enumerated(game: Game, values: Array) -> Array:
    """Exact values against the whole background, of shape (rows, players, outputs)."""
    n_references = len(game.background)
    n_coalitions = 2**game.n_players
    # A coalition is a bit for each player. The Gray code visits them all, a switch at a time:
    # that of the lowest bit that is set in the number of the step.
    steps = np.arange(1, n_coalitions)
    visited = steps ^ (steps >> 1)
    switches = [(step & -step).bit_length() - 1 for step in steps.tolist()]
    shares = []
    for part in blocks(len(values), max(_MOST_PAIRS_AT_ONCE // n_references, 1)):
        rows = values[part]
        prepared = game.prepare(np.repeat(rows, n_references, axis=0))
        references = np.tile(np.arange(n_references), len(rows))
        predictions = game.linear_predictor(rows)
        worth = np.empty((n_coalitions, *predictions.shape))
        worth[visited] = [
            linear_predictor.reshape(len(rows), n_references, -1).mean(axis=1)
            for linear_predictor in game.walk(prepared, references, switches)
        ]
        # A walk may be in single precision. With exact ends, the values add up all the same.
        worth[0] = game.linear_predictor(game.background).mean(axis=0)
        worth[-1] = predictions
        by_player = [_shapley_value(worth, each, game.n_players) for each in range(game.n_players)]
        shares.append(np.stack(by_player, axis=1))
    return np.concatenate(shares)


def _shapley_value(worth: Array, player: int, n_players: int) -> Array:
    """What the player adds to each coalition without it, with each size counting alike."""
    bit = 1 << player
    without = np.flatnonzero((np.arange(len(worth)) & bit) == 0)
    gains = worth[without | bit] - worth[without]
    # A column that the model ignores must get exactly nothing.
    gains[np.abs(gains) < _ROUNDING * np.abs(worth).max(axis=0)] = 0
    by_size = np.array([1 / (n_players * comb(n_players - 1, size)) for size in range(n_players)])
    return np.tensordot(by_size[np.bitwise_count(without)], gains, axes=1)


@dataclass(frozen=True)
class PermutationSampler:
    """Each draw takes one reference through one order of the players, and through its reverse.

    That antithetic order makes the share of any interaction of two columns exact. Most of the
    remaining noise is the reference's own. So its Shapley values, which average zero, are added as
    a control variate. That also makes every draw add up to the prediction.
    """

    game: Game
    draws: int
    seed: int

    @cached_property
    def _background_predictions(self) -> Array:
        return self.game.linear_predictor(self.game.background)

    @cached_property
    def control_variates(self) -> Array:
        """The Shapley values of the background's own rows, made to average zero and to add up."""
        predictions = self._background_predictions
        n_references = len(predictions)
        prepared = self.game.prepare(self.game.background)
        n_draws = _BACKGROUND_DRAWS_A_DRAW * self.draws
        draws = []
        for shift in generator(self.seed).permutation(n_references)[:n_draws]:
            references = (np.arange(n_references) + shift) % n_references
            # The rows' draws count up from 0, so these count down, to get other orders.
            stream = 2**32 - 1 - shift
            draws.append(self._draw(prepared, predictions, references, stream))
        shares = np.mean(draws, axis=0)
        shares -= shares.mean(axis=0)
        shortfall = predictions - predictions.mean(axis=0) - shares.sum(axis=1)
        variance = shares.var(axis=0)
        return shares + shortfall[:, None] * variance / np.maximum(variance.sum(axis=0), 1e-300)

    def _draw(self, prepared: Array, predictions: Array, references: Array, stream: int) -> Array:
        n_players = self.game.n_players
        order = generator(self.seed, stream).permutation(n_players)
        start = self._background_predictions[references]
        # To leave in the order of joining is to join in the reverse order, seen backwards. Once
        # the last has left, the walk is back at its start.
        steps = self.game.walk(prepared, references, [*order, *order[:-1]])
        walk = np.stack([start, *steps, start])
        walk[n_players] = predictions
        on_joining, on_leaving = np.split(np.diff(walk, axis=0), 2)
        gains = (on_joining - on_leaving) / 2
        return gains[np.argsort(order)].swapaxes(0, 1)

    def estimate(self, values: Array) -> tuple[Array, Array]:
        """The Shapley values and their sampling variances."""
        affordable = _CELLS_AT_ONCE // self.game.n_players
        block_size = int(np.clip(affordable, _FEWEST_PAIRS_AT_ONCE, _MOST_PAIRS_AT_ONCE))
        means = []
        variances = []
        for part in blocks(len(values), block_size):
            draws = self._draws_of(values[part])
            means.append(np.mean(draws, axis=0))
            variances.append(np.var(draws, axis=0, ddof=1) / self.draws)
        return np.concatenate(means), np.concatenate(variances)

    def _draws_of(self, rows: Array) -> list[Array]:
        n_references = len(self.game.background)
        prepared = self.game.prepare(rows)
        predictions = self.game.linear_predictor(rows)
        # A row's references are evenly spaced from a start that depends on that row alone, so that
        # it gets the same explanation in any table.
        start = (value_hashes(rows.T) % np.uint64(n_references)).astype(np.intp) + self.seed
        draws = []
        for draw in range(self.draws):
            shift = draw * n_references // min(self.draws, n_references)
            references = (start + shift) % n_references
            shares = self._draw(prepared, predictions, references, draw)
            draws.append(shares + self.control_variates[references])
        return draws
