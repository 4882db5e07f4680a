"""What the inner fits of a nested cross-validation predict for the rows that it scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rowkin.models.stacking import Stacking
from rowkin.options.study import BLEND
from rowkin.records import Array
from rowkin.selection.cross_validation import CVPredictions, Repeats
from rowkin.selection.plan import Holdout


def with_inner_fits(
    repeats: Repeats,
    predictions: CVPredictions,
    names: Sequence[str],
    stackings: Sequence[Stacking | None],
) -> Repeats:
    """Fill in `retrained`, given the model and the blend of each outer fold.

    An outer fold validates on every other fold, with fits that saw neither. So each row has been
    predicted once more for each fold but its own, at no further cost.
    """
    outer_folds = predictions.plan.outer_folds
    n_folds = len(outer_folds) // len(repeats)
    if n_folds == 1:
        return repeats
    shape = (n_folds - 1, *repeats[0].linear_predictor.shape)
    retrained = np.empty((len(repeats), *shape))
    for number, outer in enumerate(outer_folds):
        predicted = repeats[outer.repeat]
        for holdout in outer.validation:
            indices = np.searchsorted(predicted.rows, holdout.rows)
            # Going round in a circle, each of `retrained` leaves out every fold once.
            folds_between = (number - predicted.fold[indices[0]] - 1) % n_folds
            retrained[outer.repeat, folds_between, indices] = _linear_predictor(
                predictions, holdout, names[number], stackings[number]
            )
    return [
        replace(predicted, retrained=tuple(own))
        for predicted, own in zip(repeats, retrained, strict=True)
    ]


def _linear_predictor(
    predictions: CVPredictions, holdout: Holdout, name: str, stacking: Stacking | None
) -> Array:
    if name == BLEND and stacking:
        members = predictions.candidates.blended
        return stacking.apply([predictions.of_rows(member, [holdout]) for member in members])
    return predictions.of_rows(name, [holdout])
