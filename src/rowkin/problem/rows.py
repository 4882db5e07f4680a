"""What is known of each row beside its inputs, and which rows can be learned from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.ids import entity_keys
from rowkin.data.schema import Column, Schema, TypedTable
from rowkin.errors import DataError, listing
from rowkin.families import Family
from rowkin.findings import Finding, counted
from rowkin.options.task import TaskSpec
from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.spelling import option

# Two for each of five folds.
FEWEST_USABLE_ROWS = 10


class _Rule(NamedTuple):
    is_broken: Array
    wording: str
    columns: tuple[str | None, ...]


def read_amounts(table: Table, name: str | None) -> tuple[Column | None, Array]:
    """A column of exposures or weights; ones if there is none."""
    if name is None:
        return None, np.ones(len(table))
    return Schema.read_as(table, Column(name, "number"))


def read_time(typed: TypedTable, name: str | None) -> Array | None:
    if name is None:
        return None
    if not typed.schema[name].is_numeric:
        example = listing(typed.frame[name].dropna().head(1))
        raise DataError(f"{option('time')} needs dates or numbers, but {name!r} holds {example}.")
    return typed.frame[name].to_numpy(float)


def read_groups(table: Table, name: str | None) -> Array:
    """A row with no group is a group of its own."""
    alone = np.arange(len(table))
    if name is None:
        return alone
    codes = entity_keys(table.cells[name]).codes
    return np.where(codes < 0, len(table) + alone, codes)


def with_unit_weight(outcome: Outcome) -> Outcome:
    return replace(outcome, weight=outcome.weight / outcome.weight.mean())


def usable_rows(
    table: Table,
    spec: TaskSpec,
    family: Family,
    outcome: Outcome,
    time: Array | None = None,
    *,
    is_part: bool = False,
) -> tuple[Array, list[Finding]]:
    """A mask of the rows that are labelled, possible and of some weight."""
    is_usable = ~np.isnan(outcome.y)
    findings = []
    for rule in _rules(spec, family, outcome, time):
        if len(rows := table.cells.index[rule.is_broken & is_usable]):
            findings.append(_impossible(table, spec, rule, tuple(rows.tolist()), is_part))
            is_usable &= ~rule.is_broken
    for kind, name, values in (
        ("zero_exposure", spec.exposure, outcome.exposure),
        ("zero_weight", spec.weight, outcome.weight),
    ):
        if name and len(rows := table.cells.index[is_usable & (values == 0)]):
            message = (
                f"Left out {counted(len(rows), 'row')} where {name!r} is zero: such a row says "
                "nothing."
            )
            findings.append(Finding(kind, message, columns=(name,), rows=tuple(rows.tolist())))
            is_usable &= values != 0
    return is_usable, findings


def _rules(spec: TaskSpec, family: Family, outcome: Outcome, time: Array | None) -> list[_Rule]:
    # An empty cell is NaN, which fails every comparison.
    lacks_exposure = ~(outcome.exposure >= 0)
    lacks_weight = ~(outcome.weight >= 0)
    rules = [
        _Rule(lacks_exposure, "an exposure must be a number, zero or more", (spec.exposure,)),
        _Rule(lacks_weight, "a weight must be a number, zero or more", (spec.weight,)),
    ]
    columns = (spec.follow_up, spec.entry) if spec.follow_up else (spec.target, spec.exposure)
    for is_impossible, wording in family.impossible_rows(outcome):
        rules.append(_Rule(is_impossible, wording, columns))
    if time is not None:
        rules.append(_Rule(np.isnan(time), "every labelled row needs a time", (spec.time,)))
    return rules


def _shown(cell: object) -> str:
    return "nothing" if pd.isna(cell) else str(cell).strip() or "nothing"


def _impossible(
    table: Table, spec: TaskSpec, rule: _Rule, rows: tuple[int, ...], is_part: bool
) -> Finding:
    """Refuse the rows that break a rule, unless the user asked to leave such rows out."""
    columns = tuple(name for name in rule.columns if name)
    first = rows[0]
    if spec.bad_rows == "stop":
        cells = " and ".join(f"{name!r} = {_shown(table.cells[name][first])}" for name in columns)
        extent = "so far" if is_part else "in all"
        others = f" ({counted(len(rows), 'row')} {extent})" if len(rows) > 1 else ""
        raise DataError(
            f"Row {first} has {cells}, but {rule.wording}{others}. Mend that, or leave such rows "
            f"out with {option('bad_rows', 'drop')}."
        )
    message = (
        f"Left out {counted(len(rows), 'impossible row')}, the first being row {first}: "
        f"{rule.wording}."
    )
    return Finding("impossible_rows", message, "medium", columns=columns, rows=rows)
