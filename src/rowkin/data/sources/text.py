"""A delimited text file, a part at a time."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TextIO

import pandas as pd

from rowkin.data.delimited import Split, first_rows, layout, split_rows, without_footer
from rowkin.data.sources.body import empty_columns, footer_questions, without_layout
from rowkin.data.sources.decoding import decoded, encoding_findings, encoding_of
from rowkin.data.sources.header import HEAD_ROWS, Header, read_header
from rowkin.data.sources.likeness import is_value
from rowkin.data.sources.part import Part
from rowkin.data.sources.storage import Source
from rowkin.errors import DataError, stop_if_open
from rowkin.options.reading import Reading

PART_CHARACTERS = 2**24
_HEAD_CHARACTERS = 2**22
# Stands in for the separator of a file with one column: ASCII's unit separator, which nobody types.
_NO_SEPARATOR = "\x1f"
_DECIMAL_COMMA = re.compile(r"\s*[-+]?[\d.]+(,\d+)?\s*|[^,]*")
_QUOTED_OR_SPACES = re.compile(r'("[^"]*")|(?<![^\r\n])[ \t]+|[ \t]+(?![^\r\n])|([ \t])[ \t]*')
# R's write.table quotes every name and every text, but no timestamp.
_R_HEADER = re.compile(r'"[^"\r\n]*"(?: "[^"\r\n]*")+ *[\r\n]')
_QUOTED_OR_TIMESTAMP = re.compile(r'"[^"]*"|(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[.\d]*)')
_QUOTED_NAMES_THEN_ROW_NAME = re.compile(r'(?:"[^"\r\n]+"[ \t,;|]?)+[\r\n]+"')


def read_text(source: Source, reading: Reading) -> Iterator[Part]:
    """Once something is open, the rest of the file is read only to find what else is."""
    encoding = reading.encoding or encoding_of(source)
    findings = [] if reading.encoding else encoding_findings(source, encoding)
    file = _TextFile.open(source, encoding, reading)
    header = file.header
    separator = file.dialect.separator
    unused = file.unused_columns()
    questions = {"header": list(header.questions)}
    for chunk, split in file.splits():
        cells, skipped = without_layout(split.cells.drop(columns=unused), header)
        closing = []
        if chunk.is_last and reading.footer is None:
            closing = footer_questions(cells, source, split.n_short_at_end)
        ragged = split.questions(source, chunk.lines_before, is_footer_asked=bool(closing))
        questions = {**ragged, **questions, "footer": closing}
        if not any(questions.values()):
            yield Part(
                cells=cells,
                separator=None if separator == _NO_SEPARATOR else separator,
                is_text=True,
                units=header.units,
                row_labels=header.row_labels,
                findings=(*findings, *header.findings, *skipped),
            )
    order = ("header", "long", "short", "footer")
    stop_if_open([question for kind in order for question in questions.get(kind, [])], source)


@dataclass(frozen=True)
class _Dialect:
    """A separator of " " stands for any run of spaces."""

    separator: str
    has_spaces_before_quotes: bool = False
    is_from_r: bool = False

    def unescaped(self, text: str) -> str:
        """R puts a backslash before a quote inside a cell, where CSV doubles the quote."""
        return text.replace('\\"', '""') if self.is_from_r else text

    def tidied(self, text: str) -> tuple[str, str]:
        """The text as a CSV parser can split it, and the separator to split it at."""
        if self.is_from_r:
            text = _QUOTED_OR_TIMESTAMP.sub(_with_quotes, self.unescaped(text))
        if self.separator == " ":
            return _QUOTED_OR_SPACES.sub(_as_tab, text), "\t"
        if self.has_spaces_before_quotes:
            quoted_cell = rf'(?<![^{self.separator}\r\n]) *("(?:[^"]|"")*+")'
            text = re.sub(quoted_cell, r"\1", text)
        return text, self.separator


def _with_quotes(found: re.Match[str]) -> str:
    return f'"{found[1]}"' if found[1] else found[0]


def _as_tab(found: re.Match[str]) -> str:
    quoted, between_cells = found.groups()
    return "\t" if between_cells else quoted or ""


@dataclass(frozen=True)
class _Chunk:
    """Whole rows of text, which follow so many lines of the file."""

    text: str
    lines_before: int
    is_last: bool


@dataclass(frozen=True, kw_only=True)
class _TextFile:
    """A file whose layout is known. Its data start after `lines_before` lines."""

    source: Source
    encoding: str
    reading: Reading
    dialect: _Dialect
    header: Header
    lines_before: int

    @classmethod
    def open(cls, source: Source, encoding: str, reading: Reading) -> _TextFile:
        skip = reading.skip or 0
        with decoded(source, encoding) as file:
            text = "".join(_head_lines(file, skip))
            is_cut = bool(file.read(1))
        if not is_cut:
            text = without_footer(text, reading.footer or 0)
        dialect = _dialect(text, source.suffix)
        head, line_ends = first_rows(*dialect.tidied(text))
        if is_cut and len(head) > 2:
            # The text may end inside a quoted cell.
            head = head[:-1]
        if _is_one_named_row(head, text):
            head = [["", *head[0]], head[1]]
        header = read_header(head, reading, source)
        return cls(
            source=source,
            encoding=encoding,
            reading=reading,
            dialect=dialect,
            header=header,
            lines_before=skip + [0, *line_ends][header.first_row],
        )

    def splits(self) -> Iterator[tuple[_Chunk, Split]]:
        for chunk in self._chunks():
            text, separator = self.dialect.tidied(chunk.text)
            if chunk.is_last:
                text = without_footer(text, self.reading.footer or 0)
            pad = self.reading.short_rows == "pad"
            yield chunk, split_rows(text, separator, self.header.names, pad=pad)

    def unused_columns(self) -> list[str]:
        """Those with neither a name nor any content, as a separator at the end of a row makes."""
        if len(self.header.names) == 1:
            return []
        candidates = self.header.unnamed
        if self.header.cells is None:
            # An empty column keeps its number, so that a later file has the same names.
            candidates = candidates[-1:]
        return empty_columns(self._frames(), candidates)

    def _frames(self) -> Iterator[pd.DataFrame]:
        return (split.cells for _, split in self.splits())

    @cached_property
    def _part_size(self) -> int:
        # Each part costs a little for every column, so a wide table gets larger ones.
        return int(PART_CHARACTERS * min(max(len(self.header.names) / 128, 1), 8))

    def _chunks(self) -> Iterator[_Chunk]:
        with decoded(self.source, self.encoding) as file:
            for _ in range(self.lines_before):
                file.readline()
            lines_before = self.lines_before
            text = self._read_rows(file)
            while True:
                following = self._read_rows(file)
                if len(following) < self._part_size // 8:
                    # The last part must be long enough to hold the footer.
                    yield _Chunk(text + following, lines_before, is_last=True)
                    return
                yield _Chunk(text, lines_before, is_last=False)
                lines_before += text.count("\n") or text.count("\r")
                text = following

    def _read_rows(self, file: TextIO) -> str:
        """Read a part, and on to the first line end that is not inside a quoted cell."""
        inside_cell = rf"[^{self.dialect.separator}\r\n]"
        closed = re.compile(rf'(?:[^"]++|(?<={inside_cell})"|"(?:[^"]++|"")*+")*+')
        pieces = [file.read(self._part_size) + file.readline()]
        is_open = '"' in pieces[0] and not closed.fullmatch(self.dialect.unescaped(pieces[0]))
        while is_open and (line := file.readline()):
            pieces.append(line)
            is_open = not closed.fullmatch(f'"{self.dialect.unescaped(line)}')
        if is_open:
            # Arrow would take all the later rows for one cell.
            start = next(closed.finditer(text := "".join(pieces))).end()
            raise DataError(
                f"In {self.source}, the quote that opens {text[start : start + 40]!r} is never "
                "closed. Close it, or delete it."
            )
        return "".join(pieces)


def _head_lines(file: TextIO, skip: int) -> Iterator[str]:
    """Lines enough for the first rows, though each take several, and to the end of a cell."""
    size = 0
    is_quoted = False
    for n_lines, line in enumerate(islice(file, skip, None), 1):
        yield line
        size += len(line)
        is_quoted ^= line.count('"') % 2 == 1
        is_enough = n_lines >= 10 * HEAD_ROWS or size >= _HEAD_CHARACTERS
        # A stray quote must not draw in the whole file.
        if (is_enough and not is_quoted) or size >= 4 * _HEAD_CHARACTERS:
            return


def _is_one_named_row(head: list[list[str]], text: str) -> bool:
    """Under R's short header, only the quotes tell a lone row's name from a stray separator."""
    is_one_short = len(head) == 2 and len(head[1]) == len(head[0]) + 1
    ends_in_value = is_one_short and head[1][-1] != ""
    return ends_in_value and _QUOTED_NAMES_THEN_ROW_NAME.match(text) is not None


def _dialect(text: str, suffix: str) -> _Dialect:
    if _R_HEADER.match(text):
        return _Dialect(" ", is_from_r=True)
    separator, head, _ = layout(text)
    rows = [row for row in head if row]
    if not any(len(row) > 1 for row in rows):
        return _Dialect(" " if _is_spaced(text, suffix) else _NO_SEPARATOR)
    if separator == "," and len(rows[0]) == 1:
        lines = islice(io.StringIO(text, newline=""), HEAD_ROWS)
        if all(map(_DECIMAL_COMMA.fullmatch, lines)):
            return _Dialect(_NO_SEPARATOR)
    is_padded = any(re.match(' +"', cell) for row in rows for cell in row)
    return _Dialect(separator, has_spaces_before_quotes=is_padded)


def _is_spaced(text: str, suffix: str) -> bool:
    """Whether spaces part the columns, as R writes them, and not the words of a single column."""
    rows = [row for row in first_rows(*_Dialect(" ").tidied(text))[0] if row]
    if len(rows) < 3 or len(rows[0]) < 2 or len({len(row) for row in rows[1:]}) > 1:
        return False
    if len(rows[1]) - len(rows[0]) not in (0, 1):
        return False
    has_quoted_names = '" "' in text.lstrip().partition("\n")[0]
    n_numeric = sum(all(map(is_value, column)) for column in zip(*rows[1:], strict=True))
    # In a file that claims commas, a lone number beside words is a dose with its unit, or such.
    return has_quoted_names or n_numeric >= (2 if suffix == ".csv" else 1)
