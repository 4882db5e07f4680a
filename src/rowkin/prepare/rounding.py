"""Round numbers that stand for a column's values, and tell nothing of any one row."""

import numpy as np

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.records import Array

# Beyond this, a power of ten is no longer a float.
LARGEST_POWER = 300
# A value and its neighbours on each side make five rows.
_REACH = FEWEST_ROWS // 2
# One wild neighbour can make the room far wider than the distance to the other.
_DIGITS_TRIED = 8
_FINER = np.arange(float(_DIGITS_TRIED))[:, None]


def roundest(low: Array, high: Array) -> Array:
    """The number with the fewest digits that is above each `low` and at most its `high`.

    >>> roundest(np.array([17.2, 0.31]), np.array([24.0, 0.37])).tolist()
    [20.0, 0.37]
    """
    best = high.copy()
    finest = np.floor(np.log10(high - low))
    for coarser in (0, 1, 2):
        power = np.clip(finest + coarser, -LARGEST_POWER, LARGEST_POWER)
        candidate = _scaled(np.floor(_scaled(high, -power) + 1e-9), power)
        best = np.where((candidate > low) & (candidate <= high), candidate, best)
    return best


def _scaled(values: Array | float, power: Array | float) -> Array:
    """Times a power of ten. Dividing by ten is exact where multiplying by a tenth is not."""
    # Adding zero turns -0.0 into 0.0.
    return values * 10 ** np.maximum(power, 0) / 10 ** np.maximum(-power, 0) + 0.0


def outer_bounds(values: Array) -> tuple[float, float]:
    """Bounds that hold all values: each extreme if five rows share it, else a round number past it.

    Positive values keep a positive bound, which their logarithm needs.

    >>> outer_bounds(np.array([18_250.0, 52_000, 1_234_567.89]))
    (10000.0, 1300000.0)
    """
    low = float(values.min())
    high = float(values.max())
    half_range = (high - low) / 2 or abs(high) or 1.0
    if low != 0 and np.count_nonzero(values == low) < FEWEST_ROWS:
        rounded = _round_below(low, half_range)
        # A step just under the value itself keeps its first digit, even for a power of ten.
        low = _round_below(low, 0.99 * low) if rounded <= 0 < low else rounded
    if high != 0 and np.count_nonzero(values == high) < FEWEST_ROWS:
        high = 0.0 - _round_below(-high, half_range)
    return low, high


def _round_below(value: float, size: float) -> float:
    """The nearest multiple below `value` of the largest power of ten in `size`."""
    power = min(max(float(np.floor(np.log10(size))), -LARGEST_POWER), LARGEST_POWER)
    steps = np.ceil(_scaled(value, -power) - 1e-9) - 1
    return min(float(_scaled(steps, power)), value)


def middle_value(values: Array) -> float:
    """The median if five rows share it, else a round number that the middle five straddle.

    >>> middle_value(np.array([1.0, 28.6, 29.1, 31.37, 33.0, 35.2, 90.0]))
    30.0
    """
    # numpy sorts a column with many ties several times faster than it partitions one.
    ascending = np.sort(values)
    below, above = (len(values) - 1) // 2, len(values) // 2
    median = float(ascending[below] + ascending[above]) / 2
    if np.count_nonzero(values == median) >= FEWEST_ROWS:
        return median
    low = ascending[max(below - _REACH, 0)]
    high = ascending[min(above + _REACH, len(values) - 1)]
    return float(_rounded_within(np.array([median]), low, high)[0])


def latest_value(times: Array) -> float:
    """A time at the end of these, which is no one row's own.

    >>> latest_value(np.repeat([2023.0, 2024.0], 5))
    2024.0
    """
    rank = max(len(times) - FEWEST_ROWS, 0)
    return float(order_statistics(np.sort(times), np.array([rank]))[0])


def order_statistics(ascending: Array, ranks: Array) -> Array:
    """The sorted values at these ranks, each rounded unless five rows share it.

    A value is rounded as far as its neighbours two ranks away allow, and an extreme outwards.

    >>> order_statistics(np.array([1.0, 28.6, 29.1, 31.37, 33.0, 35.2, 93.0]), np.array([3, 6]))
    array([ 30., 100.])
    """
    values = ascending[ranks]
    n_sharing = np.searchsorted(ascending, values, "right") - np.searchsorted(ascending, values)
    is_telling = n_sharing < FEWEST_ROWS
    if not is_telling.any():
        return values
    low = ascending[np.maximum(ranks - _REACH, 0)]
    high = ascending[np.minimum(ranks + _REACH, len(ascending) - 1)]
    rounded = np.where(is_telling, _rounded_within(values, low, high), values)
    is_least = values == ascending[0]
    is_greatest = values == ascending[-1]
    if (is_telling & (is_least | is_greatest)).any():
        rounded[is_least], rounded[is_greatest] = outer_bounds(ascending)
    return rounded


def _rounded_within(values: Array, low: Array, high: Array) -> Array:
    """Each value with the fewest digits that leave it strictly between its `low` and its `high`."""
    width = high - low
    coarsest = np.floor(np.log10(np.where(width > 0, width, 1))) + 1
    # A row for each number of digits, the fewest first.
    powers = (coarsest - _FINER).clip(-LARGEST_POWER, LARGEST_POWER)
    rounded = _scaled(np.rint(_scaled(values, -powers)), powers)
    is_within = (low < rounded) & (rounded < high)
    shortest = rounded[is_within.argmax(axis=0), np.arange(len(values))]
    return np.where(is_within.any(axis=0), shortest, values)
