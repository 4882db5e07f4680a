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

_PAIRS_AT_ONCE = 512


def enumerated(game: Game, values: Array) -> Array:
    """Exact values against the whole background. A Gray code visits each coalition once."""
    players, size = game.players, len(game.background)
    switches = [(step & -step).bit_length() - 1 for step in range(1, 2**players)]
    order = np.arange(2**players) ^ (np.arange(2**players) >> 1)
    found = []
    for part in blocks(len(values), max(_PAIRS_AT_ONCE // size, 1)):
        rows = values[part]
        walk = game.walk(
            game.prepare(np.repeat(rows, size, 0)), np.tile(np.arange(size), len(rows)), switches
        )
        ends = game.linear_predictor(rows)
        worth = np.empty((2**players, *ends.shape))
        worth[order[1:]] = [
            linear_predictor.reshape(len(rows), size, -1).mean(1) for linear_predictor in walk
        ]
        worth[0], worth[-1] = game.linear_predictor(game.background).mean(0), ends
        found.append(np.stack([_marginal(worth, player, players) for player in range(players)], 1))
    return np.concatenate(found)


def _marginal(worth: Array, player: int, players: int) -> Array:
    without = np.flatnonzero(~np.arange(len(worth)) & (1 << player))
    weights = np.array([1 / (players * comb(players - 1, size)) for size in range(players)])
    gains = worth[without | (1 << player)] - worth[without]
    # Rounding in the means must not give an ignored column a share.
    gains[np.abs(gains) < 1e-14 * np.abs(worth).max(0)] = 0
    return np.tensordot(weights[np.bitwise_count(without)], gains, 1)


@dataclass(frozen=True)
class Sampler:
    """Each draw takes one partner through one order of the players, and through its reverse.

    The reverse makes the share of any interaction of two columns exact. Most of the remaining
    noise is the partner's own: it is cancelled by adding the partner's Shapley values, which
    average zero. That also makes every draw add up to the prediction.
    """

    game: Game
    draws: int
    seed: int

    @cached_property
    def _ends(self) -> Array:
        return self.game.linear_predictor(self.game.background)

    @cached_property
    def partner_shares(self) -> Array:
        background, size = self.game.background, len(self.game.background)
        prepared = self.game.prepare(background)
        offsets = generator(self.seed).permutation(size)[: 4 * self.draws]
        shares = np.mean(
            [
                self._draw(prepared, self._ends, (np.arange(size) + offset) % size, -1 - offset)
                for offset in offsets
            ],
            0,
        )
        shares -= shares.mean(0)
        missing = (self._ends - self._ends.mean(0) - shares.sum(1))[:, None]
        spread = shares.var(0)
        return shares + missing * spread / np.maximum(spread.sum(0), 1e-300)

    def _draw(self, prepared: Array, own: Array, partners: Array, number: int) -> Array:
        order = generator(self.seed, number % 2**32).permutation(self.game.players)
        start = self._ends[partners]
        linear_predictors = np.stack(
            [start, *self.game.walk(prepared, partners, [*order, *order[:-1]]), start]
        )
        linear_predictors[len(order)] = own
        there, back = np.split(np.diff(linear_predictors, axis=0), 2)
        return ((there - back) / 2)[np.argsort(order)].swapaxes(0, 1)

    def __call__(self, values: Array) -> tuple[Array, Array]:
        """The estimates and their variances. A row's partners depend on that row alone."""
        size, means, variances = len(self.game.background), [], []
        for part in blocks(
            len(values), int(np.clip(32_768 // self.game.players, 16, _PAIRS_AT_ONCE))
        ):
            rows = values[part]
            prepared, own = self.game.prepare(rows), self.game.linear_predictor(rows)
            first = (value_hashes(rows.T) % np.uint64(size)).astype(np.intp) + self.seed
            draws = []
            for number in range(self.draws):
                partners = (first + number * size // min(self.draws, size)) % size
                draws.append(
                    self._draw(prepared, own, partners, number) + self.partner_shares[partners]
                )
            means.append(np.mean(draws, 0))
            variances.append(np.var(draws, 0, ddof=1) / self.draws)
        return np.concatenate(means), np.concatenate(variances)
