"""Learn a column's coder from the training rows."""

from collections.abc import Mapping, Sequence
from numbers import Integral

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS, Column, fewest_rows_of_level
from rowkin.data.words import is_telling, split_words
from rowkin.prepare.coders import (
    BandCoder,
    CategoryCoder,
    Coder,
    Cycle,
    NumberCoder,
    OrderedCoder,
    TextCoder,
)
from rowkin.prepare.features import EMPTY, quantile_cuts
from rowkin.prepare.rounding import middle_value, outer_bounds
from rowkin.records import Array

Bands = Mapping[str, Sequence[float] | int]

_FEWEST_WORDS = 20
_MOST_WORDS = 300
# The words of one column then take at most 320 MB as floats.
_WORD_CELLS = 40_000_000
# With fewer rows for each word, a model would mostly fit noise.
_ROWS_A_WORD = 4
# Enough texts to find the commonest words.
_TEXTS_COUNTED = 50_000
# The square of a smaller number underflows in single precision, which some models use.
_TINY = 1e-19
_LARGEST_EXPONENT = 300


def most_features(column: Column, rows: int) -> int:
    """How many features a column of so many rows can become."""
    if column.kind == "text":
        affordable = min(_WORD_CELLS // max(rows, 1), rows // _ROWS_A_WORD)
        return int(np.clip(affordable, _FEWEST_WORDS, _MOST_WORDS))
    # A date gives itself, its month, its weekday and its hour.
    return 4 if column.kind == "date" else 1


def learn_coder(column: Column, cells: pd.Series, bands: Bands, log: bool) -> Coder:
    if column.is_numeric:
        return _learn_number(column, cells, bands.get(column.name), log)
    if column.kind == "text":
        return _learn_words(column, cells)
    if len(column.levels) > 1:
        levels = (*column.levels, EMPTY) if cells.isna().any() else column.levels
        return OrderedCoder(column.name, levels, is_exact=column.is_exact)
    return _learn_levels(column, cells)


def _learn_number(
    column: Column, cells: pd.Series, cuts: Sequence[float] | int | None, log: bool
) -> NumberCoder | BandCoder:
    values = cells.to_numpy(float)
    known = values[~np.isnan(values)]
    has_gaps = 0 < len(known) < len(values)
    if not len(known):
        known = np.zeros(1)
    low, high = outer_bounds(known)
    number = NumberCoder(
        column.name,
        fill=None if has_gaps else middle_value(known),
        low=low,
        high=high,
        log_shift=float(low == 0) if log else None,
        is_date=column.kind == "date",
        is_time=column.kind == "time",
        is_whole=bool((known == np.round(known)).all()),
        cycles=_cycles(column, known),
        exponent=_exponent(max(-low, high)) if cuts is None and not log else 0,
    )
    if cuts is None:
        return number
    if isinstance(cuts, int | Integral):
        cuts = quantile_cuts(known, int(cuts), is_time=number.is_time).tolist()
    return BandCoder(number, tuple(map(float, cuts)))


def _cycles(column: Column, days: Array) -> tuple[Cycle, ...]:
    if column.kind != "date":
        return ()
    if column.notation == "month":
        return ("month",)
    hours = np.round(days % 1 * 24, 6) // 1
    return ("month", "weekday", "hour") if np.ptp(hours) else ("month", "weekday")


def _exponent(largest: float) -> int:
    if not 0 < largest < _TINY:
        return 0
    return min(-int(np.floor(np.log10(largest))), _LARGEST_EXPONENT)


def _learn_levels(column: Column, cells: pd.Series) -> CategoryCoder:
    names = [EMPTY, *cells.array.categories.tolist()]
    counts = np.bincount(cells.array.codes.astype(np.intp) + 1, minlength=len(names))
    # A level of a row or two teaches nothing, and naming it in the model could name a person.
    least = fewest_rows_of_level(int(np.count_nonzero(counts)))
    commonest_first = np.argsort(-counts, kind="stable")
    return CategoryCoder(
        column.name,
        levels=tuple(names[index] for index in commonest_first if counts[index] >= least),
        yes_no=column.kind == "boolean",
        is_exact=column.is_exact,
    )


def _learn_words(column: Column, cells: pd.Series) -> TextCoder:
    step = len(cells) // _TEXTS_COUNTED + 1
    text_indices, words = split_words(cells.dropna().iloc[::step])
    pairs = pd.DataFrame({"text": text_indices, "word": words.to_pandas()}).drop_duplicates()
    rows = pairs["word"].value_counts(sort=False).sort_index()
    rows = rows[(rows >= FEWEST_ROWS) & is_telling(rows.index)]
    commonest = rows.nlargest(most_features(column, len(cells)))
    return TextCoder(column.name, tuple(sorted(commonest.index)), ngrams=True)
