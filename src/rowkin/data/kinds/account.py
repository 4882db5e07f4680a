"""How a column was read, in words. It is for the report, and is not stored in the model."""

from dataclasses import dataclass

from rowkin.data.kinds.column import Column
from rowkin.data.kinds.source import ColumnSource
from rowkin.errors import listing

_NOTATIONS = {
    ",": "decimal comma",
    "dmy": "day first",
    "mdy": "month first",
    "ymd": "year first",
    "month": "whole months",
    "hm": "hours and minutes",
    "ms": "minutes and seconds",
}
_MOST_SHOWN = 8


@dataclass(frozen=True)
class Account:
    """Plain text for a table of the columns. A field is empty where there is nothing to say."""

    notation: str
    gaps: str
    merged: str


def account_of(source: ColumnSource, column: Column, n_missing: int) -> Account:
    n_empty = n_missing - sum(source.gaps.values())
    rows = {**source.gaps, "empty": n_empty} if n_empty > 0 else source.gaps
    by_rows = sorted(rows.items(), key=lambda item: (-item[1], item[0]))
    gaps = [f"{spelling} ({count:,})" for spelling, count in by_rows[:_MOST_SHOWN]]
    return Account(
        notation=", ".join(_notation(source, column)), gaps=", ".join(gaps), merged=source.merged
    )


def _notation(source: ColumnSource, column: Column) -> list[str]:
    said = []
    if column.notation in _NOTATIONS:
        said.append(_NOTATIONS[column.notation])
    if column.unit:
        said.append("percent, as a fraction" if column.unit == "%" else f"in {column.unit}")
    if any(finding.kind == "detection_limit" for finding in source.findings):
        said.append("with detection limits")
    if column.kind == "time":
        said.append("held in days")
    if column.kind == "date" and column.zone:
        said.append(f"on the clock of {column.zone}")
    if source.has_short_years:
        said.append(f"two-digit years from {column.first_year}")
    if column.levels:
        more = " < ..." if column.levels[_MOST_SHOWN:] else ""
        said.append(" < ".join(column.levels[:_MOST_SHOWN]) + more)
    if column.is_exact:
        said.append("letter case kept")
    if column.not_missing:
        said.append(f"{listing(column.not_missing)} is a value")
    return said
