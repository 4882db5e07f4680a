"""Let effects change over follow-up, as far as held-out rows bear that out.

A term is a direction, which is the pilot's risk score or one of its columns, times a cosine over
the share of the events that have happened. Terms join one at a time, for as long as the best one
raises the cross-validated likelihood by more than the best of so many would by chance.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rowkin.models.linear.products import dense
from rowkin.models.staged.baselines import CauseRows
from rowkin.models.staged.newton import damped
from rowkin.models.staged.pilot import Pilot
from rowkin.predictors.curves import ChangingEffects
from rowkin.predictors.linear import Linear
from rowkin.records import Array
from rowkin.stats.ranking import mid_ranks

_N_FOLDS = 5
# A drift, a hump, and enough faster waves to draw a step.
_MOST_WAVES = 7
_MOST_TERMS = 12
# The commonest levels and the numbers. A rarer level could not show a change.
_MOST_COLUMNS = 100
# In log likelihood. Under proportional hazards, about one search in twenty gains this much.
_LEAST_GAIN = 1.7
# In chi-squared, for each further wave: slow changes are far commoner than quick ones.
_COST_OF_A_WAVE = 2.0
# A deviation of 1 for a term's coefficient, which keeps a level with no late events finite.
_PRIOR_PRECISION = 1.0
# The quantiles of the rows beyond which a change grows no further.
_USUAL_RANGE = (0.01, 0.99)
_MOST_NEWTON_STEPS = 10
_TOLERANCE = 0.01


class _Term(NamedTuple):
    """Wave 0 is constant, and so corrects the direction's own proportional effect."""

    direction: int
    wave: int


@dataclass(frozen=True, kw_only=True)
class _Fit:
    """`directions` has a column for each, and `waves` a row for each, across the pieces."""

    rows: CauseRows
    offset: Array
    directions: Array
    waves: Array
    terms: tuple[_Term, ...] = ()
    coefficients: Array

    def _parts(self) -> tuple[Array, Array]:
        """Each term's direction in each row, and its wave in each piece."""
        directions = self.directions[:, [term.direction for term in self.terms]]
        return directions, self.waves[[term.wave for term in self.terms]]

    def expected(self, coefficients: Array) -> Array:
        """The events of each row in each piece, with each piece's total as it was observed."""
        counts = self.rows.counts
        directions, waves = self._parts()
        log_ratio = self.offset + (directions * coefficients) @ waves
        expected = counts.weight[:, None] * np.exp(log_ratio - log_ratio.max()) * self.rows.shares
        observed = np.bincount(self.rows.piece, counts.weight * counts.y, expected.shape[1])
        return expected * (observed / np.maximum(expected.sum(axis=0), 1e-300))

    def _loss(self, coefficients: Array) -> float:
        counts = self.rows.counts
        events = np.flatnonzero(counts.y)
        own = self.expected(coefficients)[events, self.rows.piece[events]]
        log_likelihood = counts.weight[events] @ np.log(np.maximum(own, 1e-300))
        return float(_PRIOR_PRECISION * coefficients @ coefficients / 2 - log_likelihood)

    def _newton_step(self) -> Array:
        counts = self.rows.counts
        directions, waves = self._parts()
        expected = self.expected(self.coefficients)
        totals = np.maximum(expected.sum(axis=0), 1e-300)
        sums = waves * (directions.T @ expected)
        of_events = directions * waves.T[self.rows.piece]
        score = (counts.weight * counts.y) @ of_events - sums.sum(axis=1)
        information = _PRIOR_PRECISION * np.eye(len(score)) - (sums / totals) @ sums.T
        for wave, in_piece in zip(waves.T, expected.T, strict=True):
            information += np.outer(wave, wave) * ((directions.T * in_piece) @ directions)
        return np.linalg.solve(information, score - _PRIOR_PRECISION * self.coefficients)

    def with_term(self, term: _Term) -> _Fit:
        added = [each for each in (_Term(term.direction, 0), term) if each not in self.terms]
        coefficients = np.pad(self.coefficients, (0, len(added)))
        fit = replace(self, terms=(*self.terms, *added), coefficients=coefficients)
        for _ in range(_MOST_NEWTON_STEPS):
            step = fit._newton_step()
            fit = replace(fit, coefficients=damped(fit._loss, fit.coefficients, step))
            if np.abs(step).max() < _TOLERANCE:
                break
        return fit

    def scores(self, fold: Array) -> tuple[Array, Array]:
        """The score and the information of each term that might join, by fold and direction."""
        counts = self.rows.counts
        expected = self.expected(self.coefficients)
        residual = -expected
        residual[np.arange(len(counts)), self.rows.piece] += counts.weight * counts.y
        mean = self.directions.T @ expected / np.maximum(expected.sum(axis=0), 1e-300)
        scores = []
        variances = []
        for rows in (fold == number for number in range(_N_FOLDS)):
            own = self.directions[rows].T
            scores.append(own @ residual[rows] - mean * residual[rows].sum(axis=0))
            around_zero = own**2 @ expected[rows]
            shift = mean * (2 * own @ expected[rows] - mean * expected[rows].sum(axis=0))
            variances.append(np.maximum(around_zero - shift, 0))
        # Each wave is measured from its mean, since a proportional effect takes that up.
        variance = np.sum(variances, axis=0) + 1e-300
        centres = variance @ self.waves[1:].T / variance.sum(axis=1, keepdims=True)
        waves = self.waves[None, 1:] - centres[:, :, None]
        by_piece = "fdp,dwp->fdw"
        return np.einsum(by_piece, scores, waves), np.einsum(by_piece, variances, waves**2)


def changing_effects(pilot: Pilot, rows: CauseRows) -> tuple[Linear, ChangingEffects | None]:
    """The pilot's proportional part, corrected for what changes over follow-up, and that change."""
    loadings = _loadings(pilot)
    fit = _Fit(
        rows=rows,
        offset=pilot.linear_predictor,
        directions=dense(pilot.matrix @ loadings),
        waves=_waves(rows),
        coefficients=np.zeros(0),
    )
    fold = np.unique(rows.counts.group, return_inverse=True)[1] % _N_FOLDS
    for _ in range(_MOST_TERMS if len(fit.waves) > 1 else 0):
        term = _validated_term(fit, fold)
        if term is None:
            break
        fit = fit.with_term(term)
    if not fit.terms:
        return pilot.predictor, None

    by_wave = np.zeros((len(loadings), len(fit.waves)))
    for term, coefficient in zip(fit.terms, fit.coefficients, strict=True):
        by_wave[:, term.wave] += coefficient * loadings[:, term.direction]
    used = sorted({term.wave for term in fit.terms} - {0})
    sizes = Linear(np.zeros(len(used)), pilot.design, by_wave[:, used])
    corrected = replace(pilot, coefficients=pilot.coefficients + np.append(0, by_wave[:, 0]))
    bounds = np.quantile(pilot.matrix @ by_wave[:, used], _USUAL_RANGE, axis=0)
    # Outwards to a tenth, so that a bound is no row's own value.
    bounds = np.array([np.floor(10 * bounds[0]), np.ceil(10 * bounds[1])]) / 10
    return corrected.predictor, ChangingEffects(sizes, fit.waves[used], bounds)


def _loadings(pilot: Pilot) -> Array:
    """Each direction in terms of the design's columns. The first is the risk score."""
    width = pilot.matrix.shape[1]
    # Half a unit of deviation, as the design gives each number.
    risk = pilot.coefficients[1:] / max(2 * pilot.linear_predictor.std(), 1e-9)
    n_filled = np.asarray((pilot.matrix != 0).sum(axis=0)).ravel()
    columns = np.argsort(-n_filled, kind="stable")[:_MOST_COLUMNS]
    return np.column_stack([risk, np.arange(width)[:, None] == columns])


def _waves(rows: CauseRows) -> Array:
    n_pieces = len(rows.marginal)
    n_events = np.bincount(rows.piece, rows.counts.weight * rows.counts.y, n_pieces)
    elapsed = mid_ranks(n_events)
    n_waves = min(int(np.count_nonzero(n_events)) - 1, _MOST_WAVES)
    return np.cos(np.pi * np.arange(n_waves + 1)[:, None] * elapsed)


def _validated_term(fit: _Fit, fold: Array) -> _Term | None:
    """The best further term, if its gain on held-out rows outweighs the luck of the search."""
    scores, informations = fit.scores(fold)
    _, n_directions, n_waves = scores.shape
    # A column is one of many tried, where the risk score stands alone.
    cost = np.where(np.arange(n_directions) > 0, 2 * np.log(n_directions), 0)[:, None]
    cost = cost + _COST_OF_A_WAVE * np.arange(n_waves)
    for term in fit.terms:
        if term.wave:
            cost[term.direction, term.wave - 1] = np.inf

    score = scores.sum(axis=0)
    precision = informations.sum(axis=0) + _PRIOR_PRECISION
    direction, wave = divmod(int(np.argmax(score**2 / precision - cost)), n_waves)
    held_scores = scores[:, direction, wave]
    held_informations = informations[:, direction, wave]
    # Each fold is judged, to second order, by the coefficient that the other folds give.
    sizes = (score[direction, wave] - held_scores) / (
        precision[direction, wave] - held_informations
    )
    gain = sizes @ held_scores - sizes**2 @ held_informations / 2
    is_supported = gain - cost[direction, wave] / 2 > _LEAST_GAIN
    return _Term(direction, wave + 1) if is_supported else None
