"""The way of a table of any size into a study or an audit. A large one is never held whole."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from rowkin.api.inputs import Setup, fenced_inputs, screened, set_up
from rowkin.data.files import Table
from rowkin.findings import IN_PARTS, Finding, counted
from rowkin.options.network import table_and_edges
from rowkin.options.public import options_of
from rowkin.options.study import FitOptions
from rowkin.options.task import TaskSpec
from rowkin.problem.problem import Problem
from rowkin.runtime.progress import announce
from rowkin.selection.candidates import Request
from rowkin.selection.cross_validation import CVPredictions
from rowkin.selection.large.opening import in_parts
from rowkin.selection.large.sizes import (
    Screened,
    obstacle_in_options,
    whole_instead,
    whole_or_large,
)
from rowkin.selection.large.source import FirstLook, LargeSource, first_look
from rowkin.selection.refit import Refit

# Impossible rows and wild cells are judged once every row has been read.
_FOR_A_SAMPLE = {"bad_rows": "drop", "wild_cells": "keep"}


def set_up_at_any_size(source: Any, target: str, given: Mapping[str, Any]) -> Setup:
    """Like `set_up`, but a large table stays in parts, which the caller must close."""
    options = FitOptions(**options_of(FitOptions, given))
    spec = TaskSpec(target=target, **options_of(TaskSpec, given))
    reading, edges = table_and_edges(given)
    # A mistake in the models is refused before the table is read.
    Request.of(options).completing(spec)
    announce("Reading and checking the table")
    large = whole_or_large(source, reading, options.in_parts)
    if not isinstance(large, LargeSource):
        return set_up(large, target, given)
    obstacle = obstacle_in_options(options, spec, has_graph=edges.edges is not None)
    if not obstacle:
        setup, sample = set_up_sample(first_look(large, target), target, given)
        if not (obstacle := sample.obstacle()):
            return _in_parts(large, sample, setup)
    return set_up(whole_instead(large, obstacle, options.in_parts), target, given)


def set_up_sample(look: FirstLook, target: str, given: Mapping[str, Any]) -> tuple[Setup, Screened]:
    """Decide the columns' kinds and roles, by the sample of a first look."""
    setup = set_up(look.sample, target, {**given, **_FOR_A_SAMPLE})
    return setup, Screened(_as_stated(setup.problem, target, given), look)


def _as_stated(sample: Problem, target: str, given: Mapping[str, Any]) -> Problem:
    spec = TaskSpec(target=target, **options_of(TaskSpec, given))
    stated = {name: getattr(spec, name) for name in _FOR_A_SAMPLE}
    return replace(sample, spec=replace(sample.spec, **stated))


def _in_parts(large: LargeSource, sample: Screened, setup: Setup) -> Setup:
    options = setup.options
    fenced = partial(fenced_inputs, options=options, request=setup.request)
    problem = in_parts(large, sample.look, sample.fitting(options.seed), options, fenced)
    message = (
        "The table was fitted in parts, and every row was checked for impossible and wild values. "
        "The columns' kinds and roles, and the other findings, come from "
        f"{rows_used(len(sample.look.sample), sample.look.n_rows)}. Scores are of every test row. "
        "What describes the data, such as a one-way chart, comes from "
        f"{rows_used(len(problem.frame), problem.row_counts.labelled)}."
    )
    return replace(setup, problem=problem.noting(Finding(IN_PARTS, message)))


def rows_used(n_used: int, n_rows: int) -> str:
    """A table may be no larger than a sample of it was to be."""
    return f"a random {n_used:,} rows" if n_used < n_rows else f"all {n_rows:,} rows"


def screened_at_any_size(source: Any, target: str, given: Mapping[str, Any]) -> tuple[Setup, int]:
    """Like `screened`, with the number of rows. Of a large table, the problem is of a sample."""
    reading, edges = table_and_edges(given)
    announce("Reading and checking the table")
    large = whole_or_large(source, reading, None if edges.edges is None else False)
    if not isinstance(large, LargeSource):
        setup = screened(large, target, given)
        return setup, len(setup.problem.table)
    look = first_look(large, target)
    first = screened(look.sample, target, {**given, **_FOR_A_SAMPLE})
    stated = _as_stated(first.problem, target, given)
    every_row = Screened(stated, look).auditing(first.options.seed)
    every_row.run(large, look, dealer=None)
    setup = screened(every_row.kept_rows()[0], target, given)
    message = (
        f"All {look.n_rows:,} rows were checked for cells that cannot be read and for impossible "
        f"values. The other findings, their counts and the profile come from a random "
        f"{len(setup.problem.table):,} rows, in which a row has its copies or its group beside it."
    )
    findings = (*every_row.findings(setup.problem), Finding(IN_PARTS, message))
    return replace(setup, problem=replace(setup.problem, findings=findings)), look.n_rows


def table_or_sample(source: Any, reading: Mapping[str, Any]) -> tuple[Table, list[Finding]]:
    """A further table, or a sample of it with a finding that says so."""
    large = whole_or_large(source, reading, None)
    if not isinstance(large, LargeSource):
        return large.without_empty_rows(), []
    sample, n_rows = first_look(large, None)
    message = f"The later table is judged by a random {len(sample):,} of its {n_rows:,} rows."
    return sample, [Finding(IN_PARTS, message)]


def sampling_findings(predictions: CVPredictions, refitted: Refit) -> list[Finding]:
    """Of a table in parts: the models that learned from a sample, and any rows left unpredicted."""
    problem = predictions.problem
    whole = problem.in_parts
    if whole is None:
        return []
    findings = []
    for name in predictions.candidates.models:
        result = refitted.results.get(name)
        n_rows = result.n_sampled if result else len(predictions.plan.splits[0].train)
        if n_rows:
            findings.append(sampled_model(name, n_rows, whole.n_labelled))
    if whole.n_unlabelled > len(problem.unlabelled):
        message = (
            f"The target is empty in {counted(whole.n_unlabelled, 'row')}, too many to hold. To "
            "have them predicted, give the model and the table to predict."
        )
        findings.append(Finding("not_predicted", message, "medium"))
    return findings


def sampled_model(name: str, n_rows: int, n_labelled: int) -> Finding:
    message = (
        f"{name} learned from a random {n_rows:,} of the {n_labelled:,} labelled rows, since it "
        "needs its rows in memory."
    )
    return Finding("sampled_model", message, "medium")
