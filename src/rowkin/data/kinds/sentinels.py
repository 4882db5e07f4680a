"""Numbers that stand for a missing value, such as -999."""

import re
from typing import Literal, NamedTuple

import numpy as np

from rowkin.records import Array

# 99, 998, 999.9, 777 and 8888, of either sign.
_NINES = re.compile(r"-?(?:9+[789](?:\.9+)?|7{3,}|8{3,})")
# The ends of the integer types, and the fill values of netCDF and of climate models.
_MACHINE_CODES = (-32_768, 32_767, 65_535, -2_147_483_648, 2_147_483_647, 9.96921e36, 1e20)
_SINGLE_PRECISION = 1e-7
_SURVEY_CODES = (-9, -8, -7)
# Surveys have a few codes side by side: refused, not known, not asked.
_MOST_CODES = 4
# A round number is no code unless it recurs, among values too varied to be a few steps.
_FEWEST_REPEATS = 3
_FEWEST_DISTINCT = 10

# Distances from the other values, in multiples of their range. A positive 999 may be a price or a
# cap, so it must lie much further out than a negative one.
_FAR_NEGATIVE = 1
_FAR_ROUND = 3
_DOUBTFUL_POSITIVE = 2
_FAR_POSITIVE = 8


class Sentinel(NamedTuple):
    """A code, and whether it is `plain`ly one or only `doubtful`."""

    code: float
    verdict: Literal["plain", "doubtful"]


def find_sentinels(values: Array, real: Array) -> list[Sentinel]:
    """The codes at either end of a column. `real` holds numbers that the user says are none."""
    ends = (np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf))
    if not any(map(_looks_like_code, ends)):
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    n_low = _leading_codes(distinct, real)
    n_high = _leading_codes(distinct[::-1], real)
    # The most codes are tried first: beside -998, -999 alone would not stand apart.
    found = []
    for size in range(n_low, 0, -1):
        rest = distinct[size : max(len(distinct) - n_high, size + 2)]
        if verdict := _judge(distinct[size - 1], int(counts[:size].sum()), rest, distinct[0]):
            found += [Sentinel(float(code), verdict) for code in distinct[:size]]
            break
    n_below = len(found)
    for size in range(n_high, 0, -1):
        rest = distinct[n_below:-size]
        if verdict := _judge(distinct[-size], int(counts[-size:].sum()), rest, distinct[-1]):
            found += [Sentinel(float(code), verdict) for code in distinct[-size:]]
            break
    return found


def _is_nines(value: float) -> bool:
    # Seven digits hide the noise of a code that was stored in single precision.
    spelled = f"{value:.7g}" if value % 1 else f"{value:.0f}"
    is_machine_code = any(
        abs(value - code) <= _SINGLE_PRECISION * abs(code) for code in _MACHINE_CODES
    )
    return bool(_NINES.fullmatch(spelled) or is_machine_code)


def _looks_like_code(value: float) -> bool:
    if not np.isfinite(value):
        return False
    return _is_nines(value) or value in _SURVEY_CODES or (value < 0 and value % 50 == 0)


def _leading_codes(distinct: Array, real: Array) -> int:
    for index, value in enumerate(distinct[:_MOST_CODES]):
        is_real = np.isclose(value, real, rtol=_SINGLE_PRECISION, atol=0).any()
        if is_real or not _looks_like_code(value):
            return index
    return min(len(distinct), _MOST_CODES)


def _judge(
    nearest: float, count: int, rest: Array, furthest: float
) -> Literal["plain", "doubtful"] | None:
    """Judge a run of codes by the `nearest` of them to the `rest` of the sorted values."""
    if len(rest) < 2:
        return None
    distance = np.abs(rest[[0, -1]] - nearest).min() / (rest[-1] - rest[0])
    is_only_negative = nearest < 0 <= rest[0]
    if nearest > 0:
        if nearest < rest[0] or count < 2 or distance <= _DOUBTFUL_POSITIVE:
            return None
        return "plain" if distance > _FAR_POSITIVE else "doubtful"
    if nearest > rest[0]:
        return None
    if _is_nines(nearest):
        return "plain" if is_only_negative or (count > 1 and distance > _FAR_NEGATIVE) else None
    if count < _FEWEST_REPEATS:
        return None
    if nearest in _SURVEY_CODES:
        is_code = is_only_negative and (furthest == -9 or _is_nines(furthest))
        return "plain" if is_code else None
    if len(rest) < _FEWEST_DISTINCT:
        return None
    # -100 may be a loss of everything, in percent.
    if distance > _FAR_ROUND and nearest != -100:
        return "plain"
    return "doubtful" if is_only_negative or distance > _FAR_NEGATIVE else None
