"""The roles as they are being decided, with the findings that explain them."""

from dataclasses import dataclass, replace

import pandas as pd

from rowkin.checks.defect import Question
from rowkin.errors import listing
from rowkin.findings import Finding
from rowkin.problem.problem import Problem
from rowkin.problem.roles import Roles
from rowkin.records import Array
from rowkin.spelling import option


@dataclass(frozen=True)
class Decision:
    """`entities` numbers each row's entity, where no column names them."""

    roles: Roles
    findings: tuple[Finding, ...] = ()
    entities: Array | None = None

    def noting(self, *findings: Finding) -> Decision:
        return replace(self, findings=(*self.findings, *findings))

    def applied_to(self, problem: Problem) -> Problem:
        problem = problem.with_roles(self.roles)
        if self.entities is None:
            return problem
        by_row = pd.Series(self.entities, problem.frame.index)
        return replace(problem.with_groups(self.entities), unnamed_entities=by_row)

    def leaving_out(self, finding: Finding, reason: str, kept: tuple[str, ...]) -> Decision:
        """Leave out a finding's columns, but for those that are `kept`, and say what was done.

        A question's columns are left out too, so that an audit can go on without an answer.
        """
        names = [name for name in finding.columns if name not in kept]
        is_one = len(finding.columns) == 1
        if not names:
            # The problem still has this defect, so there is no change whose harm to measure.
            inputs = "It is an input only because it was" if is_one else "They are inputs, being"
            message = f"{finding.message} {inputs} kept on request."
            return self.noting(Finding(finding.kind, message, finding.severity, finding.columns))
        keep = option("keep", names[0])
        if isinstance(finding, Question):
            action = finding.choices
        elif is_one:
            action = f"It is left out; {keep} restores it."
        elif len(names) == len(finding.columns):
            action = f"They are left out; {keep} restores one that is known in advance."
        else:
            action = f"That leaves out {listing(names)}; {keep} restores one."
        told = replace(finding, message=f"{finding.message} {action}")
        return replace(self, roles=self.roles.leaving_out(names, reason)).noting(told)
