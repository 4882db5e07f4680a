"""Fit every candidate on the first split, and go on with those that could still matter."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from rowkin.families import Family
from rowkin.models.stacking import fit_stacking_weights
from rowkin.options.study import FitOptions
from rowkin.outcome import Outcome
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.selection.candidates import Candidates
from rowkin.selection.cross_validation import CVPredictions, cross_validate
from rowkin.selection.plan import CVPlan
from rowkin.stats.intervals import ratio

# The shares of a blend at which a candidate is tried.
_SHARES = (0.15, 0.3, 0.6)
# It stays if its gain, one standard error on the hopeful side, is this share of the loss.
_LEAST_GAIN = 0.003


def race(
    problem: Problem,
    options: FitOptions,
    plan: CVPlan,
    candidates: Candidates,
    *,
    stage: str | None,
    keep: Container[int] = (),
) -> CVPredictions:
    """Cross-validate, but drop each optional candidate that adds nothing on the first split."""
    if not candidates.optional:
        return cross_validate(problem, options, plan, candidates, stage=stage, keep=keep)
    first_only = replace(plan, splits=plan.splits[:1])
    first = cross_validate(problem, options, first_only, candidates, stage=stage, keep=keep)
    with single_threaded():
        survivors = candidates.without(_hopeless(first))
    return cross_validate(problem, options, plan, survivors, stage=stage, keep=keep, begun=first)


def _hopeless(first: CVPredictions) -> list[str]:
    candidates = first.candidates
    family = first.problem.family
    holdouts = first.plan.validation[:1]
    outcome = first.problem.outcome.take(holdouts[0].rows)
    regulars = [name for name in candidates.blended if name not in candidates.optional]
    members = [first.of_rows(name, holdouts) for name in regulars]
    blend = fit_stacking_weights(members, outcome, family).apply(members)
    return [
        name
        for name in candidates.optional
        if hopeful_gain(first.of_rows(name, holdouts), blend, outcome, family) < _LEAST_GAIN
    ]


def hopeful_gain(entrant: Array, blend: Array, outcome: Outcome, family: Family) -> float:
    """The share of a blend's loss that mixing the entrant in might save."""
    losses = outcome.weight * family.loss(outcome, blend)
    gains = []
    for share in _SHARES:
        mixed = outcome.weight * family.loss(outcome, blend + share * (entrant - blend))
        gain = ratio(losses - mixed, np.abs(losses))
        standard_error = np.linalg.norm(np.bincount(outcome.group, gain.influence))
        gains.append(gain.value + standard_error)
    # A blend with no loss left has nothing to gain.
    return float(np.nan_to_num(gains).max())
