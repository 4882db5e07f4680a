"""A model's link while columns switch, one by one, between a row's value and a partner's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowkin.predictors.neural import NeuralNetwork, forward, ramps
from rowkin.records import Array
from rowkin.runtime.parallel import blocks

_CELLS_A_CALL = 2_000_000


@dataclass(frozen=True)
class Game:
    """Any function of the features. Partners are rows of the background."""

    linear_predictor: Callable[[Array], Array]
    background: Array
    player: Array
    players: int

    def prepare(self, values: Array) -> Array:
        """The form in which `walk` takes rows."""
        return values

    def walk(self, rows: Array, partners: Array, switches: Sequence[int]) -> Iterator[Array]:
        """Start from each row's partner, and give the links after each switch."""
        theirs, is_own = self.background[partners], np.zeros(len(self.player), bool)
        for part in blocks(len(switches), max(_CELLS_A_CALL // max(rows.size, 1), 1)):
            states = []
            for player in switches[part]:
                is_own ^= self.player == player
                states.append(np.where(is_own, rows, theirs))
            yield from np.split(self.linear_predictor(np.concatenate(states)), len(states))


@dataclass(frozen=True)
class NetworkGame(Game):
    """A network's first layer is a sum over the columns, so a switch is one addition."""

    network: NeuralNetwork

    @cached_property
    def _layers(self) -> list[tuple[Array, Array]]:
        """The members' layers, stacked."""
        return [
            (
                np.array([weights for weights, _ in layer], np.float32),
                np.array([bias[None] for _, bias in layer], np.float32),
            )
            for layer in zip(*(member.layers for member in self.network.members), strict=True)
        ]

    @cached_property
    def background_parts(self) -> Array:
        return self.prepare(self.background)

    def prepare(self, values: Array) -> Array:
        """Each player's part of the first layer's sums: (players, members, rows, units)."""
        inputs, weights = self.network.inputs, self._layers[0][0]
        numbers, codes = inputs.encode(values, np.float32)
        ramped = ramps(numbers, inputs.pieces).astype(np.float32)
        parts = np.zeros((self.players, len(weights), len(values), weights.shape[2]), np.float32)
        spans = [
            (ranked.index, number * inputs.pieces, inputs.pieces)
            for number, ranked in enumerate(inputs.ranked)
        ]
        if inputs.design:
            spans = [
                (place, term.start, term.width) for place, term in enumerate(inputs.design.terms)
            ]
        for place, first, width in spans:
            parts[self.player[place]] += (
                ramped[:, first : first + width] @ weights[:, first : first + width]
            )
        embeddings = np.array([member.embeddings for member in self.network.members], np.float32)
        for number, embedded in enumerate(inputs.embedded):
            first = ramped.shape[1] + number * embeddings.shape[2]
            parts[self.player[embedded.index]] += (
                embeddings[:, codes[:, number]] @ weights[:, first : first + embeddings.shape[2]]
            )
        return parts

    def walk(self, rows: Array, partners: Array, switches: Sequence[int]) -> Iterator[Array]:
        network, layers = self.network, self._layers
        steps = self.background_parts.take(partners, 2)
        sums = steps.sum(0) + layers[0][1]
        np.subtract(rows, steps, steps)
        is_own = np.zeros(self.players, bool)
        for player in switches:
            (np.subtract if is_own[player] else np.add)(sums, steps[player], sums)
            is_own[player] ^= True
            output = (
                forward(network.activate(sums), layers[1:], network.activate)
                if layers[1:]
                else sums
            )
            yield network.base + network.scale / len(sums) * output.sum(0, float)
