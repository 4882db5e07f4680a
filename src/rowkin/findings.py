"""What is worth telling the user about a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["high", "medium", "low"]
_MOST_ROWS_LISTED = 10_000


@dataclass(frozen=True)
class Finding:
    """A defect of the data, or a step that rowkin took by itself.

    `rows` counts data rows from 1. A `high` finding can make a model or its score wrong, a
    `medium` one deserves a look, and a `low` one is for the record.
    """

    kind: str
    message: str
    severity: Severity = "low"
    columns: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()

    def summary(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "severity": self.severity,
            "columns": self.columns,
            "rows": self.rows[:_MOST_ROWS_LISTED],
            "row_count": len(self.rows),
            "message": self.message,
        }


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda each: ("high", "medium", "low").index(each.severity)))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(1200, "class", "classes")
    ('1 row', '1,200 classes')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
