"""The risk of one class, against all others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rowkin.families import Classes
from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array
from rowkin.stats.sample_size import greatest_r_squared_of_share, rows_for_share
from rowkin.tasks.risk import TWO_CLASSES, Planning, RiskQuestion


class KnownClass(NamedTuple):
    """Every row's class is known, so nothing has to be made up for."""

    is_case: Array
    weights: Array

    @property
    def risk(self) -> float:
        return float(self.weights @ self.is_case / self.weights.sum())

    @property
    def pseudo_values(self) -> Array:
        return self.is_case.astype(float)

    def influence(self, given_weights: Array) -> Array:
        return given_weights


@dataclass(frozen=True, kw_only=True)
class ClassRisk(RiskQuestion):
    """`index` is the class's, among those that `labels` name."""

    event: str
    family: Classes
    index: int
    labels: tuple[str, ...]

    def risk(self, linear_predictor: Array) -> Array:
        return self.family.probabilities(linear_predictor)[:, self.index]

    def known(self, outcome: Outcome) -> KnownClass:
        return KnownClass(outcome.y == self.index, outcome.weight)

    def losses(self, predicted: OutOfFold) -> Array:
        two = self.as_two_classes(predicted, self.known(predicted.outcome))
        return TWO_CLASSES.loss(two.outcome, two.linear_predictor)

    def planning(self, outcome: Outcome) -> Planning:
        is_case = self.known(outcome).is_case
        share = float(is_case.mean())
        return Planning(
            n_events=int(is_case.sum()),
            greatest_r_squared=greatest_r_squared_of_share(share),
            rows_for_overall_risk=rows_for_share(share),
        )

    def fates(self, outcome: Outcome) -> tuple[Array, list[str]]:
        return outcome.y.astype(np.intp), list(self.labels)

    @property
    def formula(self) -> str:
        if self.family.n_outputs > 1:
            return "Each class's probability is its exp(LP), over the sum of those of all classes."
        return f"The risk of {self.event} is 1 / (1 + exp(-LP))."
