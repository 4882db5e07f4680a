"""Rating tables that turn often, and what it would cost to hold them monotone."""

from dataclasses import dataclass, replace
from typing import Any

from rowkin.handover.tariff import Tariff
from rowkin.problem.problem import Problem
from rowkin.scoring.metrics import loss_difference
from rowkin.selection.cross_validation import CVPredictions, Repeats, predict_tests
from rowkin.stats.intervals import Estimate

# Each takes a further fit on every test fold, which is worth it only for tables that will be used:
# a tariff to be filed, or the chosen model.
_MOST_PRICED = 4
_MOST_PRICED_IF_CHOSEN = 1


@dataclass(frozen=True)
class Zigzag:
    """A table that turns often. `cost` is the test loss that holding it to `direction` adds."""

    turns: int
    direction: str
    cost: Estimate | None


def zigzags(
    predictions: CVPredictions,
    model_name: str,
    tariff: Tariff,
    unconstrained: Repeats,
    *,
    is_chosen: bool,
) -> dict[str, Zigzag]:
    """Refit the tariff's model with each of its strongest zigzagging columns held monotone."""
    problem = predictions.problem
    found = tariff.zigzags()
    model: Any = predictions.candidates.own[model_name]
    most = _most_priced(problem, is_chosen=is_chosen)
    priced = list(found)[:most] if model.capabilities.honours_constraints else []
    constrained = {}
    for column in priced:
        _, direction = found[column]
        monotone = {**(model.monotone or {}), column: direction}
        # A monotone column joins no pair, so a forced one could be refused.
        constrained[column] = replace(model, monotone=monotone, forced_pairs=())
    costs = {}
    if constrained:
        stage = "Trying monotone tables"
        tests = predict_tests(
            problem, predictions.options, predictions.plan, constrained, stage=stage
        )
        costs = {
            column: loss_difference(problem.task, repeats, unconstrained)
            for column, repeats in tests.items()
        }
    return {
        column: Zigzag(turns, direction, costs.get(column))
        for column, (turns, direction) in found.items()
    }


def _most_priced(problem: Problem, *, is_chosen: bool) -> int:
    if problem.in_parts:
        # Each would take as long as the tariff itself did.
        return 0
    if "pricing" in problem.task.views:
        return _MOST_PRICED
    return _MOST_PRICED_IF_CHOSEN if is_chosen else 0
