"""What the first rows of a text file or a sheet are: a title, names, units, or data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile, zip_longest

from rowkin.data.sources.likeness import (
    Rows,
    columns_of,
    is_gap,
    is_value,
    looks_like_data,
    looks_like_units,
)
from rowkin.data.sources.part import (
    distinct_names,
    position_name,
    require_width,
    row_label_findings,
    row_labels_among,
)
from rowkin.errors import DataError, listing
from rowkin.findings import Finding, counted
from rowkin.options.reading import Reading
from rowkin.spelling import option

HEAD_ROWS = 200
# A header may leave a few columns unnamed, while a title or a note fills only a cell or two.
_SPANNING_SHARE = 0.7
# Notes and sums beside a table fill only a few of its rows.
_SIDE_NOTE_SHARE = 0.25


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
    is_like_data: bool = False
    is_numeric: bool = False
    row_labels: tuple[str, ...]
    findings: tuple[Finding, ...]
    units: dict[str, str] = field(default_factory=dict)
    questions: tuple[str, ...] = ()


def header_row(head: Rows, source: object) -> int:
    """The first row that spans the table."""
    head = _without_side_notes(head)
    filled = [_n_filled(row) for row in head]
    if not any(filled):
        raise DataError(f"{source} is empty. It needs a header and rows of data.")
    # The cell above an exported index is blank, yet that row spans the table.
    spans = [
        count + (count > 0 and not row[0].strip()) for row, count in zip(head, filled, strict=True)
    ]
    # A stray separator makes one row longer than the table is wide.
    usual_length = Counter(len(row) for row in head if row).most_common(1)[0][0]
    width = min(max(filled), usual_length) if usual_length > 2 else max(filled)
    return next(row for row, span in enumerate(spans) if span > _SPANNING_SHARE * width)


def _without_side_notes(head: Rows) -> Rows:
    """Cut off what a few rows hold beyond an empty column."""
    is_empty = [not any(column) for column in zip_longest(*head)]
    if True not in is_empty[1:]:
        return head
    edge = is_empty.index(True, 1)
    n_beside = sum(any(row[edge:]) for row in head)
    n_within = sum(any(row[1:edge]) for row in head)
    return [row[:edge] for row in head] if n_beside < _SIDE_NOTE_SHARE * n_within else head


def read_header(head: Rows, reading: Reading, source: object) -> Header:
    """Make sense of the first rows, which start after those that the user skips."""
    head = [[cell.strip() for cell in row] for row in head]
    top = _top_row(head, reading, source)
    if reading.header is False:
        width = len(head[top])
        require_width(width, source)
        names = [position_name(number) for number in range(1, width + 1)]
        return Header(
            names=names,
            cells=None,
            unnamed=names,
            first_row=top,
            row_labels=(),
            findings=tuple(_title_findings(head[:top])),
        )

    below = [row for row in head[top + 1 :] if any(row)]
    cells = _matched_to_rows(head[top], below)
    require_width(_n_filled(cells), source)
    header = _named(cells, below, first_row=top + 1)
    header = replace(header, findings=(*_title_findings(head[:top]), *header.findings))
    if reading.header is None and header.is_like_data:
        question = (
            f"The first row of {source}, {listing(cells, 6)}, looks like data, so it seems to have "
            f"no header. Say {option('header', False)} to call the columns 'column 1', 'column 2' "
            f"and so on, or {option('header', True)} if those are their names."
        )
        return replace(header, questions=(question,))
    if reading.header is None and header.is_numeric:
        message = (
            f"The first row, {listing(cells, 4)}, was read as the names of the columns. If it is "
            f"data, say {option('header', False)}."
        )
        header = replace(header, findings=(*header.findings, Finding("numeric_names", message)))
    return _with_units(header, head, reading, source) if below else header


def _named(cells: list[str], below: Rows, first_row: int) -> Header:
    names, renamings = distinct_names(cells)
    row_labels = row_labels_among(names)
    if len(cells) > 1 and not cells[0] and _labels_rows(columns_of(below, len(cells))[0]):
        row_labels = (names[0], *row_labels)
    return Header(
        names=names,
        cells=cells,
        unnamed=[name for name, cell in zip(names, cells, strict=True) if not cell],
        first_row=first_row,
        is_like_data=looks_like_data(cells, below),
        is_numeric=all(map(is_value, filter(None, cells))),
        row_labels=row_labels,
        findings=(*renamings, *row_label_findings(row_labels)),
    )


def _with_units(header: Header, head: Rows, reading: Reading, source: object) -> Header:
    """Take the row under the header for units if it is, or ask."""
    position, *later = (row for row in range(header.first_row, len(head)) if any(head[row]))
    cells = head[position]
    has_units = reading.unit_row
    if has_units is None:
        is_whole = len(cells) == len(header.names)
        has_units = is_whole and looks_like_units(cells, [head[row] for row in later])
    if has_units is None:
        question = (
            f"The row under the header of {source}, {listing(cells, 6)}, has words where the "
            f"others have numbers. Say {option('unit_row', True)} if it gives units or "
            f"descriptions, or {option('unit_row', False)} if it is data."
        )
        return replace(header, questions=(question,))
    if not has_units:
        return header
    return replace(
        header,
        first_row=position + 1,
        units=_units(header.names, cells),
        findings=(*header.findings, _unit_finding(cells)),
    )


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
    spanning = _past_comments(head, [row for row in filled if row >= spanning])
    below = [head[row] for row in filled if row >= spanning]
    if spanning == filled[0]:
        return spanning
    above = head[spanning - 1]
    # A header may leave most columns unnamed. What follows it is then data.
    is_sparse_header = (
        _n_filled(above) > 1
        and len(above) >= len(below[0]) - 1
        and not any(map(is_value, above))
        and looks_like_data(below[0], below[1:])
    )
    return spanning - 1 if is_sparse_header or _has_row_names(above, below) else spanning


def _past_comments(head: Rows, rows: Sequence[int]) -> int:
    """The first of the rows that is no comment. NumPy writes its header as the last comment."""
    n_comments = len(list(takewhile(lambda row: re.match(r"#+ ?\S", head[row][0]), rows)))
    if n_comments in (0, len(rows)):
        return rows[0]
    first, *others = (head[row] for row in rows[n_comments:])
    if not looks_like_data(first, others):
        return rows[n_comments]
    # Cells such as #ff0000 or #tag are data.
    return rows[n_comments - 1] if head[rows[0]][0].startswith("# ") else rows[0]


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


def _units(names: Sequence[str], row: Sequence[str]) -> dict[str, str]:
    bare = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell) for cell in row]
    return {name: unit for name, unit in zip(names, bare, strict=False) if not is_gap(unit)}


def _unit_finding(row: Sequence[str]) -> Finding:
    message = (
        f"The row under the header, {listing(filter(None, row), 6)}, was read as units. If it is "
        f"data, say {option('unit_row', False)}."
    )
    return Finding("unit_row", message)
