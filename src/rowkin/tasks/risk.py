"""The one notion behind a clinical paper: the risk of an event, predicted and observed.

A task says which risks it predicts. Each table and figure is then written once, whether the event
is a class or must come by a horizon.
"""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from rowkin.families import Classes
from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array
from rowkin.stats.intervals import Statistic, ratio
from rowkin.stats.ranking import concordance
from rowkin.tasks.class_metrics import calibration_slope

TWO_CLASSES = Classes(2)
# Only keeps the log odds finite. A model of a rare event may rightly predict one in a million.
_LEAST_RISK = 1e-12


class Known(Protocol):
    """What became of a set of rows, judged by those rows alone."""

    @property
    def risk(self) -> float:
        """The observed risk. NaN if the rows cannot tell."""

    @property
    def is_case(self) -> Array:
        """Whether each row was seen to have the event."""

    @property
    def weights(self) -> Array:
        """Zero where a row's fate is unknown. The other rows make up for those."""

    @property
    def pseudo_values(self) -> Array:
        """Each row's 0 or 1, or a stand-in with the same mean and variance."""

    def influence(self, given_weights: Array) -> Array:
        """Each row's influence on a statistic, from that with the `weights` held fixed."""


class Planning(NamedTuple):
    """What Riley's criteria need to know of an outcome.

    Attributes
    ----------
    greatest_r_squared
        The most that Cox and Snell's R² could be.
    rows_for_overall_risk
        How many rows it takes to know the overall risk well enough.
    """

    n_events: int
    greatest_r_squared: float
    rows_for_overall_risk: int


class RiskQuestion:
    """How likely is one event? `event` names it, as in "the risk of ...".

    Where rows are followed over time, `time_name` is the unit or the column of that time.
    """

    event: str
    time_name: str = ""

    def risk(self, linear_predictor: Array) -> Array:
        """Each row's predicted risk, from the task's whole linear predictor."""
        raise NotImplementedError

    def known(self, outcome: Outcome) -> Known:
        raise NotImplementedError

    def losses(self, predicted: OutOfFold) -> Array:
        """Each row's negative log likelihood, of this event alone."""
        raise NotImplementedError

    def planning(self, outcome: Outcome) -> Planning:
        raise NotImplementedError

    def fates(self, outcome: Outcome) -> tuple[Array, list[str]]:
        """How each row ended, as an index into the labels."""
        raise NotImplementedError

    def median_follow_up(self, outcome: Outcome) -> float | None:
        """None if rows are not followed over time."""
        return None

    @property
    def piece_ends(self) -> tuple[float, ...]:
        """The times at which a model's baseline is given, if it has one."""
        return ()

    @property
    def formula(self) -> str:
        """How the linear predictor, LP, becomes the risk."""
        raise NotImplementedError

    @property
    def method(self) -> str:
        """Any sentence on how the observed risk is found."""
        return ""

    def statistics(self, predicted: OutOfFold, known: Known) -> dict[str, Statistic]:
        """The AUC, calibration slope and Brier score, among the rows whose fate is known."""
        two = self.as_two_classes(predicted, known)
        risk = self.risk(predicted.linear_predictor)
        cases = known.weights * known.is_case
        given_weights = {
            "auc": concordance(two.linear_predictor[:, 0], cases, known.weights - cases, two.fold),
            "calibration_slope": calibration_slope(TWO_CLASSES, two),
            "brier": ratio(known.weights * (known.is_case - risk) ** 2, known.weights, "positive"),
        }
        return {name: with_whole_influence(each, known) for name, each in given_weights.items()}

    def as_two_classes(self, predicted: OutOfFold, known: Known) -> OutOfFold:
        """The same rows as cases and others, each with the log odds of its risk."""
        risk = self.risk(predicted.linear_predictor).clip(_LEAST_RISK, 1 - _LEAST_RISK)
        return OutOfFold(
            rows=predicted.rows,
            outcome=Outcome.of(known.is_case, weight=known.weights, group=predicted.outcome.group),
            # Rounding in the last digits must not break a tie.
            linear_predictor=np.log(risk / (1 - risk)).astype(np.float32).astype(float)[:, None],
            fold=predicted.fold,
            threshold=predicted.threshold,
        )


def with_whole_influence(statistic: Statistic, known: Known) -> Statistic:
    """Allow for the error in the weights that it was computed with."""
    return replace(statistic, influence=known.influence(statistic.influence))
