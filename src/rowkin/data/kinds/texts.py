"""A column as its distinct texts, so that the cost of parsing ignores how often they repeat."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.records import Array

# What programs write for a missing value, in lower case.
MISSING_MARKERS = ("", "na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "?")
_MISSING_WORDS = ("none", "-", "--", "–", "—", ".", "missing", "unknown", "n.a.", "n.d.", "nd")
_SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?")
_GERMAN_SPREADSHEET_ERRORS = ("#nv", "#wert!", "#bezug!", "#zahl!")
# The World Bank and Eurostat write dots and a colon, and database dumps the others.
_EXPORT_MARKERS = ("..", "...", "…", ":", "\\n", "0000-00-00", "0000-00-00 00:00:00")
_STATA_CODES = tuple(f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz_")
# These may be real categories, but among numbers or dates they can only be missing values.
MISSING_AMONG_VALUES = (
    *_MISSING_WORDS,
    *_SPREADSHEET_ERRORS,
    *_GERMAN_SPREADSHEET_ERRORS,
    *_EXPORT_MARKERS,
    *_STATA_CODES,
)

# For a character class: letters, with signs such as ° and ². RE2 takes milliseconds to compile the
# exact class, \pL, which a table of many columns would pay for each.
LETTERS = r"A-Za-z\x{aa}-\x{1fff}\x{3040}-\x{9fff}"


def fold(text: str) -> str:
    """The form under which spellings of one name match: no letter case, single spaces."""
    return " ".join(text.casefold().split())


def as_text(value: object) -> str:
    """Spell a value as a file would: the float 7.0 is the category or id 7."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _distinguishable(cell: object) -> object:
    """Spell out what cannot be hashed, and True and False, which hash as 1 and 0."""
    is_spelled = isinstance(cell, bool | np.bool_) or not isinstance(cell, Hashable)
    return str(cell) if is_spelled else cell


def matches(texts: pd.Series, pattern: str) -> Array:
    """Which texts hold a match of a pattern, in RE2's syntax."""
    return np.asarray(pc.match_substring_regex(pa.array(texts), pattern), bool)


def extract(texts: pd.Series, pattern: str) -> pd.DataFrame:
    """The named groups of a pattern. A group is empty where it, or the whole, did not match."""
    found = pc.extract_regex(pa.array(texts), pattern)
    groups = {
        group.name: pd.Series(pc.struct_field(found, group.name).fill_null(""), dtype="str")
        for group in found.type
    }
    return pd.DataFrame(groups)


def to_floats(digits: pd.Series, *, empty: float = np.nan) -> Array:
    """Numbers from texts that are each a plain number, or empty."""
    filled = digits.mask(digits == "", str(empty))
    return np.array(pa.array(filled).cast(pa.float64()), float)


def is_among(texts: pd.Series, spellings: Collection[str]) -> Array:
    """Which texts are among some spellings, letter case aside."""
    if not spellings:
        return np.zeros(len(texts), bool)
    lowered = pa.array([each.lower() for each in spellings], pa.large_string())
    return np.array(pc.is_in(pc.utf8_lower(pa.array(texts)), lowered), bool)


@dataclass(frozen=True)
class Texts:
    """A column as its distinct texts and, for each row, an index into them (-1 if missing).

    Where a column mixes text with typed cells, `typed` holds the value behind each distinct text,
    and None for those that are only text.
    """

    codes: Array
    distinct: pd.Series
    typed: Array | None = None

    @classmethod
    def of(cls, column: pd.Series) -> Texts:
        """The texts, without those that programs write for a missing value."""
        return cls.verbatim(column).without(MISSING_MARKERS)

    @classmethod
    def verbatim(cls, column: pd.Series) -> Texts:
        """Every text, trimmed."""
        cells = column
        if column.dtype == object:
            cells = np.fromiter(map(_distinguishable, column), object, len(column))
        codes, values = pd.factorize(cells)
        typed = None
        if values.dtype == object:
            typed = np.array(values, object)
            typed[[isinstance(value, str) for value in values]] = None
        is_spelled_alike = values.dtype == "str" or values.dtype.kind in "iu"
        spelled = values.astype("str") if is_spelled_alike else [as_text(each) for each in values]
        trimmed = pc.utf8_trim_whitespace(pa.array(pd.array(spelled, "str")))
        return cls(codes, pd.Series(trimmed, dtype="str"), typed)

    def only(self, kept: Array) -> Texts:
        """Keep some of the distinct texts. The rows of the others become missing."""
        if kept.all():
            return self
        new_codes = np.where(kept, np.cumsum(kept) - 1, -1)
        return Texts(
            codes=np.append(new_codes, -1)[self.codes],
            distinct=self.distinct[kept].reset_index(drop=True),
            typed=None if self.typed is None else self.typed[kept],
        )

    def without(self, spellings: Collection[str]) -> Texts:
        return self.only(~is_among(self.distinct, spellings))

    def as_values(self) -> Texts:
        """Also take as missing the words that stand in for a number or a date."""
        return self.without(MISSING_AMONG_VALUES)

    @property
    def is_typed(self) -> Array:
        if self.typed is None:
            return np.zeros(len(self.distinct), bool)
        return pd.notna(self.typed)

    @property
    def written(self) -> pd.Series:
        """The distinct texts, with a blank for each typed cell, which no parser may see."""
        return self.distinct if self.typed is None else self.distinct.mask(self.is_typed, "")

    def holds(self, types: type | tuple[type, ...]) -> Array:
        """Which distinct texts stand for typed cells of some types."""
        if self.typed is None:
            return self.is_typed
        return np.array([isinstance(value, types) for value in self.typed], bool)

    def typed_values(self, mask: Array) -> list[Any]:
        return [] if self.typed is None else self.typed[mask].tolist()

    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    def spread(self, values: Array) -> Array:
        """One number for each row, from one for each distinct text."""
        return np.append(values, np.nan)[self.codes]

    def rows_of(self, mask: Array) -> Array:
        """A mask of rows, from one of distinct texts."""
        return np.append(mask, False)[self.codes]
