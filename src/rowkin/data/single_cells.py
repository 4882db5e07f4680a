"""Read one cell of a known column in a microsecond, if it is written in a usual way.

Anything else is `Unusual`, and is left to the reader of tables, which alone may refuse a cell.
"""

import datetime
import re
from math import nan
from typing import Any
from zoneinfo import ZoneInfo

from rowkin.data.kinds.column import Column
from rowkin.data.kinds.numbers import LARGEST_NUMBER
from rowkin.data.kinds.texts import as_text
from rowkin.data.kinds.time_text import MICROSECONDS_A_DAY, days_of_time
from rowkin.data.sources.values import plain_value

# Up to 15 digits are exact. Before three decimals, a point may mark thousands.
_WHOLE = re.compile(r"-?[0-9]{1,15}")
_DECIMAL = re.compile(r"-?[0-9]{1,15}\.[0-9]+")
_ISO_DATE = re.compile(
    r"(?:19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}"
    r"(?:[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6})?)?(?:Z|[-+][0-9]{2}:[0-9]{2})?)?"
)
_CLOCK = re.compile(r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?")
_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)


class Unusual(Exception):
    """The cell may well be good, but not by any rule here."""


def read_number(column: Column, cell: Any) -> float:
    """Any codes of a missing value are left as they are."""
    if type(cell) is not float and type(cell) is not int:
        cell = plain_value(cell)
        if cell is None or cell == "":
            return nan
        if isinstance(cell, str) and _is_plain_number(column, cell):
            cell = float(cell)
        elif not isinstance(cell, int | float):
            raise Unusual
    if abs(cell) > LARGEST_NUMBER:
        raise Unusual
    return float(cell)


def _is_plain_number(column: Column, text: str) -> bool:
    return bool(_WHOLE.fullmatch(text) or (column.notation != "," and _DECIMAL.fullmatch(text)))


def read_date(column: Column, cell: Any) -> float:
    """Days since 1970."""
    cell = plain_value(cell)
    if cell is None or cell == "":
        return nan
    if isinstance(cell, str) and _ISO_DATE.fullmatch(cell):
        try:
            cell = datetime.datetime.fromisoformat(cell)
        except ValueError:
            raise Unusual from None
    if not isinstance(cell, datetime.datetime):
        raise Unusual
    if cell.tzinfo and column.zone:
        cell = cell.astimezone(ZoneInfo(column.zone))
    return float((cell.replace(tzinfo=None) - _EPOCH) // _MICROSECOND) / MICROSECONDS_A_DAY


def read_time(column: Column, cell: Any) -> float:
    """Days."""
    cell = plain_value(cell)
    if cell is None or cell == "":
        return nan
    is_clock = isinstance(cell, str) and column.notation != "ms" and _CLOCK.fullmatch(cell)
    if is_clock and not column.missing:
        cell = datetime.time.fromisoformat(cell)
    if not isinstance(cell, datetime.time | datetime.timedelta):
        raise Unusual
    return days_of_time(cell)


def read_text(cell: Any) -> str:
    """A category as a file would spell it."""
    cell = plain_value(cell)
    if cell is None:
        return ""
    if not isinstance(cell, str | int | float):
        raise Unusual
    return as_text(cell)


READERS = {"number": read_number, "date": read_date, "time": read_time}
