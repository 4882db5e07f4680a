"""Columns of many whole numbers whose values matter and whose order does not: they are codes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.entities import is_named_like_category
from rowkin.checks.identifiers import could_be_years, name_words
from rowkin.checks.inputs import numbers, sampled
from rowkin.data.kinds.code_names import could_be_codes
from rowkin.models.rating.thin.evidence import Evidence, Units
from rowkin.problem.problem import Problem
from rowkin.records import Array

# Fewer values cannot show that their neighbours are unrelated.
_FEWEST_CODES = 30
_FEWEST_ROWS_A_CODE = 3
# Enough to see fractions, or too few values, without reading a whole column.
_SAMPLE_ROWS = 2_000
_GROUP_WORDS = {"group", "class", "code", "sector", "commune", "vehicle"}
# A quantity that is common on either side of a value also takes that value. Codes leave gaps.
_MOST_SHARE_OF_RANGE = 0.5
# In log likelihood. The kind of a column must not turn on a close call.
_LEAST_GAIN = 8
# The effects of a quantity's neighbouring values are correlated far more than this,
_MOST_CORRELATION = 0.3
# and the estimate must lie two standard errors below this.
_RULED_OUT_CORRELATION = 0.7


def unordered_numbers(problem: Problem) -> Iterator[str]:
    roles = (problem.spec.time, problem.spec.exposure, problem.spec.weight)
    rows = sampled(len(problem.frame), _SAMPLE_ROWS)
    for name, column in numbers(problem).items():
        sample = column[rows]
        if name in roles or (sample % 1 > 0).any() or len(pd.unique(sample)) < _FEWEST_CODES:
            continue
        codes, distinct = pd.factorize(column, sort=True)
        if _look_like_codes(name, distinct, len(column)) and _order_is_idle(problem, codes):
            yield name


def _look_like_codes(name: str, distinct: Array, n_rows: int) -> bool:
    if n_rows < _FEWEST_ROWS_A_CODE * len(distinct) or could_be_years(distinct):
        return False
    if not could_be_codes(distinct):
        return False
    # An amount in hundreds leaves no gap on its own scale.
    step = np.gcd.reduce(np.diff(distinct).astype(np.int64))
    has_gaps = len(distinct) * step < _MOST_SHARE_OF_RANGE * np.ptp(distinct)
    return bool(has_gaps or is_named_like_category(name) or name_words(name) & _GROUP_WORDS)


def _order_is_idle(problem: Problem, codes: Array) -> bool:
    """Whether the values differ in their target, and neighbours as much as any two."""
    is_known = codes >= 0
    volume = problem.outcome.volume[is_known]
    residual = problem.rates[is_known] - np.average(problem.rates[is_known], weights=volume)
    if not np.ptp(residual):
        return False
    entities = problem.entities()
    group = np.arange(len(codes)) if entities is None else entities
    units = Units.of(codes[is_known], group[is_known])
    n_codes = codes.max() + 1
    evidence = Evidence.of(units, volume * residual / residual.std(), volume, n_codes)
    nothing = np.zeros(n_codes)
    spread = evidence.agreement(nothing, nothing, np.ones(n_codes, bool)).spread()
    if spread.gain < _LEAST_GAIN:
        return False
    left = 1 / (1 + spread.variance * evidence.precision)
    scores, weights = left * evidence.gradient, left * evidence.precision
    information = weights[1:] @ weights[:-1]
    correlation = scores[1:] @ scores[:-1] / (spread.variance * information)
    error = 1 / (spread.variance * np.sqrt(information))
    return bool(correlation < min(_MOST_CORRELATION, _RULED_OUT_CORRELATION - 2 * error))
