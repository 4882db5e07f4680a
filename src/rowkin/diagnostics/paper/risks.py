"""How well one risk is predicted: its scores, and its worth at each threshold.

References
----------
Vickers and Elkin (2006). Decision curve analysis. Medical Decision Making 26.

Vickers, Cronin, Elkin and Gonen (2008). Extensions to decision curve analysis. BMC Medical
Informatics and Decision Making 8.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd

from rowkin.diagnostics.paper.calibration import smooth_calibration
from rowkin.errors import require
from rowkin.outcome import Outcome, OutOfFold, pooled
from rowkin.plot_spec import with_plot_spec
from rowkin.records import Array
from rowkin.stats.intervals import Scores, Statistic, ratio
from rowkin.stats.repeats import estimates
from rowkin.tasks.class_metrics import logistic_regression
from rowkin.tasks.risk import Known, RiskQuestion, with_whole_influence

# With fewer rows on one side of a threshold, its figures would tell what became of each of them.
FEWEST_ROWS_A_SIDE = 10
AT_A_THRESHOLD = ("flagged", "sensitivity", "specificity", "ppv", "npv", "net_benefit")

# The thresholds that guidelines name.
_ROUND_THRESHOLDS = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 20, 30, 40, 50, 60, 70, 80, 90]) / 100
_MOST_THRESHOLDS = 7
# A threshold that flags all but this share of the rows, or only this share, decides nothing.
_LEAST_SHARE_A_SIDE = 0.01
# The steps of a decision curve are the finest of these that need no more than so many points.
_CURVE_STEPS = (1e-5, 1e-4, 2e-4, 5e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05)
_MOST_POINTS = 100
# Each point takes a pass over the rows, and the curve of a large table is smooth with fewer.
_MOST_POINTS_IF_LARGE = 25
_LARGE_FROM = 20_000


@dataclass(frozen=True, repr=False)
class Risks:
    """Predictions of one risk, for rows that the model never saw. Intervals are of 95%.

    Attributes
    ----------
    rivals
        Other models' predictions for the same rows, by name.
    threshold_in_use
        The risk from which the model calls a row positive, if it calls any.
    """

    question: RiskQuestion
    repeats: Sequence[OutOfFold]
    rivals: Mapping[str, Sequence[OutOfFold]] = field(default_factory=dict)
    threshold_in_use: float | None = None

    def __repr__(self) -> str:
        return f"<The risk of {self.event}, in {len(self.outcome):,} rows>"

    @property
    def event(self) -> str:
        return self.question.event

    @property
    def outcome(self) -> Outcome:
        return self.repeats[0].outcome

    @cached_property
    def known(self) -> Known:
        return self.question.known(self.outcome)

    @cached_property
    def risk(self) -> Array:
        """Each row's, as the mean over any repeats."""
        return np.mean([self.question.risk(each.linear_predictor) for each in self.repeats], axis=0)

    @property
    def expected(self) -> float:
        return float(np.average(self.risk, weights=self.outcome.weight))

    @property
    def n_events(self) -> int:
        return int(self.known.is_case.sum())

    @property
    def n_non_events(self) -> int:
        """The rows that are known to have had no event."""
        return int(np.count_nonzero(self.known.weights)) - self.n_events

    @cached_property
    def scores(self) -> Scores:
        """`observed` risk, `auc`, `observed_over_expected`, calibration and Brier scores."""
        return estimates(self._statistics, self.repeats)

    @cached_property
    def rival_scores(self) -> dict[str, Scores]:
        return {name: estimates(self._statistics, each) for name, each in self.rivals.items()}

    def _statistics(self, predicted: OutOfFold) -> dict[str, Statistic]:
        known = self.known
        weight = predicted.outcome.weight
        risk = self.question.risk(predicted.linear_predictor)
        observed = weight * known.pseudo_values
        squares = known.weights * (known.is_case - risk) ** 2
        null_squares = known.weights * (known.is_case - known.risk) ** 2
        scaled_brier = ratio(squares, null_squares, "positive").reported_as(-1, shift=1)
        intercept = _calibration_intercept(self.question.as_two_classes(predicted, known))
        return {
            "observed": ratio(observed, weight, "share"),
            "observed_over_expected": ratio(observed, weight * risk, "positive"),
            "calibration_intercept": with_whole_influence(intercept, known),
            **self.question.statistics(predicted, known),
            "scaled_brier": with_whole_influence(scaled_brier, known),
        }

    @cached_property
    def calibration_curve(self) -> pd.DataFrame:
        """The `observed` risk at each `predicted` one, smoothed, with a pointwise band."""
        return smooth_calibration(self.question, pooled(self.repeats), self.known)

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """`at_thresholds`, for round ones that suit these risks and for the one in use."""
        low, high = self._deciding_range
        wanted = _ROUND_THRESHOLDS[(low < _ROUND_THRESHOLDS) & (high >= _ROUND_THRESHOLDS)]
        distance = np.abs(np.log(wanted / self.known.risk))
        nearest = wanted[np.argsort(distance, kind="stable")[:_MOST_THRESHOLDS]].tolist()
        if self.threshold_in_use is not None and 0 < self.threshold_in_use < 1:
            nearest.append(self.threshold_in_use)
        return self.at_thresholds(sorted(set(nearest)))

    def at_thresholds(self, thresholds: Sequence[float]) -> pd.DataFrame:
        """The share `flagged`, sensitivity, specificity, predictive values and net benefit.

        A row is flagged if its risk reaches the threshold. A threshold with under ten rows on one
        side is left out.
        """
        require(
            all(0 < each < 1 for each in thresholds),
            f"Thresholds are risks between 0 and 1, such as 0.2, and not {list(thresholds)}.",
        )
        rows = {
            each: estimates(partial(self._at_threshold, each), self.repeats)
            for each in thresholds
            if min(np.sum(self.risk >= each), np.sum(self.risk < each)) >= FEWEST_ROWS_A_SIDE
        }
        index = pd.Index(list(rows), float, name="threshold")
        return pd.DataFrame(list(rows.values()), index, list(AT_A_THRESHOLD))

    def _at_threshold(self, threshold: float, predicted: OutOfFold) -> dict[str, Statistic]:
        outcome = predicted.outcome
        is_flagged = self.question.risk(predicted.linear_predictor) >= threshold
        # Each side is judged by itself, since one may have been followed for longer.
        events = np.zeros(len(outcome))
        for side in (is_flagged, ~is_flagged):
            if side.any():
                events[side] = self.question.known(outcome.take(side)).pseudo_values
        flagged = outcome.weight * is_flagged
        cleared = outcome.weight - flagged
        return {
            "flagged": ratio(flagged, outcome.weight, "share"),
            "sensitivity": ratio(flagged * events, outcome.weight * events, "share"),
            "specificity": ratio(cleared * (1 - events), outcome.weight * (1 - events), "share"),
            "ppv": ratio(flagged * events, flagged, "share"),
            "npv": ratio(cleared * (1 - events), cleared, "share"),
            "net_benefit": ratio(flagged * net_benefit(events, threshold), outcome.weight),
        }

    @cached_property
    def _deciding_range(self) -> tuple[float, float]:
        """The risks between which a threshold has enough rows on each side."""
        ascending = np.sort(self.risk)
        rank = max(FEWEST_ROWS_A_SIDE, int(_LEAST_SHARE_A_SIDE * len(ascending)))
        rank = min(rank, len(ascending))
        return float(ascending[rank - 1]), float(ascending[-rank])

    @cached_property
    def decision_curve(self) -> pd.DataFrame:
        """The net benefit of the model, of any rivals, and of treating all or none."""
        _, high = self._deciding_range
        most_points = _MOST_POINTS if len(self.outcome) < _LARGE_FROM else _MOST_POINTS_IF_LARGE
        step = next(each for each in _CURVE_STEPS if high / each <= most_points)
        thresholds = np.round(step * np.arange(1, int(min(high, 1 - step) / step) + 1), 5)
        models = {"the model": self.repeats, **self.rivals}
        lines = {
            name: np.mean([self._net_benefits(each, thresholds) for each in repeats], axis=0)
            for name, repeats in models.items()
        }
        lines["treat all"] = net_benefit(self.known.risk, thresholds)
        lines["treat none"] = np.zeros(len(thresholds))
        curve = pd.DataFrame(lines, pd.Index(thresholds, name="threshold"))
        return with_plot_spec(curve, "decision", event=self.event)

    def _net_benefits(self, predicted: OutOfFold, thresholds: Array) -> Array:
        outcome = predicted.outcome
        risk = self.question.risk(predicted.linear_predictor)
        benefits = np.full(len(thresholds), np.nan)
        for index, threshold in enumerate(thresholds):
            flagged = outcome.take(risk >= threshold)
            if len(flagged) < FEWEST_ROWS_A_SIDE // 2:
                break
            share = flagged.weight.sum() / outcome.weight.sum()
            benefits[index] = share * net_benefit(self.question.known(flagged).risk, threshold)
        return benefits


def net_benefit(risk: Array | float, threshold: Array | float) -> Array:
    """That of treating a row: its risk, less its chance of no event at the threshold's odds.

    >>> float(net_benefit(0.75, 0.5))
    0.5
    """
    return np.asarray(risk - (1 - risk) * threshold / (1 - threshold))


def _calibration_intercept(two: OutOfFold) -> Statistic:
    """What the log odds lack on the whole, with their slope held at 1."""
    n_rows = len(two.outcome)
    fit = logistic_regression(np.ones((n_rows, 1)), two.outcome, two.linear_predictor[:, 0])
    if fit is None:
        return Statistic(np.nan, np.zeros(n_rows))
    return Statistic(float(fit.coefficients[0]), fit.influence[:, 0])
