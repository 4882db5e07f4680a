"""What the first rows of a text file or a sheet are: a title, names, units, or data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from rowkin.data.cells import looks_like_number
from rowkin.data.sources.part import (
    distinct_names,
    require_width,
    row_label_findings,
    row_labels_among,
)
from rowkin.errors import DataError, listing
from rowkin.findings import Finding, counted
from rowkin.options.reading import Reading
from rowkin.spelling import option

Rows = Sequence[Sequence[str]]

HEAD_ROWS = 200
# A header may leave a few columns unnamed, while a title or a note fills only a cell or two.
_SPANNING_SHARE = 0.7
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


@dataclass(frozen=True, kw_only=True)
class Header:
    """The columns of a table, and `first_row`, the position at which its data start.

    `cells` is the header as typed, if there is one. `unnamed` are the columns that it leaves
    blank. `questions` are what the rows leave open; the other fields then hold the likelier answer.
    """

    names: list[str]
    cells: list[str] | None
    unnamed: list[str]
    first_row: int
    units: dict[str, str]
    row_labels: tuple[str, ...]
    findings: tuple[Finding, ...]
    questions: tuple[str, ...]


def header_row(head: Rows, source: object) -> int:
    """The first row that spans the table."""
    filled = [_n_filled(row) for row in head]
    if not any(filled):
        raise DataError(f"{source} is empty. It needs a header and rows of data.")
    # The cell above an exported index is blank, yet that row spans the table.
    spans = [
        count + (count > 0 and not row[0].strip()) for row, count in zip(head, filled, strict=True)
    ]
    return next(row for row, span in enumerate(spans) if span > _SPANNING_SHARE * max(filled))


def read_header(head: Rows, reading: Reading, source: object) -> Header:
    """Make sense of the first rows, which start after those that the user skips."""
    head = [[cell.strip() for cell in row] for row in head]
    top = _top_row(head, reading, source)
    findings = _title_findings(head[:top])
    below = [row for row in head[top + 1 :] if any(row)]
    has_header = reading.header is not False
    cells = _matched_to_rows(head[top], below) if has_header else [""] * len(head[top])
    require_width(len(cells) - cells.count("") if has_header else len(cells), source)
    names, renamings = distinct_names(cells)
    columns = _columns(_without_repeats(head[top], below), len(cells))

    questions = []
    if reading.header is None and _looks_like_data(cells, columns):
        questions.append(
            f"The first row of {source}, {listing(cells, 6)}, looks like data, so it seems to have "
            f"no header. Say {option('header', False)} to call the columns 'column 1', 'column 2' "
            f"and so on, or {option('header', True)} if those are their names."
        )

    first_row = top + has_header
    units: dict[str, str] = {}
    if has_header and below and not questions:
        has_units = (
            _is_unit_row(below, len(cells)) if reading.unit_row is None else reading.unit_row
        )
        if has_units is None:
            questions.append(
                f"The row under the header of {source}, {listing(below[0], 6)}, has words where "
                f"the others have numbers. Say {option('unit_row', True)} if it gives units or "
                f"descriptions, or {option('unit_row', False)} if it is data."
            )
        elif has_units:
            first_row = head.index(below[0], first_row) + 1
            units = _units(names, below[0])
            findings.append(_unit_finding(below[0]))
            columns = _columns(below[1:], len(cells))

    row_labels = row_labels_among(names)
    if has_header and len(cells) > 1 and not cells[0] and _labels_rows(columns[0]):
        row_labels = (names[0], *row_labels)
    return Header(
        names=names,
        cells=cells if has_header else None,
        unnamed=[name for name, cell in zip(names, cells, strict=True) if not cell],
        first_row=first_row,
        units=units,
        row_labels=row_labels,
        findings=(*findings, *renamings, *row_label_findings(row_labels)),
        questions=tuple(questions),
    )


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def _n_filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _top_row(head: Rows, reading: Reading, source: object) -> int:
    """The position of the header, or of the first row of a table that has none."""
    spanning = header_row(head, source)
    filled = [position for position, row in enumerate(head) if any(row)]
    if reading.skip is not None:
        return filled[0]
    if reading.header is False:
        # A first row with many gaps is still data. Only a shorter line can be a title.
        return next(row for row in filled if len(head[row]) >= len(head[spanning]))
    below = [head[row] for row in filled if row >= spanning]
    if spanning != filled[0] and _has_row_names(head[spanning - 1], below):
        return spanning - 1
    return spanning


def _title_findings(above: Rows) -> list[Finding]:
    lines = [" ".join(filter(None, row))[:60] for row in above if any(row)]
    if not lines:
        return []
    message = (
        f"Skipped {counted(len(lines), 'line')} above the table as a title: {listing(lines, 2)}. "
        f"{option('skip')} says how many to skip."
    )
    return [Finding("title_rows", message)]


def _matched_to_rows(cells: list[str], rows: Rows) -> list[str]:
    """The header, with a blank for R's row names or for a separator that ends each row."""
    widths = {len(row) for row in rows}
    if widths == {len(cells) + 1} and not any(row[-1] for row in rows):
        return [*cells, ""]
    if _has_row_names(cells, rows):
        return ["", *cells]
    if widths == {len(cells) - 1} and not cells[-1]:
        return cells[:-1]
    return cells


def _has_row_names(header: Sequence[str], rows: Rows) -> bool:
    """R's write.table leaves out the header's cell above its row names, which are distinct."""
    is_one_short = {len(row) for row in rows} == {len(header) + 1}
    if not (is_one_short and header and all(header)):
        return False
    is_distinct = len({row[0] for row in rows}) == len(rows) > 1
    # One word above pairs may be a title, unless the pairs are numbered from the first.
    return is_distinct and (len(header) > 1 or rows[0][0] == "1")


def _labels_rows(column: Sequence[str]) -> bool:
    """An index is distinct, or it counts, as it does again and again in frames that were joined."""
    return bool(column) and (len(set(column)) == len(column) or all(map(str.isdecimal, column)))


def _without_repeats(first: Sequence[str], rows: Rows) -> Rows:
    """Files that were joined repeat their header. Numbers, or a lone word, recur as data do."""
    if len(first) == 1 or all(map(is_value, first)):
        return rows
    return [row for row in rows if row != first]


def _columns(rows: Rows, width: int) -> list[list[str]]:
    """The cells of each column, without gaps."""
    whole = [row for row in rows if len(row) == width]
    # A wide table has evidence enough in fewer rows.
    whole = whole[: max(_FEWEST_FOR_LEVELS, 20_000 // width)]
    return [
        [row[position] for row in whole if not _GAP.fullmatch(row[position])]
        for position in range(width)
    ]


def _holds_values(column: Sequence[str]) -> bool:
    return sum(map(is_value, column)) >= _VALUE_SHARE * len(column) > 0


def _looks_like_data(cells: Sequence[str], columns: Rows) -> bool:
    """Let each column vote on whether its first cell is like the others."""
    pairs = [pair for pair in zip(cells, columns, strict=True) if not _GAP.fullmatch(pair[0])]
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


def _is_unit_row(rows: Rows, width: int) -> bool | None:
    """Whether the first of the rows gives units. None if it is neither like units nor like data."""
    if len(rows[0]) != width:
        return False
    above_values = []
    for cell, column in zip(rows[0], _columns(rows[1:], width), strict=True):
        if _GAP.fullmatch(cell):
            continue
        if cell in column or is_value(cell):
            return False
        if _holds_values(column):
            above_values.append(cell)
    n_units = sum(bool(_UNIT.fullmatch(cell)) for cell in above_values)
    if n_units and 2 * n_units >= len(above_values):
        return True
    # One word, even in several columns, is more likely a stand-in for a number.
    return None if len(set(above_values)) > 1 else False


def _units(names: Sequence[str], row: Sequence[str]) -> dict[str, str]:
    bare = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell) for cell in row]
    return {name: unit for name, unit in zip(names, bare, strict=False) if not _GAP.fullmatch(unit)}


def _unit_finding(row: Sequence[str]) -> Finding:
    message = (
        f"The row under the header, {listing(filter(None, row), 6)}, was read as units. If it is "
        f"data, say {option('unit_row', False)}."
    )
    return Finding("unit_row", message)
