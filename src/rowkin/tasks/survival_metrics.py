"""The scores of predicted risks of an event."""

import numpy as np

from rowkin.errors import require
from rowkin.families import Hazards
from rowkin.families.incidence import AtHorizon, EventTimes, UnevenlyCensored, evenly_censored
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
# Weights for censoring change little within an eighth of the events.
_N_PIECES = 8
_AT_A_HORIZON = ("auc", "brier", "calibration_slope")


def event_times(outcome: Outcome) -> EventTimes:
    require(isinstance(outcome, EventTimes), "A time to an event needs its follow-up times.")
    assert isinstance(outcome, EventTimes)
    return outcome


def c_index(outcome: EventTimes, risk: Array, fold: Array) -> Statistic:
    """Harrell's. A row with a competing event never has this one (Wolbers and others, 2009)."""
    # The kernel loads numba, which predicting does not need.
    from rowkin.stats.harrell import harrell

    is_event, weight = outcome.y == 1, outcome.weight
    if isinstance(outcome, UnevenlyCensored) and is_event.any():
        is_event, weight = _in_pieces(outcome)
    return harrell(
        # Rounding must not break a tie.
        risk.astype(np.float32),
        entry=outcome.entered,
        time=np.where(outcome.y > 1, np.inf, outcome.time),
        is_event=is_event,
        weight=weight,
        fold=fold,
    )


def _in_pieces(outcome: UnevenlyCensored) -> tuple[Array, Array]:
    """For each piece of follow-up, its events and the weights that even out the censoring."""
    is_event = outcome.y == 1
    marks = np.quantile(outcome.time[is_event], np.linspace(0, 1, 2 * _N_PIECES + 1))
    piece = np.searchsorted(marks[2:-1:2], outcome.time)
    weights = [evenly_censored(outcome, middle) for middle in marks[1::2]]
    return is_event & (piece == np.arange(_N_PIECES)[:, None]), np.array(weights)


def horizon_statistics(
    family: Hazards, predicted: OutOfFold, horizon: float, cause: int = 1
) -> dict[str, Statistic]:
    """Graf's Brier score and the cumulative AUC, with weights for censoring."""
    known = AtHorizon(event_times(predicted.outcome), horizon, cause)
    if not known.is_reached:
        return dict.fromkeys(_AT_A_HORIZON, Statistic(np.nan, np.zeros(len(predicted.rows))))
    return HorizonRisk(family=family, horizon=horizon, cause=cause).statistics(predicted, known)
