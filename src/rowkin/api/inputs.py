"""Read and screen a table, and refuse impossible options before any work."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rowkin.checks.screening import screen
from rowkin.data.edges import edges_graph
from rowkin.data.files import read_table
from rowkin.data.nodes import join_nodes
from rowkin.diagnostics.views import Views
from rowkin.errors import DataError, require
from rowkin.options.network import Edges
from rowkin.options.reading import Reading, for_other_files, share_header
from rowkin.options.study import FitOptions, TaskSpec
from rowkin.options.validation import split_options
from rowkin.prepare.encoding import check_preparation
from rowkin.problem.problem import Problem, build_problem
from rowkin.runtime.memory import require_memory
from rowkin.runtime.parallel import single_threaded
from rowkin.runtime.progress import announce


def screened(table: Any, target: str, options: Mapping[str, Any]) -> tuple[Problem, FitOptions]:
    reading, asked, how, linked = split_options(
        {**options, "target": target}, Reading, TaskSpec, FitOptions, Edges
    )
    spec, procedure, edges = TaskSpec(**asked), FitOptions(**how), Edges(**linked)
    announce("Reading and checking the table")
    table = read_table(table, **share_header(reading, edges.edges)[0]).without_empty_rows()
    graph = edges_graph(edges, **for_other_files(reading))
    if graph:
        graph, table, _ = join_nodes(graph, table, spec.id, table.column(target, "--target"))
    rows, columns = table.cells.shape
    require_memory(24 * rows * (columns + 8), f"Checking {rows:,} rows of {columns:,} columns")
    with single_threaded():
        problem = screen(build_problem(table, spec), procedure.seed, procedure.jobs)
        if graph:
            from rowkin.diagnostics.network_ablation import with_network

            announce("Describing the network")
            problem = with_network(problem, procedure, graph)
    return problem, procedure


def set_up(table: Any, target: str, options: Mapping[str, Any]) -> tuple[Problem, FitOptions]:
    problem, procedure = screened(table, target, options)
    table = problem.table
    if not problem.schema.columns:
        reasons = "; ".join(f"{name!r}: {why}" for name, why in list(problem.left_out.items())[:8])
        raise DataError(
            f"No column is left to predict from ({reasons}). Add one, or restore one with --keep."
        )
    bands = {table.column(name, "--bands"): cuts for name, cuts in procedure.bands.items()}
    log = tuple(table.column(name, "--log") for name in procedure.log)
    check_preparation(problem.schema, problem.frame, bands, log)
    is_binary = len(problem.target.classes) == 2
    require(procedure.threshold is None or is_binary, "--threshold needs a target of two classes.")
    require(
        not procedure.oversample or problem.target.classes,
        "--oversample needs a target of classes.",
    )
    inputs = len(problem.schema.columns)
    require(
        (procedure.select or 0) <= inputs,
        f"--select {procedure.select} is more than the {inputs} input columns. Ask for fewer.",
    )
    require(
        (procedure.project or 0) <= (procedure.select or inputs),
        f"--project {procedure.project} is more than the {procedure.select or inputs} columns. Ask "
        "for fewer.",
    )
    by = tuple(table.column(name, "--by") for name in procedure.by)
    if current := problem.spec.current:
        require(
            problem.family.scale == "log",
            "--current needs counts, or amounts under --family tweedie or gamma.",
        )
        Views(problem, [], {}).prices(current)
    return problem, replace(procedure, bands=bands, log=log, by=by)
