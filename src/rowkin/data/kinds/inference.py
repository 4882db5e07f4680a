"""Which kind a column is. The whole column decides, whatever the order of its rows."""

import datetime
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import Kind
from rowkin.data.kinds.date_text import DOTTED_MONTH, DateParts, are_dotted_months, days_of_serials
from rowkin.data.kinds.evidence import FEW_VALUES, are_lists_of_choices
from rowkin.data.kinds.number_text import CURRENCY_PREFIX, Quantities, parse_numbers
from rowkin.data.kinds.numbers import typed_numbers
from rowkin.data.kinds.source import ColumnSource
from rowkin.data.kinds.spellings import NO, YES
from rowkin.data.kinds.texts import LETTERS, Texts, extract, is_among, matches, to_floats
from rowkin.data.kinds.time_text import TIME_TYPES, is_surely_time, parse_times
from rowkin.data.words import count_words
from rowkin.records import Array

# More distinct words than this among numbers are codes of the column, not slips.
_MOST_STRAY_TEXTS = 5
_MOST_ROWS = 0.8
_NEARLY_ALL_ROWS = 0.95
# "1 year" to "21+ years" are the steps of a scale, unless there are more than this.
_MOST_STEPS = 30
_PROBE_TEXTS = 200
_PADDED_SHARE = 0.2

# A digit comes first, or after a sign, a currency, a weekday, a month, a quarter or ISO's "PT".
_START_OF_VALUE = r"(?i)^(?:[^a-z]*|[a-z]{3,}[-.,/ ]*(?:[a-z]{3,}[.,]? )?|q|pt?)\d|^[+-]?inf"
_START_OF_PRICE = rf"^(?:{CURRENCY_PREFIX}) ?-?\d"
# In Set-12 or Gen 2020, the English word is likelier than a Portuguese or an Italian month.
_NUMBERED_LABEL = r"(?i)^(?:set|gen|out|mag)\W*\d+$"

_FEWEST_TEXTS = 30
# Free text has a few words and seldom repeats, or else it has many words.
_VARIED_SHARE = 0.2
_WORDS_IF_VARIED = 3
_WORDS_IF_REPEATED = 8

_TYPED_KINDS: dict[str, Kind] = {
    "i": "number",
    "u": "number",
    "f": "number",
    "M": "date",
    "m": "time",
}


def infer_kind(source: ColumnSource) -> Kind:
    dtype = source.cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "ordered" if dtype.ordered else "category"
    if isinstance(dtype, pd.PeriodDtype):
        return "date"
    if dtype.kind in _TYPED_KINDS:
        return _TYPED_KINDS[dtype.kind]
    if _are_dotted_months(source):
        return "date"
    if source.plain_numbers:
        return "number"
    values = source.values
    if values.distinct.empty:
        return "category"
    if measured := _measured_kind(source, values):
        return measured
    if _are_yes_no(values.distinct):
        return "boolean"
    return "text" if _is_free_text(values) else "category"


def _are_dotted_months(source: ColumnSource) -> bool:
    """Months such as 03.2020 would also pass for numbers."""
    if source.cells.dtype != "str":
        return False
    # A few rows spare nearly every column of numbers the work of finding its distinct texts.
    others = filter(_is_other_number, source.cells.array[:_PROBE_TEXTS])
    if not source.missing:
        if any(others):
            return False
    elif not source.is_declared_missing(pd.Series(list(others), dtype="str")).all():
        return False
    return are_dotted_months(source.values.distinct)


def _is_other_number(cell: object) -> bool:
    is_number = isinstance(cell, str) and re.fullmatch(r"-?[0-9][0-9.]*", cell)
    return bool(is_number) and not re.match(DOTTED_MONTH, str(cell))


def _measured_kind(source: ColumnSource, values: Texts) -> Kind | None:
    """Whether a column with text in it holds numbers, dates or times."""
    may_be_value = matches(values.distinct, f"{_START_OF_PRICE}|{_START_OF_VALUE}")
    # Most categories end here, and are spared the slower tests.
    if may_be_value.mean() <= 1 / 2:
        return None
    # A word that the user declares to be a value makes the column a category.
    if is_among(values.distinct[~may_be_value], source.not_missing).any():
        return None
    if _are_padded_codes(values):
        return None
    if _are_numbers(source, values):
        # "2020 Q2" is also a number with a unit.
        has_letters = matches(values.written, "[A-Za-z]").all()
        return "date" if has_letters and _are_dates(values) else "number"
    if _are_dates(values):
        return "date"
    return "time" if _are_times(values) else None


def _are_padded_codes(values: Texts) -> bool:
    """Whether leading zeros mark codes, such as postcodes, rather than a slip among amounts."""
    is_padded = matches(values.distinct, r"^0\d+$")
    if not is_padded.any() or not matches(values.distinct, r"^\d+[A-Z]?$").all():
        return False
    if values.distinct.str.len().nunique() == 1 or is_padded.sum() >= FEW_VALUES:
        return True
    counts = values.counts()
    return bool(counts[is_padded].sum() > _PADDED_SHARE * counts.sum())


def _readable(values: Texts, is_readable: Callable[[Texts], Array]) -> Array | None:
    """Which distinct texts pass a test, or None if the first few show that far too many fail."""
    if len(values.distinct) > _PROBE_TEXTS:
        typed = None if values.typed is None else values.typed[:_PROBE_TEXTS]
        probe = Texts(np.arange(_PROBE_TEXTS), values.distinct[:_PROBE_TEXTS], typed)
        if not is_readable(probe).any():
            return None
    return is_readable(values)


def _mostly(readable: Array, counts: Array) -> bool:
    """Whether values are all readable, or so nearly that the rest look like slips, not codes."""
    return bool(
        readable.all()
        or (
            (~readable).sum() <= _MOST_STRAY_TEXTS
            and readable.sum() > FEW_VALUES
            and counts[readable].sum() >= _MOST_ROWS * counts.sum()
        )
    )


def _is_number(values: Texts) -> Array:
    """Which texts are a number, perhaps with a detection limit or a unit."""
    quantities = Quantities.of(values.written)
    is_number = ~np.isnan(quantities.values("."))
    if not is_number.all():
        is_number |= ~np.isnan(quantities.values(","))
    return (is_number & ~quantities.has_odd_suffix) | ~np.isnan(typed_numbers(values))


def _are_numbers(source: ColumnSource, values: Texts) -> bool:
    readable = _readable(values, _is_number)
    if readable is None or not readable.any():
        return False
    counts = values.counts()
    if not _mostly(readable, counts):
        _note_if_nearly_numbers(source, values, readable)
        return False
    if source.table.separator == "," and _are_choices(source, values):
        return False
    is_decorated = readable & matches(values.written, rf"^[<>≤≥]|[{LETTERS}]([{LETTERS}]|\.?$)")
    if not is_decorated.any() or readable.sum() > _MOST_STEPS:
        return True
    # A few recurring texts, such as "<=50K" or "36 months", are the levels of a category.
    is_varied = len(counts) > min(FEW_VALUES, counts.sum() / 2)
    is_measured = matches(values.distinct, r"^[^<>≤≥]*\d[.,]\d").mean() > 1 / 2
    return bool(readable.all() and (is_varied or is_measured))


def _are_choices(source: ColumnSource, values: Texts) -> bool:
    is_open = source.declared.decimal is None and matches(values.written, ",").any()
    is_list = is_open and are_lists_of_choices(values.written)
    return bool(is_list and source.evidence.decimal_mark() != ",")


def _note_if_nearly_numbers(source: ColumnSource, values: Texts, readable: Array) -> None:
    counts = values.counts()
    if readable.sum() > _MOST_STEPS and counts[readable].sum() >= _NEARLY_ALL_ROWS * counts.sum():
        source.note(
            "nearly_numbers",
            "holds text among its numbers, so the column is read as a category. If it holds "
            f"amounts, say {source.type_option('number')}.",
            values.rows_of(~readable),
            "medium",
        )


def _is_date(values: Texts) -> Array:
    parts = DateParts.of(values.written)
    is_date = values.holds((datetime.date, np.datetime64))
    for order in ("dmy", "mdy"):
        is_date = is_date | ~np.isnan(parts.days(order))
    is_year_first = parts.is_short & ~np.isnan(parts.days("ymd"))
    return is_date | is_year_first


def _are_dates(values: Texts) -> bool:
    is_date = _readable(values, _is_date)
    if is_date is None or not is_date.any() or _are_seasons(values.written[is_date]):
        return False
    if matches(values.written[is_date], _NUMBERED_LABEL).all():
        return False
    counts = values.counts()
    if not is_date.all() and counts[is_date].sum() > counts.sum() / 2:
        # A spreadsheet's date that has lost its format is a bare number.
        numbers = np.fmax(typed_numbers(values), parse_numbers(values.written, "."))
        is_date = is_date | ~np.isnan(days_of_serials(numbers))
    return _mostly(is_date, counts)


def _are_seasons(texts: pd.Series) -> bool:
    """Whether texts such as 2009-10 each name a year and the next."""
    pattern = r"^(?P<year>\d{4})[-/](?P<next>\d\d)$"
    if not matches(texts, pattern).all():
        return False
    parts = extract(texts, pattern)
    return bool(((to_floats(parts["year"]) + 1) % 100 == to_floats(parts["next"])).all())


def _is_time(values: Texts) -> Array:
    return ~np.isnan(parse_times(values.written)) | values.holds(TIME_TYPES)


def _are_times(values: Texts) -> bool:
    if not (is_surely_time(values.written).any() or values.holds(TIME_TYPES).any()):
        return False
    readable = _readable(values, _is_time)
    # Dilutions and ratios, such as 1:10 and 1:20, all start alike.
    are_ratios = matches(values.written, r"^1:\d0$").all()
    return readable is not None and not are_ratios and _mostly(readable, values.counts())


def _are_yes_no(distinct: pd.Series) -> bool:
    if not is_among(distinct, YES + NO).all():
        return False
    # Among bare initials, "f" and "n" are two things, not two ways to say no.
    spellings = set(distinct.str.lower())
    are_initials = all(len(each) == 1 and each.isalpha() for each in spellings)
    return not (are_initials and ({"f", "n"} <= spellings or {"t", "y"} <= spellings))


def _is_free_text(values: Texts) -> bool:
    if len(values.distinct) < _FEWEST_TEXTS:
        return False
    is_varied = len(values.distinct) > _VARIED_SHARE * (values.codes >= 0).sum()
    fewest_words = _WORDS_IF_VARIED if is_varied else _WORDS_IF_REPEATED
    return bool(count_words(values.distinct).mean() >= fewest_words)
