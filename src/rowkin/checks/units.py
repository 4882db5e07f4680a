"""A column that mixes two units: two like clusters, a known factor apart."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect, WithCells
from rowkin.checks.inputs import numbers, sampled
from rowkin.findings import counted, significant
from rowkin.plot_spec import with_plot_spec
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.spelling import option

_POWERS_OF_TEN = (10, 100, 1e3, 1e4, 1e5, 1e6, 1e9)
# Months, minutes and days; feet and inches; bilirubin, glucose and creatinine.
_OTHER_FACTORS = (12, 60, 365, 30.48, 39.37, 17.1, 18, 88.4)
# A few values cannot tell one of those from another.
_FEWEST_FOR_OTHER_FACTORS = 15

# The smallest cluster that is looked for still has a hundred rows in this sample.
_SAMPLE_ROWS = 20_000
_LEAST_SHARE = 0.005
_FEWEST_VALUES = 20
# A cluster of fewer distinct values is a code or a slip, and has no spread to compare.
_FEWEST_DISTINCT_OF_MINORITY = 4
_FEWEST_DISTINCT_OF_MAJORITY = 8

# The outer deciles of a normal distribution are this many standard deviations apart.
_DECILE_RANGE = 2.56
# A skewed column has a long tail too. Two units leave an empty valley between distant clusters.
_LEAST_SEPARATION = 5.5
_MOST_IN_VALLEY = 0.04
# The rows in each unit may be of somewhat different cases. So the clusters may differ by this
# much in log spread, and miss the factor by this many spreads, beyond their sampling error.
_SPREAD_TOLERANCE = 0.35
_FACTOR_TOLERANCE = 0.5

# Below this factor, the clusters may be two kinds of thing, as cars and lorries are.
_SURELY_UNITS = 100
# Clusters that another measurement parts completely differ by 0.5 in their mean rank on it.
_NATURAL_RANK_DIFFERENCE = 0.45
_MOST_LEVELS_OF_A_GRADE = 8
_N_BINS_DRAWN = 40


class _Mixture(NamedTuple):
    """The value between two clusters, and the factor between their units."""

    cut: float
    factor: float


def mixed_units(problem: Problem) -> Iterator[Defect]:
    rows = sampled(len(problem.frame), _SAMPLE_ROWS)
    for name, values in numbers(problem).items():
        sample = values[rows]
        is_positive = sample > 0
        if is_positive.sum() < _FEWEST_VALUES or (sample < 0).any():
            continue
        logs = np.sort(np.log10(sample[is_positive]))
        mixture = _find_mixture(logs)
        if mixture is None:
            continue
        if mixture.factor < _SURELY_UNITS:
            others = problem.frame.iloc[rows[is_positive]].drop(columns=name)
            if _is_natural(others, sample[is_positive] > mixture.cut):
                continue
        yield _finding(problem, name, logs, mixture)


def _find_mixture(logs: Array) -> _Mixture | None:
    """From sorted logarithms, on which a change of units is a shift."""
    minority, majority = _two_clusters(logs)
    if (
        len(minority) < _LEAST_SHARE * len(logs)
        or len(np.unique(minority)) < _FEWEST_DISTINCT_OF_MINORITY
        or len(np.unique(majority)) < _FEWEST_DISTINCT_OF_MAJORITY
    ):
        return None
    centres = [np.median(minority), np.median(majority)]
    distance = abs(centres[1] - centres[0])
    middle = np.mean(centres)
    spread = _robust_spread(majority)
    # The valley is the middle quarter of the way from one centre to the other.
    n_in_valley = np.count_nonzero(np.abs(logs - middle) < distance / 8)
    if distance <= _LEAST_SEPARATION * spread or n_in_valley > _MOST_IN_VALLEY * len(minority):
        return None

    factor = _nearest_factor(distance, len(minority))
    sampling_error = len(minority) ** -0.5
    spread_ratio = max(_robust_spread(minority), 1e-9) / max(spread, 1e-9)
    are_alike = abs(np.log(spread_ratio)) < _SPREAD_TOLERANCE + 2 * sampling_error
    miss = abs(np.log10(factor) - distance)
    fits_factor = miss < spread * (_FACTOR_TOLERANCE + 3 * sampling_error)
    return _Mixture(float(10**middle), factor) if are_alike and fits_factor else None


def _two_clusters(ordered: Array) -> list[Array]:
    """Otsu's cut, which leaves the most variance between the parts. The smaller part is first."""
    n_below = np.arange(1, len(ordered))
    sum_below = np.cumsum(ordered - ordered.mean())[:-1]
    between = sum_below**2 / n_below / (len(ordered) - n_below)
    return sorted(np.split(ordered, [int(np.argmax(between)) + 1]), key=len)


def _robust_spread(values: Array) -> float:
    low, high = np.quantile(values, [0.1, 0.9])
    return (high - low) / _DECILE_RANGE


def _nearest_factor(log_distance: float, n_values: int) -> float:
    factors = np.array(_POWERS_OF_TEN)
    if n_values >= _FEWEST_FOR_OTHER_FACTORS:
        factors = np.append(factors, _OTHER_FACTORS)
    return float(factors[np.argmin(np.abs(np.log10(factors) - log_distance))])


def _is_natural(others: pd.DataFrame, is_large: Array) -> bool:
    """Whether another measurement splits the same way, as it would between two kinds of thing."""
    numeric = others.select_dtypes(float)
    ranks = numeric.loc[:, numeric.nunique() > _MOST_LEVELS_OF_A_GRADE].rank(pct=True)
    differences = ranks[is_large].mean() - ranks[~is_large].mean()
    return bool((differences.abs() > _NATURAL_RANK_DIFFERENCE).any())


def _finding(problem: Problem, name: str, logs: Array, mixture: _Mixture) -> Defect:
    cells = problem.frame[name]
    values = cells.to_numpy()
    is_large = values > mixture.cut
    is_small = (values > 0) & ~is_large
    small = significant(np.median(values[is_small]), 4)
    large = significant(np.median(values[is_large]), 6)
    message = (
        f"{name!r} mixes two units, about {mixture.factor:,.10g} times apart: "
        f"{counted(is_small.sum(), 'value')} lie near {small} and {is_large.sum():,} near "
        f"{large}. Convert one kind, or leave the column out with {option('drop', name)}."
    )
    counts, edges = np.histogram(logs, _N_BINS_DRAWN)
    centres = pd.Index(10 ** ((edges[1:] + edges[:-1]) / 2), name=name)
    histogram = pd.DataFrame({"rows": counts}, index=centres)
    return Defect(
        "mixed_units",
        message,
        "high",
        columns=(name,),
        rows=problem.row_numbers(min(is_large, is_small, key=np.count_nonzero)),
        view=with_plot_spec(histogram, "spread", cut=mixture.cut),
        mended=WithCells(name, cells.mask(is_large, values / mixture.factor)),
    )
