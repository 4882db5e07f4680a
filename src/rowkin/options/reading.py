"""The options for reading a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from rowkin.errors import require
from rowkin.options.validation import normalise


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a file that is ambiguous by itself.

    Parameters
    ----------
    decimal
        The decimal mark.
    date_order
        Whether 03/04/2025 starts with the day or the month.
    missing
        A further spelling of an empty cell, such as -999. Repeatable.
    sheet
        The sheet of a workbook.
    footer
        How many rows at the end, such as totals or notes, are not data. 0 says that all are.
    short_rows
        Whether a row with too few cells stops the run, or ends in gaps.
    """

    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: tuple[str, ...] = ()
    sheet: str | None = None
    footer: int | None = None
    short_rows: Literal["stop", "pad"] = "stop"

    def __post_init__(self) -> None:
        normalise(self)
        require((self.footer or 0) >= 0, "footer cannot be negative.")


class ReadingKeywords(TypedDict, total=False):
    """`Reading`, as the keywords of a function."""

    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy"] | None
    missing: str | float | Sequence[str | float]
    sheet: str | None
    footer: int | None
    short_rows: Literal["stop", "pad"]


def for_other_files(reading: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a command's main file that hold for the others too: all that lose no row."""
    shared = {
        name: reading[name]
        for name in ("decimal", "date_order", "missing", "short_rows")
        if name in reading
    }
    return shared | ({"footer": 0} if reading.get("footer") == 0 else {})
