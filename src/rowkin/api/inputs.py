"""The way of a table into a study: read it, build the problem, and screen it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rowkin.checks.wild_cells import wild_inputs, with_wild_cells_capped
from rowkin.data.files import read_table
from rowkin.data.names import match_name
from rowkin.data.networks.edges import edges_graph
from rowkin.data.networks.graphs import Graph
from rowkin.data.networks.nodes import join_nodes
from rowkin.errors import DataError, require, stop_if_open
from rowkin.models.base import Model
from rowkin.options.network import Edges, table_and_edges
from rowkin.options.public import options_of
from rowkin.options.reading import Reading, for_other_files
from rowkin.options.study import FitOptions
from rowkin.options.task import TaskSpec
from rowkin.prepare.encoding import check_preparation
from rowkin.problem.problem import Problem, build_problem
from rowkin.runtime.memory import require_memory
from rowkin.runtime.parallel import single_threaded
from rowkin.runtime.progress import announce
from rowkin.screening.codes import with_codes_as_levels
from rowkin.screening.screen import open_questions, screen
from rowkin.selection.candidates import Request
from rowkin.spelling import option

# The groups that give a study's keywords their defaults and descriptions.
STUDY_GROUPS = (Reading, TaskSpec, FitOptions, Edges)
STUDY_ALIASES = {"set": "options"}

# Typing and checking hold about three copies of each cell, and a few arrays for each row.
_BYTES_A_CELL = 24
_ARRAYS_A_ROW = 8
_MOST_REASONS_LISTED = 8


@dataclass(frozen=True)
class Setup:
    """A screened problem, with what is asked of it."""

    problem: Problem
    options: FitOptions
    request: Request


def screened(source: Any, target: str, given: Mapping[str, Any]) -> Setup:
    """`given` holds a public function's keywords, of any of the `STUDY_GROUPS`."""
    options = FitOptions(**options_of(FitOptions, given))
    request = Request.of(options)
    spec, findings = request.completing(TaskSpec(target=target, **options_of(TaskSpec, given)))

    announce("Reading and checking the table")
    reading, edges = table_and_edges(given)
    table = read_table(source, **reading).without_empty_rows()
    graph = edges_graph(edges, spec.id, **for_other_files(reading))
    if graph:
        graph, table, _ = join_nodes(graph, table, spec.id, table.column(target, option("target")))
    n_rows, n_columns = table.cells.shape
    require_memory(
        _BYTES_A_CELL * n_rows * (n_columns + _ARRAYS_A_ROW),
        f"Checking {n_rows:,} rows of {n_columns:,} columns",
    )
    with single_threaded():
        problem = screen(build_problem(table, spec).noting(*findings), options.seed, options.jobs)
        problem = with_codes_as_levels(problem, partial(_is_treated, options, request))
        if graph:
            problem = _on_graph(problem, graph, request, options)
    return Setup(problem, options, request)


def _is_treated(options: FitOptions, request: Request, name: str) -> bool:
    """Whether the user has said how a number is to be treated."""
    models = [model for model in request.models.values() if isinstance(model, Model)]
    is_prepared = any(match_name(each, [name]) for each in (*options.bands, *options.log))
    return is_prepared or any(model.constrains(name) for model in models)


def _on_graph(problem: Problem, graph: Graph, request: Request, options: FitOptions) -> Problem:
    from rowkin.network.nodes.side import with_network

    announce("Describing the network")
    voters: Mapping[str, Any] = request.on_graph(problem.task, options)
    iterations = {name: model.iteration for name, model in voters.items()}
    return with_network(problem, graph, iterations, options.seed)


def set_up(source: Any, target: str, given: Mapping[str, Any]) -> Setup:
    """Screen a table that is to be modelled, and refuse options that it cannot meet."""
    setup = screened(source, target, given)
    problem = setup.problem
    stop_if_open(open_questions(problem))
    if not problem.schema.columns:
        left_out = list(problem.left_out.items())[:_MOST_REASONS_LISTED]
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in left_out)
        raise DataError(
            f"No column is left to predict from ({reasons}). Add one, or restore one with "
            f"{option('keep')}."
        )
    options = _resolved(problem, setup.options)
    check_preparation(problem.schema, problem.frame, options.bands, options.log)
    _check_against_problem(problem, options)
    problem = _with_fences(problem, options, setup.request)
    return replace(setup, problem=problem, options=options)


def _with_fences(problem: Problem, options: FitOptions, request: Request) -> Problem:
    """Cap wild cells, but in no column whose treatment the user has stated."""
    problem = with_wild_cells_capped(problem)
    fenced = fenced_inputs(problem, options, request)
    return replace(problem, fenced=frozenset(fenced)).noting(*wild_inputs(problem, fenced))


def fenced_inputs(problem: Problem, options: FitOptions, request: Request) -> list[str]:
    return [
        name
        for name in problem.schema.names
        if name in problem.fenced
        # The other columns are made from a graph, where a hub is no slip.
        and name in problem.accounts
        and not _is_treated(options, request, name)
    ]


def _resolved(problem: Problem, options: FitOptions) -> FitOptions:
    """Spell every column as the table does."""
    column = problem.table.column
    return replace(
        options,
        bands={column(name, option("bands")): cuts for name, cuts in options.bands.items()},
        log=tuple(column(name, option("log")) for name in options.log),
        by=tuple(column(name, option("by")) for name in options.by),
    )


def _check_against_problem(problem: Problem, options: FitOptions) -> None:
    if options.threshold is not None:
        problem.task.require_option("threshold")
    if options.oversample:
        problem.task.require_option("oversample")
    n_columns = len(problem.schema.columns)
    for name in ("select", "project"):
        if count := getattr(options, name):
            require(
                count <= n_columns,
                f"{option(name, count)} is more than the {n_columns} input columns. Ask for fewer.",
            )
            n_columns = count
