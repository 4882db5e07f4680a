"""How each kind of column becomes features."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.data.cells import match_levels
from rowkin.data.kinds.time_text import SECONDS_A_DAY
from rowkin.data.words import split_words
from rowkin.prepare.features import EMPTY, Feature, band_labels
from rowkin.prepare.fences import Fence
from rowkin.records import Array, Record

Cycle = Literal["month", "weekday", "hour"]

_FILLED = "a gap, which training never saw. The training median stands in"
_OUTSIDE = (
    "a value outside the training range. Unless it is wild, the GLM extends its line; "
    "the other models treat it like the nearest value that they saw"
)
_WILD = "a wild value, far beyond any in training. It counts as about the nearest that was seen"
_LATER = "a time outside those of training. A later one follows any trend that they supported"
_NO_TIME = "no time. The end of training stands in, with no effect of the calendar"
_UNSEEN = 'a category that training saw seldom or never. It counts as "other", the average level'
_UNSEEN_GAP = 'a gap, which training saw seldom or never. It counts as "other", the average level'


class Fallback(NamedTuple):
    """The rows on which training gave no guidance, and what they hold."""

    kind: str
    rows: Array
    description: str


class NumberCoder(Record, frozen=True):
    """A number, a date or a time.

    `fill` replaces gaps where the training rows had none, and `low` and `high` bound those rows.
    A date also gives its `cycles`. Numbers too small to compute with are multiplied by ten to
    the `exponent`. A value beyond the `fence` is wild, and counts as `low` or `high`. The column
    by which a study orders its rows `is_trend`.
    """

    column: str
    fill: float | None
    low: float
    high: float
    log_shift: float | None = None
    is_date: bool = False
    is_whole: bool = False
    is_time: bool = False
    cycles: tuple[Cycle, ...] = ("month", "weekday")
    exponent: int = 0
    fence: tuple[float, float] | None = None
    is_trend: bool = False

    @property
    def _name(self) -> str:
        if self.log_shift is not None:
            return f"log({self.column} + 1)" if self.log_shift else f"log({self.column})"
        return f"{self.column} × 1e{self.exponent}" if self.exponent else self.column

    def features(self) -> list[Feature]:
        has_gaps = self.fill is None
        own = Feature(
            name=self._name,
            source=self.column,
            is_date=self.is_date,
            is_time=self.is_time,
            is_whole=self.is_whole and self.log_shift is None,
            has_gaps=has_gaps,
            is_trend=self.is_trend,
            log_shift=self.log_shift,
        )
        if not self.is_date:
            return [own]
        names = [f"{self.column} ({cycle})" for cycle in self.cycles]
        cycles = [Feature(name, self.column, is_whole=True, has_gaps=has_gaps) for name in names]
        return [own, *cycles]

    def encode(self, cells: pd.Series) -> list[Array]:
        given = cells.to_numpy(float)
        values = given
        if self.fence:
            values = np.where(self.is_wild(values), values.clip(self.low, self.high), values)
        if self.fill is not None:
            values = np.where(np.isnan(values), self.fill, values)
        if self.log_shift is not None:
            positive = np.where(values + self.log_shift <= 0, self.low, values)
            return [np.log(positive + self.log_shift)]
        if self.is_date:
            # The last day of training is a fair guess at the trend, but not at the weekday.
            days = np.where(np.isnan(given), np.nan, values) if self.is_trend else values
            return [values, *(_position_in(cycle, days) for cycle in self.cycles)]
        return [values * 10.0**self.exponent if self.exponent else values]

    def fallbacks(self, cells: pd.Series) -> list[Fallback]:
        values = cells.to_numpy(float)
        is_filled = np.isnan(values) & (self.fill is not None)
        is_outside = (values < self.low) | (values > self.high)
        return [
            Fallback("unseen_gap", is_filled, _NO_TIME if self.is_trend else _FILLED),
            Fallback("out_of_range", is_outside, _LATER if self.is_trend else _OUTSIDE),
            Fallback("wild_cell", self.is_wild(values), _WILD),
        ]

    def is_wild(self, values: Array) -> Array:
        return Fence(*self.fence or (-np.inf, np.inf)).excludes(values)


def _position_in(cycle: Cycle, days: Array) -> Array:
    """The month from 1, the weekday from 1 for Monday, or the hour from 0."""
    known = np.nan_to_num(days)
    whole_days = np.floor(known).astype(np.int64)
    if cycle == "month":
        position = whole_days.astype("M8[D]").astype("M8[M]").astype(np.int64) % 12 + 1
    elif cycle == "weekday":
        # 1970 began on a Thursday.
        position = (whole_days + 3) % 7 + 1
    else:
        # As a fraction of a day, 8:00 may fall a hair short of the hour.
        seconds = np.round((known - whole_days) * SECONDS_A_DAY, 3)
        position = seconds // 3_600
    return np.where(np.isnan(days), np.nan, position)


class BandCoder(Record, frozen=True):
    """A number in bands that the user asked for. Gaps, if training had any, are a last band."""

    number: NumberCoder
    cuts: tuple[float, ...]

    @property
    def column(self) -> str:
        return self.number.column

    def features(self) -> list[Feature]:
        number = self.number
        kind = {"is_date": number.is_date, "is_time": number.is_time, "is_whole": number.is_whole}
        levels = band_labels(self.cuts, **kind)
        has_gaps = number.fill is None
        feature = Feature(
            name=self.column,
            source=self.column,
            levels=(*levels, EMPTY) if has_gaps else tuple(levels),
            cuts=self.cuts,
            has_gaps=has_gaps,
            **kind,
        )
        return [feature]

    def encode(self, cells: pd.Series) -> list[Array]:
        values = self.number.encode(cells)[0]
        # NaN sorts after every cut, so one more step reaches the band of the gaps.
        return [np.searchsorted(self.cuts, values, "right") + np.isnan(values)]

    def fallbacks(self, cells: pd.Series) -> list[Fallback]:
        return self.number.fallbacks(cells)


class CategoryCoder(Record, frozen=True):
    """Categories. One that training saw too seldom, or never, counts as "other"."""

    column: str
    levels: tuple[str, ...]
    yes_no: bool = False
    is_exact: bool = False

    def features(self) -> list[Feature]:
        return [Feature(self.column, self.column, self.levels)]

    def encode(self, cells: pd.Series) -> list[Array]:
        spellings = cells.array.categories.tolist()
        index_of = {level: index for index, level in enumerate(self.levels)}
        indices = np.array([index_of.get(each, -1) for each in (*spellings, EMPTY)])
        if (indices[:-1] < 0).any():
            indices[:-1] = match_levels(
                spellings, self.levels, yes_no=self.yes_no, is_exact=self.is_exact
            )
        # The code of a gap, -1, picks the last.
        return [np.where(indices < 0, np.nan, indices)[cells.array.codes]]

    def fallbacks(self, cells: pd.Series) -> list[Fallback]:
        is_unseen = np.isnan(self.encode(cells)[0])
        is_gap = cells.isna().to_numpy()
        return [
            Fallback("unseen_category", is_unseen & ~is_gap, _UNSEEN),
            Fallback("unseen_gap", is_unseen & is_gap, _UNSEEN_GAP),
        ]


class OrderedCoder(CategoryCoder, frozen=True):
    """An ordered category, as its rank. Gaps, if training had any, are a last level."""

    def features(self) -> list[Feature]:
        has_gaps = EMPTY in self.levels
        n_ranks = len(self.levels) - has_gaps
        feature = Feature(
            name=self.column,
            source=self.column,
            levels=self.levels,
            cuts=tuple(map(float, range(1, n_ranks))),
            is_whole=True,
            has_gaps=has_gaps,
            is_ranked=True,
        )
        return [feature]


class TextCoder(Record, frozen=True):
    """Free text, as whether each of its commonest words occurs.

    With `ngrams`, text that is written without spaces is split into character n-grams.
    """

    column: str
    words: tuple[str, ...]
    ngrams: bool = False

    def features(self) -> list[Feature]:
        return [
            Feature(f'{self.column} has "{word}"', self.column, is_whole=True, is_word=True)
            for word in self.words
        ]

    def encode(self, cells: pd.Series) -> list[Array]:
        used = cells.array.remove_unused_categories()
        text_indices, words = split_words(used.categories, ngrams=self.ngrams)
        word_indices = pc.index_in(words, pa.array(self.words, words.type)).fill_null(-1)
        # The last row is for all other words, and the last column for an empty cell.
        occurs = np.zeros((len(self.words) + 1, len(used.categories) + 1), bool)
        occurs[word_indices.to_numpy(), text_indices] = True
        return [each[used.codes] for each in occurs[:-1]]

    def fallbacks(self, cells: pd.Series) -> list[Fallback]:
        return []


Coder = NumberCoder | BandCoder | CategoryCoder | OrderedCoder | TextCoder
