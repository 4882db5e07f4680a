"""Of very many features and few rows, those on which the flexible models spend their time.

Trees, kernels and nets find nothing in a feature that shows no sign of mattering, yet take as long
over it as over any other. Quick score tests, within each fold, set such features aside. The linear
models still see them all, and so gather any effects that are too faint to show one by one.

References
----------
Fan and Lv (2008). Sure independence screening for ultrahigh dimensional feature space. Journal of
the Royal Statistical Society B 70.
"""

from collections.abc import Iterator

import numpy as np
from msgspec import structs

from rowkin.prepare.features import Features
from rowkin.records import Array

# The lengths that a shortlist may have. They are few, so that folds share a net's compiled code.
_LENGTHS = (64, 128, 256, 512)
# With more rows for each feature, trees can find effects that no test of one or two shows.
_MOST_ROWS_A_FEATURE = 10
# A score statistic that about one feature of noise in a hundred reaches.
_STANDS_OUT = 10
_SHARE_BY_CHANCE = 0.01
# Those that just miss it may matter beside the others, so each real find earns two places.
_PLACES_A_FIND = 2
# The shares of the rows that a step parts from the rest, at either end of a number.
_STEP_SHARES = (1 / 16, 1 / 4, 1 / 2)
_N_STEPS = 2 * len(_STEP_SHARES)
# The largest of n squared normal deviates is about 2 log(n). A pair must pass that by this much.
_MARGIN_OVER_NOISE = 6
# All pairs are tested in one product of matrices, which takes about a second for so many features.
_MOST_PAIRED = 4_096
_MOST_OUTPUTS_PAIRED = 3


def needs_shortlist(n_rows: int, n_features: int) -> bool:
    return n_features > max(_LENGTHS[-1], n_rows / _MOST_ROWS_A_FEATURE)


def shortlisted(features: Features, gradient: Array) -> Features:
    """The same features, with the unpromising ones marked. `gradient` is at the best constant."""
    centred = gradient - gradient.mean(axis=0)
    response = (centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)).astype(np.float32)
    ascending = np.sort(features.values, axis=0)
    statistics = _single_statistics(features, ascending, response)
    statistics[_in_clear_pairs(features.values, ascending, response, statistics)] += _STANDS_OUT

    n_finds = np.count_nonzero(statistics > _STANDS_OUT) - _SHARE_BY_CHANCE * len(statistics)
    n_wanted = _PLACES_A_FIND * n_finds + _SHARE_BY_CHANCE * len(statistics)
    length = next((each for each in _LENGTHS if each >= n_wanted), _LENGTHS[-1])
    is_kept = np.zeros(len(statistics), bool)
    is_kept[np.argsort(-statistics, kind="stable")[:length]] = True
    # The steps do not reach a category's later levels, and a time's trend is always carried on.
    is_kept |= features.categorical & (_level_counts(features) > _N_STEPS)
    info = (
        each if kept or each.is_trend else structs.replace(each, is_set_aside=True)
        for each, kept in zip(features.info, is_kept, strict=True)
    )
    return Features(features.values, tuple(info))


def _level_counts(features: Features) -> Array:
    return np.array([len(each.levels or ()) for each in features.info])


def _single_statistics(features: Features, ascending: Array, response: Array) -> Array:
    """Each feature's largest squared normal deviate: of one step, of its gaps, or of a slope."""
    statistics = _score_statistics(np.isnan(features.values).astype(np.float32), response)
    staircase = np.zeros(features.values.shape, np.float32)
    for step in _steps(features, ascending):
        staircase += step
        statistics = np.maximum(statistics, _score_statistics(step, response))
    statistics = np.maximum(statistics, _score_statistics(staircase, response))
    # The best of several classes is large by chance.
    return statistics - 2 * np.log(response.shape[1])


def _steps(features: Features, ascending: Array) -> Iterator[Array]:
    """Matrices that part each number's low or high values from the rest, or a category's level."""
    values = features.values
    categorical = np.flatnonzero(features.categorical)
    n_known = np.count_nonzero(~np.isnan(ascending), axis=0)
    for number in range(_N_STEPS):
        is_high, which = divmod(number, len(_STEP_SHARES))
        share = _STEP_SHARES[which]
        if is_high:
            step = (values > _quantiles(ascending, n_known, 1 - share)).astype(np.float32)
        else:
            step = -(values < _quantiles(ascending, n_known, share)).astype(np.float32)
        step[:, categorical] = values[:, categorical] == number
        yield step


def _quantiles(ascending: Array, n_known: Array, share: float) -> Array:
    """Of each column's known values, which sort before its gaps."""
    return ascending[(share * n_known).astype(np.intp), np.arange(len(n_known))]


def _score_statistics(columns: Array, response: Array) -> Array:
    """The rows times each column's largest squared correlation with any output."""
    # The response sums to zero, so the columns need no centring. They hold small whole numbers.
    mean_squares = np.einsum("ij,ij->j", columns, columns) / len(columns)
    variances = mean_squares - columns.mean(axis=0) ** 2
    return ((response.T @ columns) ** 2).max(axis=0) / np.maximum(variances, 1 / len(columns))


def _in_clear_pairs(values: Array, ascending: Array, response: Array, statistics: Array) -> Array:
    """The features of any pair that matters beyond doubt, though neither may show alone."""
    paired = np.argsort(-statistics, kind="stable")[:_MOST_PAIRED]
    n_known = np.count_nonzero(~np.isnan(ascending), axis=0)
    is_high = (values > _quantiles(ascending, n_known, 1 / 2))[:, paired]
    # Products of signs have a variance of at most about 1, so it needs no second product.
    signs = np.where(is_high, np.float32(1), np.float32(-1))
    # Uncentred, a feature that is nearly always low would repeat its partner's own effect.
    signs -= signs.mean(axis=0)
    outputs = response.T[:_MOST_OUTPUTS_PAIRED]
    bar = 2 * np.log(len(outputs) * len(paired) ** 2 / 2) + _MARGIN_OVER_NOISE
    is_clear = np.zeros(len(paired), bool)
    for output in outputs:
        deviates = (signs.T * output) @ signs
        np.fill_diagonal(deviates, 0)
        is_clear |= (deviates**2 > bar).any(axis=0)
    return paired[is_clear]
