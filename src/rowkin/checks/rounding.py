"""The place to which numbers were rounded."""

import numpy as np

from rowkin.records import Array

# Trailing zeros make some numbers look coarser than their column, so a low quantile is its unit.
_UNIT_QUANTILE = 0.1
_MOST_DECIMALS = 8


def rounding_units(values: Array) -> Array:
    """The unit of each column's last digit."""
    return np.quantile(last_digits(values), _UNIT_QUANTILE, axis=0, method="lower")


def last_digits(values: Array) -> Array:
    """The place of each number's last digit.

    >>> last_digits(np.array([3.25, 300.0]))
    array([0.01, 1.  ])
    """
    places = np.full(values.shape, 1e-9)
    for n_decimals in range(_MOST_DECIMALS, -1, -1):
        scaled = values * 10.0**n_decimals
        size = np.abs(scaled)
        # A short number may have passed through single precision. Were a long one allowed that
        # error too, any would seem whole.
        single_error = np.where(size < 1e5, 1e-7 * np.maximum(size, 1e-2), 0)
        double_error = 1e-14 * size
        is_whole = np.abs(scaled - scaled.round()) <= single_error + double_error
        places[is_whole] = 10.0**-n_decimals
    return places
