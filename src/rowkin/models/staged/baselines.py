"""The baseline hazard of one cause, given each row's hazard against it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rowkin.families import Hazards
from rowkin.families.hazards import LEAST_EXPOSURE
from rowkin.families.incidence import EventTimes, ProductLimit
from rowkin.outcome import Outcome
from rowkin.records import Array

# A piece with no event still needs a hazard. All such pieces add under this share to the total.
_FLOOR = 0.005
# Where everyone at risk has an event, the hazard would be infinite.
_LEAST_SURVIVAL = 1e-4


@dataclass(frozen=True, kw_only=True)
class CauseRows:
    """The rows as one cause sees them.

    Attributes
    ----------
    counts
        Whether each row had an event of this cause.
    piece
        The piece of follow-up in which each row ends.
    shares
        The share of each piece for which each row is at risk.
    marginal
        The hazard within each piece that gives Aalen and Johansen's curves at every knot.
    """

    counts: Outcome
    piece: Array
    shares: Array
    marginal: Array

    @classmethod
    def of(cls, outcome: EventTimes, family: Hazards, cause: int) -> Self:
        return cls(
            counts=family.counts(outcome, cause),
            piece=family.position(outcome.time).piece,
            shares=family.shares_at_risk(outcome),
            marginal=marginal_hazard(outcome, np.array(family.knots), cause),
        )

    def baseline(self, linear_predictor: Array, factors: Array | None = None) -> Array:
        """The marginal hazard over the mean hazard ratio of those at risk, as in Breslow's.

        `factors` multiply a row's hazard ratio in each piece.
        """
        weight = self.counts.weight
        shares = self.shares if factors is None else self.shares * factors
        ratio = np.exp(linear_predictor[:, 0])
        # A piece that nobody reaches takes the mean ratio of all.
        at_risk = weight @ self.shares + LEAST_EXPOSURE
        weighted = (weight * ratio) @ shares + LEAST_EXPOSURE * ratio.mean()
        return self.marginal * at_risk / weighted

    def exposed(self, steps: Array) -> Outcome:
        """The counts, exposed to these hazards in each piece: one set for all, or one a row."""
        exposure = np.einsum("ij,ij->i", self.shares, np.broadcast_to(steps, self.shares.shape))
        return replace(self.counts, exposure=np.maximum(exposure, LEAST_EXPOSURE))


def marginal_hazard(outcome: EventTimes, knots: Array, cause: int) -> Array:
    """Within each piece. The first also holds any event at its very start."""
    curve = ProductLimit(outcome)
    survival = np.append(1, curve.survival_at(knots[1:]))
    fall = -np.diff(survival)
    leaving = fall / np.maximum(survival[:-1], 1e-300)
    of_any = -np.log1p(-np.minimum(leaving, 1 - _LEAST_SURVIVAL))
    gained = np.diff(curve.risk_at(knots[1:], cause), prepend=0)
    hazard = of_any * gained / np.maximum(fall, 1e-300)
    # With no event at all, half of one sets the floor.
    total = max(hazard.sum(), 0.5 / len(outcome))
    return np.where(hazard > 0, hazard, _FLOOR * total / len(hazard))
