"""Read as categories the numbers that the target shows to be codes."""

from collections.abc import Callable
from dataclasses import replace

from rowkin.checks.unordered_numbers import unordered_numbers
from rowkin.data.frames import with_columns
from rowkin.data.kinds.declared import Declared
from rowkin.data.schema import Schema, TypedTable
from rowkin.findings import Finding
from rowkin.problem.problem import Problem
from rowkin.spelling import option


def with_codes_as_levels(problem: Problem, is_stated: Callable[[str], bool]) -> Problem:
    """A column stays a number if the user typed it so, or if another option `is_stated` for it."""
    names = [
        name
        for name in unordered_numbers(problem)
        if not (is_stated(name) or Declared.of(problem.table, name).kind)
    ]
    if not names:
        return problem
    typed = TypedTable.of(problem.table, names, dict.fromkeys(names, "category"))

    def retyped(schema: Schema) -> Schema:
        columns = (
            typed.schema[each.name] if each.name in names else each for each in schema.columns
        )
        return Schema(tuple(columns))

    cells = {name: typed.frame[name].loc[problem.frame.index] for name in names}
    return replace(
        problem,
        schema=retyped(problem.schema),
        all_columns=retyped(problem.all_columns),
        frame=with_columns(problem.frame, cells),
        accounts={**problem.accounts, **typed.accounts},
    ).noting(*map(_finding, names))


def _finding(name: str) -> Finding:
    message = (
        f"{name!r} holds codes: its values differ in their target, and neighbouring ones as much "
        f"as any. It is read as categories; {option('type', f'{name}=number')} keeps it a number."
    )
    return Finding("codes_as_levels", message, "medium", (name,))
