"""A new baseline hazard for another cohort: a factor for each stretch between two horizons."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs
from scipy.optimize import least_squares

from rowkin.outcome import Outcome
from rowkin.predictors.curves import HazardCurves
from rowkin.predictors.stack import AnyPredictor, Stack
from rowkin.records import Array
from rowkin.tasks.horizon_risk import HorizonRisk

# With fewer events of its own, a stretch shares its neighbour's factor, which is then less noisy.
_FEWEST_EVENTS = 10


def baseline_factors(
    questions: Sequence[HorizonRisk], outcome: Outcome, linear_predictor: Array
) -> Array:
    """One for each piece of follow-up, under which one level suits every horizon."""
    matched = _matched(questions, outcome)
    observed = [each.known(outcome).risk for each in matched]
    ends = np.array(questions[0].piece_ends)
    stretch = np.searchsorted([each.horizon for each in matched[:-1]], ends)

    def factors(parameters: Array) -> Array:
        return np.exp(np.append(0, parameters[1:]))[stretch]

    def excess(parameters: Array) -> Array:
        moved = retimed(linear_predictor, factors(parameters))
        moved[:, 0] += parameters[0]
        expected = [np.average(each.risk(moved), weights=outcome.weight) for each in matched]
        return np.log(np.divide(expected, observed))

    if len(matched) < 2:
        return np.ones(len(ends))
    return factors(least_squares(excess, np.zeros(len(matched))).x)


def _matched(questions: Sequence[HorizonRisk], outcome: Outcome) -> list[HorizonRisk]:
    """By rising horizon, those that the rows reach with enough events since the last."""
    matched = []
    n_earlier = 0
    for question in sorted(questions, key=lambda each: each.horizon):
        known = question.known(outcome)
        n_events = int(known.is_case.sum())
        if known.risk < 1 and n_events - n_earlier >= _FEWEST_EVENTS:
            matched.append(question)
            n_earlier = n_events
    return matched


def retimed(linear_predictor: Array, factors: Array) -> Array:
    """What `with_factors` makes of a predictor's own linear predictor."""
    curve = slice(1, 1 + len(factors))
    steps = factors * np.diff(np.exp(linear_predictor[:, curve]), prepend=0)
    log_curve = np.log(np.cumsum(steps, axis=1))
    moved = linear_predictor.copy()
    # The curve is measured from the horizon of the fit, at which it is zero.
    anchor = np.abs(linear_predictor[0, curve]).argmin()
    moved[:, curve] = log_curve - log_curve[:, [anchor]]
    return moved


def with_factors(predictor: AnyPredictor, factors: Array) -> AnyPredictor:
    """The predictor whose baseline for the cause of interest is multiplied, piece by piece."""
    if isinstance(predictor, Stack):
        parts = tuple(with_factors(part, factors) for part in predictor.parts)
        predictor = structs.replace(predictor, parts=parts)
    curves = predictor.varying_shape
    if not isinstance(curves, HazardCurves):
        return predictor
    timing = structs.replace(curves.timing, baseline=factors * curves.timing.baseline)
    return structs.replace(predictor, varying_shape=structs.replace(curves, timing=timing))
