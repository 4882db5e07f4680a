"""Whole numbers that their column's name shows to be codes, such as postcodes."""

import re

import numpy as np
import pandas as pd

from rowkin.data.names import words_in_order
from rowkin.records import Array

# The end of a name, with its words joined by spaces. "zip population" is a quantity.
_OF_A_POSTCODE = re.compile(
    r"\b((post|postal|zip|pin) ?(code|cd)|zip|plz|postleitzahl|cod(e|igo) postal"
    r"|insee( code)?|fips)$"
)
_OF_A_CODE = re.compile(r"(?<! of) code$|^code (?!size|length|lines|churn|coverage)")
# Shorter lists keep their numbers, which may be grades. A check says if a slope misleads.
_FEWEST_CODES = 13
# Where nearly every row has its own, they are identifiers, which the screening finds.
_FEWEST_ROWS_A_CODE = 2
_MOST_DISTANCE_FROM_UNIFORM = 0.25


def are_named_codes(name: str, numbers: Array) -> bool:
    """Whether a column of numbers is better read as categories.

    >>> numbers = np.tile(np.arange(75_001.0, 75_021), 2)
    >>> [are_named_codes(name, numbers) for name in ("ZipCode", "make_code", "lines of code")]
    [True, True, False]
    """
    words = " ".join(words_in_order(name))
    is_postcode = _OF_A_POSTCODE.search(words)
    if not (is_postcode or _OF_A_CODE.search(words)):
        return False
    known = numbers[~np.isnan(numbers)]
    distinct = np.sort(pd.unique(known))
    if not _FEWEST_CODES <= len(distinct) <= len(known) / _FEWEST_ROWS_A_CODE:
        return False
    return not (distinct % 1).any() if is_postcode else could_be_codes(distinct)


def could_be_codes(distinct: Array) -> bool:
    """Whether sorted numbers are whole, and of one length or spread evenly over their range."""
    if distinct[0] < 0 or (distinct % 1 > 0).any():
        return False
    if len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}"):
        return True
    position = (distinct - distinct[0]) / np.ptp(distinct)
    distance = np.abs(position - np.linspace(0, 1, len(distinct))).max()
    return bool(distance < _MOST_DISTANCE_FROM_UNIFORM)
