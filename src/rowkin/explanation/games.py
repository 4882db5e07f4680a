"""A linear predictor while columns switch, one by one, between a row's value and a reference's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rowkin.predictors.neural import NeuralNetwork, forward, ramps
from rowkin.records import Array
from rowkin.runtime.parallel import blocks

# Each call of an outside model has a fixed cost, so it gets many states at once: 16 MB of them.
_CELLS_A_CALL = 2_000_000


@dataclass(frozen=True, kw_only=True)
class Game:
    """Any function of the features, each of which belongs to a `player`."""

    linear_predictor: Callable[[Array], Array]
    background: Array
    player: Array
    n_players: int

    def prepare(self, values: Array) -> Array:
        """The form in which `walk` takes rows."""
        return values

    def walk(self, prepared: Array, references: Array, switches: Sequence[int]) -> Iterator[Array]:
        """The linear predictor after each player in `switches` joins the coalition or leaves it.

        Players outside it take their values from each row's reference, an index in the background.
        The coalition starts empty.
        """
        reference_values = self.background[references]
        is_own = np.zeros(len(self.player), bool)
        states_a_call = max(_CELLS_A_CALL // max(prepared.size, 1), 1)
        for part in blocks(len(switches), states_a_call):
            states = []
            for player in switches[part]:
                is_own ^= self.player == player
                states.append(np.where(is_own, prepared, reference_values))
            yield from np.split(self.linear_predictor(np.concatenate(states)), len(states))


class _Span(NamedTuple):
    """A feature, and the inputs of a network's first layer that it makes."""

    feature: int
    inputs: slice


@dataclass(frozen=True, kw_only=True)
class NeuralGame(Game):
    """A neural network's first layer is a sum over the columns, so a switch is one addition."""

    network: NeuralNetwork

    @cached_property
    def _layers(self) -> list[tuple[Array, Array]]:
        """Each layer's weights and biases, stacked over the members so that they run at once."""
        stacked = []
        for layer in zip(*(member.layers for member in self.network.members), strict=True):
            weights = np.array([weights for weights, _ in layer], np.float32)
            biases = np.array([bias[None] for _, bias in layer], np.float32)
            stacked.append((weights, biases))
        return stacked

    @cached_property
    def prepared_background(self) -> Array:
        return self.prepare(self.background)

    def _numeric_spans(self) -> list[_Span]:
        inputs = self.network.inputs
        if inputs.design:
            return [
                _Span(feature, slice(term.start, term.start + term.width))
                for feature, term in enumerate(inputs.design.terms)
            ]
        return [
            _Span(ranked.index, slice(column * inputs.pieces, (column + 1) * inputs.pieces))
            for column, ranked in enumerate(inputs.ranked)
        ]

    def prepare(self, values: Array) -> Array:
        """Each player's part of the first layer's sums: (players, members, rows, units)."""
        inputs = self.network.inputs
        weights, _ = self._layers[0]
        n_members, _, n_units = weights.shape
        parts = np.zeros((self.n_players, n_members, len(values), n_units), np.float32)

        numbers, codes = inputs.encode(values, np.float32)
        ramped = ramps(numbers, inputs.pieces).astype(np.float32)
        for span in self._numeric_spans():
            parts[self.player[span.feature]] += ramped[:, span.inputs] @ weights[:, span.inputs]

        embeddings = np.array([member.embeddings for member in self.network.members], np.float32)
        width = embeddings.shape[2]
        for column, embedded in enumerate(inputs.embedded):
            start = ramped.shape[1] + column * width
            vectors = embeddings[:, codes[:, column]]
            parts[self.player[embedded.index]] += vectors @ weights[:, start : start + width]
        return parts

    def walk(self, prepared: Array, references: Array, switches: Sequence[int]) -> Iterator[Array]:
        network = self.network
        (_, first_biases), *later_layers = self._layers
        of_references = self.prepared_background.take(references, axis=2)
        sums = of_references.sum(axis=0) + first_biases
        # This is the largest array here, so its memory is used again.
        differences = np.subtract(prepared, of_references, out=of_references)
        is_own = np.zeros(self.n_players, bool)
        for player in switches:
            if is_own[player]:
                sums -= differences[player]
            else:
                sums += differences[player]
            is_own[player] = not is_own[player]
            outputs = sums
            if later_layers:
                outputs = forward(network.activate(sums), later_layers, network.activate)
            yield network.base + network.scale / len(outputs) * outputs.sum(axis=0, dtype=float)
