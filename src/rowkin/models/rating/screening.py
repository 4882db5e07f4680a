"""Of very many columns, keep those that a quick score test finds promising."""

from collections.abc import Container

import numpy as np

from rowkin.models.rating.backfitting import Backfitting, damped_hessian
from rowkin.models.rating.fine_table import FineTable

# Choosing a prior costs far more than a score test, so beyond this many tables only some get one.
_MOST_UNSCREENED = 100
# These are kept even if they do not stand out, as a column may matter only beside others.
_N_ALWAYS_KEPT = 60
# The largest of n squared normal deviates is about 2 log(n). To stand out is to pass that by this.
_MARGIN_OVER_NOISE = 6
# A constant column scores zero, and must not fill a place.
_LEAST_STATISTIC = 1e-9


def screen_tables(
    tables: list[FineTable], backfitting: Backfitting, named: Container[int]
) -> list[FineTable]:
    """The tables worth fitting. Those of `named` features are kept, and the others' bar raised."""
    # Those that missed a shortlist were tested too.
    n_columns = len(tables) + sum(each.is_set_aside for each in backfitting.rows.info)
    if n_columns <= _MOST_UNSCREENED:
        return tables
    statistics = np.array([_score_statistic(table, backfitting) for table in tables])
    n_tests = n_columns * backfitting.family.n_outputs
    stands_out = 2 * np.log(n_tests) + _MARGIN_OVER_NOISE
    last_always_kept = np.sort(statistics)[-_N_ALWAYS_KEPT:].min(initial=np.inf)
    threshold = max(min(last_always_kept, stands_out), _LEAST_STATISTIC)
    # The best of many columns of noise gains about the logarithm of their number.
    selection_bias = np.log(n_columns / _MOST_UNSCREENED)
    kept = []
    for table, statistic in zip(tables, statistics, strict=True):
        if table.feature_index in named:
            kept.append(table)
        elif table.is_fixed or statistic >= threshold:
            table.least_gain += selection_bias
            kept.append(table)
    return kept


def _score_statistic(table: FineTable, backfitting: Backfitting) -> float:
    """The larger of two score tests, each on the scale of a squared normal deviate.

    One is for any differences among the cells, and one for the best single step along them.
    """
    gradient, hessian = backfitting.cell_totals(table.cells, table.n_cells)
    n_filled = int(np.count_nonzero(hessian[:, 0]))
    degrees_of_freedom = max(n_filled - 1, 1)
    precision = damped_hessian(gradient, hessian, backfitting.family)
    chi_squared = np.sum(gradient**2 / precision, axis=0).max()
    any_difference = (chi_squared - degrees_of_freedom) / np.sqrt(degrees_of_freedom)

    hessian_below = np.cumsum(hessian, axis=0)
    step_variance = hessian_below * (1 - hessian_below / hessian_below[-1])
    # The added 1 keeps a step with next to nothing on one side from standing out.
    steps = np.cumsum(gradient, axis=0) ** 2 / (step_variance + 1)
    return float(max(any_difference, steps.max()))
