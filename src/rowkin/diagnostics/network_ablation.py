"""What a network adds to a study: the same model with parts of the network taken away."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from rowkin.diagnostics.network_shift import RestWeights
from rowkin.models.base import Model
from rowkin.models.catalogue import model_named
from rowkin.network.nodes.context import DEGREE, IN_DEGREE, OUT_DEGREE
from rowkin.network.nodes.side import NodeSide
from rowkin.options.study import BASELINE
from rowkin.problem.problem import Problem
from rowkin.scoring.metrics import loss_saved, score
from rowkin.selection.choice import Comparison
from rowkin.selection.cross_validation import CVPredictions, Repeats, predict_tests
from rowkin.selection.plan import CVPlan
from rowkin.stats.intervals import UNKNOWN, Estimate, Scores, estimate

# The learning curve's points, as shares of the training labels, and the fewest worth a fit.
_LABEL_SHARES = (0.1, 0.25, 0.5)
_FEWEST_LABELS = 10
# It serves the controls where no candidate is quick enough.
_QUICKEST_MODEL = "glm"

ATTRIBUTES_ONLY = "attributes only"


@dataclass(frozen=True, kw_only=True)
class NetworkGain:
    """`controls` and `by_share` are all of one `model`, so that only its inputs differ.

    Attributes
    ----------
    saved
        The share of the loss without the network that it saves, on the same held-out nodes.
    unweighted
        Where scores are weighted to stand for the unlabelled nodes, the study's without that.
    is_clumped
        Whether the labelled nodes lie together, as in a snowball sample. The scores then only bound
        those of the unlabelled nodes, by the kinder ends of their intervals.
    homophily, by_chance
        The share of edges between labelled nodes that join one class, and the share that chance
        would give. For numbers it is the correlation across those edges.
    """

    model: str
    controls: Mapping[str, Scores]
    by_share: Mapping[str, Scores]
    saved: Estimate
    unweighted: Scores | None
    is_clumped: bool
    homophily: Estimate
    by_chance: float
    degrees: pd.DataFrame


def network_gain(
    predictions: CVPredictions, comparison: Comparison, rest: RestWeights | None
) -> NetworkGain:
    """With `rest`, the scores are for the unlabelled nodes."""
    problem = predictions.problem
    side = problem.side
    assert isinstance(side, NodeSide)
    name, model = _quick_model(predictions, comparison)
    # A control has fewer columns than could be selected or projected.
    options = replace(predictions.options, select=None, select_by="mi", project=None)

    def tested(label: str, variant: Problem, plan: CVPlan = predictions.plan) -> Repeats:
        return predict_tests(variant, options, plan, {name: model}, stage=f"Control: {label}")[name]

    scored = rest.score if rest else partial(score, problem.task)
    votes = [column for columns in side.private_columns.values() for column in columns]
    full = replace(problem.without(votes), side=side.without_votes())
    by_control = {"majority": comparison.by_model[BASELINE]}
    for label, variant in _ablations(full, side.without_votes()).items():
        by_control[label] = tested(label, variant)
    is_tested_already = (
        predictions.candidates.own.get(name) is model and options == predictions.options
    )
    by_control["full"] = comparison.by_model[name] if is_tested_already else tested("full", full)
    controls = {label: scored(each) for label, each in by_control.items()}
    compared = [by_control["full"], by_control.get(ATTRIBUTES_ONLY, by_control["majority"])]

    by_share = _learning_curve(
        predictions,
        len(side.context.graph),
        lambda label, plan: scored(tested(label, full, plan)),
        controls["full"],
    )
    homophily, by_chance = _homophily(problem, side)
    nodes_by_degree = pd.Series(side.context.graph.degree).value_counts().sort_index()
    return NetworkGain(
        model=name,
        controls=controls,
        by_share=by_share,
        saved=loss_saved(problem.task, *(map(rest.applied, compared) if rest else compared)),
        unweighted=score(problem.task, comparison.procedure) if rest else None,
        is_clumped=bool(side.sampling and side.sampling.is_clumped),
        homophily=homophily,
        by_chance=by_chance,
        degrees=nodes_by_degree.rename_axis("degree").to_frame("nodes"),
    )


def _quick_model(predictions: CVPredictions, comparison: Comparison) -> tuple[str, Model]:
    candidates = predictions.candidates.own
    n_rows = len(predictions.problem.frame)
    quick = [name for name, each in candidates.items() if n_rows <= each.capabilities.quick_up_to]
    if best := comparison.choice.best_of(quick):
        return best, candidates[best]
    return _QUICKEST_MODEL, model_named(_QUICKEST_MODEL)


def _learning_curve(
    predictions: CVPredictions,
    n_nodes: int,
    scored: Callable[[str, CVPlan], Scores],
    with_all_labels: Scores,
) -> dict[str, Scores]:
    """The scores by the share of the nodes whose labels were trained on."""
    tests = predictions.plan.tests_only()
    n_labels = min(len(split.train) for split in tests.splits)
    by_share = {}
    for share in _LABEL_SHARES:
        if (size := round(share * n_labels)) >= _FEWEST_LABELS:
            thinned = tests.thinned(
                size, predictions.problem.outcome.group, predictions.options.seed
            )
            by_share[f"{size / n_nodes:.1%}"] = scored(f"{size:,} labels", thinned)
    return by_share | {f"{n_labels / n_nodes:.1%}": with_all_labels}


def _ablations(full: Problem, side: NodeSide) -> dict[str, Problem]:
    names = set(full.schema.names)
    from_network = {name for name in names if not full.table.find(name)}
    degrees = {DEGREE, IN_DEGREE, OUT_DEGREE}
    ablations = {}
    if names - from_network:
        # The network's columns read text and numbers in ways that a model alone may not, and must
        # earn no credit for that.
        no_edges = side.without_edges()
        of_attributes = set(side.context.layout.columns_of(no_edges.sources))
        ablations[ATTRIBUTES_ONLY] = replace(
            full.without(from_network - of_attributes), side=no_edges
        )
    return ablations | {
        "degree only": replace(full.without(names - degrees), side=None),
        "shuffled neighbour labels": replace(full, side=replace(side, is_shuffled=True)),
    }


def _homophily(problem: Problem, side: NodeSide) -> tuple[Estimate, float]:
    graph = side.context.graph
    value = np.full(len(graph), np.nan)
    value[side.nodes] = problem.outcome.y / problem.outcome.exposure
    first, second, _ = graph.edges()
    is_labelled = ~np.isnan(value[first] + value[second])
    if is_labelled.sum() < 2:
        return UNKNOWN, np.nan
    ends = np.array([value[first[is_labelled]], value[second[is_labelled]]])
    statistic, by_chance = problem.task.homophily(ends)
    # Edges that share a node are not independent.
    return estimate([statistic], [first[is_labelled]]), by_chance
