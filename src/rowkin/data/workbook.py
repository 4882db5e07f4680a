"""Frames as a formatted workbook. Text is always written as text, never as a formula."""

import io
import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path

import pandas as pd

_LONGEST_CELL = 32_767
_FEWEST_DECIMALS = 4
# What lies further down is the rounding of a zero.
_MOST_DECIMALS = 14


def write_workbook(frames: Mapping[str, pd.DataFrame], notes: Sequence[str], path: Path) -> None:
    """A first sheet of notes and contents, then a sheet for each frame."""
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        # A fixed date makes the same tables give the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1)})
        title = book.add_format({"bold": True, "font_size": 13})
        header = book.add_format({"bold": True, "bottom": 1, "bg_color": "#EEF5FA"})
        formats = cache(lambda decimals: book.add_format({"num_format": "#,##0." + "0" * decimals}))
        contents = book.add_worksheet("Contents")
        for row, line in enumerate(
            [*notes, "", *(f"{n}  {name}" for n, name in enumerate(frames, 1))]
        ):
            contents.write_string(row, 0, line)
        for place, (name, frame) in enumerate(frames.items(), 1):
            sheet = book.add_worksheet(re.sub(r"[^\w ×().-]", "_", f"{place} {name}")[:31])
            sheet.write_string(0, 0, name, title)
            sheet.freeze_panes(3, 0)
            for column, (label, cells) in enumerate(frame.items()):
                is_number = cells.dtype.kind == "f"
                longest = 10 if is_number else int(cells.astype("str").str.len().max())
                sheet.set_column(column, column, min(max(longest, len(label)) + 3, 60))
                sheet.write_string(2, column, label, header)
                for row, cell in enumerate(cells, 3):
                    if not is_number:
                        sheet.write_string(row, column, str(cell)[:_LONGEST_CELL])
                    elif abs(cell) < float("inf"):
                        decimals = 1 if label == "exposure" else shown_decimals(cell)
                        sheet.write_number(row, column, cell, formats(decimals))
    path.write_bytes(content.getvalue())


def shown_decimals(number: float) -> int:
    """Enough to show four digits of a small number, such as a rate for one day.

    >>> shown_decimals(1234.5), shown_decimals(0.85), shown_decimals(0.000137), shown_decimals(0)
    (4, 4, 7, 4)
    """
    leading_zeros = -math.floor(math.log10(abs(number))) - 1 if number else 0
    decimals = _FEWEST_DECIMALS + max(leading_zeros, 0)
    return decimals if decimals <= _MOST_DECIMALS else _FEWEST_DECIMALS
