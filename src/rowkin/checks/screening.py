"""The checks that `fit` runs by itself. Some of them change what it learns from."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rowkin.checks.defect import Defect, with_cells, with_groups
from rowkin.checks.duplicates import duplicates
from rowkin.checks.entities import repeated_entities, repeated_ids, subject_column
from rowkin.checks.exposures import exposures
from rowkin.checks.extremes import sentinels
from rowkin.checks.identifiers import identifiers
from rowkin.checks.imbalance import imbalance
from rowkin.checks.row_order import opening_run, predicts, row_order
from rowkin.checks.synthetic import synthetic_rows
from rowkin.checks.target_leakage import target_leakage
from rowkin.checks.units import mixed_units
from rowkin.findings import Finding
from rowkin.problem.problem import Problem, read_groups
from rowkin.problem.rates import rates_by_band
from rowkin.scoring.groups import keep_together

_QUICK = (mixed_units, sentinels, duplicates, repeated_entities, row_order, exposures, imbalance)


def screen(problem: Problem, seed: int, jobs: int | None = 1) -> Problem:
    """Leave out identifiers, giveaways and synthetic rows, and group what must stay together."""
    found = [_with_its_order(problem, each) for each in identifiers(problem)]
    ids = [name for name in (problem.spec.id, *(each.columns[0] for each in found)) if name]
    problem = _leaving_out(problem, found, "an identifier")
    problem = replace(problem, spec=replace(problem.spec, id=next(iter(ids), None)))
    repeats = {each.rows: each for name in ids[::-1] for each in repeated_ids(problem, name)}
    problem = _by_subject(problem.noting(*repeats.values()))
    problem = _leaving_out(
        problem, target_leakage(_grouped(problem), seed), "gives the target away"
    )
    for finding in synthetic_rows(problem, jobs):
        is_kept = problem.spec.synthetic == "keep"
        action = (
            "They are kept on request, so the scores are too kind."
            if is_kept
            else "fit leaves them out; --synthetic keep restores them."
        )
        problem = problem.noting(replace(finding, message=f"{finding.message} {action}"))
        problem = problem if is_kept else problem.take(~problem.frame.index.isin(finding.rows))
    problem = _grouped(problem)
    return problem.noting(*(each for check in _QUICK for each in check(problem)))


def _with_its_order(problem: Problem, finding: Finding) -> Finding:
    """Say whether an identifier of numbers predicts the target."""
    column, cells = problem.column(finding.columns[0])
    if not (
        column.is_numeric
        and predicts(problem, order := np.argsort(cells.to_numpy(), kind="stable"))
    ):
        return finding
    run = opening_run(problem, order)
    detail = (
        f": all {run:,} rows up to {cells.iloc[order[run - 1]]:.15g} have an event"
        if run and problem.family.task == "count"
        else ""
    )
    message = f"{finding.message} It also predicts the target{detail}."
    return Defect(
        finding.kind,
        message,
        "high",
        finding.columns,
        view=rates_by_band(problem, column, cells),
        flawed=with_cells(column.name, cells),
    )


def _leaving_out(problem: Problem, findings: Iterable[Finding], reason: str) -> Problem:
    for finding in list(findings):
        name = finding.columns[0]
        if name in problem.spec.keep:
            problem = problem.noting(
                Finding(
                    finding.kind,
                    f"{finding.message} It is an input only because it was kept on request.",
                    finding.severity,
                    finding.columns,
                )
            )
            continue
        finding = replace(
            finding, message=f"{finding.message} It is left out; --keep {name!r} restores it."
        )
        if finding.kind == "reveals_target":
            finding = Defect(**vars(finding), flawed=with_cells(name, problem.frame[name]))
        problem = problem.without([name], reason).noting(finding)
    return problem


def _by_subject(problem: Problem) -> Problem:
    """Where no split was asked for, an id that repeats serves as the group."""
    spec = problem.spec
    if spec.group or spec.time:
        return problem
    repeats = spec.id and not problem.table.cells[spec.id].is_unique
    for name in filter(None, [subject_column(problem), spec.id if repeats else None]):
        group = read_groups(problem.table, name)[
            problem.table.cells.index.get_indexer(problem.frame.index)
        ]
        count = len(np.unique(group))
        if name in spec.keep or count in (len(group), *range(10)):
            continue
        problem = problem.without([name], "the group") if name in problem.frame else problem
        problem = replace(
            problem,
            spec=replace(spec, group=name),
            outcome=replace(problem.outcome, group=group),
        )
        if count > 0.9 * len(group):
            return problem
        message = (
            f"{name!r} names {count:,} subjects in {len(group):,} rows. It is used as --group, so "
            f"scores are for new subjects; --keep {name!r} makes it a plain input."
        )
        return problem.noting(
            Defect("repeated_entities", message, "medium", (name,), flawed=with_groups(None))
        )
    return problem


def _grouped(problem: Problem) -> Problem:
    given = problem.outcome.group if problem.spec.group else None
    group, twins_together = keep_together(problem.frame, given)
    problem = replace(problem, outcome=replace(problem.outcome, group=group))
    if twins_together:
        return problem
    message = (
        "The inputs have few distinct profiles, which new rows will repeat. So the table was "
        f"split by {'group' if problem.spec.group else 'row'}, and rows with identical inputs "
        "may fall on both sides."
    )
    return problem.noting(Finding("few_profiles", message))
