"""The risk of an event by a horizon, where rows may be censored before it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from rowkin.families import Hazards
from rowkin.families.incidence import AtHorizon, ProductLimit
from rowkin.outcome import OutOfFold
from rowkin.records import Array
from rowkin.stats.sample_size import greatest_r_squared_of_times, rows_for_risk_by
from rowkin.tasks.risk import Planning, RiskQuestion


@dataclass(frozen=True, kw_only=True)
class HorizonRisk(RiskQuestion):
    """`cause` counts from 1. `labels` name the censored rows, and then each cause."""

    family: Hazards
    horizon: float
    cause: int = 1
    event: str = ""
    time_name: str = ""
    labels: tuple[str, ...] = ()

    def risk(self, linear_predictor: Array) -> Array:
        return self.family.risks(linear_predictor, [self.horizon], self.cause)[:, 0]

    def known(self, outcome: Any) -> AtHorizon:
        return AtHorizon(outcome, self.horizon, self.cause)

    def losses(self, predicted: OutOfFold) -> Array:
        """Of the cause of interest, over the whole of follow-up."""
        alone = structs.replace(self.family, n_causes=1)
        return alone.loss(predicted.outcome, predicted.linear_predictor)

    def planning(self, outcome: Any) -> Planning:
        n_events = int(np.sum(outcome.y == self.cause))
        mean_follow_up = float(np.mean(outcome.time - outcome.entry))
        rate = n_events / len(outcome) / mean_follow_up
        span = self.horizon - float(outcome.entry.min())
        return Planning(
            n_events=n_events,
            greatest_r_squared=greatest_r_squared_of_times(n_events / len(outcome)),
            rows_for_overall_risk=rows_for_risk_by(span, rate, mean_follow_up),
        )

    def fates(self, outcome: Any) -> tuple[Array, list[str]]:
        return outcome.y.astype(np.intp), list(self.labels)

    def median_follow_up(self, outcome: Any) -> float:
        """By reverse Kaplan-Meier. NaN if most rows are followed until their event."""
        followed = outcome.time - outcome.entry
        curve = ProductLimit(
            replace(outcome, y=1.0 * (outcome.y == 0), time=followed, entry=0 * followed)
        )
        reached = curve.sets.times[curve.survival[1:] <= 0.5]
        # Three digits are enough for a paper, and are no one row's own time.
        return float(f"{reached[0]:.3g}") if len(reached) else np.nan

    @property
    def piece_ends(self) -> tuple[float, ...]:
        return self.family.knots[1:]

    @property
    def formula(self) -> str:
        if self.family.n_causes > 1:
            return "exp(LP) is a cause's cumulative hazard at the first horizon."
        return f"The risk of {self.event} is 1 - exp(-exp(LP))."

    @property
    def method(self) -> str:
        estimator = "Aalen-Johansen" if self.family.n_causes > 1 else "Kaplan-Meier"
        return (
            f"The observed risk in any set of rows is its {estimator} estimate. The AUC, the "
            "Brier score and the calibration curve, intercept and slope are weighted for "
            "censoring. If a finding says that censoring goes with the risk, all of these weight "
            "each row by its own chance of being followed, from a Cox model of the censoring."
        )
