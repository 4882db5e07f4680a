"""A smooth calibration curve: the event against a spline of its predicted log odds.

References
----------
Van Calster, Nieboer, Vergouwe, De Cock, Pencina and Steyerberg (2016). A calibration hierarchy for
risk models was defined. Journal of Clinical Epidemiology 74.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtrit

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.outcome import OutOfFold
from rowkin.plot_spec import with_plot_spec
from rowkin.prepare.rounding import order_statistics
from rowkin.prepare.splines import FEWEST_KNOTS, place_knots, power_basis
from rowkin.records import Array
from rowkin.stats.intervals import estimate, ratio
from rowkin.stats.ranking import equal_bins
from rowkin.tasks.class_metrics import LogisticFit, logistic_regression
from rowkin.tasks.risk import Known, RiskQuestion

# With fewer events, or fewer others, a spline of five knots follows the noise.
_EVENTS_FOR_FIVE_KNOTS = 300
# The curve stops short of the extremes, where it would rest on single rows.
_SHARE_UNDRAWN = 0.01
_N_POINTS = 101
# Tenths are the custom, and a group of fewer rows has an interval too wide to read.
_MOST_GROUPS = 10
_ROWS_A_GROUP = 30
# Tied risks can leave a far smaller group, whose dot would tell what became of its rows.
_FEWEST_ROWS_OF_A_DOT = 10
_N_BARS = 25
_COLUMNS = ["predicted", "observed", "low", "high"]


def smooth_calibration(question: RiskQuestion, predicted: OutOfFold, known: Known) -> pd.DataFrame:
    """It is empty if the risks hardly vary, or if they separate the events from the rest.

    Its `attrs` hold the `groups` of rising risk, and the `bars` of a histogram.
    """
    two = question.as_two_classes(predicted, known)
    log_odds = two.linear_predictor[:, 0]
    risk = expit(log_odds)
    rank = min(max(FEWEST_ROWS, int(_SHARE_UNDRAWN * len(risk))), len(risk) // 2)
    low, high = order_statistics(np.sort(risk), np.array([rank, len(risk) - 1 - rank]))
    n_scarcer = min(known.is_case.sum(), np.count_nonzero(known.weights) - known.is_case.sum())
    knots = place_knots(log_odds, 5 if n_scarcer >= _EVENTS_FOR_FIVE_KNOTS else FEWEST_KNOTS)
    curve = pd.DataFrame(columns=_COLUMNS, dtype=float)
    if len(knots) >= FEWEST_KNOTS and 0 < low < high < 1:
        design = power_basis(log_odds, knots)
        if fit := logistic_regression(design, two.outcome):
            grid = np.linspace(low, high, _N_POINTS)
            curve = _with_band(grid, power_basis(logit(grid), knots), fit, design, two, known)
    counts, edges = np.histogram(risk, _N_BARS, (low, high))
    return with_plot_spec(
        curve,
        "calibration",
        event=question.event,
        groups=_groups(question, predicted, risk),
        bars={"rows": (counts * (counts >= FEWEST_ROWS)).tolist(), "edges": edges.tolist()},
    )


def _with_band(
    grid: Array, basis: Array, fit: LogisticFit, design: Array, two: OutOfFold, known: Known
) -> pd.DataFrame:
    """The variance is the sandwich's, or the model's where few events make that the larger."""
    group = pd.factorize(two.outcome.group)[0]
    totals = np.array([np.bincount(group, known.influence(each)) for each in fit.influence.T])
    fitted = expit(design @ fit.coefficients)
    score_variance = (design.T * known.weights**2 * fitted * (1 - fitted)) @ design
    by_model = fit.inverse_information @ score_variance @ fit.inverse_information
    variances = [np.sum(basis @ each * basis, axis=1) for each in (totals @ totals.T, by_model)]
    quantile = stdtrit(max(group.max() + 1 - design.shape[1], 1), 0.975)
    margin = quantile * np.sqrt(np.maximum(*variances))
    log_odds = basis @ fit.coefficients
    heights = expit([log_odds, log_odds - margin, log_odds + margin])
    return pd.DataFrame(np.column_stack([grid, *heights]), columns=_COLUMNS)


def _groups(question: RiskQuestion, predicted: OutOfFold, risk: Array) -> dict[str, list[float]]:
    n_groups = int(np.clip(len(risk) // _ROWS_A_GROUP, 2, _MOST_GROUPS))
    bins = equal_bins(risk, np.ones(len(risk)), n_groups)
    rows = []
    for number in np.flatnonzero(np.bincount(bins) >= _FEWEST_ROWS_OF_A_DOT):
        outcome = predicted.outcome.take(bins == number)
        events = outcome.weight * question.known(outcome).pseudo_values
        observed = estimate([ratio(events, outcome.weight, "share")], [outcome.group])
        expected = np.average(risk[bins == number], weights=outcome.weight)
        rows.append((expected, observed.value, observed.low, observed.high))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return {name: table[name].tolist() for name in _COLUMNS}
