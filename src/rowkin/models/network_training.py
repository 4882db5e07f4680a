"""One member of an ensemble in training: its rows, its batches and its weights."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from rowkin.models import network_steps
from rowkin.models.network_steps import Recipe
from rowkin.predictors.neural import Member
from rowkin.records import Array
from rowkin.runtime.parallel import blocks
from rowkin.runtime.seeding import generator
from rowkin.scoring.splits import Split

_BUFFER_CELLS = 1 << 22
_EMBEDDING_WIDTH = 4


@dataclass(frozen=True)
class TrainingData:
    """What all members share.

    `rows` are the numbers, codes, target, exposure and weight. `keep` is each row's chance of
    being in an epoch.
    """

    recipe: Recipe
    rows: tuple[Array, ...]
    keep: Array
    embeddings: int
    layers: tuple[int, ...]
    start: Array
    batch: int
    rate: float
    decay: float


def rounded_up(size: int, base: int) -> int:
    """The next power of `base`. Sizes are rounded so that folds reuse one compilation."""
    return int(base ** np.ceil(np.log(max(size, 1)) / np.log(base) - 1e-9))


class MemberTrainer:
    def __init__(self, course: TrainingData, split: Split, seed: tuple[int, int]) -> None:
        self.course, self.train, self.held_rows = course, split.train, len(split.held)
        self.random = generator(*seed)
        self.state = network_steps.first_state(
            self._first_weights(), int(self.random.integers(2**31))
        )
        self.weights: Any = None
        size = min(rounded_up(len(split.held), 4), 4_096)
        self.held = [
            jax.device_put(self._gather(split.held[rows], size))
            for rows in blocks(len(split.held), size)
            if len(split.held)
        ]
        self.sample = (
            self._gather(self.random.choice(self.train, 4_096), 4_096)
            if course.recipe.batch_norm
            else None
        )

    def _first_weights(self) -> dict[str, Any]:
        """He's initialisation, with the output starting at the best constant."""
        course = self.course
        numbers, codes = (array.shape[1] for array in course.rows[:2])
        sizes = [numbers * (course.recipe.pieces or 1) + codes * _EMBEDDING_WIDTH, *course.layers]
        layers = [
            (self.random.normal(0, (2 / max(before, 1)) ** 0.5, (before, after)), np.zeros(after))
            for before, after in zip(sizes, [*sizes[1:], len(course.start)], strict=True)
        ]
        layers[-1] = 0.1 * layers[-1][0], course.start
        table = (max(rounded_up(course.embeddings, 2), 32), _EMBEDDING_WIDTH)
        norms = [
            (np.ones(size), np.zeros(size)) for size in course.layers if course.recipe.batch_norm
        ]
        weights = {
            "embeddings": self.random.normal(0, 0.05, table),
            "layers": layers,
            "norms": norms,
        }
        return jax.tree.map(lambda array: array.astype(np.float32), weights)

    def _gather(self, rows: Array, size: int, room: int | None = None) -> list[Array]:
        """Some rows, repeated without weight up to `size`, in arrays with `room` for more."""
        padded, gathered = np.resize(rows, size), []
        for array in self.course.rows:
            gathered.append(np.empty((room or size, *array.shape[1:]), array.dtype))
            np.take(array, padded, 0, gathered[-1][:size], "clip")
        gathered[-1][len(rows) : size] = 0
        return gathered

    def run_epoch(self) -> tuple[float, Array]:
        """Train for an epoch. Returns the mean training loss, and the held-out rows' link."""
        course, batch = self.course, self.course.batch
        drawn = self.train[
            self.random.random(len(self.train), np.float32) < course.keep[self.train]
        ]
        order = self.random.permutation(drawn if len(drawn) else self.train)
        width = course.rows[0].shape[1] + course.rows[1].shape[1] + 3
        most = rounded_up(_BUFFER_CELLS // (batch * width * 4), 4)
        room = min(rounded_up(-(-len(self.train) // batch), 4), most)
        total, seen = 0.0, 0.0
        for part in blocks(len(order), room * batch):
            rows = order[part]
            count = -(-len(rows) // batch)
            arrays = self._gather(rows, count * batch, room * batch)
            arrays[-1][: len(rows)] /= course.keep[rows]
            batches = [array.reshape(room, batch, *array.shape[1:]) for array in arrays]
            self.state, loss = network_steps.run_steps(
                course.recipe, self.state, batches, count, course.rate, course.decay
            )
            total, seen = total + float(loss) * batch, seen + float(arrays[-1][: len(rows)].sum())
        self.weights = self.state["mean"]
        if self.sample:
            self.weights = network_steps.without_norms(course.recipe, self.weights, self.sample)
        linear_predictors = [
            network_steps.predict(course.recipe, self.weights, rows) for rows in self.held
        ]
        linear_predictor = np.concatenate([np.empty((0, len(course.start))), *linear_predictors])
        return total / seen, linear_predictor[: self.held_rows]

    def snapshot(self) -> Member:
        """A copy of the present weights."""
        weights = jax.tree.map(lambda array: np.array(array, float), self.weights)
        layers = tuple(map(tuple, weights["layers"]))
        return Member(weights["embeddings"][: self.course.embeddings], layers)
