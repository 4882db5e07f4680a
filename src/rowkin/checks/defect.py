"""A finding with what an audit adds to it: a picture, and a way to measure its harm."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.data.frames import with_columns
from rowkin.data.schema import Column, Kind, Schema
from rowkin.findings import Finding
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.seeding import generator

Change = Callable[[Problem], Problem]


@dataclass(frozen=True)
class Defect(Finding):
    """`flawed` and `mended` turn the screened problem into one with and without the defect.

    Either may be None, where the screened problem already is that.
    """

    view: pd.DataFrame | None = None
    flawed: Change | None = None
    mended: Change | None = None


def sampled(rows: int, most: int) -> Array:
    """The same rows, in order, every time."""
    return (
        np.sort(generator(0).choice(rows, most, replace=False)) if rows > most else np.arange(rows)
    )


def numbers(problem: Problem) -> dict[str, Array]:
    return {
        column.name: problem.frame[column.name].to_numpy()
        for column in problem.schema.columns
        if column.kind == "number"
    }


def with_cells(name: str, cells: pd.Series) -> Change:
    """Put these cells, indexed by row number, in an input column."""

    def change(problem: Problem) -> Problem:
        kind: Kind = "category" if isinstance(cells.dtype, pd.CategoricalDtype) else "number"
        schema = (
            problem.schema
            if name in problem.frame
            else Schema((*problem.schema.columns, Column(name, kind)))
        )
        return replace(
            problem,
            schema=schema,
            frame=with_columns(problem.frame, {name: cells.loc[problem.frame.index]}),
        )

    return change


def with_groups(groups: pd.Series | None) -> Change:
    """Keep these groups together in every split, or none."""

    def change(problem: Problem) -> Problem:
        group = (
            np.arange(len(problem.frame))
            if groups is None
            else groups.loc[problem.frame.index].to_numpy()
        )
        return replace(problem, outcome=replace(problem.outcome, group=group))

    return change
