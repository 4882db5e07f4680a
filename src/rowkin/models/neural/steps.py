"""The compiled part of training a neural net: a run of AdamW steps, and a prediction.

What is compiled depends only on the static options and on rounded sizes, so folds share it. A cache
on disk lets later runs share it too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from rowkin.families import Family
from rowkin.predictors.neural import ACTIVATIONS, first_input, forward, ramps
from rowkin.runtime.jax_setup import compiled

# Adam's usual 0.999 remembers a thousand steps, which is longer than many whole fits.
_SECOND_MOMENT_DECAY = 0.99
# The customary guard of batch normalisation against a unit that never varies.
_VARIANCE_EPSILON = 1e-5
# Shamir and Zhang's (2013) polynomial decay, at their value: step t weighs about as t cubed.
_AVERAGING_POWER = 3


@dataclass(frozen=True, kw_only=True)
class StaticOptions:
    """The options that change what is compiled."""

    family: Family
    pieces: int
    activation: str
    dropout: float
    batch_norm: bool
    averaging: bool


class Hyperparameters(NamedTuple):
    """AdamW's settings. They are traced, so other values need no new compilation."""

    learning_rate: float
    weight_decay: float


class Parameters(NamedTuple):
    """A table of embeddings; each layer's weights and bias; each batch norm's gain and shift."""

    embeddings: Any
    layers: list[tuple[Any, Any]]
    norms: list[tuple[Any, Any]]


class EncodedRows(NamedTuple):
    """What a net reads: numbers, and indices into its table of embeddings."""

    numbers: Any
    codes: Any


class Batch(NamedTuple):
    """Some rows, with the `arrays` of their outcome."""

    inputs: EncodedRows
    outcome: dict[str, Any]


class TrainingState(NamedTuple):
    """`averaged` is the running mean of the parameters, or without averaging their latest value."""

    parameters: Parameters
    averaged: Parameters
    optimiser: optax.OptState
    dropout_seed: Any


def initial_state(parameters: Parameters, dropout_seed: int) -> TrainingState:
    # AdamW starts from zeros. JAX would compile a program to make each, where numpy needs none.
    shapes = jax.eval_shape(_initial_optimiser, parameters)
    optimiser = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
    return TrainingState(
        parameters=parameters,
        averaged=parameters,
        optimiser=optimiser,
        dropout_seed=np.uint32(dropout_seed),
    )


@compiled
def run_steps(
    options: StaticOptions,
    state: TrainingState,
    batches: Batch,
    n_batches: Any,
    hyperparameters: Hyperparameters,
) -> tuple[TrainingState, Any]:
    """Take a step on each of the first `n_batches`. Returns the state and the summed loss."""

    def step(number: Any, carry: tuple[TrainingState, Any]) -> tuple[TrainingState, Any]:
        state, total_loss = carry
        batch = jax.tree.map(lambda stacked: stacked[number], batches)
        state, loss = _step(options, state, batch, hyperparameters)
        return state, total_loss + loss

    return jax.lax.fori_loop(0, n_batches, step, (state, jnp.float32(0)))


@compiled
def predict(options: StaticOptions, parameters: Parameters, inputs: EncodedRows) -> Any:
    """The linear predictor, from parameters that have no batch norms left."""

    def activate(sums: Any, _depth: int) -> Any:
        return ACTIVATIONS[options.activation](sums, jnp)

    return _linear_predictor(options, parameters, inputs, activate)


@compiled
def absorb_norms(options: StaticOptions, parameters: Parameters, sample: EncodedRows) -> Parameters:
    """Absorb each batch norm, as measured on a sample, into its layer's weights and bias."""
    layers = list(parameters.layers)

    def activate(sums: Any, depth: int) -> Any:
        gain, shift = parameters.norms[depth]
        weights, bias = parameters.layers[depth]
        factor = gain / _deviation(sums)
        mean = sums.mean(axis=0)
        layers[depth] = (weights * factor, (bias - mean) * factor + shift)
        return ACTIVATIONS[options.activation]((sums - mean) * factor + shift, jnp)

    # The pass is made for the statistics that `activate` sees on the way.
    _linear_predictor(options, parameters, sample, activate)
    return Parameters(embeddings=parameters.embeddings, layers=layers, norms=[])


def _adamw(hyperparameters: Hyperparameters) -> optax.GradientTransformation:
    return optax.adamw(
        learning_rate=hyperparameters.learning_rate,
        b2=_SECOND_MOMENT_DECAY,
        weight_decay=hyperparameters.weight_decay,
        # Only matrices decay. The output's bias holds the overall mean, which must not shrink.
        mask=partial(jax.tree.map, lambda array: array.ndim > 1),
    )


def _initial_optimiser(parameters: Parameters) -> optax.OptState:
    """It is the same under any hyperparameters."""
    return _adamw(Hyperparameters(learning_rate=0.0, weight_decay=0.0)).init(parameters)


def _step(
    options: StaticOptions, state: TrainingState, batch: Batch, hyperparameters: Hyperparameters
) -> tuple[TrainingState, Any]:
    n_steps_done = optax.tree_utils.tree_get(state.optimiser, "count")
    key = jax.random.fold_in(jax.random.key(state.dropout_seed), n_steps_done)
    loss_and_gradient = jax.value_and_grad(partial(_training_loss, options))
    loss, gradient = loss_and_gradient(state.parameters, batch, key)

    updates, optimiser = _adamw(hyperparameters).update(gradient, state.optimiser, state.parameters)
    parameters = optax.apply_updates(state.parameters, updates)

    # A running mean that forgets early steps does the work of a falling learning rate, and unlike
    # one it is ready whenever training stops.
    memory = _AVERAGING_POWER + 1
    latest_share = memory / (n_steps_done + memory) if options.averaging else 1.0
    averaged = optax.incremental_update(parameters, state.averaged, latest_share)
    return state._replace(parameters=parameters, averaged=averaged, optimiser=optimiser), loss


def _training_loss(options: StaticOptions, parameters: Parameters, batch: Batch, key: Any) -> Any:
    def activate(sums: Any, depth: int) -> Any:
        if options.batch_norm:
            gain, shift = parameters.norms[depth]
            sums = (sums - sums.mean(axis=0)) * gain / _deviation(sums) + shift
        hidden = ACTIVATIONS[options.activation](sums, jnp)
        if options.dropout:
            hidden = _dropout(hidden, options.dropout, jax.random.fold_in(key, depth))
        return hidden

    # A task's outcome may have fields of its own.
    outcome: Any = SimpleNamespace(**batch.outcome)
    linear_predictor = _linear_predictor(options, parameters, batch.inputs, activate)
    return jnp.mean(outcome.weight * options.family.loss(outcome, linear_predictor, jnp))


def _linear_predictor(
    options: StaticOptions,
    parameters: Parameters,
    inputs: EncodedRows,
    activate: Callable[[Any, int], Any],
) -> Any:
    ramped = ramps(inputs.numbers, options.pieces, jnp)
    hidden = first_input(ramped, inputs.codes, parameters.embeddings, jnp)
    return forward(hidden, parameters.layers, activate)


def _deviation(sums: Any) -> Any:
    return jnp.sqrt(sums.var(axis=0) + _VARIANCE_EPSILON)


def _dropout(hidden: Any, probability: float, key: Any) -> Any:
    """The units that stay are scaled up, so that prediction needs no correction."""
    is_kept = jax.random.bernoulli(key, 1 - probability, hidden.shape)
    return jnp.where(is_kept, hidden / (1 - probability), 0)
