"""Numbers as a spreadsheet hands them back: under either decimal mark, and perhaps rounded."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from rowkin.data.cells import looks_like_number, parse_numbers
from rowkin.handover.tariff import Tariff
from rowkin.records import Array
from rowkin.revising.sheets import CellError
from rowkin.spelling import option

# Half of the last of the four decimals that the workbook shows of a factor near 1.
_NEGLIGIBLE_SHARE = 5e-5
# Nobody imposes 1.088 on a factor of 1.0878, but 1.09 may be meant.
_DIGITS_OF_A_COPY = 4
# A file of one decimal, or of two digits, was not rounded by a cell's format but by judgement.
_FEWEST_DECIMALS = 2
_FEWEST_DIGITS = 3
# A value of more digits than this was fitted, and so shows what rounding did to it.
_DIGITS_OF_A_ROUND_VALUE = 8
# Zeros at the end are lost, so the precision of a file is that of its longer values.
_LONGER_VALUES = 0.75
# Beyond any judgement.
_ABSURD_RATIO = 1e6
# Allows for a tie that was rounded in binary.
_HALF = 0.500001


def read_number(cell: Any, near: Array) -> float:
    """A cell's number. Where the decimal mark is in doubt, the reading nearest to one of `near`.

    >>> read_number("1,250", np.array([1.3])), read_number("1,250", np.array([1300]))
    (1.25, 1250.0)
    """
    if isinstance(cell, Real | Decimal) and not isinstance(cell, bool) and math.isfinite(cell):
        return float(cell)
    text = str(cell).strip()
    if text.lstrip("'").startswith("="):
        raise CellError(f"holds the formula {text!r}, and not its result. Save the values.")
    readings = _readings(text) if isinstance(cell, str) else ()
    if not readings:
        raise CellError(f"holds {text!r}, which is not a number.")
    if len(readings) == 1 or not len(near):
        return min(readings, key=abs)
    sizes = np.log(np.abs(near) + 1e-300)
    return min(readings, key=lambda each: np.abs(np.log(abs(each) + 1e-300) - sizes).min())


@lru_cache(maxsize=4_096)
def _readings(text: str) -> tuple[float, ...]:
    # Only a mark with three digits after it can be one of thousands.
    if looks_like_number(text) and text[-4:-3] not in (",", "."):
        found = [float(text.replace(",", "."))]
    else:
        found = [parse_numbers(pd.Series([text], dtype="str"), mark)[0] for mark in ".,"]
    return tuple({float(each) for each in found if np.isfinite(each)})


def term_of(tariff: Tariff, shown: float) -> float:
    """The inverse of `Tariff.shown`."""
    return float(np.log(shown)) if tariff.task.family.scale.is_multiplicative else shown


def check_factor(typed: float, old: Array) -> float:
    """Refuse one that cannot be meant. Returns its ratio to the nearest `old` one, from 1 up."""
    if not old.any():
        raise CellError(
            f"holds {typed:g} in place of 0, which is that of policies without the cover. To "
            f"charge them, run premium again with {option('cover', 'PERIL=none')}."
        )
    if typed <= 0:
        raise CellError(f"holds {typed:g}, but a factor must be above zero.")
    log_ratio = np.abs(np.log(typed) - np.log(old[old > 0])).min()
    if log_ratio > np.log(_ABSURD_RATIO):
        raise CellError(
            f"holds {typed:g} in place of {old[0]:.4g}. A spreadsheet may have taken the decimal "
            "point for a mark of thousands: edit the workbook, or import the file as English."
        )
    return float(np.exp(log_ratio))


def _decimals_and_digits(value: float) -> tuple[int, int]:
    """How many it has as it is written, without zeros at the end.

    >>> _decimals_and_digits(0.0390), _decimals_and_digits(120.0)
    ((3, 2), (0, 2))
    """
    _, digits, exponent = Decimal(f"{value:.15g}").normalize().as_tuple()
    return max(-int(exponent), 0), len(digits)


def _rounds_to(value: float, typed: float) -> bool:
    return abs(typed - value) <= _HALF * 10.0 ** -_decimals_and_digits(typed)[0]


@dataclass(frozen=True)
class Rounding:
    """The decimals, or the significant digits, to which a whole file was rounded, if it was."""

    decimals: int | None = None
    digits: int | None = None

    @classmethod
    def of(cls, pairs: Iterable[tuple[float, float]]) -> Self:
        """From each cell's value in the file, beside its value in the model.

        >>> Rounding.of([(1.09, 1.087873183), (0.9, 0.899989595), (1.5, 1.151332628)])
        Rounding(decimals=2, digits=3)
        """
        lengths = [
            _decimals_and_digits(typed)
            for typed, value in set(pairs)
            if _decimals_and_digits(value)[1] > _DIGITS_OF_A_ROUND_VALUE
            and (_rounds_to(value, typed) or math.isclose(typed, value))
        ]
        # One rounded value says nothing of the file.
        if len(lengths) < 2:
            return cls()
        decimals, digits = map(int, np.quantile(lengths, _LONGER_VALUES, axis=0, method="higher"))
        if decimals < _FEWEST_DECIMALS:
            return cls()
        return cls(decimals, digits if digits >= _FEWEST_DIGITS else None)

    def explains(self, typed: float, value: float) -> bool:
        """Whether a value in the file differs from the model's by no more than rounding."""
        difference = abs(typed - value)
        if difference <= _NEGLIGIBLE_SHARE * abs(value):
            return True
        if not _rounds_to(value, typed):
            return False
        if _decimals_and_digits(typed)[1] >= _DIGITS_OF_A_COPY:
            return True
        if self.decimals and difference <= _HALF * 10.0**-self.decimals:
            return True
        if not (self.digits and value):
            return False
        return difference <= _HALF * 10.0 ** (math.floor(math.log10(abs(value))) - self.digits + 1)
