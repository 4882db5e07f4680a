"""An ensemble of small neural nets, and the encoding of their inputs.

`forward` takes `xp`, so that JAX trains the very function that numpy later predicts with.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rowkin.predictors.base import Predictor
from rowkin.prepare.design import Design
from rowkin.prepare.features import level_codes
from rowkin.records import Array, Record
from rowkin.runtime.parallel import blocks

# Encoding costs a call for each feature, so it takes many rows at once. The layers take few, so
# that their hidden units stay in the cache.
_ROWS_AN_ENCODING = 32_768
_ROWS_A_PASS = 1_024

ACTIVATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "relu": lambda x, xp: xp.maximum(x, 0),
    # The minimum keeps the branch not taken from overflowing, which would spoil the gradient.
    "elu": lambda x, xp: xp.where(x > 0, x, xp.expm1(xp.minimum(x, 0))),
    "tanh": lambda x, xp: xp.tanh(x),
    # The sigmoid is written with tanh, which cannot overflow.
    "silu": lambda x, xp: x * (1 + xp.tanh(x / 2)) / 2,
}


class RankedInput(Record, frozen=True):
    """A number as its rank from 0 to 1, interpolated between `knots`. Missing values get 0.5."""

    index: int
    knots: Array

    def ranks(self, column: Array) -> Array:
        ranks = np.interp(column, self.knots, np.linspace(0, 1, len(self.knots)))
        return np.where(np.isnan(column), 0.5, ranks)


class EmbeddedInput(Record, frozen=True):
    """A feature's rows in the table of embeddings, from `start` on.

    There is a row for each of its `levels`, or else each of its common `values` and one for a
    missing value. A last row serves for anything else.
    """

    index: int
    start: int
    values: Array
    levels: int | None = None

    @property
    def size(self) -> int:
        return len(self.values) + 2 if self.levels is None else self.levels + 1

    def codes(self, column: Array) -> Array:
        if self.levels is not None:
            return self.start + level_codes(column, self.levels)
        missing_code = len(self.values)
        other_code = missing_code + 1
        position = np.searchsorted(self.values, column)
        # NaN equals nothing, and gives a position past the end something to compare with.
        is_common = np.append(self.values, np.nan)[position] == column
        uncommon_code = np.where(np.isnan(column), missing_code, other_code)
        return self.start + np.where(is_common, position, uncommon_code)


class NetworkInputs(Record, frozen=True):
    """Ranks, each cut into `pieces` linear ramps, and embeddings; or else a one-hot `design`."""

    ranked: tuple[RankedInput, ...] = ()
    embedded: tuple[EmbeddedInput, ...] = ()
    pieces: int = 0
    design: Design | None = None

    def encode(self, values: Array, dtype: type = float) -> tuple[Array, Array]:
        """Each row's numbers, and its indices into the table of embeddings."""
        codes = np.empty((len(values), len(self.embedded)), np.int32)
        for column, embedded in enumerate(self.embedded):
            codes[:, column] = embedded.codes(values[:, embedded.index])
        if self.design:
            return self.design.dense(values, dtype), codes
        numbers: Array = np.empty((len(values), len(self.ranked)), dtype)
        for column, ranked in enumerate(self.ranked):
            numbers[:, column] = ranked.ranks(values[:, ranked.index])
        return numbers, codes


def ramps(numbers: Any, pieces: int, xp: Any = np) -> Any:
    """The piecewise-linear encoding of Gorishniy, Rubachev and Babenko (2022), centred."""
    if not pieces:
        return numbers
    midpoints = xp.arange(pieces) + 0.5
    ramped = xp.clip(numbers[:, :, None] * pieces - midpoints, -0.5, 0.5)
    return ramped.reshape(len(numbers), numbers.shape[1] * pieces)


def first_input(ramped: Any, codes: Any, embeddings: Any, xp: Any = np) -> Any:
    """What the first layer reads: the ramps, and then each code's embedding."""
    width = codes.shape[1] * embeddings.shape[1]
    embedded = xp.take(embeddings, codes, axis=0).reshape(len(codes), width)
    return xp.concatenate([ramped, embedded], axis=1)


def forward(
    hidden: Any, layers: Sequence[tuple[Any, Any]], activate: Callable[[Any, int], Any]
) -> Any:
    """Apply the layers. `activate` gets each hidden layer's sums, and its number."""
    for depth, (weights, bias) in enumerate(layers[:-1]):
        hidden = activate(hidden @ weights + bias, depth)
    output_weights, output_bias = layers[-1]
    return hidden @ output_weights + output_bias


class Member(Record, frozen=True):
    """One net: its table of embeddings, and each layer's weights and bias."""

    embeddings: Array
    layers: tuple[tuple[Array, Array], ...]


class NeuralNetwork(Predictor, frozen=True):
    """The linear predictor is `base` plus `scale` times the mean output of the members."""

    inputs: NetworkInputs
    members: tuple[Member, ...]
    activation: str
    scale: float = 1.0

    def activate(self, sums: Array, _depth: int = 0) -> Array:
        return ACTIVATIONS[self.activation](sums, np)

    def output(self, values: Array) -> Array:
        total = np.zeros((len(values), len(self.base)))
        for rows in blocks(len(values), _ROWS_AN_ENCODING):
            numbers, codes = self.inputs.encode(values[rows])
            self._add_members(numbers, codes, total[rows])
        return self.base + self.scale * total / len(self.members)

    def _add_members(self, numbers: Array, codes: Array, total: Array) -> None:
        for rows in blocks(len(codes), _ROWS_A_PASS):
            ramped = ramps(numbers[rows], self.inputs.pieces)
            for member in self.members:
                hidden = first_input(ramped, codes[rows], member.embeddings)
                total[rows] += forward(hidden, member.layers, self.activate)
