"""How far predictions move under another seed."""

import numpy as np
import pandas as pd

from rowkin.models.base import FitResult
from rowkin.options.study import BLEND
from rowkin.plot_spec import with_plot_spec
from rowkin.prepare.encoding import Encoder
from rowkin.records import Array
from rowkin.selection.choice import Choice
from rowkin.selection.cross_validation import CVPredictions
from rowkin.selection.refit import Refit

# Steps of half a percent, up to a move that no customer would accept.
_MOVES = np.linspace(0, 0.3, 61).round(3)
# Enough for a share to within half a percent.
_ROWS_COMPARED = 20_000
# Far beyond the largest move that is tabulated, and short of overflow.
_LARGEST_LOG_MOVE = 9


def seed_movement(
    predictions: CVPredictions, choice: Choice, refit: Refit, encoder: Encoder, n_seeds: int
) -> pd.DataFrame:
    """For each model, the share of rows whose prediction moves by more than so much.

    The move is relative: of the rate, or of the odds. On the identity scale it is a share of the
    target's standard deviation.
    """
    problem = predictions.problem
    family = problem.family
    values = encoder.values(problem.frame.iloc[:: len(problem.frame) // _ROWS_COMPARED + 1])

    def mean_predictor(result: FitResult) -> Array:
        return result.predictor.linear_predictor(values)[:, : family.n_outputs]

    changes = {}
    for name, model in predictions.candidates.own.items():
        if name in refit.reseeded:
            others = np.array([mean_predictor(result) for result in refit.reseeded[name]])
            changes[name] = others - mean_predictor(refit.results[name])
        elif not model.capabilities.is_seeded:
            changes[name] = np.zeros((n_seeds - 1, len(values), family.n_outputs))
    blended = predictions.candidates.blended
    if choice.stacking and changes.keys() >= set(blended):
        members = [changes[name] for name in blended]
        changes[BLEND] = np.tensordot(choice.stacking.weights, members, 1)

    shares = {}
    for name, change in changes.items():
        if family.scale.is_multiplicative:
            move = np.expm1(np.minimum(np.abs(change), _LARGEST_LOG_MOVE))
        else:
            move = np.abs(change) / problem.outcome.y.std()
        shares[name] = 1 - np.searchsorted(np.sort(move, axis=None), _MOVES, "right") / move.size
    return with_plot_spec(pd.DataFrame(shares, index=pd.Index(_MOVES, name="move")), "seeds")
