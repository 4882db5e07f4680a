"""Widen the profiles' intervals for what a profile cannot see."""

from collections.abc import Mapping
from dataclasses import replace

from rowkin.dynamics.opinions.settling import CLEAR_LEAD, Settled
from rowkin.dynamics.optimiser import Optimiser
from rowkin.dynamics.profiles import estimate_within
from rowkin.dynamics.results import ParameterEstimate


def widened(
    estimates: Mapping[str, ParameterEstimate], problem: Optimiser, settled: Settled
) -> dict[str, ParameterEstimate]:
    """Each interval also takes in any other kind of log that fits about as well."""
    close = [rival.optimum for rival in settled.rivals.values() if rival.deficit < CLEAR_LEAD]
    wider = dict(estimates)
    for name in estimates.keys() - problem.fixed.keys():
        estimate = estimates[name]
        shifts = [0.0, *(float(rival.values[name]) - estimate.value for rival in close)]
        ends = [estimate.low + min(shifts), estimate.high + max(shifts)]
        parameter = replace(problem.model.parameters[name], resolution=0.0)
        wider[name] = estimate_within(parameter, estimate.value, ends)
    return wider
