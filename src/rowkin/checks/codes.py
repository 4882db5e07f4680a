"""Columns of a few small whole numbers that may be codes, for which a slope would mislead."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.special import chdtrc

from rowkin.checks.defect import Defect
from rowkin.checks.inputs import numbers
from rowkin.errors import listing
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.spelling import option

# Codes start at 0 or 1, and this reaches the months. Two values fit a slope exactly.
_LARGEST_CODE = 12
_FEWEST_CODES = 3
# The mean of fewer rows is too far from normal to test.
_FEWEST_ROWS = 10
# The chance of a false finding, which the columns that are tested share.
_ALPHA = 0.02
# A gentle bend leaves less than this of the differences between values, and its slope is fair.
_LEAST_MISSED_SHARE = 0.2
# In standard errors. Counts and grades seldom have a value far rarer than one on each side of it.
_LEAST_DIP = 3.5
# Longer lists are mostly scales and counts. A scale may be crowded at both its ends,
_MOST_IN_SHORT_LIST = 5
# and a count's largest value has under this share of the rows of its commonest.
_THIN_TAIL = 0.2
# A smaller chi-squared is that of means which are in order.
_ROUNDING = 1e-9
# A share of a standard error, over which the link is as good as straight.
_SMALL_STEP = 1e-3


class _Profile(NamedTuple):
    """For each value of a column: its rows, and the target's mean on the scale of the link."""

    values: Array
    n_rows: Array
    effect: Array
    precision: Array


def numeric_codes(problem: Problem) -> Iterator[Defect]:
    candidates = {
        name: column
        for name, column in numbers(problem).items()
        if name != problem.spec.time and _could_be_codes(column)
    }
    if not candidates or not np.ptp(problem.rates):
        return
    group = problem.entities()
    alpha = _ALPHA / len(candidates)
    found = tuple(
        name
        for name, column in candidates.items()
        if _slope_misleads(_profile(problem, column, group), alpha)
    )
    if found:
        message = (
            f"{listing(found)}: a few whole numbers that may be codes, since the target does not "
            "follow them in a line. A linear model gives such a column one slope; "
            f"{option('category', found[0])} gives each value its own effect."
        )
        yield Defect("numeric_codes", message, "medium", columns=found)


def _could_be_codes(column: Array) -> bool:
    if (column > _LARGEST_CODE).any():
        return False
    values = pd.unique(column[~np.isnan(column)])
    return len(values) >= _FEWEST_CODES and values.min() in (0, 1) and not (values % 1).any()


def _profile(problem: Problem, column: Array, group: Array | None) -> _Profile:
    known = ~np.isnan(column)
    codes = column[known].astype(np.intp)
    rates = problem.rates[known]
    volume = problem.outcome.volume[known]
    n_rows = np.bincount(codes)
    # One more row of the overall mean keeps the link finite for a value without events.
    total = np.bincount(codes, volume) + volume.mean()
    mean = (np.bincount(codes, volume * rates) + np.mean(volume * rates)) / total
    residual = pd.Series(volume * (rates - mean[codes]))
    squares = np.bincount(codes, residual**2)
    # A few rows may agree by chance, so none is taken for surer than the column's rows are.
    squares = np.maximum(squares, total * squares.sum() / total.sum())
    if group is not None:
        of_groups = residual.groupby([codes, group[known]]).sum()
        grouped = np.bincount(of_groups.index.get_level_values(0), of_groups**2)
        squares = np.maximum(squares, grouped)
    effect = problem.family.link(mean)
    moved = problem.family.link(mean + _SMALL_STEP * np.sqrt(squares) / total)
    variance = ((moved - effect) / _SMALL_STEP) ** 2
    values = np.flatnonzero((n_rows >= _FEWEST_ROWS) & (variance > 0))
    return _Profile(values, n_rows[values], effect[values], 1 / variance[values])


def _slope_misleads(profile: _Profile, alpha: float) -> bool:
    values, n_rows, effect, precision = profile
    if len(values) < _FEWEST_CODES:
        return False
    monotone = (
        isotonic_regression(effect, weights=precision, increasing=is_rising).x
        for is_rising in (True, False)
    )
    out_of_order = min(precision @ (effect - each) ** 2 for each in monotone)
    is_short = len(values) <= _MOST_IN_SHORT_LIST
    has_dip = _has_dip(n_rows)
    if is_short and has_dip and out_of_order > _ROUNDING:
        return True
    if not (is_short or has_dip) and n_rows[-1] < _THIN_TAIL * n_rows.max():
        return False
    if not is_short or (values[0] == 0 and not has_dip):
        # It may well be a grade or a count, whose effect often levels off.
        missed = out_of_order
    else:
        line = np.polyval(np.polyfit(values, effect, 1, w=np.sqrt(precision)), values)
        missed = precision @ (effect - line) ** 2
    differences = precision @ (effect - np.average(effect, weights=precision)) ** 2
    return chdtrc(len(values) - 2, missed) < alpha and missed > _LEAST_MISSED_SHARE * differences


def _has_dip(n_rows: Array) -> bool:
    most_below = np.maximum.accumulate(n_rows)
    most_above = np.maximum.accumulate(n_rows[::-1])[::-1]
    rim = np.minimum(most_below, most_above)
    # In a large table even a shallow dip is significant, so it must also be half as high.
    is_deep = 2 * n_rows < rim
    return bool(np.any(is_deep & (rim - n_rows > _LEAST_DIP * np.sqrt(rim + n_rows))))
