"""A small ensemble of neural networks, with encodings found from the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rowkin.errors import OptionError, listing, require
from rowkin.families import Family
from rowkin.models.base import Capabilities, FitResult, Model, loss_curve
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.network_steps import Recipe
from rowkin.models.network_training import MemberTrainer, TrainingData, rounded_up
from rowkin.outcome import Outcome
from rowkin.predictors.neural import (
    ACTIVATIONS,
    EmbeddedInput,
    Member,
    NetworkInputs,
    NeuralNetwork,
    RankedInput,
)
from rowkin.prepare.design import Design
from rowkin.prepare.features import Feature, Features
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map
from rowkin.scoring.splits import Split, holdouts
from rowkin.tasks import Task

_LARGE = 20_000
_KNOTS = 65
_SHORT = 256
_ROWS_A_VALUE = 30
_MOST_LEVELS = 4_000


@dataclass(kw_only=True, repr=False, eq=False)
class Neural(Model):
    """An ensemble of feed-forward networks, trained by Adam.

    Members stop together, at the epoch where the held-out loss was least, and get back the weights
    that they had then. On a large table all hold out the same eighth of the rows, and the loss is
    that of their average, which gains for longer than any one of them. On a smaller table each
    holds out another eighth.

    Parameters
    ----------
    layers
        The width of each hidden layer.
    activation
        relu, elu, tanh or silu.
    encoding
        "learned" gives each number a piecewise-linear code of its rank, and an embedding to each
        category and to each common value of a short whole-number column. "one_hot" gives
        standardised numbers and one-hot categories.
    members
        How many networks to average.
    dropout
        The share of hidden units dropped at each step.
    batch_norm
        Whether to normalise each hidden layer's sums over the batch.
    batch_size
        The rows in a step, or "full". By default 64 to 512, by the size of the table.
    learning_rate, weight_decay
        Those of AdamW.
    averaging
        Whether to predict with a running mean of the weights rather than the latest.
    thinning
        Whether, where events are rare, an epoch sees only a weighted sample of the other rows.
    epochs
        The most passes over the rows.
    patience
        How many epochs to wait for a gain. None holds out no rows and runs every epoch.
    min_gain
        The least fall in held-out loss, as a share of it, that counts as a gain.
    """

    layers: tuple[int, ...] = (32, 16)
    activation: str = "relu"
    encoding: Literal["learned", "one_hot"] = "learned"
    members: int = 4
    dropout: float = 0.0
    batch_norm: bool = False
    batch_size: int | Literal["full"] | None = None
    learning_rate: float = 0.01
    weight_decay: float = 0.05
    averaging: bool = True
    thinning: bool = True
    epochs: int = 300
    patience: int | None = 10
    min_gain: float = 1e-4

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(is_neural=True, is_seeded=True, is_slow=True)

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        require(
            self.activation in ACTIVATIONS, f"activation must be one of {listing(ACTIVATIONS)}."
        )
        require(self.encoding in ("learned", "one_hot"), "encoding must be learned or one_hot.")
        require(all(1 <= size <= 4096 for size in self.layers), "layers must be 1 to 4096 wide.")
        require(0 <= self.dropout < 1, "dropout must be at least 0 and below 1.")
        require(self.learning_rate > 0, "learning_rate must be above 0.")
        require(
            min(self.weight_decay, self.min_gain) >= 0,
            "weight_decay and min_gain cannot be negative.",
        )
        self.require_counts(
            "members", "epochs", "patience", *["batch_size"] * (self.batch_size != "full")
        )

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        family = task.family
        outcome, shift, scale = family.standardise(outcome)
        inputs = (
            _find_inputs(features)
            if self.encoding == "learned"
            else NetworkInputs(design=Design.learn(features, outcome.weight))
        )
        course = self._course(inputs, features, outcome, task)
        count = 1 if len(outcome) > _LARGE else min(self.members, 8)
        splits = (
            holdouts(outcome, task, n_splits=count, n_folds=8, seed=self._seed)
            if self.patience
            else []
        )
        splits = splits or [Split(np.arange(len(outcome)), np.arange(0))]
        trainees = [
            MemberTrainer(course, splits[k % len(splits)], (self._seed, k))
            for k in range(self.members)
        ]
        members, losses, best = self._train(
            trainees, [outcome.take(split.held) for split in splits], family
        )
        network = NeuralNetwork(
            np.full(len(course.start), shift), inputs, members, self.activation, scale
        )
        curve = loss_curve(np.arange(len(losses)) + 1, np.array(losses), "epochs")
        still_gaining = bool(len(splits[0].held)) and best + 1 == self.epochs
        # The loss falls steeply before its least value and rises slowly after, so a refit on more
        # rows errs on the late side.
        settled = {"epochs": min(round(1.5 * (best + 1)), self.epochs), "patience": None}
        return FitResult(network, not still_gaining, curve, settled)

    def _course(
        self, inputs: NetworkInputs, features: Features, outcome: Outcome, task: Task
    ) -> TrainingData:
        family = task.family
        start = family.null_predictor(outcome)
        if family.n_shape:
            start = np.append(start, family.fit_shape(outcome, np.tile(start, (len(outcome), 1))))
        targets = (outcome.y, outcome.exposure, outcome.weight / outcome.weight.mean())
        is_full = self.batch_size == "full"
        keep = (
            _chance_in_epoch(outcome, task)
            if self.thinning and not is_full
            else np.ones(len(outcome))
        )
        if is_full:
            step = max(rounded_up(len(outcome), 2) // 16, 1)
            batch = -(-len(outcome) // step) * step
        else:
            batch = int(
                self.batch_size
                or (64 if keep.sum() < 12_000 else 256 if keep.sum() < 50_000 else 512)
            )
        return TrainingData(
            Recipe(
                family,
                inputs.pieces,
                self.activation,
                self.dropout,
                self.batch_norm,
                self.averaging,
            ),
            (
                *inputs.encode(features.values, np.float32),
                *(each.astype(np.float32) for each in targets),
            ),
            keep.astype(np.float32),
            sum(embedded.size for embedded in inputs.embedded),
            tuple(self.layers),
            start,
            batch,
            float(self.learning_rate),
            float(self.weight_decay),
        )

    def _train(
        self, trainees: list[MemberTrainer], held_out: list[Outcome], family: Family
    ) -> tuple[tuple[Member, ...], list[Array], int]:
        """Returns the members as they were at the best epoch, all losses, and that epoch."""
        losses: list[Array] = []
        members: tuple[Member, ...] = ()
        best = gained = 0
        jobs = self.n_jobs if len(trainees[0].train) > 5_000 else 1
        for epoch in range(self.epochs):
            training, linear_predictors = zip(
                *parallel_map(MemberTrainer.run_epoch, trainees, jobs=jobs), strict=True
            )
            losses.append(
                np.array([np.mean(training), _held_out_loss(linear_predictors, held_out, family)])
            )
            if not np.isfinite(losses[-1][0]):
                if members:
                    break
                raise OptionError("The network's loss became infinite. Lower its learning_rate.")
            held = losses[-1][1]
            if not held > losses[gained][1] - self.min_gain * abs(losses[gained][1]):
                gained = epoch
            if not held > losses[best][1]:
                best, members = epoch, tuple(trainee.snapshot() for trainee in trainees)
            if self.patience and epoch - gained >= self.patience:
                break
        return members, losses, best


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralRegressor(Regressor, Neural):
    """Neural networks for counts and amounts. `Neural` lists the options."""


class NeuralClassifier(Classifier, Neural):
    """Neural networks for classes. `Neural` lists the options."""


def _held_out_loss(
    linear_predictors: Sequence[Array], held_out: list[Outcome], family: Family
) -> float:
    """Members take the held-out sets in turn, and those that share one are averaged."""
    total = weight = 0.0
    for first, outcome in enumerate(held_out):
        linear_predictor = np.mean(linear_predictors[first :: len(held_out)], 0)
        total += outcome.weight @ family.loss(outcome, linear_predictor)
        weight += outcome.weight.sum()
    return total / weight if weight else np.nan


def _find_inputs(features: Features) -> NetworkInputs:
    ranked: list[RankedInput] = []
    embedded: list[EmbeddedInput] = []
    for index, (feature, column) in enumerate(zip(features.info, features.values.T, strict=True)):
        start = embedded[-1].start + embedded[-1].size if embedded else 0
        if feature.levels is not None:
            embedded.append(
                EmbeddedInput(index, start, np.zeros(0), min(len(feature.levels), _MOST_LEVELS))
            )
            continue
        known = np.sort(column[~np.isnan(column)])
        values, counts = np.unique(known if len(known) else 0.0, return_counts=True)
        at = np.searchsorted(np.cumsum(counts), np.linspace(0, counts.sum(), _KNOTS))
        ranked.append(RankedInput(index, values[np.unique(at)]))
        # A tariff's own steps, such as a bonus level, can jump from one whole number to the next.
        is_short = 2 < len(values) <= _SHORT and (values == np.round(values)).all()
        is_short &= len(known) >= _ROWS_A_VALUE * len(values)
        if is_short or len(known) < len(column):
            embedded.append(
                EmbeddedInput(index, start, values[is_short & (counts >= _ROWS_A_VALUE)])
            )
    pieces = 8 if len(features) > _LARGE else 4
    return NetworkInputs(
        tuple(ranked), tuple(embedded), int(np.clip(160 // max(len(ranked), 1), 1, pieces))
    )


def _chance_in_epoch(outcome: Outcome, task: Task) -> Array:
    """Keep every event, and about three other rows for each, in proportion to their exposure."""
    is_event = task.events(outcome)
    chance = 3 * is_event.sum() * outcome.volume / outcome.volume.sum()
    return np.where(is_event, 1, np.clip(chance, 1e-3, 1))
