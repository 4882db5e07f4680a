"""Made-up rows that stand for the training rows when a prediction is explained."""

import numpy as np

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.prepare.rounding import order_statistics
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# The work of an explanation is proportional to this.
BACKGROUND_ROWS = 128
# Each of the quantiles then stands for 32 training rows.
SOURCE_ROWS = 4_096
# The signal's standard deviation is sqrt(rows / 3). This hides it in a table of a few dozen rows,
# which could otherwise be rebuilt, and hardly touches it in a large one.
_NOISE = 4


def synthetic_background(values: Array) -> Array:
    """Each feature's quantiles, paired up to follow its rank correlations (Iman and Conover, 1982).

    Every quantile stands for at least five rows, and is rounded so that it is no one's own.
    """
    quantiles = rounded_quantiles(np.sort(values, axis=0))

    random = generator(0)
    # Random sums of the rows are normal, with the correlations of the rows.
    mixing = random.normal(size=(BACKGROUND_ROWS, len(values)))
    scores = mixing @ _centred_ranks(values)
    scores += _NOISE * random.normal(size=scores.shape)
    score_ranks = scores.argsort(axis=0).argsort(axis=0)
    return np.take_along_axis(quantiles, score_ranks, axis=0)


def rounded_quantiles(ascending: Array) -> Array:
    """Of columns that are each in order, a quantile for each row of a background."""
    ranks = _quantile_ranks(len(ascending))
    quantiles = np.empty((BACKGROUND_ROWS, ascending.shape[1]))
    for index, column in enumerate(ascending.T):
        quantiles[:, index] = _quantiles(column, ranks)
    return quantiles


def _quantiles(ascending: Array, ranks: Array) -> Array:
    """Missing values come last, and stay missing."""
    known = ascending[~np.isnan(ascending)]
    quantiles = np.full(len(ranks), np.nan)
    is_known = ranks < len(known)
    # Beside the missing values lies the greatest, and a bound on it would be no typical row.
    inner = np.minimum(ranks[is_known], max(len(known) - 1 - FEWEST_ROWS // 2, 0))
    quantiles[is_known] = order_statistics(known, inner)
    return quantiles


def _quantile_ranks(n_rows: int) -> Array:
    """For each background row, the rank at the middle of one of some equal steps."""
    n_steps = int(np.clip(n_rows // FEWEST_ROWS, 1, BACKGROUND_ROWS))
    step = np.arange(BACKGROUND_ROWS) * n_steps // BACKGROUND_ROWS
    return ((step + 0.5) / n_steps * n_rows).astype(np.intp)


def _centred_ranks(values: Array) -> Array:
    """Ranks from -1 to 1, with ties at their middle and missing values last."""
    twice_ranks = np.empty(values.shape)
    for index, column in enumerate(np.nan_to_num(values, nan=np.inf).T):
        _, distinct, counts = np.unique(column, return_inverse=True, return_counts=True)
        n_up_to = np.cumsum(counts)
        n_below = n_up_to - counts
        twice_ranks[:, index] = (n_below + n_up_to)[distinct]
    return twice_ranks / len(values) - 1
