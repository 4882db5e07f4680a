"""The numeric form in which every model sees a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rowkin.errors import OptionError, require
from rowkin.records import Array, Record

EMPTY = "(empty)"
OTHER = "(other)"


class Feature(Record, frozen=True):
    """One input of a model, and the user's column that it came from.

    A feature with `levels` holds positions among them, and NaN for any other category. Levels run
    from the commonest down, unless they are the bands around `cuts`.
    """

    name: str
    source: str
    levels: tuple[str, ...] | None = None
    cuts: tuple[float, ...] | None = None
    is_date: bool = False
    is_whole: bool = False
    has_gaps: bool = False
    is_word: bool = False

    @property
    def is_ordered(self) -> bool:
        return self.levels is None or self.cuts is not None


@dataclass(frozen=True)
class Features:
    """A float matrix with a column for each feature. NaN is a gap."""

    values: Array
    info: tuple[Feature, ...]

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> "Features":
        return Features(self.values[rows], self.info)

    def first(self, count: int) -> "Features":
        return Features(self.values[:, :count], self.info[:count])

    @property
    def categorical(self) -> Array:
        return np.array([feature.levels is not None for feature in self.info], bool)


def level_codes(column: Array, count: int) -> Array:
    """Positions among the first `count` levels, and `count` itself for any other category."""
    return np.where(column < count, column, count).astype(np.intp)


def spell(number: float, *, is_date: bool = False) -> str:
    """A number, or days since 1970, as a label.

    >>> spell(1234567.0), spell(0.123456789), spell(365, is_date=True)
    ('1234567', '0.123457', '1971-01-01')
    """
    if is_date:
        return str(np.datetime64(int(np.floor(number)), "D"))
    return f"{number:.15g}" if abs(number) >= 1e5 else f"{number:.6g}"


def range_label(low: float, high: float, *, is_date: bool = False, is_whole: bool = False) -> str:
    """Name the numbers from `low` up to but not including `high`.

    >>> range_label(-np.inf, 18), range_label(18, 25), range_label(18, 25, is_whole=True)
    ('under 18', '18 to under 25', '18 to 24')
    """
    first, end = (spell(each, is_date=is_date) if np.isfinite(each) else "" for each in (low, high))
    if not first or not end:
        return f"{first} and over" if first else f"under {end}" if end else "all"
    if is_whole and low % 1 == high % 1 == 0:
        return first if high == low + 1 else f"{first} to {spell(high - 1, is_date=is_date)}"
    return f"{first} to under {end}" if first != end else f"{float(low)} to under {float(high)}"


def band_labels(cuts: Array | Sequence[float], **kind: bool) -> list[str]:
    """Name the bands around some cut points. A cut point belongs to the band above it."""
    return [range_label(low, high, **kind) for low, high in pairwise([-np.inf, *cuts, np.inf])]


def quantile_cuts(values: Array, bands: int) -> Array:
    """Round cut points for at most so many bands of about equal size. Values hold no gaps."""
    distinct, counts = np.unique(values, return_counts=True)
    above = np.arange(1, len(distinct))
    if len(distinct) > bands:
        # A value that fills many bands alone leaves its spare bands to the other values.
        for _ in range(4):
            counts = np.minimum(counts, counts.sum() / bands)
        middle = np.cumsum(counts) - counts / 2
        above = np.flatnonzero(np.diff((middle / counts.sum() * bands).astype(int))) + 1
    return _roundest(distinct[above - 1], distinct[above])


def _roundest(low: Array, high: Array) -> Array:
    """The number with the fewest digits that is above each `low` and at most its `high`."""
    best = high.copy()
    power = np.floor(np.log10(high - low))
    for coarser in (0, 1, 2):
        up, down = 10 ** np.maximum(-power - coarser, 0), 10 ** np.maximum(power + coarser, 0)
        candidate = np.floor(high * up / down + 1e-9) * down / up + 0.0
        best = np.where((candidate > low) & (candidate <= high), candidate, best)
    return best


def checked_cuts(name: str, cuts: Sequence[float] | float) -> Array:
    """The cut points that a user gave."""
    try:
        points = np.array(cuts, float).ravel()
    except (TypeError, ValueError):
        raise OptionError(f"The bands of {name!r} must be numbers, not {cuts!r}.") from None
    require(
        0 < len(points) < 250 and np.isfinite(points).all() and (np.diff(points) > 0).all(),
        f"The cut points of {name!r} must be up to 249 numbers in rising order, not {cuts}.",
    )
    return points
