"""From the linear predictor to the columns of `predict`, as each task and family makes them."""

from collections.abc import Callable
from dataclasses import dataclass
from math import lgamma
from typing import Any

import numpy as np

from rowkin.arithmetic.algebra import (
    capped_exp,
    clip,
    either,
    exp,
    join,
    largest,
    less,
    log,
    maximum,
    minimum,
    row_sum,
    sigmoid,
    take,
    total,
    where,
)
from rowkin.arithmetic.features import Continuous
from rowkin.arithmetic.nodes import ArgMax, Inexpressible, Node, as_node
from rowkin.families.amounts import Gaussian
from rowkin.families.base import LogLinkFamily
from rowkin.families.counts import SHAPE_BOUNDS, NegativeBinomial, Poisson, ZeroInflated
from rowkin.families.hazards import Hazards
from rowkin.families.scales import LARGEST_LOG
from rowkin.records import Array
from rowkin.tasks import PredictionRequest, Task
from rowkin.tasks.categorical import Categorical
from rowkin.tasks.class_labels import class_values
from rowkin.tasks.classification import Classification
from rowkin.tasks.count import Count
from rowkin.tasks.ordinal import Ordinal
from rowkin.tasks.survival import Survival

# Stands for none, where a logarithm is taken or a quotient. Its square is still a number.
_TINY = 1e-100


@dataclass(frozen=True)
class Output:
    """One column of `predict`.

    With `labels`, the `value` is an index into them: texts, whole numbers or truths. A row that
    `predict` would refuse, for lack of an exposure, `is_void` and gets an empty cell.
    """

    name: str
    value: Node
    labels: Array | None = None
    is_void: Node | None = None


@dataclass(frozen=True, kw_only=True)
class Question:
    """All that `Task.prediction_columns` is given."""

    linear_predictor: Node
    exposure: Continuous | None
    threshold: float
    request: PredictionRequest

    @property
    def mean(self) -> Node:
        return take(self.linear_predictor, [0])

    @property
    def shape(self) -> Node:
        return take(self.linear_predictor, range(1, self.linear_predictor.width))

    @property
    def amount_exposed(self) -> Node:
        return self.exposure.number if self.exposure else as_node(1)

    @property
    def is_void(self) -> Node | None:
        if not (self.exposure and self.exposure.is_gap):
            return None
        return either(self.exposure.is_gap, less(self.exposure.number, 0))


def describe_outputs(task: Task, question: Question) -> list[Output]:
    # By the method, so that an outside task is described only if it predicts as one of ours does.
    describe = _BY_METHOD.get(type(task).prediction_columns)
    return describe(task, question) if describe else [Output("prediction", _unknown(task))]


def _unknown(task: Task) -> Node:
    return Inexpressible(f"the task {task.name!r} has no description as arithmetic", "")


def _amounts(task: Task, question: Question) -> list[Output]:
    inverse_links: dict[Any, Callable[[Node], Node]] = {
        Gaussian.inverse_link: as_node,
        LogLinkFamily.inverse_link: capped_exp,
    }
    inverse_link = inverse_links.get(type(task.family).inverse_link)
    rate = inverse_link(question.mean) if inverse_link else _unknown(task)
    outputs = [Output("prediction", rate * question.amount_exposed, is_void=question.is_void)]
    return [*outputs, Output("rate", rate)] if question.request.rate else outputs


def _counts(task: Task, question: Question) -> list[Output]:
    outputs = _amounts(task, question)
    if not (most := question.request.counts):
        return outputs
    log_mean = question.mean + log(maximum(question.amount_exposed, _TINY))
    describe = _COUNT_CHANCES[type(task.family)]
    chances, shapes = describe(question, log_mean, np.arange(most))
    columns = {f"p_{count}": take(chances, [count]) for count in range(most)}
    columns[f"p_{most}_or_more"] = maximum(1 - row_sum(chances), 0)
    outputs += [Output(name, each, is_void=question.is_void) for name, each in columns.items()]
    return outputs + shapes


def _log_factorials(counts: Array) -> Array:
    return np.array([lgamma(count + 1) for count in counts])


def _poisson(_: Question, log_mean: Node, counts: Array) -> tuple[Node, list[Output]]:
    # As a product of factors, the mean on no exposure could underflow, which PostgreSQL refuses.
    mean = exp(minimum(log_mean, LARGEST_LOG))
    return exp(log_mean * counts - mean - _log_factorials(counts)), []


def _negative_binomial(
    question: Question, log_mean: Node, counts: Array
) -> tuple[Node, list[Output]]:
    log_alpha = clip(question.shape, *SHAPE_BOUNDS)
    size = exp(-log_alpha)
    log_odds = log_alpha + log_mean
    # For a whole y, the ratio of gamma functions is size (size + 1) ... (size + y - 1).
    log_ways = log(size + counts) @ np.triu(np.ones((len(counts), len(counts))), 1)
    log_total = log(1 + capped_exp(log_odds))
    logs = log_ways - _log_factorials(counts) + log_odds * counts - (size + counts) * log_total
    return exp(logs), []


def _zero_inflated(question: Question, log_mean: Node, counts: Array) -> tuple[Node, list[Output]]:
    inflation = sigmoid(clip(question.shape, *SHAPE_BOUNDS))
    active = 1 - inflation
    if_active, _ = _poisson(question, log_mean - log(active), counts)
    return active * if_active + inflation * (counts == 0), [Output("inflation", inflation)]


def _categories(task: Categorical, question: Question) -> list[Output]:
    by_choice: dict[Any, Callable[[Any, Question], list[Output]]] = {
        Classification.class_choice: _classes,
        Ordinal.class_choice: _grades,
    }
    describe = by_choice.get(type(task).class_choice)
    return describe(task, question) if describe else [Output("prediction", _unknown(task))]


def _classes(task: Classification, question: Question) -> list[Output]:
    log_scores = question.linear_predictor
    if task.is_binary:
        chances = [sigmoid(-log_scores), sigmoid(log_scores)]
        decision = where(less(chances[1], question.threshold), 0, 1)
        return _class_outputs(task.classes, decision, join(chances))
    odds = exp(log_scores - largest(log_scores))
    return _class_outputs(task.classes, ArgMax(log_scores), odds / row_sum(odds))


def _grades(task: Ordinal, question: Question) -> list[Output]:
    at_least = sigmoid(question.mean - question.shape)
    chances = join([1, at_least]) - join([at_least, 0])
    return _class_outputs(task.grades, ArgMax(chances), chances)


def _class_outputs(classes: tuple[str, ...], decision: Node, chances: Node) -> list[Output]:
    each = [Output(f"p_{name}", take(chances, [index])) for index, name in enumerate(classes)]
    return [Output("prediction", decision, class_values(classes)), *each]


def _risks(task: Survival, question: Question) -> list[Output]:
    names = question.request.horizons or task.horizon_names
    pieces, shares = task.family.position(np.array(task.times_asked(names), float))
    hazards = _cumulative_hazards(task.family, question)
    outputs = []
    for own, cause in zip(hazards, task.causes, strict=True):
        prefix = f"risk_{cause}" if len(hazards) > 1 else "risk"
        for name, piece, share in zip(names, pieces, shares, strict=True):
            if len(hazards) > 1:
                risk = _incidence(own, total(hazards), piece, share)
            else:
                risk = 1 - exp(-(take(own, [piece, piece + 1]) @ np.array([1 - share, share])))
            outputs.append(Output(f"{prefix}_{name}", risk))
    return [Output("prediction", outputs[0].value), *outputs]


def _cumulative_hazards(family: Hazards, question: Question) -> list[Node]:
    """Of each cause at each knot, the first included."""
    columns = np.arange(family.n_shape).reshape(family.n_causes, family.n_pieces)
    log_curves = [take(question.shape, own) for own in columns]
    log_curves[0] = log_curves[0] + question.mean
    return [join([0, capped_exp(each)]) for each in log_curves]


def _incidence(own: Node, of_any: Node, piece: int, share: float) -> Node:
    """Of those who reach a piece and leave within it, each cause takes its share of the hazard."""
    starts, ends = range(piece + 1), range(1, piece + 2)
    steps = maximum(take(of_any, ends) - take(of_any, starts), _TINY)
    claim = exp(-take(of_any, starts)) * clip((take(own, ends) - take(own, starts)) / steps, 0, 1)
    passed = np.append(np.ones(piece), share)
    return row_sum(claim * (1 - exp(steps * -passed)))


_COUNT_CHANCES: dict[type, Callable[[Question, Node, Array], tuple[Node, list[Output]]]] = {
    Poisson: _poisson,
    NegativeBinomial: _negative_binomial,
    ZeroInflated: _zero_inflated,
}
_BY_METHOD: dict[Any, Callable[[Any, Question], list[Output]]] = {
    Task.prediction_columns: _amounts,
    Count.prediction_columns: _counts,
    Categorical.prediction_columns: _categories,
    Survival.prediction_columns: _risks,
}
