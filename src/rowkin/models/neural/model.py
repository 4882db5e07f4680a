"""The neural model: its options, and the order of the steps of a fit."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rowkin.errors import listing, require
from rowkin.families import Family
from rowkin.models.base import Capabilities, FitResult, Model, loss_curve
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.neural.batches import (
    TrainingData,
    default_batch_size,
    full_batch_size,
    thinned_inclusion,
)
from rowkin.models.neural.encoding import LARGE_TABLE, learn_inputs
from rowkin.models.neural.ensemble import Stopping, TrainedEnsemble, train_ensemble
from rowkin.models.neural.member import MemberSpec, MemberTrainer, finished_member
from rowkin.models.neural.steps import EncodedRows, Hyperparameters, StaticOptions
from rowkin.outcome import Outcome
from rowkin.predictors.neural import ACTIVATIONS, NetworkInputs, NeuralNetwork
from rowkin.prepare.design import Design
from rowkin.prepare.features import Feature, Features
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.scoring.splits import Split, holdouts
from rowkin.tasks import Task

# Each member trains on seven eighths, and four members' held-out rows still cover half the table.
_N_FOLDS = 8
# On fewer rows, an epoch is too short to pay for threads.
_THREADED_ABOVE = 5_000
# The loss falls steeply before its least value and rises slowly after, so a refit on more rows
# errs on the late side. After a long descent the loss is flat, and a few more epochs will do.
_REFIT_EPOCHS_FACTOR = 1.5
_MOST_FURTHER_EPOCHS = 6


@dataclass(kw_only=True, repr=False, eq=False)
class Neural(Model):
    """An ensemble of feed-forward neural nets, trained by AdamW on the family's own loss.

    The linear predictor is the mean over the members of::

        h_0 = the encoded row
        h_k = activation(h_(k-1) W_k + b_k), for each of the K hidden layers
        f(x) = h_K W + b

    Where the family has a shape, such as the inflation of zeros, that too varies with the row.

    Members stop together, at the epoch where the held-out loss was least, and get back the weights
    that they had then. Above 20,000 rows all hold out the same eighth, and the loss is that of
    their average, which gains for longer than any one of them. On a smaller table each holds out
    another eighth.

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
        How many nets to average.
    dropout
        The share of hidden units dropped at each step.
    batch_norm
        Whether to normalise each hidden layer's sums over the batch.
    batch_size
        The rows in a step, or "full". By default 64 to 512, by the size of the table.
    learning_rate
        The step size of AdamW.
    weight_decay
        The decay of AdamW, which spares the biases.
    averaging
        Whether to predict with a running mean of the weights rather than the latest.
    thinning
        Whether, where events are rare, an epoch sees only a weighted sample of the other rows.
    epochs
        The most passes over the rows.
    patience
        How many epochs to wait for a gain. None holds out no rows and runs every epoch.
    min_gain
        The least fall in held-out loss, as a share of it, that counts as a gain. By default
        0.0001 for each epoch so far.

    References
    ----------
    Gorishniy, Rubachev and Babenko (2022), "On embeddings for numerical features in tabular deep
    learning", NeurIPS.

    Loshchilov and Hutter (2019), "Decoupled weight decay regularization", ICLR.

    Shamir and Zhang (2013), "Stochastic gradient descent for non-smooth optimization: convergence
    results and optimal averaging schemes", ICML.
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
    min_gain: float | None = None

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
            min(self.weight_decay, self.min_gain or 0) >= 0,
            "weight_decay and min_gain cannot be negative.",
        )
        self.require_counts("members", "epochs", "patience")
        if self.batch_size != "full":
            self.require_counts("batch_size")

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        family = task.family
        outcome, shift, scale = family.standardise(outcome)
        inputs = self._inputs(features, outcome)
        spec = self._member_spec(inputs, outcome, family)
        data = self._training_data(inputs, features, outcome, task)
        splits = self._splits(outcome, task)
        trained = self._train(spec, data, splits, outcome)

        predictor = NeuralNetwork(
            base=np.append(np.full(family.n_outputs, shift), np.zeros(family.n_shape)),
            inputs=inputs,
            members=tuple(finished_member(each, spec) for each in trained.parameters),
            activation=self.activation,
            scale=scale,
        )
        is_validated = len(splits[0].held) > 0
        still_gaining = is_validated and trained.best_n_epochs == self.epochs
        refit_epochs = min(
            round(_REFIT_EPOCHS_FACTOR * trained.best_n_epochs),
            trained.best_n_epochs + _MOST_FURTHER_EPOCHS,
            self.epochs,
        )
        return FitResult(
            predictor=predictor,
            converged=not still_gaining,
            curve=loss_curve(np.arange(len(trained.losses)) + 1, trained.losses, "epochs"),
            refit_options={"epochs": refit_epochs, "patience": None},
        )

    def _inputs(self, features: Features, outcome: Outcome) -> NetworkInputs:
        if self.encoding == "learned":
            return learn_inputs(features)
        return NetworkInputs(design=Design.learn(features, outcome.weight))

    def _member_spec(self, inputs: NetworkInputs, outcome: Outcome, family: Family) -> MemberSpec:
        return MemberSpec(
            options=StaticOptions(
                family=family,
                pieces=inputs.pieces,
                activation=self.activation,
                dropout=self.dropout,
                batch_norm=self.batch_norm,
                averaging=self.averaging,
            ),
            hyperparameters=Hyperparameters(
                learning_rate=float(self.learning_rate), weight_decay=float(self.weight_decay)
            ),
            n_embeddings=sum(embedded.size for embedded in inputs.embedded),
            hidden_widths=tuple(self.layers),
            output_bias=_best_constant(outcome, family),
        )

    def _training_data(
        self, inputs: NetworkInputs, features: Features, outcome: Outcome, task: Task
    ) -> TrainingData:
        inclusion = np.ones(len(outcome))
        if self.batch_size == "full":
            batch_size = full_batch_size(len(outcome))
        else:
            if self.thinning:
                inclusion = thinned_inclusion(outcome, task)
            batch_size = int(self.batch_size or default_batch_size(inclusion.sum()))
        encoded = EncodedRows(*inputs.encode(features.values, np.float32))
        return TrainingData.of(encoded, outcome, inclusion=inclusion, batch_size=batch_size)

    def _splits(self, outcome: Outcome, task: Task) -> list[Split]:
        splits = []
        if self.patience:
            n_splits = 1 if len(outcome) > LARGE_TABLE else min(self.members, _N_FOLDS)
            splits = holdouts(outcome, task, n_splits=n_splits, n_folds=_N_FOLDS, seed=self._seed)
        return splits or [Split.of_all(len(outcome))]

    def _train(
        self, spec: MemberSpec, data: TrainingData, splits: list[Split], outcome: Outcome
    ) -> TrainedEnsemble:
        trainers = [
            MemberTrainer(spec, data, splits[number % len(splits)], generator(self._seed, number))
            for number in range(self.members)
        ]
        return train_ensemble(
            trainers,
            held_out=[outcome.take(split.held) for split in splits],
            family=spec.options.family,
            stopping=Stopping(epochs=self.epochs, patience=self.patience, min_gain=self.min_gain),
            jobs=self.n_jobs if len(splits[0].train) > _THREADED_ABOVE else 1,
        )


def _best_constant(outcome: Outcome, family: Family) -> Array:
    """The null predictor of the mean, followed by the shape that suits it."""
    null_predictor = family.null_predictor(outcome)
    if not family.n_shape:
        return null_predictor
    return np.append(null_predictor, family.fit_shape(outcome, family.null_fit(outcome)))


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralRegressor(Regressor, Neural):
    """Neural networks for counts and amounts."""


class NeuralClassifier(Classifier, Neural):
    """Neural networks for classes."""
