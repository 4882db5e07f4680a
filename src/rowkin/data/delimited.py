"""From the bytes of a text file to a grid of cells."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from rowkin.data.cells import looks_like_number, parse_numbers
from rowkin.errors import DataError
from rowkin.options.reading import Reading

HEAD_ROWS = 200
PART_CHARACTERS = 2**24
_HEAD_CHARACTERS = 2**22
_SEPARATORS = ("\t", ";", ",", "|")
_TOTAL = r"(?i)\s*(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|totale|totaal|somme):?\s*"


@contextmanager
def failing_clearly(path: Path) -> Iterator[None]:
    """A failure to read or parse a file becomes a message."""
    try:
        yield
    except UnicodeError as error:
        raise DataError(
            f"{path} is not text in one encoding. Save it as CSV (UTF-8), Parquet or xlsx."
        ) from error
    except (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {path}: {reason}. Check the name and the file.") from error


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A file as text, unzipped if need be, with its line ends as they are."""
    with failing_clearly(path), path.open("rb") as raw:
        file: Any = raw if raw.seekable() else io.BytesIO(raw.read())
        file = gzip.open(file) if path.suffix.lower() == ".gz" else file  # noqa: SIM115
        # Plain ASCII says nothing of the encoding. Ending on a line end cuts no character in two.
        sample = next(
            filterfalse(bytes.isascii, iter(lambda: file.read(2**20) + file.readline(), b"")), b""
        )
        sample = sample[:-1] if len(sample) % 2 and sample.endswith(b"\n") else sample
        found = charset_normalizer.from_bytes(
            sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
        ).best()
        if found is None:
            raise UnicodeError
        file.seek(0)
        yield io.TextIOWrapper(file, found.encoding.replace("utf_8", "utf_8_sig"), newline="")


def read_delimited(
    file: TextIO, path: Path, reading: Reading
) -> Iterator[tuple[pd.DataFrame, bool]]:
    """The cells under the header, a part of the file at a time, and whether each is the last."""
    text = file.read(_HEAD_CHARACTERS)
    separator, head, lines = layout(text)
    header = header_row(head, path)
    names = _names(
        head[header],
        [row for row in head[header + 1 : len(head) - (len(text) == _HEAD_CHARACTERS)] if any(row)],
        path,
    )
    # Each part costs a little for every column, so a wide table gets larger ones.
    size = min(max(PART_CHARACTERS, len(names) * PART_CHARACTERS // 128), 8 * PART_CHARACTERS)
    text, skipped, before = (
        _to_end_of_row(text + file.read(max(size - len(text), 0)), file, separator),
        lines[header],
        0,
    )
    while text:
        following = _to_end_of_row(file.read(size), file, separator)
        if len(following) < size // 8:
            # The last part must be long enough to hold the footer.
            text, following = text + following, ""
        own = replace(reading, footer=0) if following else reading
        yield (
            split_cells(text, separator, skipped, len(names), path, own, before).set_axis(
                names, axis=1
            ),
            not following,
        )
        text, skipped, before = following, 0, before + (text.count("\n") or text.count("\r"))


def _names(names: list[str], rows: Sequence[Sequence[str]], path: Path) -> list[str]:
    """The header, with or without a last blank to match a separator that ends each row."""
    filled = [cell for cell in names if cell.strip()]
    if all(map(looks_like_number, filled)) and filled != [str(n) for n in range(len(filled))]:
        raise DataError(
            f"The first row of {path} holds only numbers, so it seems to have no header. Add a "
            "line of column names."
        )
    widths = {len(row) for row in rows}
    if widths == {len(names) + 1} and not any(row[-1].strip() for row in rows):
        return [*names, ""]
    return names[:-1] if widths == {len(names) - 1} and not names[-1].strip() else names


def _to_end_of_row(text: str, file: TextIO, separator: str) -> str:
    """Read on to the first line end that is not inside a quoted cell."""
    inner = rf"[^{separator}\r\n]"
    closed = re.compile(rf'(?:[^"]++|(?<={inner})"|"(?:[^"]++|"")*+")*+')
    pieces = [text + file.readline()]
    is_open = '"' in pieces[0] and not closed.fullmatch(pieces[0])
    while is_open and (line := file.readline()):
        pieces.append(line)
        is_open = not closed.fullmatch(f'"{line}')
    return "".join(pieces)


def split_cells(
    text: str,
    separator: str,
    skipped: int,
    width: int,
    path: Path,
    reading: Reading,
    before: int = 0,
) -> pd.DataFrame:
    """The cells, as text, of the rows between the first `skipped` lines and the footer.

    The file has so many lines `before` this text.
    """
    text, ragged = text.rstrip("\r\n \x1a"), list[Any]()
    for _ in range(min(reading.footer or 0, len(text))):
        text = text.rstrip(f'\r\n "{separator}')
        text = text[: max(text.rfind("\n"), text.rfind("\r"), 0)]

    def skip_blank(row: Any) -> str:
        if row.text.strip(f'{separator} \t"'):
            ragged.append(row)
        return "skip"

    positions = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader((text + "\n").encode()),
        pyarrow.csv.ReadOptions(
            column_names=positions, skip_rows=skipped, use_threads=False, block_size=1 << 24
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            invalid_row_handler=skip_blank,
            pad_short_rows=reading.short_rows == "pad",
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.large_string())),
    )
    if not ragged:
        return table.to_pandas().fillna("")
    long = [row for row in ragged if row.actual_columns > width]
    row = (long or ragged)[0]
    start = row.text.splitlines()[0]
    line = next(
        (
            number
            for number, each in enumerate(io.StringIO(text, newline=""), 1)
            if number > skipped and each.rstrip("\r\n") == start
        ),
        row.number,
    )
    remedy = (
        "Put quotes around any cell that holds the separator."
        if long
        else "If it ends in gaps, say --short-rows pad; if it is a closing note, --footer 1."
    )
    raise DataError(
        f"Line {before + line} of {path} has {row.actual_columns} cells, but the first row has "
        f"{width}: "
        f"{row.text[:60]!r}. {remedy}"
    )


def layout(text: str) -> tuple[str, list[list[str]], list[int]]:
    """Choose the separator; give the first rows under it and the line on which each ends."""
    layouts = []
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text[:_HEAD_CHARACTERS], newline=""), delimiter=separator)
        head, lines = [], []
        for row in islice(reader, HEAD_ROWS):
            head.append(row)
            lines.append(reader.line_num)
        widths = Counter(len(row) for row in head if row)
        width, agreeing = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        # Decimal commas split the data evenly too, but not the header.
        layouts.append(((agreeing * (width > 1), width), separator, head, lines))
    best = max(layouts, key=lambda layout: layout[0])
    return best[1:]


def header_row(head: Sequence[Sequence[str]], path: Path) -> int:
    """The first row that spans the table: a title above it fills only a cell or two."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    if not any(filled):
        raise DataError(f"{path} is empty. It needs a header and rows of data.")
    # The cell above an exported index is blank, yet that row spans the table.
    spans = [
        count + (count > 0 and not row[0].strip()) for row, count in zip(head, filled, strict=True)
    ]
    return next(row for row, span in enumerate(spans) if span > 0.7 * max(filled))


def without_blanks(cells: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Name the columns, and drop rows of blanks or dashes, and columns with no name or content."""
    blank = np.arange(len(cells))
    for _, column in cells.items():
        blank = blank[(column.iloc[blank].str.strip(" \t\u00a0-–—") == "").to_numpy()]
    wanted = [
        bool(name.strip() or (column.str.strip() != "").any())
        for name, (_, column) in zip(names, cells.items(), strict=True)
    ]
    cells = cells.set_axis(names, axis=1).loc[:, wanted]
    return cells.drop(index=cells.index[blank]) if len(blank) else cells


def as_data(cells: pd.DataFrame, path: Path, reading: Reading) -> pd.DataFrame:
    """Drop blanks and repeats of the header, and refuse a last row that looks like a total."""
    cells = without_blanks(cells, list(cells))
    repeats = np.arange(len(cells) * (cells.shape[1] > 1))
    for name, column in cells.items():
        repeats = repeats[(column.iloc[repeats] == name).to_numpy()]
    cells = cells.drop(index=cells.index[repeats]) if len(repeats) else cells
    if reading.footer is None and len(cells) > 2 and _ends_in_total(cells):
        raise DataError(
            f"The last row of {path} looks like a total. Say --footer 1 "
            "to leave it out, or --footer 0 if it is data."
        )
    return cells


def _ends_in_total(cells: pd.DataFrame) -> bool:
    last = cells.iloc[-1].str.strip()
    if any(
        cells.iloc[:-1, place].str.fullmatch(_TOTAL).sum() == 0
        for place in np.flatnonzero(last.str.fullmatch(_TOTAL))
    ):
        return True
    # With no label, a total row has a blank, and some cell in it that adds up its column.
    for place in np.flatnonzero(last.map(looks_like_number))[
        : 20 * ((last == "").any() and 5 < len(cells) < 100_000)
    ]:
        for mark in ".,":
            *rest, total = parse_numbers(cells.iloc[:, place].str.strip(), mark)
            if (
                np.count_nonzero(np.nan_to_num(rest) > 0) > 4
                and np.nanmin(rest) >= 0
                and abs(np.nansum(rest) - total) <= 1e-6 * total
            ):
                return True
    return False
