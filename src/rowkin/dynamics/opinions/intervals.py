"""Widen the profiles' intervals for what a profile cannot see."""

import math
from collections.abc import Mapping
from dataclasses import replace

from rowkin.dynamics.model import Values
from rowkin.dynamics.opinions.log import OpinionLog
from rowkin.dynamics.opinions.settling import CLEAR_LEAD, Settled
from rowkin.dynamics.optimiser import Optimiser
from rowkin.dynamics.profiles import estimate_within
from rowkin.dynamics.results import ParameterEstimate

_RATES = ("attraction", "repulsion")
# The error of an actor's mean answer. Beyond it, free first opinions use the thresholds to follow
# the noise. The likelihood then has many peaks, and a profile of one bounds nothing.
_MAX_SURVEY_ERROR = 0.035
# Where every meeting is logged, or opinions are seen only in waves, the likelihood is rough.
_ROUGH_THRESHOLD = 0.02
_ROUGH_RATE = 0.007
# Taking meetings in batches makes a rate fall short by about this share.
_BATCHED_RATE = 0.08


def has_blurred_thresholds(log: OpinionLog, values: Values) -> bool:
    """Whether only a survey shows the thresholds, and it places the actors too loosely."""
    if not log.logs_all or log.has_actions or log.survey is None:
        return False
    answers_each = len(log.survey.answers) / len(log.actors)
    return bool(log.survey.error(values) / answers_each**0.5 > _MAX_SURVEY_ERROR)


def widened(
    estimates: Mapping[str, ParameterEstimate], problem: Optimiser, settled: Settled, values: Values
) -> dict[str, ParameterEstimate]:
    """Each interval also takes in any other kind of log that fits about as well."""
    close = [rival.optimum for rival in settled.rivals.values() if rival.deficit < CLEAR_LEAD]
    wider = dict(estimates)
    for name in estimates.keys() - problem.fixed.keys():
        estimate = estimates[name]
        shifts = [0.0, *(float(rival.values[name]) - estimate.value for rival in close)]
        ends = [estimate.low + min(shifts), estimate.high + max(shifts)]
        allowance = _allowance(name, settled.log, values)
        parameter = replace(problem.model.parameters[name], resolution=allowance)
        wider[name] = estimate_within(parameter, estimate.value, ends)
    return wider


def _allowance(name: str, log: OpinionLog, values: Values) -> float:
    """For the bias of this kind of log, on either side."""
    if has_blurred_thresholds(log, values):
        return math.inf
    is_rough = log.logs_all or (log.survey is not None and not log.has_actions)
    if name not in _RATES:
        return _ROUGH_THRESHOLD * is_rough
    return _ROUGH_RATE * is_rough + _BATCHED_RATE * float(values[name]) * log.is_sequential
