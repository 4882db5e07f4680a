"""Round numbers that stand for a column's values, and tell nothing of any one row."""

import numpy as np

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.records import Array

# Beyond this, a power of ten is no longer a float.
_LARGEST_POWER = 300


def roundest(low: Array, high: Array) -> Array:
    """The number with the fewest digits that is above each `low` and at most its `high`.

    >>> roundest(np.array([17.2, 0.31]), np.array([24.0, 0.37])).tolist()
    [20.0, 0.37]
    """
    best = high.copy()
    finest = np.floor(np.log10(high - low))
    for coarser in (0, 1, 2):
        power = np.clip(finest + coarser, -_LARGEST_POWER, _LARGEST_POWER)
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
    power = float(np.clip(np.floor(np.log10(size)), -_LARGEST_POWER, _LARGEST_POWER))
    steps = np.ceil(_scaled(value, -power) - 1e-9) - 1
    return min(float(_scaled(steps, power)), value)


def middle_value(values: Array) -> float:
    """The median if five rows share it, else a round number that the middle five straddle.

    >>> middle_value(np.array([1.0, 28.6, 29.1, 31.37, 33.0, 35.2, 90.0]))
    30.0
    """
    median = float(np.median(values))
    if np.count_nonzero(values == median) >= FEWEST_ROWS:
        return median
    reach = FEWEST_ROWS // 2
    ranks = np.clip([(len(values) - 1) // 2 - reach, len(values) // 2 + reach], 0, len(values) - 1)
    low, high = np.partition(values, ranks)[ranks]
    if low == high:
        return median
    finest = np.floor(np.log10(high - low))
    for power in np.clip([finest + 1, finest, finest - 1], -_LARGEST_POWER, _LARGEST_POWER):
        rounded = float(_scaled(np.round(_scaled(median, -power)), power))
        if low < rounded < high:
            return rounded
    return median
