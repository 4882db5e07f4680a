"""Decide which column names the rows, and which rows are of one subject."""

from dataclasses import replace

import numpy as np

from rowkin.checks.agreement import RowComparer
from rowkin.checks.defect import Defect, WithoutGroups
from rowkin.checks.entities import (
    possible_entities,
    repeated_columns,
    repeated_ids,
    subject_column,
)
from rowkin.checks.entity_signs import FEWEST_ENTITIES
from rowkin.checks.identifiers import identifiers
from rowkin.checks.row_order import with_order_evidence
from rowkin.checks.unnamed_entities import UnnamedEntities, unnamed_entities
from rowkin.errors import listing
from rowkin.problem.problem import Problem
from rowkin.scoring.groups import keep_together
from rowkin.screening.decision import Decision
from rowkin.spelling import option

_AN_IDENTIFIER = "an identifier"
# Where nearly every row is a subject of its own, grouping changes too little to mention.
_MENTIONED_UP_TO = 0.9
_MOST_LISTED = 4


def on_identifiers(problem: Problem, decision: Decision) -> Decision:
    """Identifiers are no inputs, and the first names the rows unless the user chose another."""
    found = [with_order_evidence(problem, finding) for finding in identifiers(problem)]
    for finding in found:
        decision = decision.leaving_out(finding, _AN_IDENTIFIER, problem.spec.keep)
    ids = _ids(problem, decision)
    return replace(decision, roles=replace(decision.roles, id=ids[0])) if ids else decision


def _ids(problem: Problem, decision: Decision) -> list[str]:
    stated = [problem.spec.id] if problem.spec.id else []
    found = [each.columns[0] for each in decision.findings if each.kind == "identifier"]
    return [*stated, *found, *problem.table.row_labels]


def on_repeated_ids(problem: Problem, decision: Decision) -> Decision:
    """The remedy depends on whether such an id has become the group."""
    # Two ids that repeat in the same rows make one finding, under the group or else the first.
    ids = sorted(_ids(problem, decision), key=lambda name: name != decision.roles.group)
    repeats = {each.rows: each for name in reversed(ids) for each in repeated_ids(problem, name)}
    return decision.noting(*repeats.values())


def on_subjects(problem: Problem, decision: Decision) -> Decision:
    """Where no split was asked for, the rows of one subject make a group."""
    if decision.roles.group:
        return decision
    repeated = repeated_columns(problem, RowComparer.of(problem))
    if not problem.spec.time:
        candidates = [
            subject_column(problem),
            *(column.name for column in repeated if column.names_entities),
            *_repeating_ids(problem),
        ]
        for name in candidates:
            if name and name not in problem.spec.keep:
                return _grouped_by(problem, decision, name)
    return decision.noting(*possible_entities(problem, repeated))


def on_unnamed_subjects(problem: Problem, decision: Decision) -> Decision:
    """Where no column names the subjects, rows that are of one by their likeness make a group."""
    n_groups = np.count_nonzero(np.bincount(problem.outcome.group))
    is_grouped = n_groups <= _MENTIONED_UP_TO * len(problem.frame)
    if is_grouped or problem.spec.group or problem.spec.time:
        return decision
    unnamed = unnamed_entities(RowComparer.of(problem))
    # To keep such a column is to say that new rows will be of the same subjects.
    if unnamed is None or set(unnamed.columns) & set(problem.spec.keep):
        return decision
    return _grouped_by_likeness(decision, unnamed)


def with_twins_together(problem: Problem) -> tuple[Problem, bool]:
    """Join rows of identical inputs to the groups, unless profiles are few. Says if it did."""
    given = problem.outcome.group
    has_groups = problem.roles.group or np.bincount(given).max() > 1
    group, are_together = keep_together(
        problem.frame, given if has_groups else None, target=problem.outcome.y
    )
    return problem.with_groups(group), are_together


def _repeating_ids(problem: Problem) -> list[str]:
    """Ids that are no inputs and that repeat, those of the fewest subjects first."""
    found = [name for name, reason in problem.left_out.items() if reason == _AN_IDENTIFIER]
    counts = {
        name: len(np.unique(problem.groups_of(name)))
        for name in dict.fromkeys([problem.roles.id, *found])
        if name and not problem.table.cells[name].is_unique
    }
    repeating = [name for name in counts if FEWEST_ENTITIES <= counts[name] < len(problem.frame)]
    return sorted(repeating, key=counts.__getitem__)


def _grouped_by(problem: Problem, decision: Decision, name: str) -> Decision:
    roles = replace(decision.roles.leaving_out([name], "the group"), group=name)
    decision = replace(decision, roles=roles)
    n_rows = len(problem.frame)
    n_subjects = len(np.unique(problem.groups_of(name)))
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


def _grouped_by_likeness(decision: Decision, unnamed: UnnamedEntities) -> Decision:
    entity, columns = unnamed
    message = (
        f"The {len(entity):,} rows seem to be of {entity.max() + 1:,} subjects: the rows of each "
        f"agree in {listing(columns, _MOST_LISTED)}, and have like targets. They stay on one side "
        f"of every split, so scores are for new subjects; {option('keep', columns[0])} lets a "
        "split part them."
    )
    finding = Defect("unnamed_entities", message, "medium", tuple(columns), flawed=WithoutGroups())
    return replace(decision, entities=entity).noting(finding)
