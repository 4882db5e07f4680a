"""From the problem as the user stated it, to the one that is learned from."""

from dataclasses import replace

from rowkin.checks.codes import numeric_codes
from rowkin.checks.defect import Question
from rowkin.checks.duplicates import duplicates
from rowkin.checks.exposures import exposures
from rowkin.checks.extremes import sentinels
from rowkin.checks.imbalance import imbalance
from rowkin.checks.row_order import row_order
from rowkin.checks.synthetic import synthetic_rows
from rowkin.checks.units import mixed_units
from rowkin.findings import Finding
from rowkin.problem.problem import Problem
from rowkin.screening.decision import Decision
from rowkin.screening.leaks import on_follow_up, on_leaks
from rowkin.screening.subjects import (
    on_identifiers,
    on_repeated_ids,
    on_subjects,
    on_unnamed_subjects,
    with_twins_together,
)
from rowkin.spelling import option

# These are quick enough for every study, and change nothing.
_ROUTINE_CHECKS = (
    mixed_units,
    sentinels,
    duplicates,
    row_order,
    exposures,
    imbalance,
    numeric_codes,
)


def screen(problem: Problem, seed: int, jobs: int | None = 1) -> Problem:
    """Decide the roles, leave out synthetic rows, and group what must stay together."""
    # The time may well count the rows, or predict the target closely, and is no defect for that.
    timeless = problem.without([problem.spec.time] if problem.spec.time else [])
    decision = _decide_roles(timeless, seed)
    problem = decision.applied_to(problem).noting(*decision.findings)
    problem = _without_synthetic_rows(problem, jobs)
    problem, are_twins_together = with_twins_together(problem)
    if not are_twins_together:
        problem = problem.noting(_few_profiles(problem))
    return problem.noting(*(finding for check in _ROUTINE_CHECKS for finding in check(problem)))


def open_questions(problem: Problem) -> list[str]:
    """What the screening could not settle. Each names the options that do."""
    return [finding.message for finding in problem.findings if isinstance(finding, Question)]


def _decide_roles(problem: Problem, seed: int) -> Decision:
    """Add what the evidence shows to the roles that the user stated.

    Each check sees the columns that are still inputs after the ones before it: an identifier would
    make every row distinct, and a subject's id would seem to give its own target away.
    """
    decision = on_identifiers(problem, Decision(problem.roles))
    decision = on_subjects(decision.applied_to(problem), decision)
    decision = on_repeated_ids(decision.applied_to(problem), decision)
    decision = on_follow_up(decision.applied_to(problem), decision)
    decision = on_leaks(decision.applied_to(problem), decision, seed)
    return on_unnamed_subjects(decision.applied_to(problem), decision)


def _without_synthetic_rows(problem: Problem, jobs: int | None) -> Problem:
    for finding in synthetic_rows(problem, jobs):
        if problem.spec.synthetic == "keep":
            action = "They are kept on request, so the scores are too kind."
        else:
            action = f"fit leaves them out; {option('synthetic', 'keep')} restores them."
            problem = problem.take(~problem.frame.index.isin(finding.rows))
        problem = problem.noting(replace(finding, message=f"{finding.message} {action}"))
    return problem


def _few_profiles(problem: Problem) -> Finding:
    unit = "group" if problem.roles.group else "row"
    return Finding(
        "few_profiles",
        "The inputs have few distinct profiles, which new rows will repeat. So the table was "
        f"split by {unit}, and rows with identical inputs may fall on both sides.",
    )
