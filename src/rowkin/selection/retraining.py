"""How each held-out prediction would move if its fit had lacked one more fold.

The intervals need that, and the fits that exist already tell it. To first order a fit is the mean
of its folds' contributions. So with K folds, and f_i the fit without fold i, a row of fold j has::

    f_ij = f_j + (K - 1) / (K - 2) * (f_i - the mean of every f_k but f_j)

That is the jackknife's identity, and it spares a fit for each pair of folds.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rowkin.models.stacking import Stacking
from rowkin.options.study import BLEND
from rowkin.records import Array
from rowkin.selection.cross_validation import CVPredictions, Repeats
from rowkin.selection.plan import Holdout


class Retraining:
    """For each model, the f_ij of every outer fold i and each fold j on which it validates."""

    def __init__(self, predictions: CVPredictions) -> None:
        self._predictions = predictions
        # By the model's name, the split i and the split j.
        self._without_both: dict[tuple[str, int, int], Array] = {}
        if not predictions.plan.is_cross_fitted:
            return
        for outer in predictions.plan.outer_folds:
            others = [holdout.split for holdout in outer.validation]
            for name in predictions.candidates.models:
                for split, moved in zip(others, self._moved(name, outer.test, others), strict=True):
                    self._without_both[name, split, outer.test.split] = moved

    def _moved(self, name: str, test: Holdout, others: Sequence[int]) -> Array:
        """The test rows' linear predictor without each of the other splits' held-out rows."""
        predictions = self._predictions
        family = predictions.problem.family
        own = predictions.of_rows(name, [test])
        moved = np.tile(own, (len(others), 1, 1))
        if not predictions.candidates.models[name].capabilities.is_saved:
            # An outside model is asked only about rows that it has not seen.
            return moved
        seen = np.array([predictions.of_training_rows(name, split, test.rows) for split in others])
        movement = (seen - seen.mean(axis=0)) * len(others) / (len(others) - 1)

        # Those fits saw these rows, and some follow them more closely than others. That part of
        # the movement lies along the residuals, and no fit that lacked the rows would have it.
        outcome = predictions.problem.outcome.take(test.rows)
        residual, _ = family.mean_gradient_hessian(outcome, own)
        # A move that is the same for all rows follows none of them.
        residual = residual - residual.mean(axis=0)
        along = np.tensordot(movement, residual, 2) / max(np.sum(residual**2), 1e-300)
        moved[:, :, : family.n_outputs] += movement - along[:, None, None] * residual
        return moved

    def fill_in(
        self, repeats: Repeats, names: Sequence[str], stackings: Sequence[Stacking | None]
    ) -> Repeats:
        """The repeats with their `retrained`, given the model and the blend of each outer fold."""
        plan = self._predictions.plan
        if not plan.is_cross_fitted:
            return repeats
        n_folds = len(plan.outer_folds) // len(repeats)
        retrained = np.empty((len(repeats), n_folds - 1, *repeats[0].linear_predictor.shape))
        for number, outer in enumerate(plan.outer_folds):
            predicted = repeats[outer.repeat]
            for holdout in outer.validation:
                indices = np.searchsorted(predicted.rows, holdout.rows)
                # Going round in a circle, each of `retrained` leaves out every fold once.
                folds_between = (number - predicted.fold[indices[0]] - 1) % n_folds
                retrained[outer.repeat, folds_between, indices] = self._linear_predictor(
                    names[number], stackings[number], (outer.test.split, holdout.split)
                )
        return [
            replace(predicted, retrained=tuple(own))
            for predicted, own in zip(repeats, retrained, strict=True)
        ]

    def _linear_predictor(
        self, name: str, stacking: Stacking | None, splits: tuple[int, int]
    ) -> Array:
        if name == BLEND and stacking:
            members = self._predictions.candidates.blended
            return stacking.apply([self._without_both[member, *splits] for member in members])
        return self._without_both[name, *splits]
