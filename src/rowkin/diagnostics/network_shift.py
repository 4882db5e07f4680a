"""Scores for the unlabelled nodes, where the labelled ones are unlike them.

Each held-out node is weighted by the odds that a node like it is among the rest. See Sugiyama,
Krauledat and Müller (2007), Covariate shift adaptation by importance weighted cross validation.
"""

from dataclasses import dataclass, replace

import numpy as np

from rowkin.data.frames import with_columns
from rowkin.network.nodes.sampling import closeness, log_odds_of_rest, traits
from rowkin.network.nodes.side import NodeSide
from rowkin.outcome import OutOfFold
from rowkin.persistence.later_tables import read_inputs
from rowkin.persistence.saved import SavedModel
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.selection.choice import Comparison
from rowkin.selection.cross_validation import CVPredictions, Repeats
from rowkin.stats.intervals import Scores, estimate
from rowkin.tasks import Task

# Weights are capped at this quantile, or a handful of nodes would make the whole score.
_CAPPED_FROM = 0.95


@dataclass(frozen=True)
class RestWeights:
    """For each repeat of the cross-validation, a weight for each of its test rows."""

    task: Task
    weights: list[Array]

    def applied(self, repeats: Repeats) -> Repeats:
        return [
            replace(each, outcome=replace(each.outcome, weight=each.outcome.weight * weight))
            for each, weight in zip(repeats, self.weights, strict=True)
        ]

    def score(self, repeats: Repeats) -> Scores:
        """Weights mend only the part of a shift that the held-out rows reach into.

        So the square of what they change is added to a score's variance, for the part they miss.
        """
        by_repeat = []
        for plain, weighted in zip(repeats, self.applied(repeats), strict=True):
            before = self.task.statistics(plain)
            after = self.task.statistics(weighted)
            moves = {name: np.nan_to_num(after[name].value - before[name].value) for name in after}
            by_repeat.append(
                {name: replace(after[name], training_variance=moves[name] ** 2) for name in after}
            )
        groups = [each.outcome.group for each in repeats]
        return {name: estimate([each[name] for each in by_repeat], groups) for name in by_repeat[0]}


def rest_weights(
    predictions: CVPredictions, comparison: Comparison, model: SavedModel
) -> RestWeights | None:
    """None where the labelled nodes are like the rest."""
    problem = predictions.problem
    side = problem.side
    if not (isinstance(side, NodeSide) and side.sampling):
        return None
    sampling = side.sampling
    table = problem.table.take(problem.unlabelled)
    if exposure := problem.spec.exposure:
        # Only rates are compared, and a row to predict need not have a valid exposure.
        table = replace(table, cells=with_columns(table.cells, {exposure: ""}))
    frame = read_inputs(model, table, needs_exposure=False).frame
    linear_predictor = model.linear_predictor(frame, model.chosen, predictions.options.jobs)
    rest = [traits(side.context, sampling.rest), _boldness(problem, linear_predictor)]
    if sampling.is_clumped:
        rest.append(np.sqrt(closeness(side.context.graph, sampling.labelled)[sampling.rest]))

    weights = []
    for repeat, tested in enumerate(comparison.procedure):
        nodes = side.nodes[tested.rows]
        held_out = [traits(side.context, nodes), _boldness(problem, tested.linear_predictor)]
        if sampling.is_clumped:
            held_out.append(np.sqrt(_closeness_when_tested(predictions, side, repeat, tested)))
        weights.append(_odds_of_rest(np.column_stack(held_out), np.column_stack(rest)))
    return RestWeights(problem.task, weights)


def _boldness(problem: Problem, linear_predictor: Array) -> Array:
    """Of several outputs, the highest prediction. Of one, the size of its linear predictor."""
    family = problem.family
    if family.n_outputs == 1:
        return np.abs(linear_predictor[:, 0])
    return np.asarray(family.inverse_link(linear_predictor).max(axis=1))


def _closeness_when_tested(
    predictions: CVPredictions, side: NodeSide, repeat: int, tested: OutOfFold
) -> Array:
    """Each test row's closeness to the labels that its own fit trained on."""
    plan = predictions.plan
    by_row = np.zeros((len(side.nodes), 2))
    for outer in plan.outer_folds:
        if outer.repeat == repeat:
            near = closeness(side.context.graph, side.nodes[plan.splits[outer.test.split].train])
            by_row[outer.test.rows] = near[side.nodes[outer.test.rows]]
    return by_row[tested.rows]


def _odds_of_rest(held_out: Array, rest: Array) -> Array:
    with single_threaded():
        log_odds = log_odds_of_rest(held_out, rest, held_out)
    odds = np.exp(np.minimum(log_odds - np.quantile(log_odds, _CAPPED_FROM), 0))
    return np.asarray(odds / odds.mean())
