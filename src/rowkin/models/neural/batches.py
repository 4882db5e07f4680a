"""Rows in single precision, cut into batches. Sizes are rounded, so folds share a compilation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import jax
import numpy as np

from rowkin.models.neural.steps import Batch, EncodedRows
from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.runtime.parallel import blocks
from rowkin.tasks import Task

# Bounds a member's buffer, at 16 MB of single precision.
_BUFFER_CELLS = 1 << 22
# A call to JAX costs about as much as three steps. Compiling costs as much as 20,000, so the
# capacity does not follow the rows, and the folds and the refit share it.
_BATCHES_A_BUFFER = 64
# As in a case-control study, more than a few other rows for each event add little information.
_OTHER_ROWS_AN_EVENT = 3
# A drawn row is weighted by the inverse of its probability, and no one row may swamp its batch.
_LEAST_INCLUSION = 1e-3


class StackedBatches(NamedTuple):
    """Batches along a first axis. Only the first `n_batches` hold anything."""

    batches: Batch
    n_batches: int
    total_weight: float


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """The rows that all members share. `inclusion` is each one's probability in an epoch."""

    rows: Batch
    inclusion: Array
    batch_size: int

    @classmethod
    def of(
        cls, inputs: EncodedRows, outcome: Outcome, *, inclusion: Array, batch_size: int
    ) -> Self:
        outcome = replace(outcome, weight=outcome.weight / outcome.weight.mean())
        return cls(
            rows=Batch(inputs, jax.tree.map(_single_precision, outcome.arrays)),
            inclusion=inclusion.astype(np.float32),
            batch_size=batch_size,
        )

    def inputs_of(self, rows: Array) -> EncodedRows:
        return jax.tree.map(lambda array: array[rows], self.rows.inputs)

    def epoch(self, rows: Array, random: np.random.Generator) -> Iterator[StackedBatches]:
        """A shuffled sample of some rows, a buffer at a time."""
        is_drawn = random.random(len(rows), np.float32) < self.inclusion[rows]
        order = random.permutation(rows[is_drawn] if is_drawn.any() else rows)
        capacity = self._capacity(len(rows))
        for part in blocks(len(order), capacity * self.batch_size):
            yield self._stacked(order[part], capacity)

    @cached_property
    def _cells_a_row(self) -> int:
        return sum(array[0].size for array in jax.tree.leaves(self.rows))

    def _capacity(self, n_rows: int) -> int:
        """How many batches a buffer holds."""
        if n_rows <= self.batch_size:
            return 1
        most = _BUFFER_CELLS // (self.batch_size * self._cells_a_row)
        return int(np.clip(most, 1, _BATCHES_A_BUFFER))

    def _stacked(self, rows: Array, capacity: int) -> StackedBatches:
        n_batches = math.ceil(len(rows) / self.batch_size)
        # Real rows fill the last batch, since made-up ones could have an infinite loss.
        padded = np.resize(rows, (n_batches, self.batch_size))

        def gather(array: Array) -> Array:
            buffer = np.empty((capacity, self.batch_size, *array.shape[1:]), array.dtype)
            # Under any other mode, numpy would write to a copy first.
            array.take(padded, axis=0, out=buffer[:n_batches], mode="clip")
            return buffer

        batches = jax.tree.map(gather, self.rows)
        weight = batches.outcome["weight"].reshape(-1)
        weight[: len(rows)] /= self.inclusion[rows]
        weight[len(rows) : padded.size] = 0
        return StackedBatches(batches, n_batches, total_weight=float(weight[: len(rows)].sum()))


def _single_precision(array: Array) -> Array:
    narrower = {"f": np.float32, "i": np.int32}
    return array.astype(narrower.get(array.dtype.kind, array.dtype))


def next_power_of_two(size: int) -> int:
    """The least that is at least `size`.

    >>> next_power_of_two(0), next_power_of_two(16), next_power_of_two(17)
    (1, 16, 32)
    """
    return 1 << max(size - 1, 0).bit_length()


def thinned_inclusion(outcome: Outcome, task: Task) -> Array:
    """Keep every event, and a few other rows for each, in proportion to their exposure."""
    is_event = task.events(outcome)
    probability = _OTHER_ROWS_AN_EVENT * is_event.sum() * outcome.volume / outcome.volume.sum()
    return np.where(is_event, 1, np.clip(probability, _LEAST_INCLUSION, 1))


def default_batch_size(rows_an_epoch: float) -> int:
    """Larger batches run faster, but a small table needs enough steps in an epoch."""
    if rows_an_epoch < 12_000:
        return 64
    if rows_an_epoch < 50_000:
        return 256
    return 512


def full_batch_size(n_rows: int) -> int:
    """All the rows, rounded up by at most an eighth, since padding here is computed in full."""
    step = max(next_power_of_two(n_rows) // 16, 1)
    return math.ceil(n_rows / step) * step
