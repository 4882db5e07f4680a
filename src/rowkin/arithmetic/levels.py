"""How a text finds its level, in steps that every target can take."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rowkin.arithmetic.nodes import Input
from rowkin.data.cells import NO, YES
from rowkin.data.files import read_table
from rowkin.data.kinds.texts import MISSING_AMONG_VALUES, MISSING_MARKERS
from rowkin.data.schema import Column, Schema
from rowkin.prepare.coders import CategoryCoder
from rowkin.prepare.features import EMPTY, level_codes
from rowkin.records import Array

# What counts as a space. The last is the no-break space of pages and spreadsheets.
SPACES = " \t\n\r\xa0"
# Both are in the syntax that RE2, PostgreSQL, Java and JavaScript share. Each is replaced by its
# groups, in turn.
ZERO_DECIMALS = r"^(-?[0-9]+)[.,]0+$"
FULL_STOP_OR_ZEROS = r"^(.+)[.]$|^0+([0-9]+)$"

_WHOLE_NUMBER = re.compile(r"-?[0-9]+")
_RUN_OF_SPACES = re.compile(f"[{SPACES}]+")


def tidied(text: str) -> str:
    """With single plain spaces, and none at either end."""
    return _RUN_OF_SPACES.sub(" ", text).strip(" ")


def lowered(text: str) -> str:
    """A letter at a time, as `predict` does it: a final sigma is a plain one, and İ is i."""
    return "".join(letter.lower()[0] for letter in text)


def loosened(text: str) -> str:
    """Without a closing full stop, or the leading zeros and the decimals of a whole number.

    >>> loosened("north."), loosened("007"), loosened("7.00"), loosened("7.50")
    ('north', '7', '7', '7.50')
    """
    return re.sub(FULL_STOP_OR_ZEROS, r"\1\2", re.sub(ZERO_DECIMALS, r"\1", text))


@dataclass(frozen=True, eq=False, repr=False)
class Level(Input):
    """The index of a text among `labels`. After the last comes that of any other category.

    The text is `tidied`, and an empty cell is an empty text. The first rule that holds decides:

    1. `lowered`, it is among the `gaps`.
    2. `lowered` unless the level `keeps_case`, it is among the `spellings`.
    3. That, `loosened`, is among the `keys`.
    """

    labels: tuple[str, ...]
    keeps_case: bool
    gaps: tuple[str, ...]
    spellings: Mapping[str, int]
    keys: Mapping[str, int]

    @property
    def size(self) -> int:
        return len(self.labels) + 1

    @property
    def other(self) -> int:
        return len(self.labels)

    @cached_property
    def gap(self) -> int:
        return self.labels.index(EMPTY) if EMPTY in self.labels else self.other

    @cached_property
    def capitals(self) -> dict[str, str]:
        """Each capital that could make a difference, and its small letter."""
        letters = set("".join([*self.labels, *self.gaps, *self.spellings, *self.keys]))
        forms = {form for each in letters for form in (each, each.upper()) if len(form) == 1}
        return {form: lowered(form) for form in sorted(forms) if lowered(form) != form}

    def folded(self, text: str) -> str:
        return tidied(text) if self.keeps_case else lowered(tidied(text))

    def index(self, text: str) -> int:
        if lowered(tidied(text)) in self.gaps:
            return self.gap
        spelling = self.folded(text)
        return self.spellings.get(spelling, self.keys.get(loosened(spelling), self.other))

    def compute(self, *operands: Any) -> Array:
        return np.array([self.index(text) for text in operands[0]], np.intp)[:, None]


def describe_level(column: Column, coder: CategoryCoder) -> Level:
    """The rules are filled in by asking `predict`'s own reader, so they cannot drift from it."""
    markers = [*MISSING_MARKERS, *MISSING_AMONG_VALUES, *_variants(column.missing)]
    markers = list(dict.fromkeys(lowered(tidied(each)) for each in markers))
    is_gap = _read(column, markers).isna()
    level = Level(
        column,
        labels=coder.levels,
        keeps_case=column.is_exact or coder.is_exact,
        gaps=tuple(marker for marker, gap in zip(markers, is_gap, strict=True) if gap),
        spellings={},
        keys={},
    )
    level = replace(level, keys=_keys(level))
    known = [*coder.levels, *column.levels, *((*YES, *NO) if coder.yes_no else ())]
    tried = list(dict.fromkeys(map(level.folded, _variants(known))))
    indices = level_codes(coder.encode(_read(column, tried))[0], level.other).tolist()
    answers = zip(tried, indices, strict=True)
    exceptions = {text: index for text, index in answers if level.index(text) != index}
    return replace(level, spellings=exceptions)


def _keys(level: Level) -> dict[str, int]:
    """A key that two levels share finds neither."""
    pairs = dict.fromkeys(
        (loosened(level.folded(form)), index)
        for index, label in enumerate(level.labels)
        if label != EMPTY
        for form in _unicode_forms(label)
    )
    n_levels = Counter(key for key, _ in pairs)
    return {key: index for key, index in pairs if n_levels[key] == 1}


def _unicode_forms(text: str) -> list[str]:
    """As it is, and with its accents joined to their letters or apart from them."""
    return [text, unicodedata.normalize("NFKC", text), unicodedata.normalize("NFD", text)]


def _variants(texts: Iterable[str]) -> list[str]:
    """The texts, and the slips of each that a reader may treat otherwise than its key says."""
    variants = []
    for text in (form for each in texts for form in _unicode_forms(each)):
        variants += [text, loosened(text), f"{text}."]
        if _WHOLE_NUMBER.fullmatch(text):
            variants += [f"{text}.0", f"{text}.00", f"{text},0", f"{text},00", f"0{text}"]
    return variants


def _read(column: Column, texts: list[str]) -> pd.Series:
    table = read_table(pd.DataFrame({column.name: pd.Series([*texts, ""], dtype="str"), "": 0}))
    return Schema((column,)).apply(table)[column.name].iloc[: len(texts)]
