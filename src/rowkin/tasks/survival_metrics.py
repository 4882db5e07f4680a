"""The scores of predicted risks of an event."""

import numpy as np

from rowkin.errors import require
from rowkin.families import Hazards
from rowkin.families.incidence import AtHorizon, EventTimes
from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array
from rowkin.stats.intervals import Statistic
from rowkin.tasks.horizon_risk import HorizonRisk
from rowkin.tasks.reports import Metric

METRICS = {
    "c_index": Metric(
        "C-index",
        "Of two rows, the chance that the one whose event came first had the higher risk. 0.5 is "
        "guessing.",
    ),
    "auc": Metric(
        "AUC", "The chance that a row with an event by the first horizon outranks one without."
    ),
    "brier": Metric("Brier score", "The mean squared error of the risks at the first horizon."),
    "calibration_slope": Metric("calibration slope", "1 is right; below 1 is overconfident."),
    "deviance": Metric(
        "deviance", "The mean misfit of a row over its whole follow-up. Lower is better."
    ),
}
_AT_A_HORIZON = ("auc", "brier", "calibration_slope")


def event_times(outcome: Outcome) -> EventTimes:
    require(isinstance(outcome, EventTimes), "A time to an event needs its follow-up times.")
    assert isinstance(outcome, EventTimes)
    return outcome


def c_index(outcome: EventTimes, risk: Array, fold: Array) -> Statistic:
    """Harrell's. A row with a competing event never has this one (Wolbers and others, 2009)."""
    # The kernel loads numba, which predicting does not need.
    from rowkin.stats.harrell import harrell

    return harrell(
        # Rounding must not break a tie.
        risk.astype(np.float32),
        entry=outcome.entered,
        time=np.where(outcome.y > 1, np.inf, outcome.time),
        is_event=outcome.y == 1,
        weight=outcome.weight,
        fold=fold,
    )


def horizon_statistics(
    family: Hazards, predicted: OutOfFold, horizon: float, cause: int = 1
) -> dict[str, Statistic]:
    """Graf's Brier score and the cumulative AUC, with weights for censoring."""
    known = AtHorizon(event_times(predicted.outcome), horizon, cause)
    if not known.is_reached:
        return dict.fromkeys(_AT_A_HORIZON, Statistic(np.nan, np.zeros(len(predicted.rows))))
    return HorizonRisk(family=family, horizon=horizon, cause=cause).statistics(predicted, known)
