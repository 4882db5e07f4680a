"""The checks that change what `fit` learns from."""

from collections.abc import Iterable
from dataclasses import replace

from rowkin.checks.giveaways import giveaways
from rowkin.checks.identifiers import identifiers
from rowkin.findings import Finding
from rowkin.problem.posing import Problem
from rowkin.scoring.groups import keep_together


def screen(problem: Problem, seed: int) -> Problem:
    """Leave out identifiers and giveaways, and group the rows that must stay together."""
    found = list(identifiers(problem))
    problem = _leaving_out(problem, found, "an identifier")
    if found and not problem.question.id:
        problem = replace(problem, question=replace(problem.question, id=found[0].columns[0]))
    grouped = _grouped(problem)
    found = list(giveaways(grouped, seed))
    return _grouped(_leaving_out(problem, found, "gives the target away")) if found else grouped


def _leaving_out(problem: Problem, findings: Iterable[Finding], reason: str) -> Problem:
    for finding in findings:
        name = finding.columns[0]
        if name in problem.question.keep:
            action = "It is an input only because it was kept on request."
        else:
            action = f"It is left out; --keep {name!r} restores it."
            problem = problem.without([name], reason)
        problem = problem.noting(replace(finding, message=f"{finding.message} {action}"))
    return problem


def _grouped(problem: Problem) -> Problem:
    given = problem.outcome.group if problem.question.group else None
    group, twins_together = keep_together(problem.frame, given)
    problem = replace(problem, outcome=replace(problem.outcome, group=group))
    if twins_together:
        return problem
    message = (
        "The inputs have few distinct profiles, which new rows will repeat. So the table was "
        f"split by {'group' if problem.question.group else 'row'}, and rows with identical inputs "
        "may fall on both sides."
    )
    return problem.noting(Finding("few_profiles", message))
