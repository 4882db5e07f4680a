"""What is worth telling the user about a table."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

Severity = Literal["high", "medium", "low"]
# The kind of finding that says what came from a sample of a large table.
IN_PARTS = "in_parts"
MOST_ROWS_LISTED = 10_000
# Beyond this, an exponent is easier to read than a row of digits.
LARGEST_IN_FULL = 1e12


@dataclass(frozen=True)
class Finding:
    """A defect of the data, or a step that rowkin took by itself.

    `rows` counts data rows from 1, and there may be `unlisted` ones after them. A `high` finding
    can make a model or its score wrong, a `medium` one deserves a look, and a `low` one is for the
    record.
    """

    kind: str
    message: str
    severity: Severity = "low"
    columns: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    unlisted: int = field(default=0, kw_only=True)

    @property
    def row_count(self) -> int:
        return len(self.rows) + self.unlisted

    def summary(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "severity": self.severity,
            "columns": self.columns,
            "rows": self.rows[:MOST_ROWS_LISTED],
            "row_count": self.row_count,
            "message": self.message,
        }


@dataclass(frozen=True)
class _AttachedFinding(Finding, dict[str, Any]):
    """Also its own summary, since pandas writes a frame's `attrs` into Parquet as JSON."""

    def __post_init__(self) -> None:
        self.update(self.summary())


class _AttachedFindings(tuple[Finding, ...]):
    """pandas deep-copies a frame's `attrs` at every operation, and these may list many rows."""

    def __deepcopy__(self, memo: object) -> _AttachedFindings:
        return self


def for_attrs(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The findings in a form that a data frame can carry."""
    return _AttachedFindings(
        _AttachedFinding(**{each.name: getattr(finding, each.name) for each in fields(Finding)})
        for finding in findings
    )


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda each: ("high", "medium", "low").index(each.severity)))


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Join findings of one kind and column, from several parts of a file, in bounded memory.

    >>> parts = [Finding("gap", "In 1 row.", rows=(4,)), Finding("gap", "In 1 row.", rows=(9,))]
    >>> [(each.message, each.rows) for each in merged(parts)]
    [('In 2 rows.', (4, 9))]
    """
    found: dict[tuple[str, tuple[str, ...]], Finding] = {}
    for each in findings:
        if (first := found.setdefault((each.kind, each.columns), each)) is not each:
            total, rows = (
                first.row_count + each.row_count,
                (first.rows + each.rows)[:MOST_ROWS_LISTED],
            )
            count = rf"\b{first.row_count:,} ((?:\w+ )?)rows?\b"
            noun = "row" if total == 1 else "rows"
            message = re.sub(count, rf"{total:,} \g<1>{noun}", first.message, count=1)
            found[each.kind, each.columns] = replace(
                first, message=message, rows=rows, unlisted=total - len(rows)
            )
    return list(found.values())


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(1200, "class", "classes")
    ('1 row', '1,200 classes')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def significant(number: float, digits: int, *, signed: bool = False) -> str:
    """A number to so many significant digits, but with its whole part in full.

    >>> significant(0.012345, 3), significant(344_412.7, 4), significant(999.7, 3, signed=True)
    ('0.0123', '344,413', '+1,000')
    """
    sign = "+" if signed else ""
    if 10**digits - 0.5 <= abs(number) < LARGEST_IN_FULL:
        return f"{number:{sign},.0f}"
    return f"{number:{sign},.{digits}g}"
