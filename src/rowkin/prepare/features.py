"""The numeric form in which every model sees a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import attrgetter

import numpy as np
from msgspec import structs

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.data.kinds.time_text import MICROSECONDS_A_DAY, MINUTES_A_DAY, spell_time
from rowkin.errors import OptionError, require
from rowkin.prepare.rounding import LARGEST_POWER, roundest
from rowkin.records import Array, Record
from rowkin.stats.ranking import mid_ranks

EMPTY = "(empty)"
OTHER = "(other)"
# With one more for gaps, the index of a band still fits in a byte.
MOST_BANDS = 250
# Capping one value lowers the size of a band, and so the cap. A few rounds come close enough.
_CAPPING_ROUNDS = 4
# Lifts a time that lost its last digit as a fraction of a day back onto its minute.
_HAIR = 1e-9
_DIGITS_THROUGH_A_LOG = 12


class Feature(Record, frozen=True):
    """One input of a model, and the user's column that it came from.

    A feature with `levels` holds indices into them, and NaN for any other category. Levels run
    from the commonest down, unless they are the bands around `cuts`. The levels of an ordered
    category are such bands of its rank, and it `is_ranked`. The one that `is_trend` holds the
    time by which a study orders its rows. One with a `log_shift` holds the logarithm of its
    column plus that. One that `is_set_aside` has missed a wide table's shortlist.
    """

    name: str
    source: str
    levels: tuple[str, ...] | None = None
    cuts: tuple[float, ...] | None = None
    is_date: bool = False
    is_whole: bool = False
    has_gaps: bool = False
    is_word: bool = False
    is_time: bool = False
    is_ranked: bool = False
    is_trend: bool = False
    log_shift: float | None = None
    is_set_aside: bool = False

    @property
    def is_ordered(self) -> bool:
        return self.levels is None or self.cuts is not None

    @property
    def own_name(self) -> str:
        """The name that goes with `in_own_units`."""
        return self.name if self.log_shift is None else self.source

    def in_own_units(self, values: Array) -> Array:
        """Values of the feature as the user's column holds them."""
        if self.log_shift is None:
            return values
        numbers = np.exp(values) - self.log_shift
        # The logarithm spoils the last digits, and 100 must come back as 100.
        with np.errstate(divide="ignore"):
            magnitude = np.floor(np.log10(np.exp(values)))
        factor = 10 ** np.clip(_DIGITS_THROUGH_A_LOG - magnitude, -LARGEST_POWER, LARGEST_POWER)
        return np.round(numbers * factor) / factor

    def from_own_units(self, numbers: Array) -> Array:
        return numbers if self.log_shift is None else np.log(numbers + self.log_shift)


@dataclass(frozen=True)
class Features:
    """A float matrix with a column for each feature. NaN is a gap."""

    values: Array
    info: tuple[Feature, ...]

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> Features:
        return Features(self.values[rows], self.info)

    def first(self, count: int) -> Features:
        return Features(self.values[:, :count], self.info[:count])

    def shortlist(self) -> tuple[Features, list[int]]:
        """The features that are not set aside, and the index that each has here."""
        indices = [index for index, each in enumerate(self.info) if not each.is_set_aside]
        if len(indices) == len(self.info):
            return self, indices
        info = tuple(self.info[each] for each in indices)
        return Features(self.values[:, indices], info), indices

    @property
    def trend_index(self) -> int | None:
        return next((index for index, each in enumerate(self.info) if each.is_trend), None)

    @property
    def categorical(self) -> Array:
        """Which features a tree may split into any two sets of levels."""
        return np.array(
            [each.levels is not None and not each.is_ranked for each in self.info], bool
        )


def renumbered[Reader: Record](readers: Sequence[Reader], indices: list[int]) -> tuple[Reader, ...]:
    """Records that each hold the `index` of a feature on a shortlist, with that among them all."""
    return tuple(
        structs.replace(each, index=indices[attrgetter("index")(each)]) for each in readers
    )


def level_codes(column: Array, count: int) -> Array:
    """Indices among the first `count` levels, and `count` itself for any other category."""
    return np.where(column < count, column, count).astype(np.intp)


def spell(number: float, *, is_date: bool = False, is_time: bool = False) -> str:
    """A number, days since 1970, or a time in days, as a label.

    >>> spell(1234567.0), spell(0.123456789), spell(365, is_date=True), spell(0.5, is_time=True)
    ('1234567', '0.123457', '1971-01-01', '12:00')
    """
    if is_date:
        return str(np.datetime64(int(np.floor(number)), "D"))
    if is_time:
        return spell_time(number)
    # Six digits would turn a large amount into an exponent.
    return f"{number:.15g}" if abs(number) >= 1e5 else f"{number:.6g}"


def range_label(
    low: float, high: float, *, is_date: bool = False, is_time: bool = False, is_whole: bool = False
) -> str:
    """Name the numbers from `low` up to but not including `high`.

    >>> range_label(-np.inf, 18), range_label(18, 25), range_label(18, 25, is_whole=True)
    ('under 18', '18 to under 25', '18 to 24')
    """
    spelled = partial(spell, is_date=is_date, is_time=is_time)
    if not np.isfinite(low):
        return f"under {spelled(high)}" if np.isfinite(high) else "all"
    if not np.isfinite(high):
        return f"{spelled(low)} and over"
    if is_whole and low % 1 == high % 1 == 0:
        return spelled(low) if high == low + 1 else f"{spelled(low)} to {spelled(high - 1)}"
    if spelled(low) == spelled(high):
        return f"{float(low)} to under {float(high)}"
    return f"{spelled(low)} to under {spelled(high)}"


def band_labels(cuts: Array | Sequence[float], **kind: bool) -> list[str]:
    """Name the bands around some cut points. A cut point belongs to the band above it."""
    return [range_label(low, high, **kind) for low, high in pairwise([-np.inf, *cuts, np.inf])]


def quantile_cuts(values: Array, bands: int, *, is_time: bool = False) -> Array:
    """Round cut points for at most so many bands of about equal size. Values hold no gaps.

    At least five rows lie on either side of each cut, so none tells a row's extreme value.
    """
    distinct, counts = np.unique(values, return_counts=True)
    # The index of the first distinct value above each cut.
    above = np.arange(1, len(distinct))
    if len(distinct) > bands:
        sizes = counts
        # A value that fills many bands alone leaves its spare bands to the other values.
        for _ in range(_CAPPING_ROUNDS):
            sizes = np.minimum(sizes, sizes.sum() / bands)
        band_of_value = (mid_ranks(sizes) * bands).astype(int)
        above = np.flatnonzero(np.diff(band_of_value)) + 1
    is_yes_no = np.array_equal(distinct, [0, 1])
    if not is_yes_no:
        rows_below = np.cumsum(counts)[above - 1]
        above = above[np.minimum(rows_below, len(values) - rows_below) >= FEWEST_ROWS]
    return cuts_between(distinct[above - 1], distinct[above], is_time=is_time)


def cuts_between(low: Array, high: Array, *, is_time: bool) -> Array:
    """A round cut point above each `low` and at most its `high`."""
    if not is_time:
        return roundest(low, high)
    # A round fraction of a day is no round time, but a round number of minutes is.
    minutes = roundest(low * MINUTES_A_DAY + _HAIR, high * MINUTES_A_DAY + _HAIR)
    return np.round(minutes * 60e6) / MICROSECONDS_A_DAY


def checked_cuts(name: str, cuts: Sequence[float] | float) -> Array:
    """The cut points that a user gave."""
    try:
        points = np.array(cuts, float).ravel()
    except TypeError, ValueError:
        raise OptionError(f"The bands of {name!r} must be numbers, not {cuts!r}.") from None
    is_rising = np.isfinite(points).all() and (np.diff(points) > 0).all()
    require(
        0 < len(points) < MOST_BANDS and is_rising,
        f"The cut points of {name!r} must be up to {MOST_BANDS - 1} numbers in rising order, "
        f"not {cuts}.",
    )
    return points
