"""Train the members of an ensemble in step, and stop them together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rowkin.errors import OptionError
from rowkin.families import Family
from rowkin.models.neural.member import EpochResult, MemberTrainer
from rowkin.models.neural.steps import Parameters
from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map

# A noisy table is done within ten epochs, and its last small gains matter. One of little noise
# creeps on for hundreds, so a gain must be larger the longer it has taken.
_GAIN_AN_EPOCH = 1e-4


class Stopping(NamedTuple):
    """When training ends. `Neural` describes each."""

    epochs: int
    patience: int | None
    min_gain: float | None

    def least_gain(self, n_epochs: int) -> float:
        return _GAIN_AN_EPOCH * n_epochs if self.min_gain is None else self.min_gain


class TrainedEnsemble(NamedTuple):
    """Each member's parameters after `best_n_epochs`, and each epoch's two losses."""

    parameters: list[Parameters]
    best_n_epochs: int
    losses: Array


def train_ensemble(
    trainers: Sequence[MemberTrainer],
    held_out: Sequence[Outcome],
    *,
    family: Family,
    stopping: Stopping,
    jobs: int | None,
) -> TrainedEnsemble:
    """Members take the `held_out` sets in turn. Where those are empty, the last epoch is best."""
    training: list[float] = []
    validation: list[float] = []
    best_parameters: list[Parameters] = []
    best_epoch = 0
    last_gain_epoch = 0
    for epoch in range(stopping.epochs):
        results = _run_epoch(trainers, jobs)
        training.append(float(np.mean([result.training_loss for result in results])))
        validation.append(_validation_loss(results, held_out, family))
        if not np.isfinite(training[epoch]):
            if best_parameters:
                break
            raise OptionError("The neural network's loss became infinite. Lower its learning_rate.")

        # Both tests are negated so that NaN, where no rows are held out, passes them.
        at_last_gain = validation[last_gain_epoch]
        if not validation[epoch] > at_last_gain - stopping.least_gain(epoch) * abs(at_last_gain):
            last_gain_epoch = epoch
        if not validation[epoch] > validation[best_epoch]:
            best_epoch = epoch
            best_parameters = [result.parameters for result in results]
        if stopping.patience and epoch - last_gain_epoch >= stopping.patience:
            break
    return TrainedEnsemble(
        parameters=best_parameters,
        best_n_epochs=best_epoch + 1,
        losses=np.column_stack([training, validation]),
    )


def _run_epoch(trainers: Sequence[MemberTrainer], jobs: int | None) -> list[EpochResult]:
    if jobs == 1:
        # An epoch calls no BLAS, and on a small table the map's limit on its threads is costly.
        return [trainer.run_epoch() for trainer in trainers]
    return parallel_map(MemberTrainer.run_epoch, trainers, jobs=jobs)


def _validation_loss(
    results: Sequence[EpochResult], held_out: Sequence[Outcome], family: Family
) -> float:
    """Members that share a held-out set are averaged before they are scored."""
    total_loss = 0.0
    total_weight = 0.0
    for number, outcome in enumerate(held_out):
        sharing = results[number :: len(held_out)]
        linear_predictor = np.mean([result.held_linear_predictor for result in sharing], axis=0)
        total_loss += outcome.weight @ family.loss(outcome, linear_predictor)
        total_weight += outcome.weight.sum()
    return total_loss / total_weight if total_weight else np.nan
