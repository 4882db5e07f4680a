"""The cost above the cap, as a factor on the capped cost that has tables of its own.

Where the claims show no difference between risks, there is no table, and the factor is one loading
for all.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd
from msgspec import structs
from scipy.optimize import isotonic_regression

from rowkin.models.premium.book import Book
from rowkin.models.premium.excess import excess_relativities
from rowkin.models.rating.constraints import Constraints
from rowkin.models.tables import Tabular
from rowkin.predictors.cells import base_cell, covering_cells, table_like
from rowkin.predictors.locating import OnAxes
from rowkin.predictors.tables import RatingTable, Tables
from rowkin.prepare.parts.part import Part
from rowkin.records import Array

# Marginal totals settle to a small fraction of a percent in far fewer.
_N_SWEEPS = 20
# A pair's table is added where single tables would miss its cells' cost by about this share,
_MISFIT_FOR_A_PAIR = 0.05
# if it stays as small as the pairs of standard tables.
_MOST_CELLS_OF_A_PAIR = 80
_MOST_ADDED_PAIRS = 3


@dataclass(frozen=True)
class _Profiles:
    """The policies, merged wherever they share their cell in each of some `tables`.

    The `frame` has a column of cells for each table, and last the profile's expected capped cost.
    """

    tables: tuple[RatingTable, ...]
    frame: pd.DataFrame

    @classmethod
    def of(
        cls, part: Part, tables: tuple[RatingTable, ...], capped_cost: Callable[[Part], Array]
    ) -> _Profiles:
        columns = [*(OnAxes.of(each)(part).astype(np.int32) for each in tables), capped_cost(part)]
        return cls._merged(tables, pd.DataFrame(dict(enumerate(columns))))

    @classmethod
    def _merged(cls, tables: tuple[RatingTable, ...], frame: pd.DataFrame) -> _Profiles:
        return cls(tables, frame.groupby(list(range(len(tables))), as_index=False).sum())

    def __add__(self, other: _Profiles) -> _Profiles:
        return self._merged(self.tables, pd.concat([self.frame, other.frame]))

    def cost(self, total: float) -> Array:
        """The expected capped cost, scaled to a total."""
        cost = self.frame[len(self.tables)].to_numpy()
        return cost * (total / cost.sum())

    def cells(self, table: RatingTable) -> Array:
        """In a table like one of its own, or in the pair of two of those."""
        known = [each.feature_indices for each in self.tables]
        if table.feature_indices in known:
            return self.frame[known.index(table.feature_indices)].to_numpy()
        down, across = (self.frame[known.index((index,))] for index in table.feature_indices)
        return np.ravel_multi_index((down, across), table.exposure.shape)

    def factor(self, tables: Tables) -> Array:
        terms = (each.values.ravel().take(self.cells(each)) for each in tables.tables)
        return np.exp(sum(terms, tables.base))


@dataclass(frozen=True)
class LargeLosses:
    """The `tables` of one plus the expected excess over the expected capped cost.

    `variances` has, by each table's features, that of the logarithm of each cell's cost.
    """

    tables: Tables
    variances: Mapping[tuple[int, ...], Array] = field(default_factory=dict)

    def widened(self, tariff: Tables) -> Tables:
        """Widen the intervals of the tables in which large losses have their own relativities."""
        return structs.replace(tariff, tables=tuple(map(self._widened, tariff.tables)))

    def _widened(self, table: RatingTable) -> RatingTable:
        if (own := table_like(table, self.tables)) is None:
            return table
        variance = self.variances[own.feature_indices]
        source = covering_cells(table, own)
        reference = source[base_cell(table)]
        contrast = np.where(source == reference, 0, variance[source] + variance[reference])
        # The interval of a cell that shows no exposure must tell nothing of its rows.
        contrast[table.exposure.ravel() == 0] = contrast.max()
        errors = np.sqrt(np.nan_to_num(table.errors) ** 2 + contrast.reshape(table.errors.shape))
        return structs.replace(table, errors=errors)


def large_loss_factor(
    model: Tabular | None,
    book: Book,
    *,
    capped: Array,
    severity: Array,
    capped_cost: Callable[[Part], Array],
) -> LargeLosses:
    """`capped` is each claim's amount up to the cap.

    `severity` is each claimant's expected capped claim, and `capped_cost` gives, but for a constant
    factor, what any policies are expected to cost up to the cap.
    """
    excess = book.claims.amount - capped
    own = (
        excess_relativities(model, book.claimants, severity, book.claims.policy, excess)
        if model
        else ()
    )
    if not (model and own):
        return LargeLosses(Tables(np.log([1 + excess.sum() / capped.sum()])))
    relative = Tables(np.zeros(1), own)
    profiles = book.rows.sum(_Profiles.of, own, capped_cost)
    up_to_cap = profiles.cost(capped.sum())
    above_cap = up_to_cap * profiles.factor(relative)
    cost = up_to_cap + above_cap * excess.sum() / above_cap.sum()

    tables = list(own)
    fitted = _by_marginal_totals(tables, profiles, up_to_cap, cost)
    candidates = [] if model.pairs == 0 else _pairs(relative, model.constraints(book.rows.info))
    for _ in range(_MOST_ADDED_PAIRS):
        premium = up_to_cap * profiles.factor(fitted)
        misfits = [_misfit(profiles.cells(pair), premium, cost) for pair in candidates]
        if max(misfits, default=0) <= _MISFIT_FOR_A_PAIR:
            break
        tables.append(candidates.pop(int(np.argmax(misfits))))
        fitted = _by_marginal_totals(tables, profiles, up_to_cap, cost)
    return LargeLosses(fitted, _variances(fitted, profiles, up_to_cap, excess))


def _by_marginal_totals(
    tables: Sequence[RatingTable], profiles: _Profiles, capped_cost: Array, cost: Array
) -> Tables:
    """New values for some tables, under which the capped cost adds up to the cost in every cell.

    A single column's cells keep their order, so that a monotone table stays so.
    """
    cells = list(map(profiles.cells, tables))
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


def _misfit(cell: Array, premium: Array, cost: Array) -> float:
    """The root mean square, over the cost, of the log of each cell's cost over its premium."""
    has_rows = np.bincount(cell) > 0
    wanted = np.bincount(cell, cost)[has_rows]
    errors = np.log(wanted / np.bincount(cell, premium)[has_rows])
    return float(np.sqrt(np.average(errors**2, weights=wanted)))


def _variances(
    large: Tables, profiles: _Profiles, capped_cost: Array, excess: Array
) -> dict[tuple[int, ...], Array]:
    """The excess in a cell is taken as a compound Poisson sum, with the tables' mean."""
    cost = capped_cost * profiles.factor(large)
    # The variance of such a sum, over its mean.
    dispersion = excess @ excess / excess.sum()
    variances = {}
    for table in large.tables:
        cell = profiles.cells(table)
        total = np.bincount(cell, cost, table.exposure.size)
        above = np.bincount(cell, np.maximum(cost - capped_cost, 0), table.exposure.size)
        variance = np.divide(dispersion * above, total**2, out=0 * total, where=total > 0)
        variances[table.feature_indices] = variance
    return variances
