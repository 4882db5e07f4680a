"""The quick way to read a column of text that holds nothing but plain numbers."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.records import Array

_BLANK_OR_NA = pa.array(["", "NA"], pa.large_string())
_PROBE_ROWS = 100
# A shorter column is cast in about the time of the probe.
_PROBED_ABOVE = 5_000
_HEAD_ROWS = 1_000
# 0.5, 1.25 and 1.2345 cannot be in the thousands.
_DECIMAL_POINT = re.compile(r"(^|-)0\.|\.(\d\d?|\d{4,})$")


class _Signs(NamedTuple):
    """What any row of a column shows."""

    may_have_gaps: bool
    has_point: bool
    has_leading_zero: bool


def plain_numbers(column: pd.Series) -> tuple[Array, str | None] | None:
    """A column of text as numbers, with its decimal mark, if it can be read in only one way.

    Most columns are, and one cast reads them several times faster than `parse_numbers`. For the
    others this gives None, which decides nothing.
    """
    texts = pa.chunked_array(column).cast(pa.large_string())
    try:
        # A failing cast reads on to the end, so the first rows of many are tried alone.
        if len(texts) > _PROBED_ABOVE:
            _without_gaps(texts[:_PROBE_ROWS]).cast(pa.float64())
        signs = _signs(texts)
        filled = _without_gaps(texts) if signs.may_have_gaps else texts
        numbers = np.asarray(filled.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if np.isnan(numbers).all():
        return None
    if signs.has_point:
        # One of the first few nearly always settles it.
        head = (each.as_py() for each in texts[:_HEAD_ROWS])
        is_decimal = any(text and _DECIMAL_POINT.search(text) for text in head)
        return (numbers, ".") if is_decimal else None
    # A leading zero may mark a code.
    return None if signs.has_leading_zero else (numbers, None)


def _without_gaps(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(texts, _BLANK_OR_NA), None, texts)


def _signs(texts: pa.ChunkedArray) -> _Signs:
    """A search of the bytes of all texts at once is many times faster than one of each text."""
    found = np.zeros(len(_Signs._fields), bool)
    for chunk in texts.chunks:
        if not len(chunk):
            continue
        _, offset_buffer, byte_buffer = chunk.buffers()
        offsets = np.frombuffer(offset_buffer, np.int64, len(chunk) + 1, 8 * chunk.offset)
        content = np.frombuffer(byte_buffer or b"", np.uint8)
        used = content[offsets[0] : offsets[-1]]
        lengths = np.diff(offsets)
        first_of_longer = content[offsets[:-1][lengths > 1]]
        found |= _Signs(
            may_have_gaps=bool(not lengths.all() or (used == ord("N")).any()),
            has_point=bool((used == ord(".")).any()),
            has_leading_zero=bool((first_of_longer == ord("0")).any()),
        )
    return _Signs(*found.tolist())
