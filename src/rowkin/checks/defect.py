"""A finding with what an audit adds to it: a picture, and a way to measure its harm."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from rowkin.data.frames import with_columns
from rowkin.data.schema import Column, Kind, Schema
from rowkin.findings import Finding
from rowkin.problem.problem import Problem


class Change(Protocol):
    """An edit of a problem. Each is a class and no closure, so that results can be pickled."""

    def __call__(self, problem: Problem, /) -> Problem: ...


@dataclass(frozen=True)
class Defect(Finding):
    """A finding about the data themselves.

    Attributes
    ----------
    view
        The evidence, as a frame that the report draws.
    flawed, mended
        They turn the screened problem into one with the defect, and one without it. Either is None
        where the screened problem already is that.
    """

    view: pd.DataFrame | None = None
    flawed: Change | None = None
    mended: Change | None = None


@dataclass(frozen=True)
class Question(Defect):
    """A defect that only the user can settle. A study stops for it, and an audit reports it."""

    choices: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class WithCells:
    """Put these cells, indexed by row number, in an input column, which may be a new one."""

    name: str
    cells: pd.Series

    def __call__(self, problem: Problem) -> Problem:
        schema = problem.schema
        if self.name not in problem.frame:
            is_category = isinstance(self.cells.dtype, pd.CategoricalDtype)
            kind: Kind = "category" if is_category else "number"
            schema = Schema((*schema.columns, Column(self.name, kind)))
        frame = with_columns(problem.frame, {self.name: self.cells.loc[problem.frame.index]})
        return replace(problem, schema=schema, frame=frame)


@dataclass(frozen=True, eq=False, repr=False)
class WithColumns:
    """Put several columns, indexed by row number, among the inputs."""

    frame: pd.DataFrame

    def __call__(self, problem: Problem) -> Problem:
        for name in self.frame:
            problem = WithCells(name, self.frame[name])(problem)
        return problem


@dataclass(frozen=True)
class WithoutColumn:
    """Leave an input out."""

    name: str

    def __call__(self, problem: Problem) -> Problem:
        return problem.without([self.name])


@dataclass(frozen=True, eq=False, repr=False)
class WithGroups:
    """Keep these groups, indexed by row number, together in every split."""

    groups: pd.Series

    def __call__(self, problem: Problem) -> Problem:
        return problem.with_groups(self.groups.loc[problem.frame.index].to_numpy())


@dataclass(frozen=True)
class WithoutGroups:
    """Let a split part any two rows."""

    def __call__(self, problem: Problem) -> Problem:
        return problem.with_groups(np.arange(len(problem.frame)))


@dataclass(frozen=True, eq=False, repr=False)
class Restored:
    """Go back to the problem as it was before some of its rows were left out."""

    original: Problem

    def __call__(self, problem: Problem) -> Problem:
        return self.original
