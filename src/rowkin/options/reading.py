"""The options for reading a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from rowkin.errors import require
from rowkin.options.notation import Notation, NotationKeywords
from rowkin.options.validation import normalise


@dataclass(frozen=True, kw_only=True)
class Reading(Notation):
    """How to read a file that is ambiguous by itself.

    Parameters
    ----------
    sheet
        The sheet of a workbook.
    footer
        How many rows at the end, such as totals or notes, are not data. 0 says that all are.
    short_rows
        Whether a row with too few cells stops the run, or ends in gaps.
    """

    sheet: str | None = None
    footer: int | None = None
    short_rows: Literal["stop", "pad"] = "stop"

    def __post_init__(self) -> None:
        super().__post_init__()
        normalise(self)
        require((self.footer or 0) >= 0, "footer cannot be negative.")


class ReadingKeywords(NotationKeywords, total=False):
    """`Reading`, as the keywords of a function."""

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
