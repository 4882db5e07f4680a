"""Learn a column's coder from the training rows."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs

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
from rowkin.prepare.fences import USUAL_SPREADS, Fence, learn_fence
from rowkin.prepare.rounding import LARGEST_POWER, latest_value, middle_value, outer_bounds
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
# Later dates are expected. This is about thirty times the span of evenly spread ones.
_SPREADS_OF_A_DATE = 100
# Until a month comes round again it is only the trend, which would then restart each January.
# In time order three fifths of the span are trained on, and of this span that is a year.
_DAYS_FOR_SEASONS = 610


def most_features(column: Column, rows: int) -> int:
    """How many features a column of so many rows can become."""
    if column.kind == "text":
        affordable = min(_WORD_CELLS // max(rows, 1), rows // _ROWS_A_WORD)
        return int(np.clip(affordable, _FEWEST_WORDS, _MOST_WORDS))
    # A date gives itself, its month, its weekday and its hour.
    return 4 if column.kind == "date" else 1


class TimeAxis(NamedTuple):
    """The column by which a study orders its rows, and the span of all its times."""

    name: str
    span: float


def learn_coder(
    column: Column,
    cells: pd.Series,
    *,
    bands: Bands,
    log: bool,
    is_fenced: bool,
    time: TimeAxis | None,
) -> Coder:
    if column.is_numeric:
        is_trend = time is not None and time.name == column.name
        values = cells.to_numpy(float)
        known = values[~np.isnan(values)]
        fence = fence_of(column, known, is_trend=is_trend) if is_fenced else None
        coder = _learn_number(column, values, bands.get(column.name), log, fence)
        if time and is_trend and isinstance(coder, NumberCoder):
            return _as_trend(coder, known, time.span)
        return coder
    if column.kind == "text":
        return _learn_words(column, cells)
    if len(column.levels) > 1:
        levels = (*column.levels, EMPTY) if cells.isna().any() else column.levels
        return OrderedCoder(column.name, levels, is_exact=column.is_exact)
    return _learn_levels(column, cells)


def fence_of(column: Column, known: Array, *, is_trend: bool = False) -> Fence | None:
    if not len(known):
        return None
    runs_on = is_trend or column.kind == "date"
    return learn_fence(known, _SPREADS_OF_A_DATE if runs_on else USUAL_SPREADS)


def _as_trend(coder: NumberCoder, times: Array, span: float) -> NumberCoder:
    has_seasons = span >= _DAYS_FOR_SEASONS
    cycles = tuple(cycle for cycle in coder.cycles if has_seasons or cycle != "month")
    latest = latest_value(times.clip(coder.low, coder.high))
    return structs.replace(coder, is_trend=True, fill=latest, cycles=cycles)


def _learn_number(
    column: Column,
    values: Array,
    cuts: Sequence[float] | int | None,
    log: bool,
    fence: Fence | None,
) -> NumberCoder | BandCoder:
    known = values[~np.isnan(values)]
    has_gaps = 0 < len(known) < len(values)
    if fence:
        known = known[~fence.excludes(known)]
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
        fence=(fence.low, fence.high) if fence else None,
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
    return min(-int(np.floor(np.log10(largest))), LARGEST_POWER)


def _learn_levels(column: Column, cells: pd.Series) -> CategoryCoder:
    spellings = cells.array.categories
    counts = np.bincount(cells.array.codes.astype(np.intp) + 1, minlength=len(spellings) + 1)
    return coder_of_levels(column, spellings, counts)


def coder_of_levels(column: Column, spellings: pd.Index, counts: Array) -> CategoryCoder:
    """`counts` holds the rows with a gap, and then those of each level."""
    names = [EMPTY, *spellings.tolist()]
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
