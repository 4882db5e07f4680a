"""How each kind of column becomes features."""

from collections.abc import Mapping, Sequence
from numbers import Integral

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.data.cells import category_keys
from rowkin.data.schema import Column
from rowkin.prepare.features import (
    EMPTY,
    Feature,
    band_labels,
    quantile_cuts,
)
from rowkin.records import Array, Record

Bands = Mapping[str, Sequence[float] | int]

_MANY_LEVELS = 50
_MOST_WORDS = 300
_WORD_CELLS = 40_000_000


class NumberCoder(Record, frozen=True):
    """A number or a date. `fill` replaces gaps where the training rows had none."""

    column: str
    fill: float | None
    low: float
    high: float
    log_shift: float | None = None
    is_date: bool = False
    is_whole: bool = False

    def features(self) -> list[Feature]:
        name = self.column
        if self.log_shift is not None:
            name = f"log({name}{' + 1' if self.log_shift else ''})"
        cycles = ("month", "weekday") if self.is_date else ()
        gaps = self.fill is None
        extra = [
            Feature(f"{name} ({cycle})", self.column, is_whole=True, has_gaps=gaps)
            for cycle in cycles
        ]
        is_whole = self.is_whole and self.log_shift is None
        return [Feature(name, self.column, None, None, self.is_date, is_whole, gaps), *extra]

    def encode(self, cells: pd.Series) -> list[Array]:
        values = cells.to_numpy(float)
        if self.fill is not None:
            values = np.where(np.isnan(values), self.fill, values)
        if self.log_shift is not None:
            return [
                np.log(np.where(values + self.log_shift <= 0, self.low, values) + self.log_shift)
            ]
        if not self.is_date:
            return [values]
        days = np.floor(np.nan_to_num(values)).astype(np.int64)
        month = days.astype("M8[D]").astype("M8[M]").astype(np.int64) % 12 + 1
        return [values, month + 0 * values, (days + 3) % 7 + 1 + 0 * values]

    def fallbacks(self, cells: pd.Series) -> list[tuple[str, Array, str]]:
        values = cells.to_numpy(float)
        outside = (values < self.low) | (values > self.high)
        return [
            ("unseen_gap", np.isnan(values) & (self.fill is not None), _FILLED),
            ("out_of_range", outside, _OUTSIDE),
        ]


class BandCoder(Record, frozen=True):
    """A number in bands that the user asked for. Gaps, if training had any, are a last band."""

    number: NumberCoder
    cuts: tuple[float, ...]

    @property
    def column(self) -> str:
        return self.number.column

    def features(self) -> list[Feature]:
        kind = {"is_date": self.number.is_date, "is_whole": self.number.is_whole}
        levels = band_labels(self.cuts, **kind)
        gaps = self.number.fill is None
        return [
            Feature(
                self.column,
                self.column,
                (*levels, *[EMPTY] * gaps),
                self.cuts,
                has_gaps=gaps,
                **kind,
            )
        ]

    def encode(self, cells: pd.Series) -> list[Array]:
        values = self.number.encode(cells)[0]
        return [np.searchsorted(self.cuts, values, "right") + np.isnan(values)]

    def fallbacks(self, cells: pd.Series) -> list[tuple[str, Array, str]]:
        return self.number.fallbacks(cells)


class CategoryCoder(Record, frozen=True):
    """Categories. One that training saw too seldom, or never, counts as "other"."""

    column: str
    levels: tuple[str, ...]
    yes_no: bool = False

    def features(self) -> list[Feature]:
        return [Feature(self.column, self.column, self.levels)]

    def encode(self, cells: pd.Series) -> list[Array]:
        categories = cells.array
        spelled = [*categories.categories.tolist(), EMPTY]
        position = {level: place for place, level in enumerate(self.levels)}
        if not position.keys() >= set(spelled[:-1]):
            keys = category_keys(
                pd.Series([*self.levels, *spelled], dtype="str"), yes_no=self.yes_no
            )
            position = {key: place for place, key in enumerate(keys[: len(self.levels)])}
            spelled = keys[len(self.levels) :].tolist()
        return [np.array([position.get(each, np.nan) for each in spelled])[categories.codes]]

    def fallbacks(self, cells: pd.Series) -> list[tuple[str, Array, str]]:
        return [("unseen_category", np.isnan(self.encode(cells)[0]), _UNSEEN)]


class TextCoder(Record, frozen=True):
    """Free text, as whether each of its commonest words occurs."""

    column: str
    words: tuple[str, ...]

    def features(self) -> list[Feature]:
        return [
            Feature(f'{self.column} has "{word}"', self.column, is_whole=True, is_word=True)
            for word in self.words
        ]

    def encode(self, cells: pd.Series) -> list[Array]:
        used = cells.array.remove_unused_categories()
        texts, words = _words_in(used.categories)
        places = pc.index_in(words, pa.array(self.words, words.type)).fill_null(-1).to_numpy()
        # The last row is for all other words, and the last column for an empty cell.
        found = np.zeros((len(self.words) + 1, len(used.categories) + 1), bool)
        found[places, texts] = True
        return [each[used.codes] for each in found[:-1]]

    def fallbacks(self, cells: pd.Series) -> list[tuple[str, Array, str]]:
        return []


_FILLED = "a gap, which training never saw. The training median stands in"
_OUTSIDE = (
    "a value outside the training range. The GLM extends its line; "
    "the other models treat it like the nearest value that they saw"
)
_UNSEEN = 'a category that training saw seldom or never. It counts as "other", the average level'

Coder = NumberCoder | BandCoder | CategoryCoder | TextCoder


def most_features(column: Column, rows: int) -> int:
    """How many features a column of so many rows can become."""
    if column.kind == "text":
        return int(np.clip(min(_WORD_CELLS // max(rows, 1), rows // 4), 20, _MOST_WORDS))
    return 3 if column.kind == "date" else 1


def learn_coder(
    column: Column, cells: pd.Series, bands: Bands, log: bool, repeats: Array | None
) -> Coder:
    if column.is_numeric:
        return _learn_number(column, cells, bands, log)
    return (
        _learn_words(column, cells)
        if column.kind == "text"
        else _learn_levels(column, cells, repeats)
    )


def _learn_number(column: Column, cells: pd.Series, bands: Bands, log: bool) -> Coder:
    values = cells.to_numpy(float)
    known = values[~np.isnan(values)]
    has_gaps = 0 < len(known) < len(values)
    known = known if len(known) else np.zeros(1)
    low = float(known.min())
    number = NumberCoder(
        column.name,
        fill=None if has_gaps else float(np.median(known)),
        low=low,
        high=float(known.max()),
        log_shift=float(low == 0) if log else None,
        is_date=column.kind == "date",
        is_whole=bool((known == np.round(known)).all()),
    )
    if (cuts := bands.get(column.name)) is None:
        return number
    points = quantile_cuts(known, int(cuts)) if isinstance(cuts, int | Integral) else cuts
    return BandCoder(number, tuple(map(float, points)))


def _learn_levels(column: Column, cells: pd.Series, repeats: Array | None) -> CategoryCoder:
    names = [EMPTY, *cells.array.categories.tolist()]
    counts = np.bincount(cells.array.codes.astype(np.intp) + 1, repeats, len(names))
    # A level of a row or two teaches nothing, and naming it in the model could name a person.
    least = 5 if np.count_nonzero(counts) > _MANY_LEVELS else 2
    kept = [place for place in np.argsort(-counts, kind="stable") if counts[place] >= least]
    return CategoryCoder(column.name, tuple(names[p] for p in kept), column.kind == "boolean")


def _words_in(texts: pd.Index | pd.Series) -> tuple[Array, pa.Array]:
    """Every word of the texts in lower case, after the position of its text."""
    lower = pc.utf8_lower(pa.array(texts.to_numpy(object), pa.large_string()))
    lists = pc.split_pattern_regex(lower, r"[^\pL\pM\pN_]+")
    return pc.list_parent_indices(lists).to_numpy(), pc.list_flatten(lists)


def _learn_words(column: Column, cells: pd.Series) -> TextCoder:
    texts, words = _words_in(cells.dropna().iloc[:: len(cells) // 50_000 + 1])
    found = pd.DataFrame({"text": texts, "word": words.to_pandas()}).drop_duplicates()
    rows = found["word"].value_counts(sort=False).sort_index()
    rows = rows[(rows >= 5) & (rows.index.str.len() > 1)]
    commonest = rows.nlargest(most_features(column, len(cells)))
    return TextCoder(column.name, tuple(sorted(commonest.index)))
