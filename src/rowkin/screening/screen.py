"""From the problem as the user stated it, to the one that is learned from."""

from dataclasses import replace

from rowkin.checks.duplicates import duplicates
from rowkin.checks.entities import repeated_entities
from rowkin.checks.exposures import exposures
from rowkin.checks.extremes import sentinels
from rowkin.checks.imbalance import imbalance
from rowkin.checks.row_order import row_order
from rowkin.checks.synthetic import synthetic_rows
from rowkin.checks.units import mixed_units
from rowkin.findings import Finding
from rowkin.problem.problem import Problem
from rowkin.screening.decision import decide_roles, with_twins_together
from rowkin.spelling import option

# These are quick enough for every study, and change nothing.
_ROUTINE_CHECKS = (
    mixed_units,
    sentinels,
    duplicates,
    repeated_entities,
    row_order,
    exposures,
    imbalance,
)


def screen(problem: Problem, seed: int, jobs: int | None = 1) -> Problem:
    """Decide the roles, leave out synthetic rows, and group what must stay together."""
    # The time may well count the rows, or predict the target closely, and is no defect for that.
    decision = decide_roles(problem.without([problem.spec.time] if problem.spec.time else []), seed)
    problem = problem.with_roles(decision.roles).noting(*decision.findings)
    problem = _without_synthetic_rows(problem, jobs)
    problem, are_twins_together = with_twins_together(problem)
    if not are_twins_together:
        problem = problem.noting(_few_profiles(problem))
    return problem.noting(*(finding for check in _ROUTINE_CHECKS for finding in check(problem)))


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
