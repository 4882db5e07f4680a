"""Coefficients without shrinkage: of greatest likelihood or, where that fails, Firth's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.families import Family
from rowkin.models.linear.anderson import AndersonMixing
from rowkin.models.linear.information import Linearisation, linearise
from rowkin.outcome import Outcome
from rowkin.records import Array

# Fisher's scoring converges only linearly for a gamma or a Tweedie, and under Firth's adjustment.
_MOST_ITERATIONS = 100
_MOST_HALVINGS = 20
# Newton's decrement is the squared length of a step in standard errors.
_CONVERGED_DECREMENT = 1e-7
# Under separation the likelihood levels off, while each step still moves some rows by about 1.
_LEVEL_DECREMENT = 1e-3
_DIVERGING_STEP = 0.3
# With fewer events for each coefficient, maximum likelihood is biased away from no effect
# (Vittinghoff and McCulloch, 2007).
_FEWEST_EVENTS_A_COEFFICIENT = 5
# Firth's steps have no loss to be checked against, so their length is bounded instead: by this,
# or by a quarter of the largest coefficient, since a number that separates may need hundreds.
_LONGEST_STEP = 2.0
# This share of its own diagonal keeps an information matrix invertible under separation.
_JITTER = 1e-13
# An exact fit of a standardised target has no dispersion to measure a step by.
_LEAST_DISPERSION = 1e-12


@dataclass(frozen=True, kw_only=True)
class UnpenalisedFit:
    """The flattened coefficients, and the rows under them.

    Attributes
    ----------
    covariance
        The inverse of the information, before any dispersion.
    divergence
        1 or -1 for each coefficient that maximum likelihood would send up or down without bound.
    """

    coefficients: Array
    rows: Linearisation
    covariance: Array
    divergence: Array
    is_firth: bool = False


def fit_unpenalised(matrix: Any, outcome: Outcome, family: Family, start: Array) -> UnpenalisedFit:
    """Fit a design of full rank. `start` has a row for each equation."""
    can_separate = family.scale.is_multiplicative and not family.observed(outcome).all()
    fit = _maximum_likelihood(matrix, outcome, family, start, can_separate=can_separate)
    has_few_events = False
    if family.is_categorical:
        n_events = len(outcome) - np.bincount(outcome.y.astype(np.intp)).max()
        has_few_events = bool(n_events < _FEWEST_EVENTS_A_COEFFICIENT * start[:, 1:].size)
        # Where classes are separated, the start may be too certain to have any information.
        start = np.zeros_like(start)
    if has_few_events or fit.divergence.any():
        return _firth(matrix, outcome, family, start, fit.divergence)
    return fit


def _maximum_likelihood(
    matrix: Any, outcome: Outcome, family: Family, start: Array, *, can_separate: bool
) -> UnpenalisedFit:
    coefficients = start
    rows = linearise(matrix, outcome, family, coefficients)
    loss = family.mean_loss(outcome, rows.linear_predictor)
    dispersion = _dispersion(rows)
    for _ in range(_MOST_ITERATIONS):
        covariance = _inverse(rows.information())
        score = (matrix.T @ rows.gradient).T.ravel()
        step = (covariance @ score).reshape(start.shape)
        decrement = score @ step.ravel() / dispersion
        is_diverging = can_separate and _is_long(step, matrix)
        if decrement < (_LEVEL_DECREMENT if is_diverging else _CONVERGED_DECREMENT):
            break
        for halvings in range(_MOST_HALVINGS):
            trial = coefficients + step / 2**halvings
            rows = linearise(matrix, outcome, family, trial)
            trial_loss = family.mean_loss(outcome, rows.linear_predictor)
            if trial_loss <= loss:
                break
        coefficients = trial
        if not trial_loss < loss:
            break
        loss = trial_loss
    is_unbounded = is_diverging & (np.abs(step) > _DIVERGING_STEP)
    return UnpenalisedFit(
        coefficients=coefficients.ravel(),
        rows=rows,
        covariance=covariance,
        divergence=np.where(is_unbounded, np.sign(step), 0).ravel(),
    )


def _is_long(step: Array, matrix: Any) -> bool:
    """Near aliases move coefficients but no row, and an outlier moves a row but no coefficient."""
    return np.abs(step).max() > _DIVERGING_STEP and np.abs(matrix @ step.T).max() > _DIVERGING_STEP


def _firth(
    matrix: Any, outcome: Outcome, family: Family, start: Array, divergence: Array
) -> UnpenalisedFit:
    """Solve the score equations as Firth (1993) adjusts them, which always gives finite values."""
    coefficients = start
    dispersion = _dispersion(linearise(matrix, outcome, family, start))
    mixing = AndersonMixing()
    for _ in range(_MOST_ITERATIONS):
        rows = linearise(matrix, outcome, family, coefficients)
        information = rows.information()
        covariance = _inverse(information)
        adjustment, leverage = rows.firth_adjustment(covariance)
        score = (matrix.T @ (rows.gradient + dispersion * adjustment)).T.ravel()
        if score @ covariance @ score < _CONVERGED_DECREMENT * dispersion:
            break
        if family.is_categorical:
            # The adjustment acts as further trials, and a step that ignored them would overshoot.
            with_trials = rows.information(1 + leverage / outcome.weight)
            step = np.linalg.solve(_invertible(with_trials), score)
        else:
            step = covariance @ score
        step = mixing.mixed(coefficients.ravel(), step, score, information)
        longest = max(_LONGEST_STEP, np.abs(coefficients).max() / 4)
        step = step / max(np.abs(step).max() / longest, 1)
        coefficients = coefficients + step.reshape(start.shape)
    return UnpenalisedFit(
        coefficients=coefficients.ravel(),
        rows=rows,
        covariance=covariance,
        divergence=divergence,
        is_firth=True,
    )


def _dispersion(rows: Linearisation) -> float:
    if not rows.family.has_free_dispersion:
        return 1.0
    return max(rows.family.dispersion(rows.outcome, rows.linear_predictor), _LEAST_DISPERSION)


def _inverse(information: Array) -> Array:
    return np.linalg.inv(_invertible(information))


def _invertible(information: Array) -> Array:
    jitter = _JITTER * np.diag(information) + np.finfo(float).tiny ** 0.5
    return information + np.diag(jitter)
