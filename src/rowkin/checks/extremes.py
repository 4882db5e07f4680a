"""Codes that may stand for a gap, and values far from all others.

The reader has already taken as missing the codes that plainly are. These are the less sure ones.
"""

import re
from collections.abc import Iterator

import numpy as np

from rowkin.checks.defect import Defect, WithCells
from rowkin.checks.inputs import numbers, sampled
from rowkin.data.kinds.number_text import parse_codes
from rowkin.findings import counted
from rowkin.prepare.features import spell
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.spelling import option

_CODE = re.compile(r"0|-?9+[789](\.9+)?|-?9\.9+|-[1789]|-?(777+|888+)|-1000+")
# Enough rows to measure a column's range, and its quantiles.
_ROWS_FOR_RANGE = 20_000
_ROWS_FOR_QUANTILES = 50_000
# Zero and -1 are often real, so they must recur, among many other values.
_FEWEST_REPEATS = 3
_FEWEST_VALUES_BESIDE_ZERO = 20
_FEWEST_VALUES_BESIDE_SMALL_CODE = 10
# How far a code lies from the other values, as a share of their range.
_DISTANCE_OF_ZERO = 0.25
_DISTANCE_OF_REPEATED = 0.5
_DISTANCE_OF_SINGLE = 2

_FEWEST_ROWS_FOR_OUTLIERS = 30
# How far out a value must be, in widths of the middle nine tenths, and the same on the log scale
# in distances from the median to the top of that range.
_FAR = 8
_FAR_IN_LOGS = 2.5
# More far values than this share are the column's own tail.
_OUTLIER_SHARE = 0.01


def sentinels(problem: Problem) -> Iterator[Defect]:
    for name, values in numbers(problem).items():
        real = parse_codes(problem.schema[name].not_missing)
        for code in sorted({np.fmin.reduce(values), np.fmax.reduce(values)}):
            if code in real or not _CODE.fullmatch(spell(code + 0.0)):
                continue
            is_code = values == code
            rest = values[~is_code & ~np.isnan(values)]
            if not _stands_apart(code, rest, int(is_code.sum())):
                continue
            message = (
                f"{name!r} holds {spell(code)} in {counted(is_code.sum(), 'row')}, apart from all "
                "its other values. If that means unknown, say "
                f"{option('missing', f'{name}={spell(code)}')}."
            )
            yield Defect(
                kind="sentinel",
                message=message,
                severity="medium" if code else "low",
                columns=(name,),
                rows=problem.row_numbers(is_code),
                mended=WithCells(name, problem.frame[name].mask(is_code)),
            )


def _stands_apart(code: float, rest: Array, count: int) -> bool:
    distinct = np.unique(rest[sampled(len(rest), _ROWS_FOR_RANGE)])
    if len(distinct) < 2:
        return False
    distance = np.abs(rest - code).min() / np.ptp(distinct)
    if code == 0:
        is_among_many = len(distinct) >= _FEWEST_VALUES_BESIDE_ZERO
        return (
            _FEWEST_REPEATS <= count < len(rest) and is_among_many and distance > _DISTANCE_OF_ZERO
        )
    is_only_negative = code < 0 <= rest.min()
    if -10 < code < 0:
        is_among_many = len(distinct) >= _FEWEST_VALUES_BESIDE_SMALL_CODE
        # Among whole numbers from zero up, -1 may just be the next step down.
        is_next_step = rest.min() == 0 and not (rest % 1).any() and count <= 2 * np.sum(rest == 0)
        return count >= _FEWEST_REPEATS and is_among_many and is_only_negative and not is_next_step
    if count == 1:
        return distance > _DISTANCE_OF_SINGLE
    return distance > _DISTANCE_OF_REPEATED or is_only_negative


def outliers(problem: Problem, explained: set[str]) -> Iterator[Defect]:
    """A skewed column is judged on the log scale too, so that its long tail is no defect.

    The message names the row and not its value, since a report gets passed around.
    """
    for name, values in numbers(problem).items():
        known = values[~np.isnan(values)]
        if name in explained or len(known) < _FEWEST_ROWS_FOR_OUTLIERS:
            continue
        sample = known[sampled(len(known), _ROWS_FOR_QUANTILES)]
        low, middle, high = np.quantile(sample, [0.05, 0.5, 0.95])
        reach = _FAR * (high - low)
        is_far = (values > high + reach) | (values < low - reach)
        if low >= 0 and high > middle > 0:
            with np.errstate(over="ignore"):
                is_far &= (values < 0) | (values > high * (high / middle) ** _FAR_IN_LOGS)
        if not (high > middle > low and 0 < is_far.sum() <= _OUTLIER_SHARE * len(known) + 1):
            continue
        rows = problem.row_numbers(is_far)
        worst = np.argmax(np.abs(values[is_far] - middle))
        side = "above" if values[is_far][worst] > middle else "below"
        message = (
            f"{name!r} is far out in {counted(len(rows), 'row')}. Row {rows[worst]} is furthest "
            f"{side} the rest, of which nine in ten lie from about {_roughly(low, high - low)} to "
            f"{_roughly(high, high - low)}. Check for slips; {option('bands')} tames real ones."
        )
        yield Defect(
            kind="outliers",
            message=message,
            severity="low",
            columns=(name,),
            rows=rows,
            mended=WithCells(name, problem.frame[name].mask(is_far)),
        )


def _roughly(value: float, width: float) -> str:
    """A value to the second digit of the range that it bounds."""
    return spell(round(float(value), 1 - int(np.floor(np.log10(width)))))
