"""What kind of thing the target is."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from rowkin.data.cells import NO, YES, match_levels, parse_numbers
from rowkin.data.files import Table
from rowkin.data.schema import Column, Kind, Schema, TypedTable
from rowkin.errors import DataError, OptionError, listing, require, suggestion
from rowkin.families import AnyFamily, Classes, Family, family_named
from rowkin.options.study import TaskSpec
from rowkin.records import Array, Record

MOST_CLASSES = 100
_AMBIGUOUS_UP_TO = 20


class Target(Record, frozen=True):
    """The target column and its family. Of two `classes`, the second is the positive one."""

    column: Column
    family: AnyFamily
    classes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def labels(self) -> Array:
        """The classes as values: whole numbers or booleans if that loses nothing, else text."""
        if set(self.classes) == {"False", "True"}:
            return np.array(self.classes) == "True"
        if pd.Series(self.classes, dtype="str").str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
            return np.array(self.classes).astype(np.int64)
        return np.array(self.classes, object)

    def position(self, name: object, role: str) -> int:
        """The place of the class that the user names, in any spelling."""
        index = int(self._matched([str(name).strip()])[0])
        hint = suggestion(str(name), self.classes)
        require(index >= 0, f"{self.name!r} has no class {name!r} ({role}). {hint}")
        return index

    def _matched(self, spellings: Iterable[str]) -> Array:
        yes_no = self.column.kind == "boolean"
        return match_levels(spellings, self.classes, yes_no=yes_no, is_exact=self.column.is_exact)

    def read(self, table: Table) -> Array:
        """Each row's number, or its class's position. NaN where the target is empty."""
        cells = Schema((self.column,)).apply(table)[self.name]
        if not self.classes:
            return cells.to_numpy(float)
        cells = cells.cat.remove_unused_categories()
        spelled = cells.array.categories
        known = self._matched(spelled)
        if (known < 0).any():
            stranger = spelled[np.argmin(known)]
            raise DataError(
                f"Row {cells.index[cells == stranger][0]} of {self.name!r} holds {stranger!r}, "
                f"which is not among the classes {listing(self.classes)}. Mend or delete that row."
            )
        return np.append(known, np.nan)[cells.array.codes]


def learn_target(table: Table, spec: TaskSpec, typed: TypedTable) -> tuple[Target, Array]:
    """Decide the task and the family; return them with each row's value."""
    name = spec.target
    column, cells = typed.schema[name], typed.frame[name]
    if not cells.notna().any():
        raise DataError(f"The target {name!r} is empty in every row, so there is nothing to learn.")
    if column.kind == "date":
        raise DataError(f"The target {name!r} holds dates. Turn them into a number, such as days.")
    family = _family(spec, cells.dropna() if column.is_numeric else None)
    if family is None:
        require(not spec.exposure, "Classes take no --exposure. Leave it out, or say --task count.")
        return _learn_classes(table, spec, column)
    require(spec.positive is None, f"--positive needs classes, but {name!r} is read as numbers.")
    target = Target(column if column.is_numeric else replace(column, kind="number"), family)  # type: ignore[arg-type]
    y = target.read(table)
    if spec.blank_target == "zero":
        y = np.nan_to_num(y)
    elif family.task == "count" and not spec.blank_target and np.isnan(y).any() and (y != 0).all():
        raise DataError(
            f"The count {name!r} has blanks (the first in row {cells.index[np.isnan(y)][0]}) and "
            "no "
            "zeros, so a blank may mean none. Say --blank-target zero or --blank-target predict."
        )
    return target, y


def _family(spec: TaskSpec, numbers: pd.Series | None) -> Family | None:
    """None stands for classes."""
    name, task = spec.target, spec.task
    if spec.family:
        family = family_named(spec.family, tweedie_power=spec.tweedie_power)
        require(task in (None, family.task), f"--family {family.name} needs --task {family.task}.")
        return family
    if task:
        return (
            None
            if task == "classification"
            else family_named("poisson" if task == "count" else "gaussian")
        )
    if numbers is None:
        return family_named("poisson") if spec.exposure else None
    fractions, distinct = numbers[numbers != numbers.round()], numbers.nunique()
    if spec.exposure and len(fractions):
        raise DataError(
            f"With an exposure, {name!r} should be a count, but row {fractions.index[0]} holds "
            f"{fractions.iloc[0]:g}. Mend it or, for amounts, say --family tweedie or gamma."
        )
    if spec.exposure:
        return family_named("poisson")
    if 2 < distinct <= _AMBIGUOUS_UP_TO and not len(fractions):
        raise OptionError(
            f"{name!r} holds {distinct} different whole numbers, from {numbers.min():g} to "
            f"{numbers.max():g}, which could be classes, counts or amounts. "
            "Say --task classification, --task count or --task regression."
        )
    return None if distinct <= 2 else family_named("gaussian")


def _learn_classes(table: Table, spec: TaskSpec, found: Column) -> tuple[Target, Array]:
    name = spec.target
    require(spec.blank_target != "zero", "--blank-target zero is for counts and amounts.")
    as_codes = Schema((replace(found, kind="code"),)).apply(table)[name]
    is_yes_no = bool(as_codes.cat.categories.str.lower().isin(YES + NO).all())
    kind: Kind = "code" if found.is_numeric else "category"
    if found.kind == "ordered":
        kind = "ordered"
    column = replace(found, kind="boolean" if is_yes_no else kind)
    counts = Schema((column,)).apply(table)[name].value_counts(sort=False)
    counts = counts[counts > 0]
    classes = counts.index.tolist()
    if len(classes) < 2:
        raise DataError(
            f"The target {name!r} holds only {listing(classes)}, and a model needs two classes. "
            "If a blank means the other class, write that class in."
        )
    if len(classes) > MOST_CLASSES:
        raise DataError(
            f"The target {name!r} has {len(classes):,} classes, and the limit is {MOST_CLASSES}. "
            "Merge rare classes or, for numbers, say --task regression."
        )
    if found.is_numeric:
        numbers = parse_numbers(pd.Series(classes, dtype="str"), found.notation or ".")
        classes = [classes[place] for place in np.argsort(numbers)]
    elif len(classes) == 2 and not is_yes_no and counts.iloc[1] > counts.iloc[0]:
        classes.reverse()
    target = Target(column, Classes(len(classes)), tuple(classes))
    if spec.positive is not None:
        require(
            len(classes) == 2, f"--positive needs two classes, and {name!r} has {len(classes)}."
        )
        if target.position(spec.positive, "--positive") == 0:
            target = Target(column, target.family, target.classes[::-1])
    return target, target.read(table)
