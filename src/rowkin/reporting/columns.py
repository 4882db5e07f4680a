"""How each column was read, as a table and as a sentence."""

import pandas as pd

from rowkin.data.schema import Column
from rowkin.problem.problem import Problem
from rowkin.reporting.page import TextTable
from rowkin.reporting.wording import joined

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
# The notations under which the same cells could have been read as other values.
_NOTATION_NAMES = {",": "decimal comma", "dmy": "day first", "mdy": "month first"}
# The sentence is part of the verdict, and must stay short. The table has every column.
_MOST_NAMED = 7


def column_grid(problem: Problem) -> TextTable:
    rows = [_column_row(problem, name) for name in problem.table.cells]
    headings = ["column", "read as", "distinct values", "empty"]
    return TextTable("How each column was read", pd.DataFrame(rows, columns=headings))


def _column_row(problem: Problem, name: str) -> list[str]:
    if name in problem.left_out:
        return [name, f"not an input: {problem.left_out[name]}", "", ""]
    cells = problem.frame[name]
    n_distinct = cells.nunique()
    missing_share = cells.isna().mean()
    return [name, _read_as(problem.schema[name]), f"{n_distinct:,}", f"{missing_share:.1%}"]


def _read_as(column: Column) -> str:
    notation = _NOTATION_NAMES.get(column.notation or "")
    return f"{column.kind}, {notation}" if notation else column.kind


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
    if len(names) <= _MOST_NAMED:
        return joined(names)
    named = names[: _MOST_NAMED - 1]
    return joined([*named, f"{len(names) - len(named):,} more"])
