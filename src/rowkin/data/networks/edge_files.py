"""Edge lists in files, which may have comments, spaces as separators, and no header."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from rowkin.data.cells import fold, looks_like_number
from rowkin.data.delimited import layout, open_text, split_cells, without_blanks
from rowkin.data.files import Table, read_table, text_table
from rowkin.data.ids import id_texts
from rowkin.data.networks.edge_columns import END_NAMES
from rowkin.data.sources.formats import format_of
from rowkin.data.sources.header import header_row
from rowkin.data.sources.storage import Source, expanded
from rowkin.errors import DataError, listing
from rowkin.findings import Finding, counted
from rowkin.options.reading import Reading
from rowkin.spelling import option

_USUAL_HEADING = re.compile(
    r"(source|target|from|to|src|dst|node|vertex|id|user|item|sender|receiver|weight|time|date)"
    r"[ _.]?(id|node|name)?([ _.]?[12ab])?"
)

# A file's habits show at its start, and a pass over all of a large one is dear.
_CHARACTERS_SEARCHED_FOR_COMMENTS = 200_000
_CHARACTERS_SEARCHED_FOR_PADDING = 100_000
_ROWS_SEARCHED_FOR_NUMBERS = 200

_MARKED_LINE = re.compile(r"(?<![^\r\n])[#%][^\r\n]*")
_FIRST_UNMARKED_LINE = re.compile(r"(?<![^\r\n])[^#%\r\n][^\r\n]*")
# An id such as "#python" has no space after its mark.
_HASHTAG = re.compile(r"[#%]\w")
_LATER_HASHTAG = re.compile(r"(?<=[,;|\t ])[#%]\w[^,;|\s]*")
_CELL_BREAK = re.compile(r"[,;|\t]")
# Comments are a few lines at the top. When more lines than this look like hashtags, they are ids.
_MOST_COMMENT_SHARE = 0.2
_MOST_COMMENTS_IN_A_SHORT_FILE = 3


def read_edge_file(path: Path, reading: Reading) -> Table:
    """The cells of an edge list, as text. Without a header its columns are named 1, 2, 3..."""
    cells, separator, findings = _read_cells(path, reading)
    has_header = _has_header(cells, path) if reading.header is None else reading.header
    if has_header:
        names = cells.iloc[0].tolist()
        # Files that were joined end to end repeat their header.
        is_header = (cells.iloc[:, 0] == names[0]) & (cells.iloc[:, -1] == names[-1])
        cells = cells[~is_header].set_axis(names, axis=1)
    else:
        cells = with_numbered_columns(cells)
    table = text_table(cells, reading, path, separator)
    return replace(table, findings=(*findings, *table.findings))


def read_edge_table(source: Any, reading: Mapping[str, Any]) -> Table:
    """An edge list that is not text. A sheet, like text, may lack a header."""
    if reading.get("header") is None and _is_workbook(source, reading.get("sheet")):
        bare = read_table(source, **{**reading, "header": False}).without_empty_rows()
        texts = pd.DataFrame({name: id_texts(column) for name, column in bare.cells.items()})
        if not _has_header(texts, Path(source)):
            return bare
        reading = {**reading, "header": True}
    return read_table(source, **reading).without_empty_rows()


def _is_workbook(source: Any, sheet: str | None) -> bool:
    is_file = isinstance(source, str | os.PathLike) and expanded(source).is_file()
    return is_file and format_of(Source.at(expanded(source), sheet)) == "workbook"


def with_numbered_columns(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.set_axis([str(index + 1) for index in range(cells.shape[1])], axis=1)


def _read_cells(path: Path, reading: Reading) -> tuple[pd.DataFrame, str, list[Finding]]:
    """Every row after any title, a header included; the separator; and what was skipped."""
    with open_text(path, reading) as file:
        text, skipped = _without_comments(file.read())
    separator, head, line_ends = layout(text)
    if _is_mostly_unsplit(head):
        text = _spaces_to_tabs(text)
        separator, head, line_ends = layout(text)
    if _lacks_its_corner(head):
        text = separator + text
        separator, head, line_ends = layout(text)
    spanning = header_row(head, path)
    n_columns = len(head[spanning])
    first_row = _first_edge_row(head, spanning)
    skipped += [" ".join(filter(None, row)) for row in head[:first_row] if any(row)]
    n_title_lines = [0, *line_ends][first_row]
    cells = split_cells(text, separator, n_title_lines, n_columns, path, reading)
    message = f"Skipped {counted(len(skipped), 'line')} as not edges: {listing(skipped, 2)}."
    findings = [Finding("skipped_lines", message)] if skipped else []
    return without_blanks(cells, [""] * n_columns), separator, findings


def _lacks_its_corner(head: Sequence[Sequence[str]]) -> bool:
    """R writes a matrix with no cell above the names of its rows."""
    names, *rows = head or [[]]
    return len(names) > 2 and all(
        row[:1] == [name] and len(row) == len(names) + 1
        for name, row in zip(names, rows or [[]], strict=False)
    )


def _first_edge_row(head: Sequence[Sequence[str]], spanning: int) -> int:
    """Rows above the first full one are a title, unless they are edges that lack some cells."""
    if any(map(_is_heading, head[spanning][:2])):
        return spanning
    ends_below = {cell.strip() for row in head[spanning:] for cell in row[:2]}
    for position, row in enumerate(head[:spanning]):
        ends = [cell.strip() for cell in row[:2] if cell.strip()]
        is_as_long = len(row) == len(head[spanning])
        if len(ends) == 2 and (is_as_long or ends_below.intersection(ends)):
            return position
    return spanning


def _without_comments(text: str) -> tuple[str, list[str]]:
    """Blank the comments, so that lines keep their numbers, and list those that look like edges.

    A line that starts with # or % is an edge if it starts with a hashtag, has as many cells as the
    others, and something else says that hashtags are ids here.
    """
    if "#" not in text and "%" not in text:
        return text, []
    start = text[:_CHARACTERS_SEARCHED_FOR_COMMENTS]
    lines = start.splitlines()
    most_comments = max(_MOST_COMMENT_SHARE * len(lines), _MOST_COMMENTS_IN_A_SHORT_FILE)
    are_many = sum(bool(_HASHTAG.match(line)) for line in lines) > most_comments
    are_targets = any(_LATER_HASHTAG.search(line) for line in lines if line[1:2] not in " #%")
    top = _FIRST_UNMARKED_LINE.search(start)
    width = len(_cells_of(top[0])) if top else None
    doubtful = []

    def kept(line: re.Match[str]) -> str:
        cells = _cells_of(line[0])
        if not _HASHTAG.match(line[0]) or width not in (None, len(cells)):
            return ""
        is_below_top = top is not None and line.start() > top.start()
        if not is_below_top and all(_is_heading(cell.lstrip("#%")) for cell in cells[:2]):
            return ""
        # "#12,7" is more likely an edge that was commented out, and "#see below" a remark.
        is_like_an_id = _CELL_BREAK.search(line[0]) and not looks_like_number(cells[0][1:])
        if are_many or are_targets or (is_below_top and is_like_an_id):
            return line[0]
        doubtful.append(line[0])
        return ""

    return _MARKED_LINE.sub(kept, text), doubtful


def _cells_of(line: str) -> list[str]:
    return _CELL_BREAK.split(line) if _CELL_BREAK.search(line) else line.split()


def _is_heading(cell: str) -> bool:
    return bool(_USUAL_HEADING.fullmatch(fold(cell)))


def _is_mostly_unsplit(rows: Sequence[Sequence[str]]) -> bool:
    n_split = sum(len(row) > 1 for row in rows)
    n_unsplit = sum(len(row) == 1 for row in rows)
    return n_split <= n_unsplit


def _spaces_to_tabs(text: str) -> str:
    """Make each run of spaces one separator, except at the ends of a line."""
    has_padding = re.search(r"(?m)^[ \t]|[ \t]\r?$", text[:_CHARACTERS_SEARCHED_FOR_PADDING])
    if has_padding:
        text = re.sub(r"(?m)^[ \t]+|[ \t]+(?=\r|$)", "", text)
    return re.sub(r"[ \t]{2,}", " ", text).replace(" ", "\t")


def _has_header(cells: pd.DataFrame, path: Path) -> bool:
    """Whether the first row holds names. The evidence is weighed from strongest to weakest."""
    first_row = [cell.strip() for cell in cells.iloc[0]]
    ends = first_row[:2]
    body = cells.iloc[1:]
    if all(map(looks_like_number, ends)):
        return False
    if any(column.str.strip().isin(ends).any() for _, column in body.iloc[:, :2].items()):
        # A cell that recurs is a node, unless two files were joined, each with its header.
        return tuple(map(fold, ends)) in END_NAMES
    if len(body) and _has_text_above_numbers(first_row, body):
        return True
    if any(map(_is_heading, first_row)):
        return True
    if any(map(looks_like_number, first_row)) or not len(body):
        return False
    raise DataError(
        f"The first row of {path}, {listing(first_row)}, could be a header or an edge. "
        f"Say {option('header', True)} or {option('header', False)}."
    )


def _has_text_above_numbers(first_row: Sequence[str], body: pd.DataFrame) -> bool:
    """A blank counts only in the first cell, where it heads the index of a frame."""
    columns = (column for _, column in body.head(_ROWS_SEARCHED_FOR_NUMBERS).items())
    return any(
        (cell or not position)
        and not looks_like_number(cell)
        and all(map(looks_like_number, column))
        for position, (cell, column) in enumerate(zip(first_row, columns, strict=True))
    )
