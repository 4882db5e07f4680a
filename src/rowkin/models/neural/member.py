"""One member of an ensemble in training: its rows and its parameters."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import jax
import numpy as np

from rowkin.models.neural import steps
from rowkin.models.neural.batches import TrainingData, next_power_of_two
from rowkin.models.neural.steps import EncodedRows, Hyperparameters, Parameters, StaticOptions
from rowkin.predictors.neural import Member
from rowkin.records import Array
from rowkin.runtime.parallel import blocks
from rowkin.scoring.splits import Split

# Enough for a level to interact with other columns, and little to learn from its few rows.
_EMBEDDING_WIDTH = 4
# Embeddings start near zero, so a level that training seldom sees stays neutral.
_EMBEDDING_DEVIATION = 0.05
# Small tables of embeddings all get this size, and so one compilation.
_FEWEST_EMBEDDINGS = 32
# Small output weights start the net near the best constant.
_OUTPUT_WEIGHT_FACTOR = 0.1
# A block's hidden units stay in the cache. Each size is compiled, so there are only two.
_MOST_ROWS_A_PREDICTION = 4_096
_FEWEST_ROWS_A_PREDICTION = 512
# It gives each unit's mean to within 2% of its deviation.
_NORM_SAMPLE_ROWS = 4_096


@dataclass(frozen=True, kw_only=True)
class MemberSpec:
    """What all members have in common. `output_bias` is the best constant, with any shape."""

    options: StaticOptions
    hyperparameters: Hyperparameters
    n_embeddings: int
    hidden_widths: tuple[int, ...]
    output_bias: Array


class EpochResult(NamedTuple):
    """A member after an epoch: its parameters for prediction, and how it fares with them."""

    parameters: Parameters
    training_loss: float
    held_linear_predictor: Array


class MemberTrainer:
    """Trains one net on a split, an epoch at a time."""

    def __init__(
        self, spec: MemberSpec, data: TrainingData, split: Split, random: np.random.Generator
    ) -> None:
        self._spec = spec
        self._data = data
        self._split = split
        self._random = random
        parameters = _initial_parameters(spec, data.rows.inputs, random)
        self._state = steps.initial_state(parameters, dropout_seed=int(random.integers(2**31)))
        # Otherwise every call would copy them to the device again.
        self._hyperparameters = jax.device_put(jax.tree.map(np.float32, spec.hyperparameters))
        self._held_blocks = _prediction_blocks(data, split.held)
        self._norm_sample = None
        if spec.options.batch_norm:
            self._norm_sample = data.inputs_of(random.choice(split.train, _NORM_SAMPLE_ROWS))

    def run_epoch(self) -> EpochResult:
        training_loss = self._train()
        parameters = self._state.averaged
        if self._norm_sample is not None:
            parameters = steps.absorb_norms(self._spec.options, parameters, self._norm_sample)
        return EpochResult(parameters, training_loss, self._predict_held(parameters))

    def _train(self) -> float:
        """Take an epoch's steps, and return their mean loss."""
        total_loss = 0.0
        total_weight = 0.0
        for stacked in self._data.epoch(self._split.train, self._random):
            self._state, summed_loss = steps.run_steps(
                self._spec.options,
                self._state,
                stacked.batches,
                stacked.n_batches,
                self._hyperparameters,
            )
            total_loss += float(summed_loss) * self._data.batch_size
            total_weight += stacked.total_weight
        return total_loss / total_weight

    def _predict_held(self, parameters: Parameters) -> Array:
        if not self._held_blocks:
            return np.empty((0, len(self._spec.output_bias)))
        padded = [
            np.asarray(steps.predict(self._spec.options, parameters, inputs))
            for inputs in self._held_blocks
        ]
        return np.concatenate(padded, dtype=float)[: len(self._split.held)]


def finished_member(parameters: Parameters, spec: MemberSpec) -> Member:
    """The parameters as a model file holds them: in double precision, and without padding."""
    parameters = jax.tree.map(lambda array: np.array(array, float), parameters)
    return Member(parameters.embeddings[: spec.n_embeddings], tuple(parameters.layers))


def _initial_parameters(
    spec: MemberSpec, inputs: EncodedRows, random: np.random.Generator
) -> Parameters:
    numbers_width = inputs.numbers.shape[1] * (spec.options.pieces or 1)
    input_width = numbers_width + inputs.codes.shape[1] * _EMBEDDING_WIDTH
    widths = [input_width, *spec.hidden_widths, len(spec.output_bias)]
    *hidden_weights, output_weights = [
        _he_normal(fan_in, fan_out, random) for fan_in, fan_out in pairwise(widths)
    ]
    layers = [(weights, np.zeros(weights.shape[1])) for weights in hidden_weights]
    layers.append((_OUTPUT_WEIGHT_FACTOR * output_weights, spec.output_bias))

    n_embeddings = max(next_power_of_two(spec.n_embeddings), _FEWEST_EMBEDDINGS)
    embeddings = random.normal(0, _EMBEDDING_DEVIATION, (n_embeddings, _EMBEDDING_WIDTH))
    norms = []
    if spec.options.batch_norm:
        norms = [(np.ones(width), np.zeros(width)) for width in spec.hidden_widths]
    parameters = Parameters(embeddings=embeddings, layers=layers, norms=norms)
    return jax.tree.map(lambda array: array.astype(np.float32), parameters)


def _he_normal(fan_in: int, fan_out: int, random: np.random.Generator) -> Array:
    """Weights that keep the variance through a rectified layer (He and others, 2015)."""
    deviation = (2 / max(fan_in, 1)) ** 0.5
    return random.normal(0, deviation, (fan_in, fan_out))


def _prediction_blocks(data: TrainingData, rows: Array) -> list[EncodedRows]:
    """The inputs of some rows, on the device, in equal blocks. Repeats fill the last one."""
    if not len(rows):
        return []
    is_large = len(rows) >= _MOST_ROWS_A_PREDICTION
    size = _MOST_ROWS_A_PREDICTION if is_large else _FEWEST_ROWS_A_PREDICTION
    return [
        jax.device_put(data.inputs_of(np.resize(rows[part], size)))
        for part in blocks(len(rows), size)
    ]
