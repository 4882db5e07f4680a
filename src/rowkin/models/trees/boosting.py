"""Grow several boosters in step, and stop them together."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rowkin.families import Family
from rowkin.models.trees.inputs import has_objective
from rowkin.models.trees.library import lightgbm
from rowkin.models.trees.rounds import add_rounds
from rowkin.outcome import Outcome
from rowkin.records import Array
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


class Booster:
    """LightGBM's booster, on its own form of the family's loss or, if it has none, on ours.

    Only ours needs the `outcome`.
    """

    def __init__(
        self,
        dataset: lightgbm.Dataset,
        outcome: Outcome | None,
        family: Family,
        options: dict[str, Any],
        split: Split | None = None,
    ) -> None:
        self._family = family
        self._is_native = has_objective(family)
        self._has_held_out = split is not None
        if not self._is_native:
            assert outcome is not None
            self._training = outcome.take(split.train) if split else outcome
            self._held_out = outcome.take(split.held) if split else outcome
        self._booster = lightgbm.Booster(options, dataset.subset(split.train) if split else dataset)
        if split:
            self._booster.add_valid(dataset.subset(split.held), "held")

    def add_rounds(self, count: int) -> None:
        if self._is_native:
            add_rounds(self._booster, count)
            return
        for _ in range(count):
            self._booster.update(fobj=self._derivatives)

    def _derivatives(self, linear_predictor: Array, _dataset: Any) -> tuple[Array, Array]:
        by_row = linear_predictor.reshape(len(self._training), -1)
        gradient, hessian = self._family.gradient_hessian(self._training, by_row)
        # Ours is of the log likelihood, and LightGBM's of the loss.
        return -gradient.squeeze(), hessian.squeeze()

    def losses(self) -> tuple[float, float]:
        """Of the training rows and, if there are any, of the held-out rows."""
        training = self._loss(self._booster.eval_train, is_held_out=False)
        if not self._has_held_out:
            return training, np.nan
        return training, self._loss(self._booster.eval_valid, is_held_out=True)

    def _loss(self, evaluate: Any, *, is_held_out: bool) -> float:
        def own(linear_predictor: Array, _dataset: Any) -> tuple[str, float, bool]:
            outcome = self._held_out if is_held_out else self._training
            by_row = linear_predictor.reshape(len(outcome), -1)
            return "loss", self._family.mean_loss(outcome, by_row), False

        # LightGBM lists a data set's name, a metric's name and its value, for each metric.
        return evaluate(None if self._is_native else own)[0][2]

    def text(self, n_rounds: int) -> str:
        return self._booster.model_to_string(num_iteration=n_rounds)


def boost(boosters: Sequence[Booster], *, most_rounds: int, patience: float) -> BoostingHistory:
    """Add trees until the validation loss has not gained for `patience` rounds."""
    checkpoints: list[Checkpoint] = []
    best = 0
    checked = sorted({1, *range(_ROUNDS_A_CHECK, most_rounds, _ROUNDS_A_CHECK), most_rounds})
    for earlier, n_rounds in pairwise([0, *checked]):
        for booster in boosters:
            booster.add_rounds(n_rounds - earlier)
        mean_losses = np.mean([booster.losses() for booster in boosters], axis=0)
        latest = Checkpoint(n_rounds, *mean_losses.tolist())
        checkpoints.append(latest)
        if _is_gain(latest, best=checkpoints[best], first=checkpoints[0]):
            best = len(checkpoints) - 1
        elif n_rounds - checkpoints[best].n_rounds >= patience:
            break
    return BoostingHistory(checkpoints, best_round=checkpoints[best].n_rounds)


def _is_gain(latest: Checkpoint, *, best: Checkpoint, first: Checkpoint) -> bool:
    gain_so_far = first.validation_loss - best.validation_loss
    to_beat = best.validation_loss - _LEAST_RELATIVE_GAIN * gain_so_far - _LEAST_ABSOLUTE_GAIN
    # Negated so that NaN, where no rows are held out, makes every round a gain.
    return not latest.validation_loss > to_beat
