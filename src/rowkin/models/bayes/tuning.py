"""Choose among densities on inner folds, and calibrate the chosen one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rowkin.models.bayes.calibration import Calibration, fit_calibration
from rowkin.models.bayes.sample import ScoredRows
from rowkin.outcome import Outcome
from rowkin.predictors.densities import Density
from rowkin.records import Array
from rowkin.scoring.splits import Split, holdouts
from rowkin.tasks import Task

_N_FOLDS = 5
# About this many held-out rows settle a temperature, and each costs a kernel density a full pass.
_MOST_HELD_ROWS = 1_500
# A covariance's eigenvectors cost the cube of this side, which is too much for every fold.
_COSTLY_SIDE = 600
# The share of rows like those of training that are called unusual.
_UNUSUAL_SHARE = 0.01
# A few of a fold's rows then lie below that quantile, which is enough to place it.
_PROBES_A_FOLD = 300
# No row is unusual. It is finite so that a model file can hold it.
_NO_FLOOR = -1e300

# From training rows to the densities to choose among, the smoothest last.
FitDensities = Callable[[ScoredRows], list[Density]]


class Tuning(NamedTuple):
    """The index of the best density, its calibration, and the log density of an unusual row."""

    best: int
    calibration: Calibration
    floor: float


def no_calibration(n_classes: int) -> Calibration:
    return Calibration(inverse_temperature=1.0, bias=np.zeros(n_classes))


def tune(
    fit_densities: FitDensities,
    rows: ScoredRows,
    outcome: Outcome,
    task: Task,
    *,
    priors: Array,
    extended_scores: Callable[[Array], Array],
    seed: int,
) -> Tuning:
    """The density of least held-out loss once each is calibrated.

    `extended_scores` gives the scores of some row indices, carried on beyond the training range.
    """
    splits = _inner_splits(rows, outcome, task, seed)
    if not splits:
        # With nothing to judge by, the smoothest density is the safest.
        return Tuning(best=-1, calibration=no_calibration(rows.n_classes), floor=_NO_FLOOR)

    densities_by_fold = [fit_densities(rows.take(split.train)) for split in splits]
    folds = list(zip(splits, densities_by_fold, strict=True))
    by_fold = [
        [density.log_densities(rows.scores[split.held]) for density in densities]
        for split, densities in folds
    ]
    held_outcome = outcome.take(np.concatenate([split.held for split in splits]))
    fitted = [
        fit_calibration(log_densities, priors, held_outcome)
        for log_densities in np.concatenate(by_fold, axis=1)
    ]
    best = int(np.argmin([each.loss for each in fitted]))

    probes = [split.held[:_PROBES_A_FOLD] for split in splits]
    floor = _floor([densities[best] for densities in densities_by_fold], probes, extended_scores)
    return Tuning(best=best, calibration=fitted[best].calibration, floor=floor)


def _inner_splits(rows: ScoredRows, outcome: Outcome, task: Task, seed: int) -> list[Split]:
    """Every fold where fits are cheap, or else one; with the held-out rows thinned evenly."""
    is_cheap = len(rows) < _N_FOLDS * _MOST_HELD_ROWS and min(rows.scores.shape) < _COSTLY_SIDE
    n_splits = _N_FOLDS if is_cheap else 1
    splits = holdouts(outcome, task, n_splits=n_splits, n_folds=_N_FOLDS, seed=seed)
    n_held = len(rows) if len(splits) > 1 else len(rows) // _N_FOLDS
    stride = n_held // _MOST_HELD_ROWS + 1
    return [Split(train=split.train, held=split.held[::stride]) for split in splits]


def _floor(
    densities: list[Density], probes: list[Array], extended_scores: Callable[[Array], Array]
) -> float:
    """A low quantile of the log density of held-out rows under their likeliest class."""
    # Scoring costs a call for each feature, so all folds share one.
    scores = extended_scores(np.concatenate(probes))
    fold_ends = np.cumsum([len(rows) for rows in probes])
    likeliest = [
        density.log_densities(own).max(axis=1)
        for density, own in zip(densities, np.split(scores, fold_ends[:-1]), strict=True)
    ]
    # A new row falls below Weibull's quantile with the stated probability, on average.
    return float(np.quantile(np.concatenate(likeliest), _UNUSUAL_SHARE, method="weibull"))
