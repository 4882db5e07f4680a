"""The options for reading a file."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

from rowkin.errors import OptionError, require
from rowkin.options.notation import Notation, NotationKeywords
from rowkin.options.validation import normalise

# The options that decide where a file's cells are, and so cannot be applied once it has been read.
LAYOUT_OPTIONS = frozenset(
    {"sheet", "encoding", "skip", "header", "unit_row", "footer", "short_rows"}
)


@dataclass(frozen=True, kw_only=True)
class Reading(Notation):
    """How to read a file that is ambiguous by itself.

    Parameters
    ----------
    sheet
        The sheet of a workbook, or the file in a zip archive.
    encoding
        The encoding of a text file, such as cp1252, latin2 or shift_jis. By default it is detected.
    skip
        How many lines at the start, such as a title, are not part of the table.
    header
        Whether the first row holds the names of the columns. Without it they are 'column 1',
        'column 2' and so on. Where there is an edge list, this speaks of that.
    unit_row
        Whether the row under the header gives units or descriptions, and is not data.
    footer
        How many rows at the end, such as totals or notes, are not data. 0 says that all are.
    short_rows
        Whether a row with too few cells stops the run, or ends in gaps.
    """

    sheet: str | None = None
    encoding: str | None = None
    skip: int | None = None
    header: bool | None = None
    unit_row: bool | None = None
    footer: int | None = None
    short_rows: Literal["stop", "pad"] = "stop"

    def __post_init__(self) -> None:
        super().__post_init__()
        normalise(self)
        for name in ("skip", "footer"):
            count = getattr(self, name) or 0
            require(isinstance(count, Integral), f"{name} must be a whole number, not {count!r}.")
            require(count >= 0, f"{name} cannot be negative.")
        for name in ("header", "unit_row"):
            # pandas' header=0 means the opposite of False.
            choice = getattr(self, name)
            require(choice is None or isinstance(choice, bool), f"{name} must be True or False.")
        if self.encoding is not None:
            _check_encoding(self.encoding)


def _check_encoding(encoding: str) -> None:
    try:
        "".encode(codecs.lookup(encoding).name)
    except (LookupError, TypeError, ValueError) as error:
        raise OptionError(
            f"There is no encoding {encoding!r}. Common ones are utf-8, utf-16, cp1252, latin2, "
            "cp1251 and shift_jis."
        ) from error


class ReadingKeywords(NotationKeywords, total=False):
    """`Reading`, as the keywords of a function."""

    sheet: str | None
    encoding: str | None
    skip: int | None
    header: bool | None
    unit_row: bool | None
    footer: int | None
    short_rows: Literal["stop", "pad"]


def for_other_files(reading: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a command's main file that hold for the others too: all that lose no row."""
    shared = {
        name: reading[name]
        for name in ("decimal", "date_order", "missing", "short_rows", "encoding")
        if name in reading
    }
    return shared | ({"footer": 0} if reading.get("footer") == 0 else {})
