"""Which task a target has, where the user did not say."""

import pandas as pd

from rowkin.data.files import Table
from rowkin.data.schema import Column, TypedTable
from rowkin.errors import DataError, OptionError, require
from rowkin.families import Tweedie
from rowkin.options.task import TWEEDIE_POWER, TaskSpec
from rowkin.spelling import option
from rowkin.tasks.base import Task
from rowkin.tasks.classification import Classification
from rowkin.tasks.count import Count
from rowkin.tasks.registry import TASKS, task_named, task_of_family
from rowkin.tasks.regression import Regression

# Grades, codes and small counts all look like this many whole numbers or fewer.
_AMBIGUOUS_UP_TO = 20


def infer_task(table: Table, spec: TaskSpec, typed: TypedTable) -> Task:
    """The task that the options name, or else the one that the target's values leave."""
    name = spec.target
    column = typed.schema[name]
    cells = typed.frame[name].dropna()
    if not len(cells):
        raise DataError(f"The target {name!r} is empty in every row, so there is nothing to learn.")
    if column.kind == "date":
        raise DataError(f"The target {name!r} holds dates. Turn them into a number, such as days.")
    require(
        spec.family == Tweedie.name or spec.tweedie_power == TWEEDIE_POWER,
        f"{option('tweedie_power')} does nothing without {option('family', Tweedie.name)}.",
    )
    if asked := _asked_by_options(spec):
        return asked.learn(table, spec, column, None)
    if spec.family is None:
        task = task_named(spec.task) if spec.task else _from_values(spec, column, cells)
        return task.learn(table, spec, column, None)
    usual = task_of_family(spec.family, tweedie_power=spec.tweedie_power)
    task = task_named(spec.task or usual.name)
    require(
        type(usual.family) in task.families,
        f"{option('family', spec.family)} needs {option('task', usual.name)}.",
    )
    return task.learn(table, spec, column, usual.family)


def _asked_by_options(spec: TaskSpec) -> type[Task] | None:
    """The task whose own options were given, if any were."""
    asked = {name: task for task in TASKS.values() for name in task.own_spec if getattr(spec, name)}
    if not asked:
        return None
    (first, task), *others = asked.items()
    at_odds = [option(name) for name, other in others if other is not task]
    if spec.task not in (None, task.name):
        at_odds.append(option("task", spec.task))
    if spec.family:
        at_odds.append(option("family"))
    require(
        not at_odds,
        f"{option(first)} is for the {task.name} task, and does not go with "
        f"{' or '.join(at_odds)}. Leave one of them out.",
    )
    return task


def _from_values(spec: TaskSpec, column: Column, cells: pd.Series) -> type[Task]:
    if not column.is_numeric:
        return Count if spec.exposure else Classification
    fractions = cells[cells != cells.round()]
    if spec.exposure and len(fractions):
        raise DataError(
            f"With an exposure, {column.name!r} should be a count, but row {fractions.index[0]} "
            f"holds {fractions.iloc[0]:g}. Mend it or, for amounts, say "
            f"{option('family', 'tweedie')} or {option('family', 'gamma')}."
        )
    if spec.exposure:
        return Count
    n_distinct = cells.nunique()
    if n_distinct <= 2:
        return Classification
    if n_distinct <= _AMBIGUOUS_UP_TO and not len(fractions):
        raise OptionError(
            f"{column.name!r} holds {n_distinct} different whole numbers, from {cells.min():g} to "
            f"{cells.max():g}, which could be classes, grades, counts or amounts. Say "
            f"{option('task', 'classification')}, {option('task', 'ordinal')}, "
            f"{option('task', 'count')} or "
            f"{option('task', 'regression')}."
        )
    return Regression
