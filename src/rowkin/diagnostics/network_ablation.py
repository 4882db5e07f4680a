"""A problem whose rows are the nodes of a network, and what the network adds to it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.data.graphs import Graph
from rowkin.data.schema import Column, Schema
from rowkin.diagnostics.stability import held_out, thinned
from rowkin.errors import listing, require
from rowkin.findings import Finding
from rowkin.models.catalogue import model_named, with_options
from rowkin.network.attributes import Attributes
from rowkin.network.context import DEGREE, Context
from rowkin.network.layout import Layout
from rowkin.options.study import FitOptions
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.scoring.metrics import Scores, score
from rowkin.selection.candidates import asked_models
from rowkin.selection.choice import Choice, CVPredictions
from rowkin.stats.intervals import Estimate, estimate, ratio

_SHARES = (0.1, 0.25, 0.5)


@dataclass(frozen=True)
class NodeSide:
    """Remakes a fold's label columns. `nodes` gives each labelled row's node."""

    context: Context
    nodes: Array
    shuffled: bool = False

    @property
    def private(self) -> list[str]:
        return self.context.layout.votes

    def for_fold(self, problem: Problem, train: Array) -> Problem:
        outcome = problem.outcome.take(generator(0).permutation(train) if self.shuffled else train)
        table, converged = self.context.label_columns(self.nodes[train], outcome)
        frame = problem.frame.assign(
            **{name: each.to_numpy(float)[self.nodes] for name, each in table.items()}
        )
        if converged:
            return replace(problem, frame=frame)
        message = (
            "The labels of collective were still changing at its last round. Raise "
            "collective.rounds, or use random updates."
        )
        return replace(problem, frame=frame).noting(Finding("not_converged", message, "medium"))


def with_network(problem: Problem, procedure: FitOptions, graph: Graph) -> Problem:
    """Add the network's columns. Every row of the table is a node, labelled or not."""
    table, spec, asked = problem.table, problem.spec, asked_models(procedure)
    model: Any = with_options(
        model_named("collective"), "collective", procedure.options.get("collective", {})
    )
    votes = (
        bool(problem.target.classes)
        and procedure.is_plain
        and (procedure.models is None or "collective" in asked)
    )
    everyone, nodes = problem.schema.apply(table), graph.locate(table.cells[spec.id])
    attributes = Attributes.learn(problem.schema, everyone)
    layout = Layout(
        problem.target,
        attributes,
        int(np.clip(len(problem.frame) // 20, 4, 24)),
        model.iteration if votes else None,
        procedure.seed,
        is_sparse=len(problem.frame) * graph.degree.mean() < 0.3 * len(graph),
    )
    context = Context.learn(
        layout, graph, attributes.of(everyone, nodes, len(graph)), len(problem.frame)
    )
    side = NodeSide(context, nodes[table.cells.index.get_indexer(problem.frame.index)])
    added = [*context.fixed_columns, *layout.label_columns, *layout.votes]
    clashes = [name for name in added if table.find(name)]
    require(
        not clashes,
        f"The network adds columns named {listing(clashes)}, which the table has too. Rename them.",
    )
    frame = problem.frame.join(
        context.fixed_columns.iloc[side.nodes].astype(float).set_axis(problem.frame.index)
    )
    # Nodes with the same attributes are still different nodes.
    group = problem.outcome.group if spec.group else np.arange(len(frame))
    findings = [
        each
        for each in problem.findings
        if each.kind not in ("few_profiles", "duplicate_rows", "conflicting_duplicates")
    ]
    problem = replace(
        problem,
        schema=Schema((*problem.schema.columns, *(Column(name, "number") for name in added))),
        frame=frame,
        outcome=replace(problem.outcome, group=group),
        side=side,
        findings=(*findings, *graph.findings),
    )
    return problem.for_fold(np.arange(len(frame)))


@dataclass(frozen=True)
class NetworkGain:
    """`controls` and `by_share` are all of one `model`, so that only its inputs differ.

    `homophily` is the share of edges between labelled nodes that join one class, beside the
    share that `by_chance` would; for numbers it is the correlation across those edges.
    """

    model: str
    controls: Mapping[str, Scores]
    by_share: Mapping[str, Scores]
    homophily: Estimate
    by_chance: float
    degrees: pd.DataFrame


def network_gain(
    contest: CVPredictions, procedure: FitOptions, choice: Choice, scores: Mapping[str, Scores]
) -> NetworkGain:
    problem, side = contest.problem, contest.problem.side
    assert isinstance(side, NodeSide)
    quick = [
        name
        for name in ("glm", "bayes", *["forest", "boosted"] * (len(problem.frame) < 50_000))
        if name in contest.candidates.models
    ]
    name = min(quick, key=choice.losses.__getitem__, default="glm")
    model = {name: contest.candidates.models.get(name) or model_named(name)}
    plain = replace(procedure, select=None, project=None)
    own = [each for each in problem.schema.names if problem.table.find(each)]
    full = replace(
        problem.without(side.private, ""),
        side=replace(
            side,
            context=replace(
                side.context, layout=structs.replace(side.context.layout, iteration=None)
            ),
        ),
    )

    def scored(label: str, variant: Problem, plan: Any = contest.plan) -> Scores:
        return score(
            problem.family, held_out(variant, plain, plan, model, f"Control: {label}")[name]
        )

    variants = {
        "attributes only": replace(
            problem.without(set(problem.schema.names) - set(own), ""), side=None
        ),
        "degree only": replace(
            problem.without(set(problem.schema.names) - {DEGREE}, ""), side=None
        ),
        "shuffled neighbour labels": replace(full, side=replace(full.side, shuffled=True)),  # type: ignore[type-var]
    }
    controls = {"majority": scores["baseline"]} | {
        label: scored(label, each) for label, each in variants.items() if each.schema.columns
    }
    controls["full"] = (
        scores[name] if name in scores and procedure == plain else scored("full", full)
    )
    plan, graph = contest.plan.tests_only(), side.context.graph
    most = min(len(split.train) for split in plan.splits)
    sizes = [size for share in _SHARES if (size := round(share * most)) >= 10]
    by_share = {
        f"{size / len(graph):.1%}": scored(
            f"{size:,} labels", full, thinned(plan, size, problem, procedure.seed)
        )
        for size in sizes
    }
    degrees = (
        pd.Series(graph.degree).value_counts().sort_index().rename_axis("degree").to_frame("nodes")
    )
    return NetworkGain(
        name,
        controls,
        by_share | {f"{most / len(graph):.1%}": controls["full"]},
        *_homophily(problem, side),
        degrees,
    )


def _homophily(problem: Problem, side: NodeSide) -> tuple[Estimate, float]:
    graph = side.context.graph
    value = np.full(len(graph), np.nan)
    value[side.nodes] = problem.outcome.y if problem.target.classes else problem.rates
    first, second, _ = graph.edges()
    both = ~np.isnan(value[first] + value[second])
    if both.sum() < 2:
        return Estimate(np.nan, np.nan, np.nan), np.nan
    ends, groups = np.array([value[first[both]], value[second[both]]]), [first[both]]
    if problem.target.classes:
        shares = np.bincount(ends.ravel().astype(np.intp)) / ends.size
        return estimate(
            [ratio(1.0 * (ends[0] == ends[1]), np.ones(both.sum()), "share")], groups
        ), float(shares @ shares)
    ends -= ends.mean()
    return estimate([ratio(ends[0] * ends[1], np.mean(ends**2, 0))], groups), 0.0
