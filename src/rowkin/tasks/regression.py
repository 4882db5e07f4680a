"""Amounts: plain numbers, claim sizes and pure premiums."""

import numpy as np

from rowkin.families import Gamma, Gaussian, Tweedie
from rowkin.outcome import OutOfFold
from rowkin.records import Array
from rowkin.stats.intervals import MOST_EVENTS_UNSEEN, Statistic, log_interval, ratio
from rowkin.tasks.base import Task
from rowkin.tasks.bins import BinSummary
from rowkin.tasks.pricing import PRICING_CHECKS, PRICING_OPTIONS, PRICING_VIEWS, pricing_statistics
from rowkin.tasks.registry import register
from rowkin.tasks.reports import BALANCE, DEVIANCE, GINI, Metric

_METRICS = {
    "deviance": DEVIANCE,
    "gini": GINI,
    "balance": BALANCE,
    "rmse": Metric("RMSE", "The root of the mean squared error, in the target's units."),
    "mae": Metric("MAE", "The mean size of an error."),
    "r2": Metric("R²", "The share of the variance that is explained."),
    "mse": Metric("squared error", "The mean squared error."),
}


@register
class Regression(Task, frozen=True):
    name = "regression"
    families = (Gaussian, Gamma, Tweedie)
    metrics = _METRICS
    interval_kind = "amount"

    family: Gaussian | Gamma | Tweedie

    @property
    def _is_price(self) -> bool:
        return self.family.scale.is_multiplicative

    @property
    def options(self) -> frozenset[str]:
        return PRICING_OPTIONS if self._is_price else super().options

    @property
    def checks(self) -> frozenset[str]:
        return PRICING_CHECKS if self._is_price else super().checks

    @property
    def views(self) -> frozenset[str]:
        return PRICING_VIEWS if self._is_price else super().views

    @property
    def loss_name(self) -> str:
        return "deviance" if self._is_price else "mse"

    @property
    def main_metrics(self) -> tuple[str, ...]:
        return ("deviance", "gini", "balance") if self._is_price else ("r2", "rmse", "mae")

    @property
    def skill_metric(self) -> str:
        return "gini" if self._is_price else "r2"

    @property
    def reported_metrics(self) -> tuple[str, ...]:
        # A Gaussian's deviance is its squared error.
        return tuple(self.metrics) if self._is_price else ("rmse", "mae", "r2", "mse")

    def statistics(self, predicted: OutOfFold) -> dict[str, Statistic]:
        outcome = predicted.outcome
        weight = outcome.weight
        rate = self.family.inverse_link(predicted.linear_predictor)[:, 0]
        error = outcome.y - rate * outcome.exposure
        null_error = outcome.y - outcome.exposure * (weight @ outcome.y) / outcome.volume.sum()
        squared = ratio(weight * error**2, weight, "positive")
        root = float(np.sqrt(squared.value))
        unexplained = ratio(weight * error**2, weight * null_error**2, "positive")

        found = super().statistics(predicted)
        if self._is_price:
            found |= pricing_statistics(self.family, predicted)
        return found | {
            "mse": squared if self._is_price else found["deviance"],
            "rmse": squared.map(root, 0.5 / max(root, 1e-300), "positive"),
            "mae": ratio(weight * np.abs(error), weight, "positive"),
            "r2": unexplained.reported_as(scale=-1, shift=1),
        }

    def mean_interval(self, bins: BinSummary) -> tuple[Array, Array]:
        """Prices are skewed. A bin with no claim may have missed a few of the usual size."""
        if not self._is_price:
            return super().mean_interval(bins)
        has_claims = bins.mean > 0
        mean = np.where(has_claims, bins.mean, 1)
        low, high = log_interval(mean, np.sqrt(bins.variance_of_mean), bins.quantile, bins.skewness)
        most_unseen = MOST_EVENTS_UNSEEN * bins.event_size / bins.volume
        # On the log scale, a bin of one or two claims has an upper end beyond all reason.
        plain_high = bins.mean + bins.quantile * np.sqrt(bins.variance_of_mean)
        high = np.minimum(high, plain_high + most_unseen)
        return np.where(has_claims, low, 0), np.where(has_claims, high, most_unseen)
