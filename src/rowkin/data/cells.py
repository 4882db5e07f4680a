"""Read the text of cells as numbers, dates and categories.

Each function takes a column's distinct texts, so its cost ignores how often they repeat.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.records import Array

_GAPS = ("", "na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "?")
# These may be real categories, but among numbers or dates they can only be gaps.
_GAPS_AMONG_VALUES = ("none", "-", "--", "–", "—", ".", "missing", "unknown", "n.a.", "n.d.", "nd")
_SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#num!", "#null!")
_PLAIN_GAPS = pa.array(["", "NA"], pa.large_string())
_HEAD = 1_000
YES = ("yes", "y", "true", "t", "1")
NO = ("no", "n", "false", "f", "0")

_PLAIN = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
_SPACES = "['’ \u00a0\u202f]"
_CLOCK = r"(?:[ T,]+\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?i:[ap]m)? ?(?:Z|UTC|[+-]\d\d:?\d\d)?)?"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\\.?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_CLOCK}"
_YEAR_LAST = rf"\d\d?(?:[-/]\d\d?[-/](?:\d\d)?|\. ?\d\d?\. ?(?:\d\d)?)\d\d{_CLOCK}"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_NAMED = rf"(?:[A-Za-z]+,? )?(?:{_DAY}[-. ]+{_MONTH}|{_MONTH} {_DAY})[-, ]+(?:\d\d)?\d\d{_CLOCK}"


# Runs of spaces; a full stop after a word, or padding; and the decimals of a whole number.
_SLIPS = ((r"\s+", " "), (r"([a-z]{2})\.$|\x00+$", r"\1"), (r"^(-?\d+)[.,]0+$", r"\1"))


def fold(text: str) -> str:
    """The form under which spellings of one name match: no letter case, single spaces."""
    return " ".join(text.casefold().split())


def looks_like_number(text: str) -> bool:
    return re.fullmatch(_PLAIN, text.strip().replace(",", ".")) is not None


@dataclass(frozen=True)
class Texts:
    """A column as its distinct texts and, for each row, a position among them (-1 for a gap)."""

    codes: Array
    distinct: pd.Series

    @classmethod
    def of(cls, column: pd.Series, missing: tuple[str, ...] = ()) -> "Texts":
        if column.dtype == object:
            column = column.map(as_text, na_action="ignore")
        codes, values = pd.factorize(column)
        if values.dtype != "str":
            values = (
                values.astype("str") if values.dtype.kind in "iu" else list(map(as_text, values))
            )
        distinct = pd.Series(
            pc.utf8_trim_whitespace(pa.array(pd.array(values, "str"))), dtype="str"
        )
        return cls(codes, distinct).without((*_GAPS, *(gap.strip().lower() for gap in missing)))

    def without(self, gaps: tuple[str, ...]) -> "Texts":
        kept = ~np.asarray(
            pc.is_in(pc.utf8_lower(pa.array(self.distinct)), pa.array(gaps, pa.large_string()))
        )
        if kept.all():
            return self
        position = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        return Texts(position[self.codes], self.distinct[kept].reset_index(drop=True))

    def as_values(self) -> "Texts":
        """Also take for gaps the words that stand in for a number or a date."""
        return self.without(_GAPS_AMONG_VALUES + _SPREADSHEET_ERRORS)

    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    def spread(self, values: Array) -> Array:
        """One number for each row, from one for each distinct text."""
        return np.append(values, np.nan)[self.codes]


def as_text(value: object) -> str:
    """Spell a value as a file would: the float 7.0 is the category or id 7."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def category_keys(texts: pd.Series, *, yes_no: bool) -> pd.Series:
    """The form under which spellings of one category match."""
    keys = pc.utf8_lower(pc.utf8_normalize(pa.array(texts), "NFKC"))
    for pattern, replacement in _SLIPS:
        keys = pc.replace_substring_regex(keys, pattern, replacement)
    keys = pd.Series(keys, texts.index, "str")
    return keys.mask(keys.isin(YES), "yes").mask(keys.isin(NO), "no") if yes_no else keys


def parse_numbers(texts: pd.Series, decimal: str) -> Array:
    """Numbers under one decimal mark, with thousands marks, currency and percent. NaN if not."""
    if decimal == ".":
        plain = texts.str.fullmatch(_PLAIN)
        if plain.all():
            return _floats(texts, plain)
    bare = texts.str.replace("−", "-").str.replace(rf"{_SPACES}?[$€£¥%]{_SPACES}?", "", regex=True)
    bare = bare.str.replace(r"^\(([\d.,]+)\)$", r"-\1", regex=True)
    marks = f"(?:{_SPACES}|{re.escape(',' if decimal == '.' else '.')})"
    grouped = bare.str.fullmatch(
        rf"[+-]?[1-9]\d{{0,2}}(?:{marks}\d{{2,3}})*{marks}\d{{3}}(?:{re.escape(decimal)}\d*)?"
    )
    bare = bare.mask(grouped, bare.str.replace(marks, "", regex=True))
    if decimal == ",":
        bare = bare.mask(bare.str.contains(".", regex=False), "").str.replace(",", ".")
    numbers = _floats(bare, bare.str.fullmatch(_PLAIN))
    return np.where(texts.str.endswith("%"), numbers / 100, numbers)


def plain_numbers(column: pd.Series) -> tuple[Array, str | None] | None:
    """A column of text as numbers, with its decimal mark, if it can be read in only one way.

    Most columns are, and one cast reads them several times faster than `parse_numbers`.
    """
    texts = pa.array(column)
    try:
        # A failing cast reads on to the end, so the first rows are tried alone.
        for part in (texts[:100], texts):
            numbers = np.asarray(
                pc.if_else(pc.is_in(part, _PLAIN_GAPS), None, part).cast(pa.float64())
            )
    except pa.ArrowInvalid:
        return None
    # A leading zero may mark a code, and 1.234 may be in the thousands.
    doubtful = pc.any(pc.match_substring_regex(texts[:_HEAD], r"^0\d")).as_py()
    is_dotted = pc.any(pc.match_substring(texts, ".")).as_py()
    if is_dotted and not doubtful:
        doubtful = not pc.any(
            pc.match_substring_regex(texts[:_HEAD], r"(^|-)0\.|\.(\d\d?|\d{4,})$")
        ).as_py()
    return None if doubtful or np.isnan(numbers).all() else (numbers, "." if is_dotted else None)


def _floats(texts: pd.Series, valid: pd.Series) -> Array:
    return np.asarray(pa.array(texts.where(valid, "nan")).cast(pa.float64()))


def look_like_dates(texts: pd.Series) -> Array:
    return texts.str.fullmatch(f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED})").to_numpy()


def parse_dates(texts: pd.Series, order: str) -> Array:
    """Days since 1970, reading 03/04/2020 in the given order, "dmy" or "mdy". NaN if no date."""
    parts = r"\3-\2-\1" if order == "dmy" else r"\3-\1-\2"
    spelled = texts.where(look_like_dates(texts))
    # A year of two digits follows the POSIX rule: 69 to 99 are the last century's.
    for years, century in ((r"69|[7-9]\d", "19"), (r"\d\d", "20")):
        pattern = rf"^(\d\d?[-/. ]+(?:\d\d?|{_MONTH})[-/. ]+)({years})\b"
        spelled = spelled.str.replace(pattern, rf"\1#{century}\2", regex=True).str.replace("#", "")
    spelled = spelled.str.replace(r"^(\d\d?)\. ?(\d\d?)\. ?(\d{4})", r"\3-\2-\1", regex=True)
    spelled = spelled.str.replace(r"^(\d\d?)[-/](\d\d?)[-/](\d{4})", parts, regex=True)
    spelled = spelled.str.replace(r"^(\d{4})[/.](\d\d?)[/.](\d\d?)", r"\1-\2-\3", regex=True)
    spelled = spelled.mask(spelled.str.match(r"\d{4}-(?:1[3-9]|[2-9]\d)"))
    style = "mixed" if spelled.str.contains("[A-SU-Ya-z,]").any() else "ISO8601"
    return to_days(pd.to_datetime(spelled, format=style, errors="coerce", utc=True))


def to_days(moments: pd.Series) -> Array:
    since = pd.to_datetime(moments, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    return (since / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)


def from_days(days: Array) -> Array:
    return pd.to_datetime(np.round(days * 86_400), unit="s").to_numpy()
