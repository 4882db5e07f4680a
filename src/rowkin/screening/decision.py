"""Decide, once, which columns are inputs, which names the rows and which groups them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from rowkin.checks.defect import Defect, WithCells, WithoutGroups
from rowkin.checks.entities import repeated_ids, subject_column
from rowkin.checks.identifiers import identifiers
from rowkin.checks.row_order import with_order_evidence
from rowkin.checks.target_leakage import target_leakage
from rowkin.findings import Finding
from rowkin.problem.problem import Problem
from rowkin.problem.roles import Roles
from rowkin.scoring.groups import keep_together
from rowkin.spelling import option

# Fewer groups could not fill five folds twice over.
_FEWEST_SUBJECTS = 10
# Where nearly every row is a subject of its own, grouping changes too little to mention.
_MENTIONED_UP_TO = 0.9


@dataclass(frozen=True)
class Decision:
    """The roles, and the findings that explain them."""

    roles: Roles
    findings: tuple[Finding, ...] = ()

    def noting(self, *findings: Finding) -> "Decision":
        return replace(self, findings=(*self.findings, *findings))


def decide_roles(problem: Problem, seed: int) -> Decision:
    """Add what the evidence shows to the roles that the user stated.

    Each check sees the columns that are still inputs after the ones before it: an identifier would
    make every row distinct, and a subject's id would seem to give its own target away.
    """
    decision = _on_identifiers(problem, Decision(problem.roles))
    decision = _on_subjects(problem.with_roles(decision.roles), decision)
    return _on_leaks(problem.with_roles(decision.roles), decision, seed)


def with_twins_together(problem: Problem) -> tuple[Problem, bool]:
    """Join rows of identical inputs to the groups, unless profiles are few. Says if it did."""
    given = problem.outcome.group if problem.roles.group else None
    group, are_together = keep_together(problem.frame, given)
    return problem.with_groups(group), are_together


def _on_identifiers(problem: Problem, decision: Decision) -> Decision:
    """Identifiers are no inputs, and the first names the rows unless the user chose another."""
    found = [with_order_evidence(problem, finding) for finding in identifiers(problem)]
    decision = _leaving_out(problem, decision, found, "an identifier")
    ids = [finding.columns[0] for finding in found]
    if problem.spec.id:
        ids.insert(0, problem.spec.id)
    ids += problem.table.row_labels
    if not ids:
        return decision
    roles = replace(decision.roles, id=ids[0])
    rest = problem.with_roles(roles)
    # Two ids that repeat in the same rows make one finding, under the first of them.
    repeats = {each.rows: each for name in reversed(ids) for each in repeated_ids(rest, name)}
    return replace(decision, roles=roles).noting(*repeats.values())


def _on_subjects(problem: Problem, decision: Decision) -> Decision:
    """Where no split was asked for, an id that repeats serves as the group."""
    roles = decision.roles
    if roles.group or problem.spec.time:
        return decision
    candidates = [subject_column(problem)]
    if roles.id and not problem.table.cells[roles.id].is_unique:
        candidates.append(roles.id)
    n_rows = len(problem.frame)
    for name in filter(None, candidates):
        n_subjects = len(np.unique(problem.groups_of(name)))
        if name in problem.spec.keep or not _FEWEST_SUBJECTS <= n_subjects < n_rows:
            continue
        roles = replace(roles.leaving_out([name], "the group"), group=name)
        decision = replace(decision, roles=roles)
        if n_subjects > _MENTIONED_UP_TO * n_rows:
            return decision
        message = (
            f"{name!r} names {n_subjects:,} subjects in {n_rows:,} rows. It is used as "
            f"{option('group')}, so scores are for new subjects; {option('keep', name)} makes it a "
            "plain input."
        )
        return decision.noting(
            Defect("repeated_entities", message, "medium", (name,), flawed=WithoutGroups())
        )
    return decision


def _on_leaks(problem: Problem, decision: Decision, seed: int) -> Decision:
    grouped, _ = with_twins_together(problem)
    found = [
        Defect(**vars(leak), flawed=WithCells(leak.columns[0], problem.frame[leak.columns[0]]))
        for leak in target_leakage(grouped, seed)
    ]
    return _leaving_out(problem, decision, found, "gives the target away")


def _leaving_out(
    problem: Problem, decision: Decision, findings: Iterable[Finding], reason: str
) -> Decision:
    """Leave out each finding's column, unless the user keeps it, and say which was done."""
    for finding in findings:
        name = finding.columns[0]
        if name in problem.spec.keep:
            # The problem still has this defect, so there is no change whose harm to measure.
            message = f"{finding.message} It is an input only because it was kept on request."
            told = Finding(finding.kind, message, finding.severity, finding.columns)
        else:
            message = f"{finding.message} It is left out; {option('keep', name)} restores it."
            told = replace(finding, message=message)
            decision = replace(decision, roles=decision.roles.leaving_out([name], reason))
        decision = decision.noting(told)
    return decision
