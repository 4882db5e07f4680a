"""Cox's partial likelihood with Efron's rule for ties, and the test of proportional hazards."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.families.incidence import EventTimes, ProductLimit, RiskSets
from rowkin.models.linear.products import weighted_gram
from rowkin.models.staged.maximum import Derivatives, Maximum, by_group, needs_sandwich
from rowkin.records import Array
from rowkin.stats.proportionality import score_tests


class _Slots(NamedTuple):
    """One for each event: the total risk that it was drawn from, and that total's mean row."""

    risk: Array
    totals: Array
    means: Array


class PartialLikelihood:
    """Of one cause, for a dense `matrix` with no intercept.

    Of d tied events, the k-th meets the risk set less k / d of them all. `by_time` multiplies the
    terms of each time, as a covariate that changes over follow-up would.
    """

    def __init__(self, matrix: Array, outcome: EventTimes, cause: int) -> None:
        self.matrix = np.asfortranarray(matrix)
        self.outcome = outcome
        self.sets = sets = RiskSets(outcome, outcome.y == cause)
        n_tied = np.bincount(sets.time_of_event)
        self._time = np.repeat(np.arange(len(n_tied)), n_tied)
        self._first_slots = np.cumsum(n_tied) - n_tied
        rank = np.arange(len(self._time)) - self._first_slots[self._time]
        self._gone = rank / n_tied[self._time]
        self._weight = (sets.of_events(outcome.weight) / n_tied)[self._time]
        self._n_tied = n_tied

    def _in_slots(self, mass: Array) -> Array:
        sets = self.sets
        return sets.at_risk(mass)[self._time] - self._gone * sets.of_events(mass)[self._time]

    def _log_ratios(self, coefficients: Array) -> Array:
        log_ratios = self.matrix @ coefficients
        return log_ratios - log_ratios.max()

    def _slots(self, coefficients: Array) -> _Slots:
        risk = self.outcome.weight * np.exp(self._log_ratios(coefficients))
        totals = np.maximum(self._in_slots(risk), 1e-300)
        means = np.array([self._in_slots(risk * column) / totals for column in self.matrix.T]).T
        return _Slots(risk, totals, means)

    def _while_at_risk(self, of_slots: Array) -> Array:
        """For each row, the total over the slots, each by the share of the row that is at risk."""
        total = self.sets.while_at_risk(np.add.reduceat(of_slots, self._first_slots))
        gone = np.add.reduceat((self._gone * of_slots.T).T, self._first_slots)
        total[self.sets.is_event] -= gone[self.sets.time_of_event]
        return total

    def _weights(self, by_time: Array | None) -> tuple[Array, Array]:
        """Of each row as an event, and of each slot."""
        of_rows = self.outcome.weight * self.sets.is_event
        if by_time is None:
            return of_rows, self._weight
        of_rows[self.sets.is_event] *= by_time[self.sets.time_of_event]
        return of_rows, self._weight * by_time[self._time]

    def value(self, parameters: Array) -> float:
        log_ratios = self._log_ratios(parameters)
        totals = self._in_slots(self.outcome.weight * np.exp(log_ratios))
        if not totals.min() > 0:
            return -np.inf
        of_rows, of_slots = self._weights(None)
        return float(of_rows @ log_ratios - of_slots @ np.log(totals))

    def derivatives(self, parameters: Array, by_time: Array | None = None) -> Derivatives:
        risk, totals, means = self._slots(parameters)
        of_rows, of_slots = self._weights(by_time)
        expected = risk * self._while_at_risk(of_slots / totals)
        information = weighted_gram(self.matrix, expected) - weighted_gram(means, of_slots)
        return Derivatives(of_rows @ self.matrix - of_slots @ means, information)

    def row_scores(self, parameters: Array, by_time: Array | None = None) -> Array:
        risk, totals, means = self._slots(parameters)
        of_rows, of_slots = self._weights(by_time)
        hazard = of_slots / totals
        scores = self.matrix * (of_rows - risk * self._while_at_risk(hazard))[:, None]
        scores += risk[:, None] * self._while_at_risk(hazard[:, None] * means)
        mean_at_time = np.add.reduceat(means, self._first_slots) / self._n_tied[:, None]
        is_event = self.sets.is_event
        scores[is_event] -= of_rows[is_event, None] * mean_at_time[self.sets.time_of_event]
        return scores


def proportionality(
    likelihood: PartialLikelihood, maximum: Maximum, columns: Mapping[str, Iterable[int]]
) -> pd.DataFrame:
    """Grambsch and Therneau's (1994) score test, for the coefficients of each column and for all.

    It asks whether they drift with the Kaplan-Meier share that has had an event.
    """
    outcome = likelihood.outcome
    elapsed = 1 - ProductLimit(outcome).survival_at(np.nextafter(likelihood.sets.times, -np.inf))
    elapsed -= elapsed.mean()
    coefficients = maximum.parameters
    score, crossed = likelihood.derivatives(coefficients, elapsed)
    # The proportional effects were estimated, which takes this much from the score's variance.
    projection = maximum.covariance @ crossed
    if needs_sandwich(outcome):
        own = likelihood.row_scores(coefficients, elapsed)
        shares = by_group(own - likelihood.row_scores(coefficients) @ projection, outcome)
        variance = shares.T @ shares
    else:
        variance = likelihood.derivatives(coefficients, elapsed**2).information
        variance -= crossed @ projection
    return score_tests(score, variance, maximum.divergence == 0, columns)
