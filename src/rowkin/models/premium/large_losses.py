"""The cost above the cap, as a factor on the capped cost that has tables of its own.

Where the claims show no difference between risks, there is no table, and the factor is one loading
for all.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from msgspec import structs
from scipy.optimize import isotonic_regression

from rowkin.models.premium.excess import excess_relativities
from rowkin.models.rating.constraints import Constraints
from rowkin.models.tables import Tabular
from rowkin.predictors.cells import base_cell, cell_of_rows, covering_cells, table_like
from rowkin.predictors.tables import RatingTable, Tables
from rowkin.prepare.features import Features
from rowkin.records import Array

# Marginal totals settle to a small fraction of a percent in far fewer.
_N_SWEEPS = 20
# A pair's table is added where single tables would miss its cells' cost by about this share,
_MISFIT_FOR_A_PAIR = 0.05
# if it stays as small as the pairs of standard tables.
_MOST_CELLS_OF_A_PAIR = 80
_MOST_ADDED_PAIRS = 3


def large_loss_factor(
    model: Tabular | None,
    features: Features,
    *,
    capped_cost: Array,
    severity: Array,
    policy: Array,
    excess: Array,
) -> Tables:
    """The tables of one plus the expected excess over the expected capped cost.

    `capped_cost` and `severity` are what is expected of each policy. `policy` and `excess` are of
    each claim, and the excess is zero for one that is not large.
    """
    flat = Tables(np.log([1 + excess.sum() / capped_cost.sum()]))
    if model is None:
        return flat
    relative = Tables(np.zeros(1), excess_relativities(model, features, severity, policy, excess))
    if not relative.tables:
        return flat
    expected_excess = capped_cost * np.exp(relative.output(features.values)[:, 0])
    cost = capped_cost + expected_excess * excess.sum() / expected_excess.sum()

    tables = list(relative.tables)
    fitted = _by_marginal_totals(tables, features.values, capped_cost, cost)
    candidates = [] if model.pairs == 0 else _pairs(relative, model.constraints(features.info))
    for _ in range(_MOST_ADDED_PAIRS):
        premium = capped_cost * np.exp(fitted.output(features.values)[:, 0])
        misfits = [_misfit(pair, features.values, premium, cost) for pair in candidates]
        if max(misfits, default=0) <= _MISFIT_FOR_A_PAIR:
            break
        tables.append(candidates.pop(int(np.argmax(misfits))))
        fitted = _by_marginal_totals(tables, features.values, capped_cost, cost)
    return fitted


def _by_marginal_totals(
    tables: Sequence[RatingTable], values: Array, capped_cost: Array, cost: Array
) -> Tables:
    """New values for some tables, under which the capped cost adds up to the cost in every cell.

    A single column's cells keep their order, so that a monotone table stays so.
    """
    cells = [cell_of_rows(table, values) for table in tables]
    factors = [np.ones(table.exposure.size) for table in tables]
    premium = capped_cost * cost.sum() / capped_cost.sum()
    for _ in range(_N_SWEEPS):
        for table, cell, factor in zip(tables, cells, factors, strict=True):
            premium /= factor[cell]
            others = np.bincount(cell, premium, len(factor))
            wanted = np.bincount(cell, cost, len(factor))
            factor[:] = _cell_factors(table, wanted, others)
            premium *= factor[cell]
    fitted = [
        structs.replace(table, values=np.log(factor).reshape(table.values.shape))
        for table, factor in zip(tables, factors, strict=True)
    ]
    return Tables(np.log([cost.sum() / capped_cost.sum()]), tables=tuple(fitted))


def _cell_factors(table: RatingTable, wanted: Array, others: Array) -> Array:
    """Each cell's wanted total over what the other tables give it. An empty cell's is read off."""
    has_rows = others > 0
    ratios = wanted[has_rows] / others[has_rows]
    relativity = table.values.ravel()
    if len(table.axes) == 2 and not relativity.any():
        return np.divide(wanted, others, out=np.ones(len(others)), where=has_rows)
    order = np.argsort(relativity[has_rows], kind="stable")
    if len(table.axes) == 1:
        ratios[order] = isotonic_regression(ratios[order], weights=others[has_rows][order]).x
    factors = np.interp(relativity, relativity[has_rows][order], ratios[order])
    factors[has_rows] = ratios
    return factors


def _pairs(relative: Tables, constraints: Constraints) -> list[RatingTable]:
    """Empty tables for the pairs of columns that have a table each and may have one together.

    One plus a product is no product, so two strong columns call for a pair.
    """
    singles = [table.axes[0] for table in relative.tables if len(table.input_indices) == 1]
    axes = sorted(
        (axis for axis in singles if axis.index not in constraints.unpaired_features),
        key=lambda axis: axis.index,
    )
    taken = {*constraints.forbidden_pairs, *(table.feature_indices for table in relative.tables)}
    pairs = []
    for first, second in combinations(axes, 2):
        zeros = np.zeros((first.size, second.size, 1))
        if (first.index, second.index) not in taken and zeros.size <= _MOST_CELLS_OF_A_PAIR:
            pairs.append(RatingTable((first, second), zeros, zeros, exposure=zeros[..., 0]))
    return pairs


def _misfit(pair: RatingTable, values: Array, premium: Array, cost: Array) -> float:
    """The root mean square, over the cost, of the log of each cell's cost over its premium."""
    cell = cell_of_rows(pair, values)
    has_rows = np.bincount(cell) > 0
    wanted = np.bincount(cell, cost)[has_rows]
    errors = np.log(wanted / np.bincount(cell, premium)[has_rows])
    return float(np.sqrt(np.average(errors**2, weights=wanted)))


def with_large_loss_errors(
    tariff: Tables, large: Tables, values: Array, capped_cost: Array, excess: Array
) -> Tables:
    """Widen the intervals of the tables in which large losses have relativities of their own.

    The excess in a cell is taken as a compound Poisson sum, with the mean that the tables give it.
    """
    cost = capped_cost * np.exp(large.output(values)[:, 0])
    # The variance of such a sum, over its mean.
    dispersion = excess @ excess / max(excess.sum(), 1e-300)
    tables = []
    for table in tariff.tables:
        if (own := table_like(table, large)) is None:
            tables.append(table)
            continue
        cell = cell_of_rows(own, values)
        total = np.bincount(cell, cost, own.exposure.size)
        above = np.bincount(cell, np.maximum(cost - capped_cost, 0), own.exposure.size)
        variance = np.divide(dispersion * above, total**2, out=0 * total, where=total > 0)
        source = covering_cells(table, own, values)
        reference = source[base_cell(table)]
        contrast = np.where(source == reference, 0, variance[source] + variance[reference])
        # The interval of a cell that shows no exposure must tell nothing of its rows.
        contrast[table.exposure.ravel() == 0] = contrast.max()
        errors = np.sqrt(np.nan_to_num(table.errors) ** 2 + contrast.reshape(table.errors.shape))
        tables.append(structs.replace(table, errors=errors))
    return structs.replace(tariff, tables=tuple(tables))
