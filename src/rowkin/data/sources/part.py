"""What every reader gives: some rows of a table, with what opening the source decided."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from rowkin.errors import DataError, listing
from rowkin.findings import Finding

MOST_COLUMNS = 10_000
# Parts of this many cells take tens of megabytes, and make the cost of each part negligible.
PART_CELLS = 2**22
# What pandas, R and readr call an index that had no name of its own.
_ROW_LABEL = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__|row\.?names|\.\.\.1")


@dataclass(frozen=True, kw_only=True)
class Part:
    """`rowkin.data.files.Table` describes the fields."""

    cells: pd.DataFrame
    separator: str | None = None
    is_text: bool = False
    units: Mapping[str, str] = field(default_factory=dict)
    row_labels: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


def rows_per_part(n_columns: int) -> int:
    # Each part costs a little for every column, so a wide table gets larger ones.
    return max(PART_CELLS // min(max(n_columns, 16), 512), 1)


def require_width(n_columns: int, source: object) -> None:
    if n_columns > MOST_COLUMNS:
        raise DataError(
            f"{source} has {n_columns:,} columns; the limit is {MOST_COLUMNS:,}. Keep fewer, or "
            "transpose the table if its columns are the cases."
        )


def position_name(number: int) -> str:
    """The name of a column that has none, by its number from 1."""
    return f"column {number}"


def distinct_names(given: Iterable[object]) -> tuple[list[str], list[Finding]]:
    """Give each column a name of its own.

    >>> distinct_names(["age", " ", "age", 7])[0]
    ['age', 'column 2', 'age (2)', '7']
    """
    names = [str(name).strip() or position_name(number) for number, name in enumerate(given, 1)]
    taken = set(names)
    uses = Counter[str]()
    renamed = []
    for position, name in enumerate(names):
        uses[name] += 1
        if uses[name] == 1:
            continue
        while f"{name} ({uses[name]})" in taken:
            uses[name] += 1
        names[position] = f"{name} ({uses[name]})"
        renamed.append(names[position])
    if not renamed:
        return names, []
    message = (
        f"Some columns share a name. The first keeps it, and the others are {listing(renamed)}."
    )
    return names, [Finding("twin_columns", message, "medium", tuple(renamed))]


def row_labels_among(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(_ROW_LABEL.fullmatch, names))


def row_label_findings(row_labels: tuple[str, ...]) -> list[Finding]:
    if not row_labels:
        return []
    message = f"Row names or a stored index, in {listing(row_labels)}, only label the rows."
    return [Finding("row_labels", message, columns=row_labels)]


def typed_part(cells: pd.DataFrame, findings: Sequence[Finding] = ()) -> Part:
    """Rows of a source that states the names of its columns."""
    names, renamings = distinct_names(cells.columns)
    row_labels = row_labels_among(names)
    return Part(
        cells=cells.set_axis(names, axis=1),
        row_labels=row_labels,
        findings=(*findings, *renamings, *row_label_findings(row_labels)),
    )


def without_last_rows(parts: Iterable[Part], n_rows: int) -> Iterator[Part]:
    """Hold back so many rows of each part for the next one, so that the last are never given."""
    held = None
    for part in parts:
        cells = part.cells if held is None else pd.concat([held, part.cells])
        end = max(len(cells) - n_rows, 0)
        held = cells.iloc[end:]
        yield replace(part, cells=cells.iloc[:end])
