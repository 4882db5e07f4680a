"""Tell a wild value, such as a slip of the decimal point, from a column's own long tail.

Distances are measured from the middle value. In a Pareto tail, the logarithm of the greatest
distance over the next is exponential, with a mean that the distances below them estimate. So the
longer the tail, the wider the gap that it takes to be wild. Lighter tails have smaller gaps still.

References
----------
Hill (1975). A simple general approach to inference about the tail of a distribution. Annals of
Statistics 3.
"""

from typing import NamedTuple

import numpy as np

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.prepare.rounding import middle_value
from rowkin.records import Array

# No value within so many root mean square distances is wild, however sharply its column ends.
USUAL_SPREADS = 10
# With a tail of 20 values, a Pareto column has so wide a gap once in (1 + 6.5 / 20)^20 = 280.
_MEAN_GAPS = 6.5
_LONGEST_TAIL = 20
# The tail is at most a third of the values, and under four tell nothing of it.
_VALUES_A_TAIL_VALUE = 3
_FEWEST_VALUES = 12
# Where values tie at the top, the tail seems to end there. Twice as far is still no slip.
_LEAST_RATIO = 2
# Rounding to two digits takes up to a twentieth off a radius, so none is less than this.
_SURELY_WITHIN = 0.9 * _LEAST_RATIO
# Far values that are more than this share, or as many as make a level, are a part of the column.
_WILD_SHARE = 0.01
_MOST_WILD = FEWEST_ROWS - 1


class Fence(NamedTuple):
    """Round numbers, beyond which a value is wild."""

    low: float
    high: float

    def excludes(self, values: Array) -> Array:
        return (values < self.low) | (values > self.high)


def learn_fence(known: Array, least_spreads: float = USUAL_SPREADS) -> Fence | None:
    """The fence of some values, a few of which may lie beyond it. None if they are too few.

    >>> ages = np.append(np.arange(20.0, 80), 4_500)
    >>> ages[learn_fence(ages).excludes(ages)].tolist()
    [4500.0]
    """
    centre = middle_value(known)
    distances = np.abs(known - centre)
    # In a column that is mostly one value, such as zero, only the others say what is usual.
    distances = distances[distances > 0]
    if len(distances) < _FEWEST_VALUES:
        return None
    most_wild = int(np.clip(_WILD_SHARE * len(known), 1, _MOST_WILD))
    most_wild = min(most_wild, len(distances) - _FEWEST_VALUES)
    descending = np.sort(distances)[::-1]
    for n_wild in range(most_wild, -1, -1):
        if n_wild and descending[n_wild - 1] < _SURELY_WITHIN * descending[n_wild]:
            continue
        radius = _radius(descending[n_wild:], least_spreads)
        if not n_wild or descending[n_wild - 1] > radius:
            break
    return Fence(centre - radius, centre + radius) if np.isfinite(radius) else None


def _radius(descending: Array, least_spreads: float) -> float:
    """How far from the middle one more value could lie, given these distances."""
    greatest = descending[0]
    n_tail = min(len(descending) // _VALUES_A_TAIL_VALUE, _LONGEST_TAIL)
    logs = np.log(descending[: n_tail + 1])
    mean_gap = np.mean(logs[:-1] - logs[-1])
    # As a share of the greatest, so that no square overflows.
    spread = np.sqrt(np.mean((descending / greatest) ** 2))
    with np.errstate(over="ignore"):
        radius = greatest * max(np.exp(_MEAN_GAPS * mean_gap), least_spreads * spread, _LEAST_RATIO)
    # With two digits, it tells nothing exact of the greatest value.
    return float(f"{radius:.2g}")
