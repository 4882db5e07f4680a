"""The compiled part of training a network: a run of Adam steps, and a prediction.

What is compiled depends only on the recipe and on rounded sizes, so folds share it. A cache on
disk lets later runs share it too.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax

from rowkin.families import Family
from rowkin.outcome import Outcome
from rowkin.predictors.neural import ACTIVATIONS, first_input, forward, ramps
from rowkin.runtime.jax_setup import compiled

_ADAM = optax.scale_by_adam(b2=0.99)
_EPSILON = 1e-5


@dataclass(frozen=True)
class Recipe:
    """The options that change what is compiled."""

    family: Family
    pieces: int
    activation: str
    dropout: float
    batch_norm: bool
    averaging: bool


def first_state(weights: Any, seed: int) -> dict[str, Any]:
    zeros = jax.tree.map(lambda array: 0 * array, weights)
    moments = optax.ScaleByAdamState(count=jnp.zeros((), jnp.int32), mu=zeros, nu=zeros)
    return {"weights": weights, "mean": weights, "moments": moments, "seed": jnp.uint32(seed)}


def _link(recipe: Recipe, weights: Any, rows: Any, activate: Any) -> Any:
    hidden = first_input(ramps(rows[0], recipe.pieces, jnp), rows[1], weights["embeddings"], jnp)
    return forward(hidden, weights["layers"], activate)


def _training_loss(recipe: Recipe, weights: Any, rows: Any, key: Any) -> Any:
    def activate(sums: Any, depth: int) -> Any:
        if recipe.batch_norm:
            gain, shift = weights["norms"][depth]
            sums = (sums - sums.mean(0)) * gain / jnp.sqrt(sums.var(0) + _EPSILON) + shift
        hidden = ACTIVATIONS[recipe.activation](sums, jnp)
        if recipe.dropout:
            kept = jax.random.bernoulli(
                jax.random.fold_in(key, depth), 1 - recipe.dropout, sums.shape
            )
            hidden = jnp.where(kept, hidden / (1 - recipe.dropout), 0)
        return hidden

    y, exposure, weight = rows[2:]
    outcome = Outcome(y=y, weight=weight, exposure=exposure, group=jnp.arange(len(y)))
    linear_predictor = _link(recipe, weights, rows, activate)
    return jnp.mean(weight * recipe.family.loss(outcome, linear_predictor, jnp))


@compiled
def run_steps(recipe: Recipe, state: Any, batches: Any, count: Any, rate: Any, decay: Any) -> Any:
    """Take a step on each of the first `count` batches. Returns the state and the summed loss."""

    def step(number: Any, carried: Any) -> Any:
        state, total = carried
        done = state["moments"].count
        key = jax.random.fold_in(jax.random.key(state["seed"]), done)
        rows = [array[number] for array in batches]
        loss, slopes = jax.value_and_grad(partial(_training_loss, recipe))(
            state["weights"], rows, key
        )
        moves, moments = _ADAM.update(slopes, state["moments"])
        weights = jax.tree.map(
            lambda w, move: w - rate * (move + decay * w * (w.ndim > 1)), state["weights"], moves
        )
        # A running mean that forgets early steps does the work of a falling learning rate, and
        # unlike one it is ready whenever training stops (Shamir and Zhang, 2013).
        share = 4 / (done + 4) if recipe.averaging else 1.0
        mean = optax.incremental_update(weights, state["mean"], share)
        return state | {"weights": weights, "mean": mean, "moments": moments}, total + loss

    return jax.lax.fori_loop(0, count, step, (state, jnp.float32(0)))


@compiled
def predict(recipe: Recipe, weights: Any, rows: Any) -> Any:
    return _link(recipe, weights, rows, lambda sums, _: ACTIVATIONS[recipe.activation](sums, jnp))


@compiled
def without_norms(recipe: Recipe, weights: Any, rows: Any) -> Any:
    """Fold batch normalisation, as measured on `rows`, into the layers' own weights."""
    layers = list(weights["layers"])

    def activate(sums: Any, depth: int) -> Any:
        gain, shift = weights["norms"][depth]
        gain, mean = gain / jnp.sqrt(sums.var(0) + _EPSILON), sums.mean(0)
        layers[depth] = layers[depth][0] * gain, (layers[depth][1] - mean) * gain + shift
        return ACTIVATIONS[recipe.activation]((sums - mean) * gain + shift, jnp)

    _link(recipe, weights, rows, activate)
    return {"embeddings": weights["embeddings"], "layers": layers, "norms": []}
