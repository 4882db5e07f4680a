"""Cause-specific hazards that are constant within pieces of follow-up.

The one output is the log cumulative hazard of the cause of interest at the `horizon`. The shape
has a column for each cause and each knot: the log cumulative hazard there, which for the cause of
interest is measured from the output. So the output alone gives the risk at the horizon, unless
causes compete, and a mean of several linear predictors is again a set of rising curves.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rowkin.families.base import Family
from rowkin.families.counts import Poisson
from rowkin.families.incidence import AtHorizon, EventTimes
from rowkin.families.scales import LOG_HAZARD, capped_exp
from rowkin.outcome import Outcome
from rowkin.records import Array

# A row that was at risk for no time must still have a rate, and a hazard a logarithm.
LEAST_EXPOSURE = 1e-9
_LEAST_RISK = 1e-9
# Under a true model, one row in twenty outlives this cumulative hazard.
_TEMPERED_BEYOND = 3.0


class Position(NamedTuple):
    """For each of some times, its piece and the share of that piece which has passed."""

    piece: Array
    share: Array


class Hazards(Family, frozen=True):
    """The likelihood of times to an event, with right censoring and late entry.

    Attributes
    ----------
    knots
        The ends of the pieces, from the start of the first. Rows count as censored at the last.
    horizon
        The time of the risk that is scored. In fitting it is a knot, and that of the output.
    resolution
        The usual step between two times. An event happened within the step before it was recorded.
    reference
        A cumulative hazard at each knot, which only sets the zero of the loss.
    """

    name = "hazards"
    scale = LOG_HAZARD
    is_staged = True

    knots: tuple[float, ...]
    horizon: float
    reference: tuple[float, ...]
    resolution: float = 0.0
    n_causes: int = 1

    def __post_init__(self) -> None:
        are_rising = (np.diff(self.knots) > 0).all() and len(self.reference) == len(self.knots)
        if not (are_rising and self.knots[0] < self.horizon <= self.knots[-1]):
            raise ValueError("the pieces of follow-up do not fit together")

    @property
    def n_pieces(self) -> int:
        return len(self.knots) - 1

    @property
    def n_shape(self) -> int:
        return self.n_causes * self.n_pieces

    @property
    def pieces_to_horizon(self) -> int:
        return self.knots.index(self.horizon)

    # Where rows lie among the pieces

    def position(self, times: Array) -> Position:
        knots = np.array(self.knots)
        piece = np.clip(np.searchsorted(knots, times) - 1, 0, self.n_pieces - 1)
        return Position(piece, np.clip((times - knots[piece]) / np.diff(knots)[piece], 0, 1))

    def is_event(self, outcome: EventTimes, cause: int) -> Array:
        return (outcome.y == cause) & (outcome.time <= self.knots[-1])

    def span(self, outcome: EventTimes) -> tuple[Position, Position]:
        """Where each row's time at risk begins and ends.

        An event comes halfway through its step, which does for ties what Efron's rule does.
        """
        midway = np.maximum(outcome.time - self.resolution / 2, outcome.entry + self.resolution / 4)
        end = np.where(outcome.y > 0, midway, outcome.time)
        return self.position(outcome.entry), self.position(end)

    def shares_at_risk(self, outcome: EventTimes) -> Array:
        """The share of each piece (across) for which each row (down) is at risk."""
        pieces = np.arange(self.n_pieces)
        begin, end = ((each.piece + each.share)[:, None] for each in self.span(outcome))
        shares = np.minimum(end, pieces + 1) - np.maximum(begin, pieces)
        return np.maximum(shares, 0, out=shares)

    # Predicting

    def _log_curve(self, linear_predictor: Array, cause: int) -> Array:
        return linear_predictor[:, 1 + (cause - 1) * self.n_pieces : 1 + cause * self.n_pieces]

    def cumulative_hazards(self, linear_predictor: Array, cause: int = 1) -> Array:
        """At each knot, the first included."""
        level = linear_predictor[:, :1] if cause == 1 else 0
        curve = capped_exp(self._log_curve(linear_predictor, cause) + level)
        return np.pad(curve, ((0, 0), (1, 0)))

    def risks(self, linear_predictor: Array, times: Any, cause: int = 1) -> Array:
        """The cumulative incidence of a cause, with a column for each time."""
        piece, share = self.position(np.asarray(times, float))
        if self.n_causes == 1:
            # Only the knots on either side are needed. The first has no column, and no hazard.
            level = linear_predictor[:, :1]
            earlier = (piece > 0) * capped_exp(level + linear_predictor[:, piece])
            later = capped_exp(level + linear_predictor[:, piece + 1])
            return -np.expm1(-(1 - share) * earlier - share * later)
        causes = range(1, self.n_causes + 1)
        of_any = np.sum(
            [self.cumulative_hazards(linear_predictor, each) for each in causes], axis=0
        )
        steps = np.maximum(np.diff(of_any), 1e-300)
        # Of those who reach a piece and leave within it, each cause takes its share of the hazard.
        own_steps = np.diff(self.cumulative_hazards(linear_predictor, cause))
        claim = np.exp(-of_any[:, :-1]) * np.clip(own_steps / steps, 0, 1)
        gained = -claim * np.expm1(-steps)
        before = np.cumsum(gained, axis=1) - gained
        return before[:, piece] - claim[:, piece] * np.expm1(-share * steps[:, piece])

    def inverse_link(self, linear_predictor: Array) -> Array:
        """The risk by the horizon. Without a shape, that if no other cause came first."""
        if linear_predictor.shape[1] == 1:
            return -np.expm1(-capped_exp(linear_predictor[:, :1]))
        return self.risks(linear_predictor, [self.horizon])

    def link(self, mean: Array) -> Array:
        return np.log(-np.log1p(-np.clip(mean, _LEAST_RISK, 1 - _LEAST_RISK)))

    def observed(self, outcome: Any) -> Array:
        return AtHorizon(outcome, self.horizon).pseudo_values[:, None]

    # The likelihood

    def loss(self, outcome: Any, linear_predictor: Any, xp: Any = np) -> Any:
        """Half the deviance of a Poisson, and what the timing of an event adds to it.

        It scores and chooses, but nothing is fitted by it, so it can spare wild rows: `_tempered`.
        """
        span = self.span(outcome)
        piece = self.position(outcome.time).piece
        log_reference = np.log(self.reference[1:])[None]
        usual_exposure, usual_step = _exposure_and_step(log_reference, span, piece)
        saturated = np.log(usual_step / usual_exposure) - 1
        total = np.zeros(len(outcome))
        for cause in range(1, self.n_causes + 1):
            level = linear_predictor[:, 0] if cause == 1 else 0
            log_curve = self._log_curve(linear_predictor, cause)
            exposure, step = _exposure_and_step(log_curve, span, piece)
            log_hazard = level + np.log(step)
            total += _tempered(capped_exp(level) * exposure)
            total += self.is_event(outcome, cause) * (saturated - log_hazard)
        return total

    def for_mean(self, shape: Array | None = None) -> Family:
        return Poisson()

    def given_shape(self, outcome: Any, linear_predictor: Array) -> tuple[Family, Outcome]:
        """A count of 0 or 1, whose exposure is the row's share of its hazard by the horizon."""
        span = self.span(outcome)
        exposure, _ = _exposure_and_step(self._log_curve(linear_predictor, 1), span, span[1].piece)
        return Poisson(), replace(self.counts(outcome, 1), exposure=exposure)

    def counts(self, outcome: EventTimes, cause: int) -> Outcome:
        """The events of one cause, as yet with no exposure."""
        return Outcome.of(self.is_event(outcome, cause), weight=outcome.weight, group=outcome.group)

    def impossible_rows(self, outcome: Any) -> list[tuple[Array, str]]:
        return outcome.impossible_rows()


def _tempered(hazard: Array) -> Array:
    """A cumulative hazard whose far tail is linear in its logarithm, as the log loss of a class is.

    Otherwise one patient who outlives dire laboratory values would outweigh a hundred others.
    """
    excess = np.maximum(hazard / _TEMPERED_BEYOND, 1)
    return np.minimum(hazard, _TEMPERED_BEYOND) + _TEMPERED_BEYOND * np.log(excess)


def _exposure_and_step(
    log_curve: Array, span: tuple[Position, Position], piece: Array
) -> tuple[Array, Array]:
    """How far each row's curve rises over its `span`, and over one `piece`."""

    def at_knot(knot: Array) -> Array:
        logs = np.take_along_axis(log_curve, np.maximum(knot - 1, 0)[:, None], axis=1)[:, 0]
        return np.where(knot > 0, capped_exp(logs), 0)

    begin, end = (
        (1 - each.share) * at_knot(each.piece) + each.share * at_knot(each.piece + 1)
        for each in span
    )
    step = at_knot(piece + 1) - at_knot(piece)
    return np.maximum(end - begin, LEAST_EXPOSURE), np.maximum(step, LEAST_EXPOSURE)
