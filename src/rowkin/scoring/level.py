"""Whether predictions are right on the whole: the observed total against the expected one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from rowkin.outcome import OutOfFold
from rowkin.records import Array
from rowkin.stats.intervals import (
    MOST_EVENTS_UNSEEN,
    UNKNOWN,
    Z_95,
    Estimate,
    Range,
    estimate,
    ratio,
)
from rowkin.tasks import Task

# Half the usual 5%, since the luck of the training rows is only estimated, from the later ones.
_SIGNIFICANCE = 0.025


@dataclass(frozen=True, kw_only=True)
class Level:
    """The mean observed and expected rates of one output.

    Attributes
    ----------
    ratio, difference
        Observed over expected, and observed minus expected.
    is_signed
        Whether the target takes both signs, so that the ratio says little.
    is_off
        Whether they differ by more than the luck of this table and of the training rows explains.
    """

    name: str
    observed: float
    expected: float
    ratio: Estimate
    difference: Estimate
    is_signed: bool
    is_off: bool


def levels(task: Task, predicted: OutOfFold, training_exposure: float | None) -> list[Level]:
    """One for each output, the least expected first: of several classes, that is the rarest."""
    outcome = predicted.outcome
    observed = task.family.observed(outcome)
    expected = task.family.inverse_link(predicted.linear_predictor)
    # The model's own level came from a sample too, with a variance in inverse proportion to it.
    relative_variance = 1 + outcome.exposure.sum() / (training_exposure or np.inf)
    bonferroni = -ndtri(_SIGNIFICANCE / 2 / expected.shape[1]) / Z_95
    margin = float(np.sqrt(relative_variance) * bonferroni)
    found = [
        _level(task, predicted, name, (observed[:, output], expected[:, output]), margin)
        for output, name in enumerate(task.output_names)
    ]
    return sorted(found, key=lambda level: level.expected)


def _level(
    task: Task, predicted: OutOfFold, name: str, rates: tuple[Array, Array], margin: float
) -> Level:
    """It is off if its interval, stretched by `margin`, misses the value of no difference."""
    observed, expected = rates
    volume = predicted.outcome.volume
    groups = [predicted.outcome.group]
    mean_expected = float(np.average(expected, weights=volume))
    # A censored row's stand-in may be negative, though no risk is.
    is_signed = not task.family.scale.is_multiplicative and bool(
        observed.min() < 0 or mean_expected <= 0
    )
    difference = estimate([ratio(volume * (observed - expected), volume)], groups)
    if is_signed or observed.any():
        sign = np.sign(mean_expected)
        bounds: Range = "any" if is_signed else "positive"
        totals = ratio(sign * volume * observed, sign * volume * expected, bounds)
        over = estimate([totals], groups)
    elif task.family.has_free_dispersion:
        # With no amount at all, nothing says how large one would be.
        over = Estimate(0.0, 0.0, np.inf)
    else:
        weight = predicted.outcome.weight
        expected_events = volume @ expected * weight.sum() / (weight @ weight)
        over = Estimate(0.0, 0.0, float(MOST_EVENTS_UNSEEN / expected_events))
    is_off = _misses(difference, 0, margin) if is_signed else _ratio_misses(over, margin)
    return Level(
        name=name,
        observed=float(np.average(observed, weights=volume)),
        expected=mean_expected,
        ratio=over if np.isfinite(over.value) else UNKNOWN,
        difference=difference,
        is_signed=is_signed,
        is_off=is_off,
    )


def _ratio_misses(over: Estimate, margin: float) -> bool:
    if not over.low > 0:
        return _misses(over, 1, margin)
    return _misses(Estimate(*np.log([over.value, over.low, over.high])), 0, margin)


def _misses(found: Estimate, neutral: float, margin: float) -> bool:
    nearer_end = found.low if found.value > neutral else found.high
    # A model that is exact leaves only rounding error, with an interval of no width.
    is_rounding = np.isclose(found.value, neutral, rtol=0, atol=1e-9)
    return not is_rounding and bool(
        abs(found.value - neutral) > margin * abs(found.value - nearer_end)
    )
