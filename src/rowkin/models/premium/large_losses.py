"""The cost above the cap, as a factor on the capped cost that has tables of its own.

That cost is the share of claims that are large, times the size of their excess. Each gets rating
tables, which are shrunk as all tables are. Where the claims show no difference between risks, there
is no table, and the factor is one loading for all.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from msgspec import structs
from scipy.optimize import isotonic_regression

from rowkin.families import Gamma, Poisson
from rowkin.models.rating.constraints import Constraints
from rowkin.models.tables import Tabular
from rowkin.outcome import Outcome
from rowkin.predictors.cells import base_cell, cell_of_rows, covering_cells, table_like
from rowkin.predictors.joining import join
from rowkin.predictors.tables import RatingTable, Tables
from rowkin.prepare.features import Features
from rowkin.records import Array
from rowkin.tasks import Count, Regression, Task

# With fewer large claims, not even a segment that had them all would be believed.
_FEWEST_FOR_SHARES = 10
# Sizes are noisier than counts, and their spread must be learned too.
_FEWEST_FOR_SIZES = 30
# The largest tenth of the excesses count as the next one, or one vast claim would earn a table.
_SIZE_QUANTILE = 0.9
# Marginal totals settle to a small fraction of a percent in far fewer.
_N_SWEEPS = 20
# A pair's table is added where single tables would miss its cells' cost by about this share,
_MISFIT_FOR_A_PAIR = 0.05
# if it stays as small as the pairs of standard tables.
_MOST_CELLS_OF_A_PAIR = 80
_MOST_ADDED_PAIRS = 3


def large_loss_factor(
    model: Tabular,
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
    parts = _relativities(model, features, severity, policy, excess)
    if not any(part.tables for part in parts):
        return flat
    relative = join(parts, features.values, capped_cost)
    expected_excess = capped_cost * np.exp(relative.output(features.values)[:, 0])
    cost = capped_cost + expected_excess * excess.sum() / expected_excess.sum()

    tables = list(relative.tables)
    fitted = _by_marginal_totals(tables, features.values, capped_cost, cost)
    candidates = [] if model.pairs == 0 else _pairs(relative, model._constraints(features.info))
    for _ in range(_MOST_ADDED_PAIRS):
        premium = capped_cost * np.exp(fitted.output(features.values)[:, 0])
        misfits = [_misfit(pair, features.values, premium, cost) for pair in candidates]
        if max(misfits, default=0) <= _MISFIT_FOR_A_PAIR:
            break
        tables.append(candidates.pop(int(np.argmax(misfits))))
        fitted = _by_marginal_totals(tables, features.values, capped_cost, cost)
    return fitted


def _relativities(
    model: Tabular, features: Features, severity: Array, policy: Array, excess: Array
) -> list[Tables]:
    """Those of the share of large claims and of their size, as far as the claims allow either."""
    n_policies = len(features)
    is_large = excess > 0
    n_large = np.bincount(policy[is_large], minlength=n_policies)

    def learned(total: Array, exposure: Array, task: Task) -> Tables:
        has_claims = exposure > 0
        outcome = Outcome.of(total[has_claims], exposure=exposure[has_claims])
        predictor = model.learn(features.take(has_claims), outcome, task).predictor
        assert isinstance(predictor, Tables)
        return predictor

    parts = []
    if is_large.sum() >= _FEWEST_FOR_SHARES:
        # Without evidence, the excess follows the capped cost, and so does the share of the large.
        n_claims = np.bincount(policy, minlength=n_policies)
        weighted_claims = n_claims * severity / severity[policy].mean()
        parts.append(learned(n_large, weighted_claims, Count(Poisson())))
    if is_large.sum() >= _FEWEST_FOR_SIZES:
        sizes = np.minimum(excess, np.quantile(excess[is_large], _SIZE_QUANTILE))
        totals = np.bincount(policy, sizes, n_policies)
        parts.append(learned(totals, n_large.astype(float), Regression(Gamma())))
    return parts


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
        (axis for axis in singles if axis.index not in constraints.directions),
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


def without_time(features: Features) -> Features:
    """The same, but that the time is constant. Large losses are too few to have their own trend."""
    index = features.trend_index
    if index is None:
        return features
    is_time = [each.source == features.info[index].source for each in features.info]
    info = tuple(structs.replace(each, is_trend=False) for each in features.info)
    return replace(features, values=np.where(is_time, 0.0, features.values), info=info)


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
