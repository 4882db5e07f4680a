"""A problem whose rows are the nodes of a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from rowkin.data.graphs import Graph
from rowkin.data.schema import Column, Schema
from rowkin.errors import listing, require
from rowkin.findings import Finding
from rowkin.network.attributes import Attributes
from rowkin.network.nodes.context import Context
from rowkin.network.nodes.layout import Layout
from rowkin.options.network import Iteration
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.spelling import model_option

# Each attribute that is pooled over neighbours adds columns, which need labels to sort out.
_LABELS_A_POOLED_ATTRIBUTE = 20
_POOLED_ATTRIBUTES = (4, 24)
# Labels are sparse where a node has, on average, fewer labelled neighbours than this.
_SPARSE_BELOW = 0.3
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
    is_shuffled
        Whether the training labels are shuffled among their nodes, as a control.
    """

    context: Context
    nodes: Array
    voters: tuple[str, ...] = ()
    is_shuffled: bool = False

    @property
    def private_columns(self) -> dict[str, list[str]]:
        return dict(zip(self.voters, self.context.layout.vote_columns, strict=True))

    def without_votes(self) -> NodeSide:
        layout = structs.replace(self.context.layout, iterations=())
        return replace(self, context=replace(self.context, layout=layout), voters=())

    def for_fold(self, problem: Problem, train: Array) -> Problem:
        labelled = generator(0).permutation(train) if self.is_shuffled else train
        table, converged = self.context.label_columns(
            self.nodes[train], problem.outcome.take(labelled)
        )
        columns = {name: values.to_numpy(float)[self.nodes] for name, values in table.items()}
        problem = replace(problem, frame=problem.frame.assign(**columns))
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


@dataclass(frozen=True)
class UnsettledVote(Finding):
    voter: str = ""


def with_network(
    problem: Problem, graph: Graph, iterations: Mapping[str, Iteration], seed: int
) -> Problem:
    """Add the network's columns. Every row of the table is a node, labelled or not."""
    table = problem.table
    n_labelled = len(problem.frame)
    every_row = problem.schema.apply(table)
    nodes = graph.locate(table.cells[problem.roles.id])
    attributes = Attributes.learn(problem.schema, every_row)
    layout = Layout(
        task=problem.task,
        attributes=attributes,
        pooled=int(np.clip(n_labelled // _LABELS_A_POOLED_ATTRIBUTE, *_POOLED_ATTRIBUTES)),
        iterations=tuple(iterations.values()),
        seed=seed,
        is_sparse=bool(n_labelled * graph.degree.mean() < _SPARSE_BELOW * len(graph)),
    )
    context = Context.learn(layout, graph, attributes.of(every_row, nodes, len(graph)), n_labelled)
    labelled_nodes = nodes[table.cells.index.get_indexer(problem.frame.index)]

    votes = [name for columns in layout.vote_columns for name in columns]
    added = [*context.fixed_columns, *layout.label_columns, *votes]
    clashes = [name for name in added if table.find(name)]
    require(
        not clashes,
        f"The network adds columns named {listing(clashes)}, which the table has too. Rename them.",
    )
    fixed = context.fixed_columns.iloc[labelled_nodes].astype(float).set_axis(problem.frame.index)
    findings = [each for each in problem.findings if each.kind not in _FINDINGS_OF_TWINS]
    problem = replace(
        problem,
        schema=Schema((*problem.schema.columns, *(Column(name, "number") for name in added))),
        frame=problem.frame.join(fixed),
        side=NodeSide(context, labelled_nodes, voters=tuple(iterations)),
        findings=(*findings, *graph.findings),
    )
    every_node = np.arange(n_labelled)
    if not problem.roles.group:
        problem = problem.with_groups(every_node)
    return problem.for_fold(every_node)
