"""Keep a spreadsheet from running the text of a CSV file as a formula.

The usual advice is an apostrophe before every cell that starts with = + - or @. That would spoil
ids and levels such as ``@ann`` and ``-5 to under 0``, so the last three must also go on as a
formula does.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet may skip any of these before it looks for a sign.
_BLANKS = " \t\r\n\v\f\N{NO-BREAK SPACE}"
# East Asian versions of Excel take the full-width forms for the plain ones.
_EQUALS = "=\N{FULLWIDTH EQUALS SIGN}"
_SIGNS = "-+\N{FULLWIDTH HYPHEN-MINUS}\N{FULLWIDTH PLUS SIGN}"
_AT = "@\N{FULLWIDTH COMMERCIAL AT}"
_FIRST_BYTES = [each.encode()[0] for each in _BLANKS + _EQUALS + _SIGNS + _AT]

_NAME = r"[\pL_][\pL\pN_.]*"
_CELL = r"\$?[A-Za-z]{1,3}\$?\d+\b"
_FORMULAS = (
    # =1+2
    rf"[{_EQUALS}].",
    # +SUM(A1), @SUM(A1)
    rf"[{_SIGNS}{_AT}].*{_NAME}\(",
    # +SUM (A1), but not -5 or less (rare)
    rf"[{_SIGNS}{_AT}](?:.*[-+*/^&=<>(,;])?\s*{_NAME}\s+\(",
    # -cmd|'/c calc'!A0 calls a program, and +Sheet1!A1 reads another sheet.
    rf"[{_SIGNS}{_AT}].*![\pL\pN$'_]",
    rf"[{_SIGNS}{_AT}].*\pL\|",
    # -A1
    rf"[{_SIGNS}][{_SIGNS}\s(]*{_CELL}",
    # -2+3. Hyphens between digits are left to ranges and telephone numbers.
    rf"[{_SIGNS}].*[\d)\"%]\s*(?:[+*/^&]\s*[-+\d(\".]|[-+*/^&]\s*{_CELL})",
)
_FORMULA = rf"(?s)^[{_BLANKS}]*(?:{'|'.join(_FORMULAS)})"


def escape_formulas(table: pa.Table) -> pa.Table:
    """Put an apostrophe before each cell and heading that a spreadsheet would run.

    >>> escape_formulas(pa.table({"=a": ["=1+2", "@SUM(A1)", "@ann", "-5"]})).to_pydict()
    {"'=a": ["'=1+2", "'@SUM(A1)", '@ann', '-5']}
    """
    names = _escape(pa.array(table.column_names, pa.string())).to_pylist()
    return pa.Table.from_arrays([_escape_column(column) for column in table.columns], names)


def _escape_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not column.num_chunks:
        return column
    return pa.chunked_array([_escape(chunk) for chunk in column.chunks])


def _escape(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        return pa.DictionaryArray.from_arrays(cells.indices, _escape(cells.dictionary))
    if cells.type in (pa.binary(), pa.large_binary(), pa.string_view()):
        cells = cells.cast(pa.large_string())
    if cells.type not in (pa.string(), pa.large_string()):
        return cells
    if not _may_hold_formula(cells):
        return cells
    is_formula = pc.match_substring_regex(cells, _FORMULA)
    return pc.if_else(is_formula, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def _may_hold_formula(cells: pa.Array) -> bool:
    """Whether any text starts as a formula might. One byte of each clears most columns at once."""
    _, offsets, data = cells.buffers()
    if not len(cells) or not data:
        return False
    offset_type = "int64" if pa.types.is_large_string(cells.type) else "int32"
    starts = np.frombuffer(offsets, offset_type, count=cells.offset + len(cells))[cells.offset :]
    # An empty cell shows the byte of its neighbour, which at worst costs the full search.
    first_bytes = np.frombuffer(data, np.uint8).take(starts, mode="clip")
    return bool(np.bincount(first_bytes, minlength=256)[_FIRST_BYTES].any())
