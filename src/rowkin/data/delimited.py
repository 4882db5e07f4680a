"""From delimited text to a grid of cells, for tables and edge lists alike."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from rowkin.data.sources.body import DASHES, is_blank, rows_where, without_rows
from rowkin.data.sources.decoding import decoded, encoding_of
from rowkin.data.sources.header import HEAD_ROWS
from rowkin.data.sources.storage import Source, expanded
from rowkin.errors import stop_if_open
from rowkin.options.reading import Reading
from rowkin.spelling import option

_SEPARATORS = ("\t", ";", ",", "|")
# The most that the csv module takes as a cell's length, and Arrow as a block's, on every platform.
_LARGEST_SIZE = 2**31 - 1
_ONE_DECIMAL_COMMA = re.compile(r"[^,]*\d,\d[^,]*")
_EMPTY_LINE = '\r\n \t",;|'


@contextmanager
def open_text(path: Path, reading: Reading | None = None) -> Iterator[TextIO]:
    """A file as text, unpacked if need be, with its line ends as they are, after any `skip`."""
    reading = reading or Reading()
    source = Source.at(expanded(path), reading.sheet)
    with decoded(source, reading.encoding or encoding_of(source)) as file:
        for _ in islice(file, reading.skip or 0):
            pass
        yield file


def first_rows(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    head = []
    line_ends = []
    lines = (found[0] for found in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    reader = csv.reader(lines, delimiter=separator)
    # The limit is the whole process's. Under a wrong separator, a wide row is one long cell.
    limit = csv.field_size_limit(_LARGEST_SIZE)
    try:
        for row in islice(reader, HEAD_ROWS):
            head.append(row)
            line_ends.append(reader.line_num)
    finally:
        csv.field_size_limit(limit)
    return head, line_ends


def layout(text: str) -> tuple[str, list[list[str]], list[int]]:
    """Choose the separator; give the first rows under it and the line on which each ends."""
    layouts = [(separator, *first_rows(text, separator)) for separator in _SEPARATORS]
    best = max(layouts, key=lambda each: _evenness(each[1]))
    if best[0] != ",":
        return best
    # With as many commas in the header as in each row, decimal commas split a file evenly too.
    share = _evenness(best[1])[0]
    for rival in layouts:
        separator, head, _ = rival
        is_as_even = separator != "," and _evenness(head)[0] >= share > 0
        if is_as_even and _has_only_decimal_commas(head[1:]):
            return rival
    return best


def _has_only_decimal_commas(rows: Sequence[Sequence[str]]) -> bool:
    with_commas = [cell for row in rows for cell in row if "," in cell]
    return bool(with_commas) and all(map(_ONE_DECIMAL_COMMA.fullmatch, with_commas))


def _evenness(head: Sequence[Sequence[str]]) -> tuple[float, int]:
    """The share of rows that have the commonest width, if it is above one, and that width."""
    widths = [len(row) for row in head if row]
    if not widths:
        return 0, 0
    width, n_rows = max(Counter(widths).items(), key=lambda item: (item[1], item[0]))
    # Decimal commas split the data evenly too, but not the header. R's header is one cell short.
    has_short_header = widths[0] == width - 1 > 1
    share = (n_rows + has_short_header) / len(widths)
    return (share if width > 1 else 0), width


def without_footer(text: str, n_lines: int) -> str:
    """Cut blank lines from the end, and so many others with the empty rows around them."""
    for _ in range(min(n_lines, len(text))):
        text = _without_empty_rows(text)
        text = text[: max(text.rfind("\n"), text.rfind("\r"), 0)]
    if n_lines:
        text = _without_empty_rows(text)
    text = text.rstrip("\r\n \x1a\0")
    return f"{text}\n" if text else ""


def _without_empty_rows(text: str) -> str:
    end = len(text.rstrip(f"{_EMPTY_LINE}\x1a"))
    rest_of_line = re.split(r"[\r\n]", text[end:], maxsplit=1)[0]
    return text[:end] + rest_of_line


@dataclass(frozen=True)
class Split:
    """The rows of a text that have the right number of cells, and Arrow's account of the others."""

    text: str
    cells: pd.DataFrame
    ragged: list[Any]

    @property
    def n_short_at_end(self) -> int:
        """How many of the last lines have too few cells, as closing notes do."""
        end = len(self.text)
        for count, row in enumerate(reversed(self.ragged)):
            before = self.text[:end].rstrip(_EMPTY_LINE)
            line = row.text.rstrip(_EMPTY_LINE)
            if not (_is_short(row) and before.endswith(line)) or count == HEAD_ROWS:
                return count
            end = len(before) - len(line)
        return len(self.ragged)

    def questions(
        self, source: object, lines_before: int, *, is_footer_asked: bool = False
    ) -> dict[str, list[str]]:
        """About the first "long" row and the first "short" one."""
        n_notes = self.n_short_at_end
        ragged = self.ragged[: len(self.ragged) - n_notes] if is_footer_asked else self.ragged
        long = [row for row in ragged if not _is_short(row)]
        short = [row for row in ragged if _is_short(row)]
        questions = {}
        if long:
            where = self._described(long[0], source, lines_before)
            questions["long"] = [f"{where} Put quotes around any cell that holds the separator."]
        if short:
            where = self._described(short[0], source, lines_before)
            questions["short"] = [
                f"{where} If it ends in gaps, say {option('short_rows', 'pad')}; if it is a "
                f"closing note, {option('footer', max(n_notes, 1))}."
            ]
        return questions

    def _described(self, row: Any, source: object, lines_before: int) -> str:
        # Arrow numbers rows, which differ from lines where a cell holds a line end.
        start = re.split(r"[\r\n]", row.text, maxsplit=1)[0]
        lines = enumerate(io.StringIO(self.text, newline=""), 1)
        line = next((number for number, each in lines if each.rstrip("\r\n") == start), row.number)
        return (
            f"Line {lines_before + line} of {source} has {row.actual_columns} cells, but the first "
            f"row has {row.expected_columns}: {row.text[:60]!r}."
        )


def split_rows(text: str, separator: str, names: Sequence[str], *, pad: bool) -> Split:
    """Split whole rows. A blank line is a row only where there is just one column."""
    if not text:
        return Split(text, pd.DataFrame(columns=names, dtype="str"), [])
    table, ragged = _parse(text, separator, names)
    if pad:
        table = _with_short_rows(table, ragged, separator)
        ragged = [row for row in ragged if not _is_short(row)]
    with_content = [row for row in ragged if row.text.strip(f'{separator} \t"')]
    return Split(text, table.to_pandas(), with_content)


def _parse(text: str, separator: str, names: Sequence[str]) -> tuple[pa.Table, list[Any]]:
    """The rows that have a cell for each name, and Arrow's account of each of the others."""
    ragged = []

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip"

    content = text.encode()
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        # One block, since no cell may be longer than a block.
        pyarrow.csv.ReadOptions(
            column_names=names, use_threads=False, block_size=min(len(content) + 1, _LARGEST_SIZE)
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=len(names) > 1,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    return table, ragged


def _with_short_rows(table: pa.Table, ragged: Sequence[Any], separator: str) -> pa.Table:
    """Put the short rows back in their places, ending in empty cells.

    Arrow can pad them itself only from version 27 on, which many other packages do not allow.
    """
    short = [row for row in ragged if _is_short(row)]
    if not short:
        return table
    lines = [row.text + separator * (row.expected_columns - row.actual_columns) for row in short]
    padded, _ = _parse("\n".join(lines), separator, table.column_names)
    # Arrow numbers the rows from 1, whether it keeps them or not.
    all_numbers = np.arange(1, len(table) + len(ragged) + 1)
    kept_numbers = np.delete(all_numbers, [row.number - 1 for row in ragged])
    numbers = np.concatenate([kept_numbers, [row.number for row in short]])
    return pa.concat_tables([table, padded]).take(np.argsort(numbers))


def _is_short(row: Any) -> bool:
    return row.actual_columns < row.expected_columns


def split_cells(
    text: str, separator: str, skipped: int, width: int, path: Path, reading: Reading
) -> pd.DataFrame:
    """The cells, as text, of the rows between the first `skipped` lines and the footer."""
    body = "".join(islice(io.StringIO(text, newline=""), skipped, None)) if skipped else text
    split = split_rows(
        without_footer(body, reading.footer or 0),
        separator,
        names=[str(position) for position in range(width)],
        pad=reading.short_rows == "pad",
    )
    questions = split.questions(path, skipped + (reading.skip or 0)).values()
    stop_if_open([question for group in questions for question in group], path)
    return split.cells


def without_blanks(cells: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Name the columns, and drop rows of blanks or dashes, and columns with no name or content."""
    blank_rows = rows_where(cells, lambda column: is_blank(column, DASHES))
    wanted = [
        bool(name.strip()) or not is_blank(column).all()
        for name, (_, column) in zip(names, cells.items(), strict=True)
    ]
    return without_rows(cells.set_axis(names, axis=1).loc[:, wanted], blank_rows)
