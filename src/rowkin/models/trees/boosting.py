"""Grow several boosters in step, and stop them together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from rowkin.scoring.splits import Split

# Each check is another pass over all the rows, and the loss moves little in ten rounds.
_ROUNDS_A_CHECK = 10
# A gain this small beside the gain so far is not worth waiting for.
_LEAST_RELATIVE_GAIN = 2e-4
# A loss that has stopped moving must not pass for a gain.
_LEAST_ABSOLUTE_GAIN = 1e-12


class Checkpoint(NamedTuple):
    """The boosters' mean losses after some rounds. Without held-out rows, the second is NaN."""

    n_rounds: int
    training_loss: float
    validation_loss: float


class BoostingHistory(NamedTuple):
    checkpoints: list[Checkpoint]
    best_round: int


def new_boosters(
    dataset: lightgbm.Dataset, splits: Sequence[Split], options: dict[str, Any]
) -> list[lightgbm.Booster]:
    """A booster for each split, under a seed of its own; without splits, one for all the rows."""
    if not splits:
        return [lightgbm.Booster(options, dataset)]
    boosters = []
    for number, split in enumerate(splits):
        own_options = options | {"seed": options["seed"] + number}
        booster = lightgbm.Booster(own_options, dataset.subset(split.train))
        booster.add_valid(dataset.subset(split.held), "held")
        boosters.append(booster)
    return boosters


def boost(
    boosters: Sequence[lightgbm.Booster], *, most_rounds: int, patience: float
) -> BoostingHistory:
    """Add trees until the validation loss has not gained for `patience` rounds."""
    checkpoints: list[Checkpoint] = []
    best = 0
    for n_rounds in range(1, most_rounds + 1):
        for booster in boosters:
            booster.update()
        is_checked = n_rounds % _ROUNDS_A_CHECK == 0 or n_rounds in (1, most_rounds)
        if not is_checked:
            continue
        latest = _checkpoint(boosters, n_rounds)
        checkpoints.append(latest)
        if _is_gain(latest, best=checkpoints[best], first=checkpoints[0]):
            best = len(checkpoints) - 1
        elif n_rounds - checkpoints[best].n_rounds >= patience:
            break
    return BoostingHistory(checkpoints, best_round=checkpoints[best].n_rounds)


def _checkpoint(boosters: Sequence[lightgbm.Booster], n_rounds: int) -> Checkpoint:
    return Checkpoint(
        n_rounds=n_rounds,
        training_loss=_mean_loss([booster.eval_train() for booster in boosters]),
        validation_loss=_mean_loss([booster.eval_valid() for booster in boosters]),
    )


def _mean_loss(evaluations: Sequence[Sequence[Any]]) -> float:
    """LightGBM lists a data set's name, a metric's name and its value, for each set that it has."""
    losses = [evaluation[0][2] for evaluation in evaluations if evaluation]
    return float(np.mean(losses)) if losses else np.nan


def _is_gain(latest: Checkpoint, *, best: Checkpoint, first: Checkpoint) -> bool:
    gain_so_far = first.validation_loss - best.validation_loss
    to_beat = best.validation_loss - _LEAST_RELATIVE_GAIN * gain_so_far - _LEAST_ABSOLUTE_GAIN
    # Negated so that NaN, where no rows are held out, makes every round a gain.
    return not latest.validation_loss > to_beat
