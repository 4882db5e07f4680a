"""Give each column its part, and set aside the rows that cannot be learned from."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from rowkin.data.cells import Texts, category_keys
from rowkin.data.files import Table
from rowkin.data.schema import Column, Kind, Schema, TypedTable
from rowkin.errors import DataError, listing, require
from rowkin.families import Family, Outcome, impossible_rows
from rowkin.findings import Finding, counted
from rowkin.options.study import TaskSpec
from rowkin.problem.target import Target, learn_target
from rowkin.records import Array

FEWEST_ROWS = 10
MOST_COLUMNS = 10_000
_ROLES = ("target", "exposure", "weight", "id", "group", "time", "current")


class Side(Protocol):
    """Data beside the table, such as a graph, from which some columns are made for each fold."""

    @property
    def private(self) -> list[str]:
        """The last columns, which only the collective model may see."""

    def for_fold(self, problem: "Problem", train: Array) -> "Problem":
        """The problem with those columns made from the labels of the `train` rows alone."""


@dataclass(frozen=True)
class Problem:
    """The labelled rows of a table, ready to learn from.

    `frame` holds their typed inputs, indexed by row number. Weights have a mean of 1. `left_out`
    gives the reason for each column that is not an input.
    """

    table: Table
    spec: TaskSpec
    target: Target
    schema: Schema
    frame: pd.DataFrame
    outcome: Outcome
    exposure: Column | None
    time: Array | None
    unlabelled: Array
    left_out: dict[str, str]
    findings: tuple[Finding, ...]
    side: Side | None = None

    def for_fold(self, train: Array) -> "Problem":
        return self.side.for_fold(self, train) if self.side else self

    @property
    def family(self) -> Family:
        return self.target.family

    def cells(self, name: str) -> pd.Series:
        """A column of the labelled rows, as it was typed."""
        return self.table.cells[name].loc[self.frame.index]

    def row_numbers(self, rows: Array) -> tuple[int, ...]:
        return tuple(self.frame.index[rows].tolist())

    def take(self, rows: Array) -> "Problem":
        time = None if self.time is None else self.time[rows]
        return replace(
            self, frame=self.frame.iloc[rows], outcome=self.outcome.take(rows), time=time
        )

    def column(self, name: str) -> tuple[Column, pd.Series]:
        """Any column of the labelled rows, typed, whether or not it is an input."""
        if name in self.frame:
            return self.schema[name], self.frame[name]
        schema, typed = Schema.learn(self.table, [name], self.spec.category)
        return schema[name], typed[name].loc[self.frame.index]

    @cached_property
    def rates(self) -> Array:
        """Each row's target for a unit of exposure. Of several classes: is it the rarest?"""
        return self.family.observed(self.outcome)[:, self.output]

    @cached_property
    def output(self) -> int:
        return int(self.family.null_predictor(self.outcome).argmin())

    @property
    def unit(self) -> str:
        """What a mean of `rates` is."""
        target = self.target
        if target.classes:
            return f"share of {target.classes[self.output if target.classes[2:] else 1]}"
        return f"{target.name} for a unit of exposure" if self.exposure else f"mean {target.name}"

    def noting(self, *findings: Finding) -> "Problem":
        return replace(self, findings=(*self.findings, *findings))

    def without(self, names: Collection[str], reason: str) -> "Problem":
        return replace(
            self,
            schema=self.schema.without(names),
            frame=self.frame.drop(columns=list(names)),
            left_out=self.left_out | dict.fromkeys(names, reason),
        )


def build_problem(table: Table, spec: TaskSpec) -> Problem:
    if table.cells.shape[1] > MOST_COLUMNS:
        raise DataError(
            f"The table has {table.cells.shape[1]:,} columns; the limit is {MOST_COLUMNS:,}."
        )
    spec = _resolved(table, spec)
    roles = {getattr(spec, role): role for role in reversed(_ROLES)}
    left_out = {
        name: f"the {role}{' price' * (role == 'current')}"
        for name, role in roles.items()
        if name and name not in spec.keep
    }
    left_out |= {name: "sensitive" for name in spec.sensitive if name not in spec.keep}
    left_out |= {name: "dropped on request" for name in spec.drop if name not in left_out}
    inputs = [name for name in table.cells if name not in left_out]
    amounts = [name for name in (spec.exposure, spec.weight) if name]
    kinds: dict[str, Kind] = dict.fromkeys(spec.category, "category")
    kinds.update(dict.fromkeys(amounts, "number"))
    wanted = [*inputs, spec.target, *amounts, *filter(None, [spec.time])]
    typed = TypedTable.of(table, wanted, kinds)
    target, y = learn_target(table, spec, typed)
    exposure_column = typed.schema[spec.exposure] if spec.exposure else None
    exposure = typed.frame[spec.exposure].to_numpy() if spec.exposure else np.ones(len(table))
    weight = typed.frame[spec.weight].to_numpy() if spec.weight else np.ones(len(table))
    time = _read_time(table, spec.time)
    usable, findings = usable_rows(
        table, spec, target.family, Outcome(y, weight, exposure, y), time
    )
    rows = np.flatnonzero(usable)
    findings += _check_variety(target, y[rows], table.cells.index[rows])
    findings += typed.findings
    schema = typed.schema.without(left_out)
    frame = typed.frame[inputs]
    group = read_groups(table, spec.group)[rows]
    return Problem(
        table,
        spec,
        target,
        schema,
        frame.iloc[rows],
        Outcome(y[rows], weight[rows] / weight[rows].mean(), exposure[rows], group),
        exposure_column,
        None if time is None else time[rows],
        np.flatnonzero(np.isnan(y)),
        left_out,
        tuple(findings),
    )


def _resolved(table: Table, spec: TaskSpec) -> TaskSpec:
    """Spell every column as the table does."""
    single = {
        r: table.column(name, f"--{r}") for r in _ROLES if (name := getattr(spec, r)) is not None
    }
    several = {
        option: tuple(table.column(name, f"--{option}") for name in getattr(spec, option))
        for option in ("drop", "keep", "category", "sensitive")
    }
    spec = replace(spec, **single, **several)  # type: ignore[arg-type]
    for role, name in single.items():
        require(
            role == "target" or name != spec.target,
            f"{name!r} cannot be both target and --{role}.",
        )
    require(spec.target not in spec.sensitive, "The target cannot be --sensitive.")
    require(spec.target not in spec.keep, "The target cannot be kept as an input.")
    require(
        not spec.weight or spec.weight != spec.exposure,
        "The weight and the exposure must be different columns: an exposure already weights its "
        "row.",
    )
    both = set(spec.drop) & set(spec.keep)
    require(not both, f"{listing(sorted(both))} cannot be both dropped and kept.")
    return spec


def read_amounts(table: Table, name: str | None) -> tuple[Column | None, Array]:
    """A column of exposures or weights; ones if there is none."""
    if name is None:
        return None, np.ones(len(table))
    return Schema.read_as(table, Column(name, "number"))


def _read_time(table: Table, name: str | None) -> Array | None:
    if name is None:
        return None
    schema, typed = Schema.learn(table, [name])
    if not schema[name].is_numeric:
        raise DataError(
            f"--time needs dates or numbers, but {name!r} holds "
            f"{listing(typed[name].dropna().head(1))}."
        )
    return typed[name].to_numpy(float)


def entity_keys(cells: pd.Series) -> Texts:
    """Ids as they match one another: letter case and spacing aside, exactly as typed."""
    texts = Texts.of(cells)
    merged, keys = pd.factorize(category_keys(texts.distinct, yes_no=False))
    return Texts(np.append(merged, -1)[texts.codes], pd.Series(keys))


def read_groups(table: Table, name: str | None) -> Array:
    """A row with no group is a group of its own."""
    alone = np.arange(len(table))
    if name is None:
        return alone
    codes = entity_keys(table.cells[name]).codes
    return np.where(codes < 0, len(table) + alone, codes)


def usable_rows(
    table: Table, spec: TaskSpec, family: Family, outcome: Outcome, time: Array | None = None
) -> tuple[Array, list[Finding]]:
    """A mask of the rows that are labelled, possible and of some weight."""
    y, usable, findings = outcome.y, ~np.isnan(outcome.y), []
    rules: list[tuple[Array, str, tuple[str | None, ...]]] = [
        (
            ~(outcome.exposure >= 0),
            "an exposure must be a number, zero or more",
            (spec.exposure,),
        ),
        (~(outcome.weight >= 0), "a weight must be a number, zero or more", (spec.weight,)),
        *(
            (mask, rule, (spec.target, spec.exposure))
            for mask, rule in impossible_rows(family, y, outcome.exposure)
        ),
    ]
    if time is not None:
        rules.append((np.isnan(time), "every labelled row needs a time", (spec.time,)))
    for mask, rule, names in rules:
        if len(rows := table.cells.index[mask & usable]):
            columns = tuple(name for name in names if name)
            if spec.bad_rows == "stop":
                held = " and ".join(
                    f"{name!r} = {str(table.cells[name][rows[0]]).strip() or 'nothing'}"
                    for name in columns
                )
                others = f" ({counted(len(rows), 'row')} in all)" if len(rows) > 1 else ""
                raise DataError(
                    f"Row {rows[0]} has {held}, but {rule}{others}. Mend that, or leave such rows "
                    "out with --bad-rows drop."
                )
            message = (
                f"Left out {counted(len(rows), 'impossible row')}, the first being row {rows[0]}: "
                f"{rule}."
            )
            findings.append(
                Finding("impossible_rows", message, "medium", columns, tuple(rows.tolist()))
            )
            usable &= ~mask
    for name, values in ((spec.exposure, outcome.exposure), (spec.weight, outcome.weight)):
        if name and len(rows := table.cells.index[usable & (values == 0)]):
            message = (
                f"Left out {counted(len(rows), 'row')} where {name!r} is zero: such a row says "
                "nothing."
            )
            findings.append(
                Finding(
                    "zero_exposure" if name == spec.exposure else "zero_weight",
                    message,
                    "low",
                    (name,),
                    tuple(rows.tolist()),
                )
            )
            usable &= values != 0
    return usable, findings


def _check_variety(target: Target, y: Array, numbers: pd.Index) -> list[Finding]:
    name = target.name
    if len(y) < FEWEST_ROWS:
        raise DataError(
            f"Only {counted(len(y), 'usable row')} have a value of {name!r}; at least "
            f"{FEWEST_ROWS} are needed."
        )
    if not target.classes:
        if y.min() == y.max():
            raise DataError(
                f"The target {name!r} is {y[0]:g} in every row, so there is nothing to learn."
            )
        return []
    counts = np.bincount(y.astype(np.intp), minlength=len(target.classes))
    if np.sort(counts)[-2] < 3:
        sizes = ", ".join(
            f"{each!r} {count}" for each, count in zip(target.classes[:8], counts, strict=False)
        )
        raise DataError(
            f"{name!r} needs two classes with at least 3 rows each, but has {sizes}. Add rows, or "
            "merge classes."
        )
    rare = np.flatnonzero(counts < 5)
    message = (
        f"{listing(target.classes[place] for place in rare)} of {name!r} has under 5 rows, too few "
        "to learn or to score. Check the spelling, or merge it with another class."
    )
    rows = tuple(numbers[np.isin(y, rare)].tolist())
    return [Finding("rare_class", message, "medium", (name,), rows)] if len(rare) else []
