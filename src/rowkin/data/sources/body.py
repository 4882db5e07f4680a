"""The rows under a header: which are empty, which are only layout, and which may be a footer."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

from rowkin.data.cells import looks_like_number, parse_numbers
from rowkin.data.kinds.texts import matches
from rowkin.data.sources.header import HEAD_ROWS, Header
from rowkin.data.sources.likeness import is_value
from rowkin.findings import Finding, counted
from rowkin.records import Array
from rowkin.spelling import option

_BLANKS = " \t\u00a0"
DASHES = "-–—"
_TOTAL = r"(?i)^\s*(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|totale|totaal|somme):?\s*$"
_SUMMARY = (
    r"(?i)^\s*(?:totals?|sum|summe|gesamt|mean|average|avg|median|min|max|sd|std\.?(?: ?dev\.?)?"
    r"|count|mittelwert|moyenne)(?: ?\(.*\)| all| general)?:?\s*$"
)
# Among fewer labels of rows, "Average" may be a level of a scale.
_FEWEST_LABELS = 10
_NOTE = re.compile(r"[*†#].+|\w[\w ]*: .+|\S+( \S+){2,}")
# A total with no label is sought by adding up columns, which is worth it only in a typed-up table.
_MOST_ROWS_ADDED = 100_000
_MOST_COLUMNS_ADDED = 20
_FIRST_ROWS_ADDED = 1_000
# Fewer terms could add up to the last cell by chance.
_FEWEST_TERMS = 5


def rows_where(cells: pd.DataFrame, test: Callable[[pd.Series], pd.Series | Array]) -> Array:
    """The positions of the rows whose every cell passes. Each column tests those still left."""
    rows = np.arange(len(cells) if cells.shape[1] else 0)
    for position in range(cells.shape[1]):
        column = cells.iloc[:, position]
        passed = test(column if len(rows) == len(cells) else column.iloc[rows])
        rows = rows[np.asarray(passed, bool)]
        if not len(rows):
            break
    return rows


def is_blank(column: pd.Series, ignored: str = "") -> pd.Series:
    """Whether each cell is missing, or holds only spaces and the `ignored` characters."""
    characters = _BLANKS + ignored
    if column.dtype == "str":
        return column.isna() | (column.str.strip(characters) == "")
    if column.dtype == object:
        spaces = [isinstance(cell, str) and not cell.strip(characters) for cell in column]
        return column.isna() | np.array(spaces, bool)
    return column.isna()


def empty_rows(cells: pd.DataFrame) -> Array:
    """The positions of rows of blanks, or of dashes where a dash is no value of the column."""
    rows = rows_where(cells, lambda column: is_blank(column, DASHES))
    if not len(rows):
        return rows
    has_value = np.zeros(len(rows), bool)
    has_filler = np.zeros(len(rows), bool)
    for _, column in cells.items():
        is_dash = ~is_blank(column.iloc[rows]).to_numpy()
        if is_dash.any():
            others = column.iloc[np.delete(np.arange(len(column)), rows)]
            is_level = column.iloc[rows].isin(others.unique()).to_numpy()
            has_value |= is_dash & is_level
            has_filler |= is_dash & ~is_level
    return rows[has_filler | ~has_value]


def without_rows(cells: pd.DataFrame, positions: Array) -> pd.DataFrame:
    return cells.iloc[np.delete(np.arange(len(cells)), positions)] if len(positions) else cells


def empty_columns(parts: Iterable[pd.DataFrame], names: Sequence[str]) -> list[str]:
    """Those of the columns that are blank in every part. No more parts are read than need be."""
    empty = list(names)
    for cells in parts if empty else []:
        empty = [name for name in empty if is_blank(cells[name]).all()]
        if not empty:
            break
    return empty


def without_layout(cells: pd.DataFrame, header: Header) -> tuple[pd.DataFrame, list[Finding]]:
    """Drop the lines that are drawn across a table, and the headers of files that were joined."""
    if cells.shape[1] < 2:
        return cells, []
    rules = rows_where(cells, lambda column: matches(_as_text(column), r"^\s*[-=]{2,}\s*$"))
    # Two dashes may be a value, or stand for a missing one.
    layout = [row for row in rules if max(map(len, cells.iloc[row])) > 2]
    may_equal_data = header.is_like_data or header.is_numeric
    if header.cells and not may_equal_data:
        typed = dict(zip(header.names, header.cells, strict=True))
        layout += list(rows_where(cells, lambda column: _spells(column, typed[str(column.name)])))
    if not layout:
        return cells, []
    message = (
        f"Skipped a repeat of the header, or a line of dashes, {counted(len(layout), 'time')}."
    )
    return without_rows(cells, np.array(layout)), [Finding("layout_rows", message)]


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("")


def _spells(column: pd.Series, name: str) -> pd.Series:
    # A file that was joined on brings its byte order mark along.
    return _as_text(column).str.strip(f'{_BLANKS}\ufeff"') == name


def footer_questions(cells: pd.DataFrame, source: object, n_short: int = 0) -> list[str]:
    """Ask about a total or notes at the end. `n_short` lines of too few cells follow these rows."""
    tail = cells.tail(HEAD_ROWS).astype("str").fillna("")
    filled = np.delete(np.arange(len(tail)), rows_where(tail, is_blank))
    n_notes = _n_notes(tail, filled)
    filled = filled[: len(filled) - n_notes]
    above_notes = cells.iloc[: len(cells) - len(tail) + filled[-1] + 1] if len(filled) else cells
    has_total = len(filled) > 2 and _ends_in_total(above_notes)
    n_totals = max(int(has_total), _n_summaries(tail, filled))
    if not (n_totals or n_notes):
        return []
    n_rows = n_totals + n_notes + n_short
    if n_rows == 1:
        what = f"The last row of {source} looks like {'a total' if n_totals else 'a note'}"
    else:
        totals = "totals" if n_totals > 1 else "a total"
        present = {totals: n_totals, "notes": n_notes + n_short}
        kinds = " and ".join(kind for kind, count in present.items() if count)
        what = f"The last {n_rows} rows of {source} look like {kinds}"
    return [
        f"{what}. Say {option('footer', n_rows)} to leave out so many rows, or "
        f"{option('footer', 0)} if all are data."
    ]


def _n_notes(tail: pd.DataFrame, filled: Array) -> int:
    """How many last rows hold only a phrase in their first cell, and stand apart from the data."""
    n_notes = 0
    for row in filled[::-1]:
        first, *others = tail.iloc[row].str.strip()
        if len(others) < 2 or any(others) or not _NOTE.fullmatch(first) or is_value(first):
            break
        n_notes += 1
    if n_notes in (0, len(filled)):
        return 0
    data = filled[:-n_notes]
    follows_empty_row = filled[-n_notes] > data[-1] + 1
    is_unlike_data = not any(map(_NOTE.fullmatch, tail.iloc[data, 0]))
    return n_notes if follows_empty_row or is_unlike_data else 0


def _n_summaries(tail: pd.DataFrame, filled: Array) -> int:
    """How many last rows are labelled "Mean", "SD" or the like, in a column that labels rows."""
    if tail.shape[1] < 2:
        return 0
    labels = tail.iloc[filled, 0]
    is_summary = matches(labels, _SUMMARY)
    n_summaries = int(is_summary.sum())
    is_at_end = is_summary[len(labels) - n_summaries :].all()
    others = labels[~is_summary]
    are_labels = others.nunique() >= max(_FEWEST_LABELS, len(others) / 2)
    # Max is a given name too.
    is_name = n_summaries == 1 and labels.iloc[-1].strip() in ("Max", "Min")
    return n_summaries if is_at_end and are_labels and not is_name else 0


def _ends_in_total(cells: pd.DataFrame) -> bool:
    last = _as_text(cells.iloc[-1]).str.strip()
    for position in np.flatnonzero(matches(last, _TOTAL)):
        if not matches(_as_text(cells.iloc[:-1, position]), _TOTAL).any():
            return True
    # With no label, a total row has a blank, and some cell in it that adds up its column.
    if (last != "").all() or len(cells) >= _MOST_ROWS_ADDED:
        return False
    numeric = np.flatnonzero(last.map(looks_like_number))[:_MOST_COLUMNS_ADDED]
    return any(_adds_up(cells.iloc[:, position], mark) for position in numeric for mark in ".,")


def _adds_up(column: pd.Series, decimal: str) -> bool:
    def parsed(cells: pd.Series) -> Array:
        return parse_numbers(_as_text(cells).str.strip(), decimal)

    # Nearly always the first rows alone pass the last, which spares reading the others.
    if len(column) > _FIRST_ROWS_ADDED + 1:
        ends = parsed(column.iloc[[*range(_FIRST_ROWS_ADDED), -1]])
        if np.isnan(ends[-1]) or np.nansum(ends[:-1]) > 2 * ends[-1]:
            return False
    numbers = parsed(column)
    terms = np.nan_to_num(numbers[:-1])
    if np.count_nonzero(terms) < _FEWEST_TERMS or terms.min() < 0:
        return False
    return bool(abs(terms.sum() - numbers[-1]) <= 1e-6 * numbers[-1])
