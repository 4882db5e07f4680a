"""Counts of events, often over an exposure."""

import numpy as np
import pandas as pd
import scipy  # It loads `special` on first use, which spares `predict` a tenth of a second.

from rowkin.errors import DataError
from rowkin.families import NegativeBinomial, Poisson, ZeroInflated
from rowkin.options.task import TaskSpec
from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.stats.intervals import Statistic, ratio
from rowkin.tasks.base import PredictionRequest, Task
from rowkin.tasks.bins import BinSummary
from rowkin.tasks.pricing import PRICING_CHECKS, PRICING_OPTIONS, PRICING_VIEWS, pricing_statistics
from rowkin.tasks.registry import register
from rowkin.tasks.reports import BALANCE, DEVIANCE, GINI, LOG_LOSS
from rowkin.tasks.resampling import events_and_time_at_risk

_METRICS = {"log_loss": LOG_LOSS, "deviance": DEVIANCE, "gini": GINI, "balance": BALANCE}


@register
class Count(Task, frozen=True):
    name = "count"
    families = (Poisson, NegativeBinomial, ZeroInflated)
    metrics = _METRICS
    interval_kind = "count"
    mean_name = "frequency"

    family: Poisson | NegativeBinomial | ZeroInflated

    def fill_blanks(self, outcome: Outcome, spec: TaskSpec, row_numbers: pd.Index) -> Outcome:
        is_blank = np.isnan(outcome.y)
        if not spec.blank_target and is_blank.any() and (outcome.y != 0).all():
            raise DataError(
                f"The count {self.target!r} has blanks (the first in row "
                f"{row_numbers[is_blank][0]}) and no zeros, so a blank may mean none. Say "
                f"{option('blank_target', 'zero')} or {option('blank_target', 'predict')}."
            )
        return super().fill_blanks(outcome, spec, row_numbers)

    @property
    def options(self) -> frozenset[str]:
        return PRICING_OPTIONS | {"counts"}

    @property
    def checks(self) -> frozenset[str]:
        return PRICING_CHECKS | {"not_proportional", "opening_events"}

    @property
    def views(self) -> frozenset[str]:
        return PRICING_VIEWS | {"counts"}

    def may_know_label(self, *, has_exposure: bool) -> bool:
        """An exposure says already when there could be no event."""
        return not has_exposure

    def association_target(
        self, outcome: Outcome, random: np.random.Generator
    ) -> tuple[Array, pd.Series]:
        """Over uneven exposures, two classes: the events, and the time at risk."""
        if not (np.ptp(outcome.exposure) and outcome.y.any()):
            return super().association_target(outcome, random)
        return events_and_time_at_risk(outcome.y * outcome.weight, outcome.volume, random)

    @property
    def loss_name(self) -> str:
        # A deviance would ignore the shape, which is what sets such families apart.
        return "log_loss" if self.family.n_shape else "deviance"

    @property
    def loss_units(self) -> int:
        return 1 if self.family.n_shape else 2

    @property
    def main_metrics(self) -> tuple[str, ...]:
        return (self.loss_name, "gini", "balance")

    @property
    def skill_metric(self) -> str:
        return "gini"

    def statistics(self, predicted: OutOfFold) -> dict[str, Statistic]:
        outcome = predicted.outcome
        weight = outcome.weight
        # The deviance is a Poisson's whatever the family, so that families can be compared by it.
        half_deviance = Poisson().loss(outcome, predicted.linear_predictor)
        log_probability = self.family.log_probability(outcome, predicted.linear_predictor)
        return {
            "deviance": ratio(2 * weight * half_deviance, weight, "positive"),
            "log_loss": ratio(-weight * log_probability, weight, "positive"),
            **pricing_statistics(self.family, predicted),
        }

    def mean_interval(self, bins: BinSummary) -> tuple[Array, Array]:
        """Garwood's exact interval, widened where counts vary more than a Poisson's."""
        observed_unit = bins.variance_of_mean / np.maximum(bins.mean, 1e-300)
        rate_of_one_event = np.maximum(1 / bins.volume, observed_unit)
        n_events = bins.mean / rate_of_one_event
        low = rate_of_one_event * scipy.special.gammaincinv(np.maximum(n_events, 1e-9), 0.025)
        high = rate_of_one_event * scipy.special.gammaincinv(n_events + 1, 0.975)
        return low, high

    def prediction_columns(
        self,
        linear_predictor: Array,
        *,
        exposure: Array,
        threshold: float,
        request: PredictionRequest,
    ) -> dict[str, Array]:
        columns = super().prediction_columns(
            linear_predictor, exposure=exposure, threshold=threshold, request=request
        )
        if most := request.counts:
            names = [*(f"p_{count}" for count in range(most)), f"p_{most}_or_more"]
            probabilities = self.family.count_probabilities(linear_predictor, exposure, most)
            columns |= dict(zip(names, probabilities.T, strict=True))
            columns |= self.family.shape_columns(linear_predictor)
        return columns
