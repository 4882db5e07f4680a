"""Edge lists in text files, which may have comments, spaces as separators, and no header."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rowkin.data.cells import fold, looks_like_number
from rowkin.data.delimited import header_row, layout, open_text, split_cells, without_blanks
from rowkin.data.files import Table, text_table
from rowkin.errors import DataError, listing
from rowkin.options.reading import Reading
from rowkin.spelling import option

END_NAMES = (("source", "target"), ("from", "to"), ("src", "dst"))
_USUAL_HEADING = re.compile(
    r"(source|target|from|to|src|dst|node|vertex|id|user|item|sender|receiver|weight|time|date)"
    r"[ _.]?(id|node|name)?([ _.]?[12ab])?"
)

# A file's habits show at its start, and a pass over all of a large one is dear.
_CHARACTERS_SEARCHED_FOR_COMMENTS = 200_000
_CHARACTERS_SEARCHED_FOR_PADDING = 100_000
_ROWS_SEARCHED_FOR_NUMBERS = 200

_COMMENT = re.compile(r"(?<![^\r\n])[#%][^\r\n]*")
# The same, but sparing an id such as "#python", which has no space after its mark.
_SPACED_COMMENT = re.compile(r"(?<![^\r\n])[#%](?![^ #%])[^\r\n]*")
_HASHTAG = re.compile(r"[#%]\w")
# Comments are a few lines at the top. When more lines than this look like hashtags, they are ids.
_MOST_COMMENT_SHARE = 0.2
_MOST_COMMENTS_IN_A_SHORT_FILE = 3


def read_edge_file(path: Path, reading: Reading) -> Table:
    """The cells of an edge list, as text. Without a header its columns are named 1, 2, 3..."""
    cells, separator = _read_cells(path, reading)
    has_header = _has_header(cells, path) if reading.header is None else reading.header
    if not has_header:
        return text_table(with_numbered_columns(cells), reading, path, separator)
    names = cells.iloc[0].tolist()
    # Files that were joined end to end repeat their header.
    is_header = (cells.iloc[:, 0] == names[0]) & (cells.iloc[:, -1] == names[-1])
    return text_table(cells[~is_header].set_axis(names, axis=1), reading, path, separator)


def with_numbered_columns(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.set_axis([str(index + 1) for index in range(cells.shape[1])], axis=1)


def _read_cells(path: Path, reading: Reading) -> tuple[pd.DataFrame, str]:
    """Every row after any title, a header included, and the separator."""
    with open_text(path, reading) as file:
        text = _without_comments(file.read())
        separator, head, line_ends = layout(text)
        if _is_mostly_unsplit(head):
            text = _spaces_to_tabs(text)
            separator, head, line_ends = layout(text)
        first_row = header_row(head, path)
        n_title_lines = [0, *line_ends][first_row]
        n_columns = len(head[first_row])
        cells = split_cells(text, separator, n_title_lines, n_columns, path, reading)
        return without_blanks(cells, [""] * n_columns), separator


def _without_comments(text: str) -> str:
    """Lines that start with # or % are blanked, so that later lines keep their numbers."""
    if "#" not in text and "%" not in text:
        return text
    lines = text[:_CHARACTERS_SEARCHED_FOR_COMMENTS].splitlines()
    n_hashtags = sum(bool(_HASHTAG.match(line)) for line in lines)
    most_comments = max(_MOST_COMMENT_SHARE * len(lines), _MOST_COMMENTS_IN_A_SHORT_FILE)
    comment = _SPACED_COMMENT if n_hashtags > most_comments else _COMMENT
    return comment.sub("", text)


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
    if any(_USUAL_HEADING.fullmatch(fold(cell)) for cell in first_row):
        return True
    if any(map(looks_like_number, first_row)) or not len(body):
        return False
    raise DataError(
        f"The first row of {path}, {listing(first_row)}, could be a header or an edge. "
        f"Say {option('header', True)} or {option('header', False)}."
    )


def _has_text_above_numbers(first_row: Sequence[str], body: pd.DataFrame) -> bool:
    columns = (column for _, column in body.head(_ROWS_SEARCHED_FOR_NUMBERS).items())
    return any(
        not looks_like_number(cell) and all(map(looks_like_number, column))
        for cell, column in zip(first_row, columns, strict=True)
    )
