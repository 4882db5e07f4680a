"""How each column was read, as a table and as a sentence."""

import pandas as pd

from rowkin.data.schema import Account
from rowkin.problem.problem import Problem
from rowkin.reporting.page import TextTable
from rowkin.reporting.wording import joined
from rowkin.spelling import option

# What a reader calls the columns of each kind, in the order in which the sentence lists them.
_KIND_NAMES = {
    "number": "numbers",
    "category": "categories",
    "code": "categories",
    "boolean": "yes/no",
    "ordered": "ordered categories",
    "date": "dates",
    "time": "times",
    "text": "free text",
}
# The sentence is part of the verdict, and must stay short. The table has every column.
_MOST_NAMED = 7


def column_grid(problem: Problem) -> TextTable:
    """Every decision about each column, with the options that change them."""
    cells = pd.DataFrame([_column_row(problem, name) for name in problem.table.cells])
    caption = (
        f"To change a kind, say {option('type')}; a gap, {option('missing')} or "
        f"{option('not_missing')}; merged spellings, {option('letter_case')}; a role, "
        f"{option('keep')} or {option('drop')}. Or edit study.toml and run it again."
    )
    return TextTable("How each column was read", cells, caption)


def _column_row(problem: Problem, name: str) -> dict[str, str]:
    kind = problem.kind_of(name)
    account = problem.accounts.get(name, Account(notation="", gaps="", merged=""))
    return {
        "column": name,
        "kind": "yes/no" if kind == "boolean" else kind,
        "role": _role(problem, name),
        "notation": account.notation,
        "gaps": account.gaps,
        "merged spellings": account.merged,
    }


def _role(problem: Problem, name: str) -> str:
    if name == problem.task.target:
        return "the target"
    return f"not an input: {problem.left_out[name]}" if name in problem.left_out else "input"


def reading_sentence(problem: Problem) -> str:
    """The table's inputs by kind, so that a misread one is seen at once."""
    names_by_kind: dict[str, list[str]] = {kind: [] for kind in _KIND_NAMES.values()}
    for column in problem.schema.columns:
        # The others were made from the network.
        if column.name in problem.table.cells:
            names_by_kind[_KIND_NAMES[column.kind]].append(column.name)
    parts = [f"{kind}: {_first_few(names)}" for kind, names in names_by_kind.items() if names]
    if not parts:
        return "All inputs come from the network."
    return f"Inputs were read as {'; '.join(parts)}."


def _first_few(names: list[str]) -> str:
    """The count of the rest takes the place of one name."""
    return joined(names, most=None if len(names) <= _MOST_NAMED else _MOST_NAMED - 1)
