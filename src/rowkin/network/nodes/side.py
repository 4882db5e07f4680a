"""A problem whose rows are the nodes of a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.data.networks.graphs import Graph
from rowkin.data.schema import Column, Schema
from rowkin.errors import listing, require
from rowkin.findings import Finding
from rowkin.network.attributes import Attributes
from rowkin.network.nodes.context import Context
from rowkin.network.nodes.layout import ATTRIBUTE_SOURCES, Layout, Source
from rowkin.network.nodes.planning import planned_sources
from rowkin.network.nodes.sampling import Sampling, regions
from rowkin.options.network import Iteration
from rowkin.outcome import Outcome
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.spelling import model_option

# Each attribute that is pooled over neighbours adds columns, which need labels to sort out.
_LABELS_A_POOLED_ATTRIBUTE = 20
_POOLED_ATTRIBUTES = (4, 24)
# Labels are sparse where a node has, on average, fewer labelled neighbours than this.
_SPARSE_BELOW = 0.3
# The sources of labels are much alike, so a hundred labels cannot tell their weights apart. From 1
# to 10 did about equally well on random splits of two citation networks.
_VOTE_PRECISION = 3.0
# Nodes with the same attributes are still different nodes.
_FINDINGS_OF_TWINS = (
    "few_profiles",
    "duplicate_rows",
    "conflicting_duplicates",
    "unnamed_entities",
)


@dataclass(frozen=True)
class NodeSide:
    """Remakes a fold's label columns.

    Attributes
    ----------
    nodes
        Each labelled row's node.
    voters
        The name of the model behind each of the layout's iterations.
    sampling
        How the labelled nodes lie among the rest, if they are unlike them.
    only
        The sources of labels, where a control has fewer than the layout.
    is_shuffled
        Whether the training labels are shuffled among their nodes, as a control. The regressions
        on attributes still get the true ones.
    """

    context: Context
    nodes: Array
    voters: tuple[str, ...] = ()
    sampling: Sampling | None = None
    only: tuple[Source, ...] | None = None
    is_shuffled: bool = False

    @property
    def private_columns(self) -> dict[str, list[str]]:
        return dict(zip(self.voters, self.context.layout.vote_columns, strict=False))

    @property
    def has_few_labels(self) -> bool:
        n_outputs = self.context.layout.task.family.n_outputs
        return len(self.nodes) < len(self.sources) * n_outputs**2

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.context.layout.label_sources if self.only is None else self.only

    def without_votes(self) -> NodeSide:
        return replace(self, voters=())

    def without_edges(self) -> NodeSide:
        """With only the columns that would be learned from the attributes if no edge were there."""
        only = tuple(source for source in self.sources if source in ATTRIBUTE_SOURCES)
        return NodeSide(self.context.without_edges(), self.nodes, only=only)

    def for_fold(self, problem: Problem, train: Array) -> Problem:
        table, converged = self._label_columns(train, problem.outcome)
        columns = {name: values.to_numpy(float)[self.nodes] for name, values in table.items()}
        added = pd.DataFrame(columns, index=problem.frame.index)
        kept = problem.frame.drop(columns=list(added), errors="ignore")
        problem = replace(problem, frame=pd.concat([kept, added], axis=1))
        for name, has_converged in zip(self.voters, converged, strict=True):
            if not has_converged:
                random_updates = model_option(name, "updates", value="random")
                message = (
                    f"The labels of {name} were still changing at its last round. Give it more "
                    f"rounds, or say {random_updates}."
                )
                problem = problem.noting(
                    UnsettledVote("not_converged", message, "medium", voter=name)
                )
        return problem

    def _label_columns(self, train: Array, outcome: Outcome) -> tuple[pd.DataFrame, list[bool]]:
        features = self.context.label_features
        labelled = self.nodes[train]
        if self.voters:
            return features.columns(labelled, outcome.take(train))
        if not self.is_shuffled:
            return features.of_sources(self.sources, labelled, outcome.take(train)), []
        true = [source for source in self.sources if source in ATTRIBUTE_SOURCES]
        shuffled = [source for source in self.sources if source not in true]
        parts = [
            features.of_sources(shuffled, labelled, outcome.take(generator(0).permutation(train))),
            features.of_sources(true, labelled, outcome.take(train)),
        ]
        return pd.concat(parts, axis=1), []


@dataclass(frozen=True)
class UnsettledVote(Finding):
    voter: str = ""


def with_network(
    problem: Problem, graph: Graph, iterations: Mapping[str, Iteration], seed: int
) -> Problem:
    """Add the network's columns. Every row of the table is a node, labelled or not."""
    table = problem.table
    nodes = graph.locate(table.cells[problem.roles.id])
    labelled = nodes[table.cells.index.get_indexer(problem.frame.index)]
    context = _learn_context(problem, graph, nodes, labelled, iterations, seed)
    layout = context.layout

    votes = [name for columns in layout.vote_columns for name in columns]
    added = [*context.fixed_columns, *layout.columns_of(layout.sources), *votes]
    clashes = [name for name in added if table.find(name)]
    require(
        not clashes,
        f"The network adds columns named {listing(clashes)}, which the table has too. Rename them.",
    )
    fixed = context.fixed_columns.iloc[labelled].astype(float).set_axis(problem.frame.index)
    findings = [each for each in problem.findings if each.kind not in _FINDINGS_OF_TWINS]
    sampling = Sampling.if_biased(context, labelled, nodes[problem.unlabelled])
    problem = replace(
        problem,
        schema=Schema((*problem.schema.columns, *(Column(name, "number") for name in added))),
        frame=problem.frame.join(fixed),
        side=NodeSide(context, labelled, voters=tuple(iterations), sampling=sampling),
        findings=(*findings, *graph.findings, *_unused_findings(graph)),
    )
    return _with_splitting(problem, graph, sampling, seed).for_fold(np.arange(len(labelled)))


def _learn_context(
    problem: Problem,
    graph: Graph,
    nodes: Array,
    labelled: Array,
    iterations: Mapping[str, Iteration],
    seed: int,
) -> Context:
    n_labelled = len(labelled)
    every_row = problem.schema.apply(problem.table)
    attributes = Attributes.learn(problem.schema, every_row)
    layout = Layout(
        task=problem.task,
        attributes=attributes,
        pooled=int(np.clip(n_labelled // _LABELS_A_POOLED_ATTRIBUTE, *_POOLED_ATTRIBUTES)),
        iterations=tuple(iterations.values()),
        seed=seed,
        is_sparse=bool(n_labelled * graph.degree.mean() < _SPARSE_BELOW * len(graph)),
        vote_precision=_VOTE_PRECISION,
    )
    context = Context.learn(layout, graph, attributes.of(every_row, nodes, len(graph)), n_labelled)
    sources = planned_sources(context, labelled, problem.outcome)
    return replace(context, layout=structs.replace(layout, sources=sources))


def _with_splitting(
    problem: Problem, graph: Graph, sampling: Sampling | None, seed: int
) -> Problem:
    """Each node is held out alone, unless that leaves it closer to labels than the rest are."""
    if not problem.roles.group:
        problem = problem.with_groups(np.arange(len(problem.frame)))
    if sampling is None:
        return problem
    difference = "they differ in degree or attributes"
    remedy = "held-out nodes were weighted to resemble them"
    standing = "Scores are estimates for the others"
    if sampling.is_clumped:
        standing = "Scores only bound those of the others, by the kinder end of each interval"
        difference = "they lie closer together, as in a snowball sample"
        if not problem.roles.group and problem.time is None:
            problem = problem.with_groups(regions(graph, sampling.labelled, seed))
            remedy = f"whole regions of the network were held out, and {remedy}"
    message = (
        f"The labelled nodes are unlike the {len(sampling.rest):,} others: {difference}. "
        f"{standing}: {remedy}. To measure them directly, label a random sample of the others."
    )
    return problem.noting(Finding("biased_labels", message, "medium"))


def _unused_findings(graph: Graph) -> list[Finding]:
    if graph.signs is None:
        return []
    message = "The edges' signs are not used: a negative edge links two nodes like any other."
    return [Finding("signs_unused", message, "medium")]
