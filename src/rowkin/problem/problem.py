"""The labelled rows of a table, typed, with the task and the columns' roles."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.schema import Account, Column, Kind, Schema, TypedTable
from rowkin.data.sources.part import MOST_COLUMNS
from rowkin.errors import DataError
from rowkin.families import Family
from rowkin.findings import Finding, counted
from rowkin.options.task import TaskSpec
from rowkin.outcome import Outcome
from rowkin.prepare.coder_learning import TimeAxis
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.parts.rows import Rows
from rowkin.problem.roles import Roles, resolved, stated_roles
from rowkin.problem.rows import (
    FEWEST_USABLE_ROWS,
    read_groups,
    read_time,
    usable_rows,
    with_unit_weight,
)
from rowkin.records import Array
from rowkin.tasks import Task, infer_task


class SideData(Protocol):
    """Data beside the table, such as a graph, from which some columns are made for each fold."""

    @property
    def private_columns(self) -> Mapping[str, list[str]]:
        """The last columns, in order, by the name of the one model for which they are made."""

    @property
    def has_few_labels(self) -> bool:
        """Whether there are fewer than a regression on its columns would have weights."""

    def for_fold(self, problem: Problem, train: Array) -> Problem:
        """The problem with those columns made from the labels of the `train` rows alone."""


class InParts(Protocol):
    """A table too large to hold, of which a problem has a sample. `LargeTable` describes it."""

    plan: Any
    n_rows: int
    n_labelled: int
    n_unlabelled: int
    n_screened: int
    keeps_twins: bool
    exposure: float

    def encoder(self, *, is_final: bool) -> Encoder:
        """That of all the labelled rows, or else of the training rows."""

    def rows(self, *, is_final: bool) -> Rows: ...

    def close(self) -> None:
        """Give up the parts. The counts stay."""


class RowCounts(NamedTuple):
    labelled: int
    unlabelled: int
    all: int


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The labelled rows of a table, ready to learn from.

    Attributes
    ----------
    spec
        What the user asked. It is never rewritten: what the evidence adds is in `roles`.
    schema, frame
        The inputs, and their typed cells indexed by row number.
    all_columns, accounts
        Every column that was typed, input or not, and how each was read.
    outcome
        Its weights have a mean of 1.
    unlabelled
        The positions in `table` of the rows to predict.
    fenced
        The inputs in which a wild value counts as the nearest ordinary one.
    unnamed_entities
        Each row's entity, by row number, where they were found though no column names them.
    in_parts
        The whole table, if all else here is of a sample.
    """

    table: Table
    spec: TaskSpec
    task: Task
    roles: Roles
    schema: Schema
    frame: pd.DataFrame
    all_columns: Schema
    accounts: Mapping[str, Account]
    outcome: Outcome
    exposure: Column | None
    time: Array | None
    unlabelled: Array
    findings: tuple[Finding, ...]
    side: SideData | None = None
    fenced: frozenset[str] = frozenset()
    unnamed_entities: pd.Series | None = None
    in_parts: InParts | None = None

    @property
    def time_axis(self) -> TimeAxis | None:
        if not self.spec.time or self.time is None:
            return None
        return TimeAxis(self.spec.time, span=float(np.ptp(self.time)))

    @property
    def row_counts(self) -> RowCounts:
        if whole := self.in_parts:
            return RowCounts(whole.n_labelled, whole.n_unlabelled, whole.n_rows)
        return RowCounts(len(self.frame), len(self.unlabelled), len(self.table))

    @property
    def family(self) -> Family:
        return self.task.family

    @property
    def left_out(self) -> dict[str, str]:
        return self.roles.left_out

    def for_fold(self, train: Array) -> Problem:
        return self.side.for_fold(self, train) if self.side else self

    def cells(self, name: str) -> pd.Series:
        """A column of the labelled rows, as it was typed."""
        return self.table.cells[name].loc[self.frame.index]

    def column(self, name: str) -> tuple[Column, pd.Series]:
        """Any column of the labelled rows, typed, whether or not it is an input."""
        if name in self.frame:
            return self.schema[name], self.frame[name]
        schema, typed = Schema.learn(self.table, [name], self.spec.category)
        return schema[name], typed[name].loc[self.frame.index]

    def kind_of(self, name: str) -> Kind:
        """The kind of any column of the table, even one whose values were never read."""
        if name in self.accounts:
            return self.all_columns[name].kind
        return Schema.kind_of(self.table, name)

    def row_numbers(self, rows: Array) -> tuple[int, ...]:
        return tuple(self.frame.index[rows].tolist())

    def groups_of(self, name: str) -> Array:
        """The labelled rows' group numbers, were this column the group."""
        return read_groups(self.table, name)[self.table.cells.index.get_indexer(self.frame.index)]

    def entities(self) -> Array | None:
        """Which rows depend on each other, if any do. Identical inputs alone do not count."""
        if self.unnamed_entities is not None:
            return self.unnamed_entities.loc[self.frame.index].to_numpy()
        return self.groups_of(self.roles.group) if self.roles.group else None

    @cached_property
    def output(self) -> int:
        """The output that charts show: of several classes, the rarest."""
        return int(self.family.null_predictor(self.outcome).argmin())

    @cached_property
    def rates(self) -> Array:
        """Each row's actual value of that output, for a unit of exposure."""
        return self.family.observed(self.outcome)[:, self.output]

    @property
    def unit(self) -> str:
        """What a mean of `rates` is."""
        return self.task.rate_name(self.output, has_exposure=self.exposure is not None)

    def take(self, rows: Array) -> Problem:
        time = None if self.time is None else self.time[rows]
        return replace(
            self, frame=self.frame.iloc[rows], outcome=self.outcome.take(rows), time=time
        )

    def noting(self, *findings: Finding) -> Problem:
        return replace(self, findings=(*self.findings, *findings))

    def with_groups(self, group: Array) -> Problem:
        return replace(self, outcome=replace(self.outcome, group=group))

    def without(self, names: Collection[str]) -> Problem:
        """The same problem with fewer inputs, as for a control."""
        frame = self.frame.drop(columns=[name for name in names if name in self.frame])
        return replace(self, schema=self.schema.without(names), frame=frame)

    def with_roles(self, roles: Roles) -> Problem:
        """The problem under roles that leave out more columns, or that name a group."""
        problem = replace(self.without(roles.left_out), roles=roles)
        if roles.group and roles.group != self.roles.group:
            return problem.with_groups(self.groups_of(roles.group))
        return problem


def build_problem(table: Table, spec: TaskSpec) -> Problem:
    """Type the table under the roles that the user stated, and keep the rows fit to learn from."""
    spec = resolved(table, spec)
    roles = stated_roles(spec, table.row_labels)
    typed = _typed_columns(table, spec, roles)
    task = infer_task(table, spec, typed)
    outcome = read_outcome(table, spec, task, typed.frame)
    outcome = replace(outcome, group=read_groups(table, spec.group))
    time = read_time(typed, spec.time)

    is_usable, findings = usable_rows(table, spec, task.family, outcome, time)
    rows = np.flatnonzero(is_usable)
    if len(rows) < FEWEST_USABLE_ROWS:
        raise DataError(
            f"Only {counted(len(rows), 'usable row has', 'usable rows have')} a value of "
            f"{task.target!r}; at least {FEWEST_USABLE_ROWS} are needed."
        )
    labelled = with_unit_weight(outcome.take(rows))
    findings += task.check_variety(labelled, table.cells.index[rows])

    schema = typed.schema.without(roles.left_out)
    return Problem(
        table=table,
        spec=spec,
        task=task,
        roles=roles,
        schema=schema,
        frame=typed.frame[schema.names].iloc[rows],
        all_columns=typed.schema,
        accounts=typed.accounts,
        outcome=labelled,
        exposure=typed.schema[spec.exposure] if spec.exposure else None,
        time=None if time is None else time[rows],
        unlabelled=np.flatnonzero(np.isnan(outcome.y)),
        findings=(*table.findings, *typed.findings, *findings),
    )


def read_outcome(table: Table, spec: TaskSpec, task: Task, frame: pd.DataFrame) -> Outcome:
    """Of every row, each by itself. The typed `frame` has any weight and exposure."""
    outcome = task.fill_blanks(task.read(table), spec, table.cells.index)
    if spec.weight:
        outcome = replace(outcome, weight=frame[spec.weight].to_numpy())
    if spec.exposure:
        outcome = replace(outcome, exposure=frame[spec.exposure].to_numpy())
    return outcome


def _typed_columns(table: Table, spec: TaskSpec, roles: Roles) -> TypedTable:
    """Every column whose values are needed, at once, so that one message has every question."""
    n_columns = table.cells.shape[1]
    if n_columns > MOST_COLUMNS:
        raise DataError(f"The table has {n_columns:,} columns; the limit is {MOST_COLUMNS:,}.")
    amounts = [name for name in (spec.exposure, spec.weight) if name]
    needed = {spec.target, spec.time, spec.current, *amounts, *spec.sensitive}
    names = [name for name in table.cells if name in needed or name not in roles.left_out]
    kinds: dict[str, Kind] = dict.fromkeys(spec.category, "category")
    kinds.update(dict.fromkeys(amounts, "number"))
    return TypedTable.of(table, names, kinds)
