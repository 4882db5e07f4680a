"""The options that say what the cells of a table mean."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypedDict

from rowkin.errors import OptionError, listing, require
from rowkin.options.validation import as_tuple
from rowkin.spelling import option

KINDS = ("number", "category", "ordered", "date", "time", "text", "boolean")
DATE_ORDERS = ("dmy", "mdy", "ymd")
MARK_NAMES = {"point": ".", "comma": ","}

_TYPE = re.compile(rf"(?s)(.+?)=\s*((?i:{'|'.join(KINDS)}))\s*(?::(.*))?")
# For each kind, the details that may follow it, and how a message describes them.
_DETAILS = {
    "number": ("point|comma", "point or comma"),
    "date": (r"dmy|mdy|ymd|\d{4}", "dmy, mdy, ymd or the first year that two digits stand for"),
    "time": ("hm|ms", "hm or ms"),
    "ordered": ("(?s).+", "its levels"),
}

Spellings = str | float | Sequence[str | float]


@dataclass(frozen=True, kw_only=True)
class Notation:
    """How to read cells that are ambiguous by themselves.

    Parameters
    ----------
    type
        A column's kind, as COLUMN=KIND: number, category, ordered, date, time or text. Details
        follow a colon: size=ordered:low,mid,high, km=number:comma, lap=time:ms, or
        born=date:dmy,1920 for two-digit years from 1920. Repeatable.
    decimal
        The decimal mark.
    date_order
        Whether 03/04/2025 starts with the day or the month.
    missing
        A further spelling of an empty cell, such as -999, or COLUMN=-999 for one column.
        Repeatable.
    not_missing
        A value that looks like an empty cell but is real, such as NA, or COLUMN=NA for one column.
        Repeatable.
    letter_case
        Whether to keep levels apart that differ only in letter case, or to merge them: keep,
        merge, or COLUMN=keep for one column. Repeatable.
    """

    type: tuple[str, ...] = ()
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    letter_case: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "type", _type_entries(self.type))
        for name in ("missing", "not_missing", "letter_case"):
            object.__setattr__(self, name, _entries(getattr(self, name)))
        for entry in self.type:
            parse_type(entry)
        for entry in self.letter_case:
            require(
                entry.rpartition("=")[2] in ("keep", "merge"),
                f"{option('letter_case')} takes keep, merge or COLUMN=keep, not {entry!r}.",
            )


class NotationKeywords(TypedDict, total=False):
    """`Notation`, as the keywords of a function. A mapping gives a value for each column."""

    type: str | Sequence[str] | Mapping[str, str | Sequence[str | float]]
    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy"] | None
    missing: Spellings | Mapping[str, Spellings]
    not_missing: Spellings | Mapping[str, Spellings]
    letter_case: str | Sequence[str] | Mapping[str, str]


class DeclaredType(NamedTuple):
    column: str
    kind: str
    details: tuple[str, ...]


def parse_type(entry: str) -> DeclaredType:
    """Take one entry of `type` apart. A level with a comma in it is quoted, as in CSV.

    >>> parse_type('pay=ordered:"under 1,000",more')
    DeclaredType(column='pay', kind='ordered', details=('under 1,000', 'more'))
    """
    found = _TYPE.fullmatch(entry)
    if found is None:
        raise OptionError(
            f"{option('type')} takes COLUMN=KIND, with one of the kinds {listing(KINDS)}, "
            f"not {entry!r}."
        )
    kind = found[2].lower()
    cells = next(csv.reader(io.StringIO(found[3] or ""), skipinitialspace=True), [])
    details = tuple(cell.strip() for cell in cells)
    pattern, allowed = _DETAILS.get(kind, ("(?!)", "no detail"))
    for detail in details:
        require(re.fullmatch(pattern, detail), f"In {entry!r}, {kind} takes {allowed}.")
    require(len(set(details)) == len(details), f"{entry!r} names something twice.")
    return DeclaredType(found[1].strip(), kind, details)


def type_entry(column: object, kind: str, details: Iterable[object] = ()) -> str:
    """The entry of `type` that `parse_type` takes apart."""
    return f"{column}={with_details(kind, details)}"


def with_details(kind: str, details: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(details)
    spelled = line.getvalue().rstrip("\r\n")
    return f"{kind}:{spelled}" if spelled else kind


def _type_entries(given: Any) -> tuple[str, ...]:
    """In a mapping, a list of levels stands for an ordered category."""
    if not isinstance(given, Mapping):
        return _entries(given)
    return tuple(
        type_entry(column, "ordered", kind) if _is_several(kind) else f"{column}={kind}"
        for column, kind in given.items()
    )


def _entries(given: Any) -> tuple[str, ...]:
    if isinstance(given, Mapping):
        return tuple(f"{name}={each}" for name, own in given.items() for each in _entries(own))
    return tuple(map(str, as_tuple(given)))


def _is_several(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str)
