"""Whether a row is like the data under it, or more like their names or their units."""

import re
from collections.abc import Sequence
from itertools import pairwise

from rowkin.data.cells import looks_like_number

Rows = Sequence[Sequence[str]]

# A wide table has evidence enough in fewer rows.
_MOST_CELLS = 20_000
# A column of numbers may hold a few words, such as "pending".
_VALUE_SHARE = 0.8
# Below this, a name that is absent from its column says nothing.
_FEWEST_FOR_LEVELS = 10
# A number, date or time in any notation, with at most a short unit after it.
_VALUE = re.compile(r"[-+−<>≤≥$€£¥( ]*[.,]?\d[-+\d.,:/'’TZeE\s]*(%|[$€£¥)]|\s[\w/]{1,6})?")
_GAP = re.compile(
    r"[-–—?.]*|\.[a-z]|#?n[./]?[ad]\.?|nan|nat|<na>|null|none|missing|unknown|-?inf|#\S+[!?]",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(19|20)\d\d")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[^\s/]{0,8}(/[^\s/]{1,8}){1,2}|.{0,8}[%‰°µμ²³^$€£¥].{0,6}"
    r"|[kcdmnpu]?(g|m|l|s|mol|pa|j|w|wh|v|hz|cal|u|iu)[23]?|mmhg|bpm|rpm|ppm|ppb|psi|m?bar|mph"
    r"|(year|yr|month|week|day|hour|hr|minute|min|second|sec|lb|unit|count|point|dollar|euro)s?"
    r"|(kilo|centi|milli)?(gram|metre|meter|litre|liter)s?|percent|deg ?[cf]?|[cfkhdty]|in|ft|oz"
    r"|ha|usd|eur|gbp|chf|jpy|(yyyy|dd|mm|hh)[-/.:][-/.:a-z ]+",
    re.IGNORECASE,
)


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def is_gap(cell: str) -> bool:
    return _GAP.fullmatch(cell) is not None


def _without_repeats(first: Sequence[str], rows: Rows) -> Rows:
    """Files that were joined repeat their header. Numbers, or a lone word, recur as data do."""
    if len(first) == 1 or all(map(is_value, first)):
        return rows
    others = [row for row in rows if row != first]
    # Among words alone, only how often a row recurs tells a level from a name.
    is_common = len(rows) - len(others) > 2
    has_values = any(map(_holds_values, columns_of(others, len(first))))
    return rows if is_common and not has_values else others


def columns_of(rows: Rows, width: int) -> list[list[str]]:
    """The cells of each column, without gaps."""
    whole = [row for row in rows if len(row) == width]
    whole = whole[: max(_FEWEST_FOR_LEVELS, _MOST_CELLS // width)]
    return [
        [row[position] for row in whole if not is_gap(row[position])] for position in range(width)
    ]


def _holds_values(column: Sequence[str]) -> bool:
    return sum(map(is_value, column)) >= _VALUE_SHARE * len(column) > 0


def looks_like_data(cells: Sequence[str], below: Rows) -> bool:
    """Let each column vote on whether its first cell is like the others."""
    columns = columns_of(_without_repeats(cells, below), len(cells))
    pairs = [pair for pair in zip(cells, columns, strict=True) if not is_gap(pair[0])]
    filled = [cell for cell, _ in pairs]
    if filled == [str(number) for number in range(len(filled))]:
        # These are pandas' names for the columns of an array.
        return bool(pairs) and all(cell in column for cell, column in pairs)
    if all(map(looks_like_number, filled)):
        return True
    if _is_series([cell for cell in filled if is_value(cell)]):
        pairs = [(cell, column) for cell, column in pairs if not is_value(cell)]
    return sum(_likeness(cell, column) for cell, column in pairs) > 0


def _likeness(cell: str, column: Sequence[str]) -> float:
    """Above zero if a cell is like those of the column, and below if it is like their name."""
    holds_values = _holds_values(column)
    if holds_values and not is_value(cell):
        # A word above numbers outweighs a few columns that are named by numbers.
        return 0 if cell in column else -3
    if cell in column:
        return 1
    if holds_values:
        names_a_year = _YEAR.fullmatch(cell) and not any(map(_YEAR.fullmatch, column))
        return 0 if names_a_year else 1
    shapes = {re.sub(r"\d+", "0", each) for each in (cell, *column)}
    if column and len(shapes) == 1:
        return 1
    has_levels = len(column) >= max(_FEWEST_FOR_LEVELS, 2 * len(set(column)))
    # A rare level may be absent from the first rows, so this counts for less.
    return -0.5 if has_levels else 0


def _is_series(cells: Sequence[str]) -> bool:
    """Whether values step evenly, as the years, days or wavelengths that name columns do."""
    if len(cells) < 3:
        return False
    if all(re.fullmatch(r"\d{4}-\d\d(-\d\d)?( 00:00:00)?", cell) for cell in cells):
        return all(earlier < later for earlier, later in pairwise(cells))
    if not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in cells):
        return False
    steps = {round(float(later) - float(earlier), 6) for earlier, later in pairwise(cells)}
    return len(steps) == 1 and steps != {0}


def looks_like_units(cells: Sequence[str], below: Rows) -> bool | None:
    """None if a row is like neither units nor data."""
    pairs = zip(cells, columns_of(below, len(cells)), strict=True)
    filled = [(cell, column) for cell, column in pairs if not is_gap(cell)]
    if any(
        is_value(cell) or cell in column or _likeness(cell, column) > 0 for cell, column in filled
    ):
        return False
    above_values = {cell for cell, column in filled if _holds_values(column)}
    if not any(map(_UNIT.fullmatch, above_values)):
        # One word, even in several columns, is more likely a stand-in for a number.
        return None if len(above_values) > 1 else False
    n_units = sum(bool(_UNIT.fullmatch(cell)) for cell, _ in filled)
    return True if 2 * n_units > len(filled) else None
