"""Fit rating tables: bin finely, screen, backfit, add pairs, backfit again, and merge cells."""

import numpy as np
from msgspec import structs

from rowkin.errors import DataError
from rowkin.families import Family
from rowkin.models.base import FitResult
from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.binning import bin_feature, refine_bands
from rowkin.models.rating.constraints import Constraints, encode_base_level
from rowkin.models.rating.detail import Detail
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.merging import merge_cells
from rowkin.models.rating.pairs import add_pairs
from rowkin.models.rating.posterior import Term
from rowkin.models.rating.screening import screen_tables
from rowkin.outcome import Outcome
from rowkin.predictors.tables import Offset, Tables
from rowkin.prepare.features import Feature, Features

# A table's first prior is chosen before the later tables have taken their share of the signal, so
# it is chosen again. After the pairs, most of that sharing out has been done.
_PRIOR_SWEEPS_BEFORE_PAIRS = 3
_PRIOR_SWEEPS_AFTER_PAIRS = 2
# The search for pairs needs only rough residuals, and every table is refitted after it.
_LOOSENESS_BEFORE_PAIRS = 30
# One column of noise in about fifteen earns a table. Where far more do, and at least so many, the
# weak effects of the others are likelier real than not.
_SHARE_USED_IF_DENSE = 0.2
_FEWEST_USED_IF_DENSE = 4


def fit_tables(
    features: Features, outcome: Outcome, family: Family, constraints: Constraints, detail: Detail
) -> FitResult:
    standardised, shift, scale = family.standardise(outcome)
    offset = _checked_offset(features, constraints.offset, family)
    imposed = offset.effect(features.values[:, offset.index]) if offset else 0.0
    backfitting = Backfitting(standardised, family.for_mean(), offset=imposed / scale)
    singles = _fit_singles(backfitting, features, constraints, detail)
    if family.shape_moves_mean:
        shape = family.fit_shape(standardised, backfitting.linear_predictor)
        backfitting.family = family.for_mean(shape)
        backfitting.linearise()
    smooth_pairs = add_pairs(backfitting, singles, constraints, detail)
    converged = backfitting.run(prior_sweeps=_PRIOR_SWEEPS_AFTER_PAIRS)

    base = backfitting.base
    linear_predictor = np.zeros_like(backfitting.linear_predictor)
    tables = []
    terms = []
    # Single columns come before pairs, and within each the strongest come first.
    fine_tables = [*backfitting.tables, *smooth_pairs]
    for fine in sorted(fine_tables, key=lambda table: (len(table.axes), -table.gain)):
        base_cell = _named_base_cell(fine, features.info, constraints)
        is_banded = not fine.is_pair and features.info[fine.feature_index].is_ordered
        merged = merge_cells(fine, outcome.volume, is_banded=is_banded, base_cell=base_cell)
        base = base + merged.constant
        is_filed = fine.is_used and merged.table.exposure.size > 1
        if is_filed:
            tables.append(structs.replace(merged.table, values=scale * merged.table.values))
            linear_predictor += merged.fine_values.take(fine.cells, axis=0)
        term = Term(
            axes=fine.axes,
            filed=merged.fine_values if is_filed else np.zeros_like(merged.fine_values),
            priors=fine.priors,
            centres=fine.centres,
            base_cell=base_cell,
        )
        terms.append(term)
    predictor = Tables(base=shift + scale * base, tables=tuple(tables), offset=offset)
    if not detail.is_for_filing and any(table.is_pair for table in fine_tables):
        # Their cells are too many to move at once, and with the pairs held fixed, the intervals of
        # single columns covered only 80% in simulations.
        terms = []
    return FitResult(
        predictor,
        converged=converged,
        linear_predictor=predictor.base + scale * linear_predictor + imposed,
        workings=sorted(terms, key=lambda term: not term.filed.any()),
    )


def _fit_singles(
    backfitting: Backfitting, features: Features, constraints: Constraints, detail: Detail
) -> list[FineTable]:
    """Fit the tables of single columns roughly. Returns them, and those that were set aside."""
    candidates = [
        bin_feature(features, index, constraints, backfitting.family.n_outputs)
        for index in range(len(features.info))
        if index != constraints.offset
    ]
    backfitting.tables = screen_tables(candidates, backfitting, constraints.named_features)
    backfitting.run(prior_sweeps=_PRIOR_SWEEPS_BEFORE_PAIRS, looseness=_LOOSENESS_BEFORE_PAIRS)
    set_aside = [table for table in candidates if not table.priors]
    refine_bands(backfitting, features, detail.most_bands)
    n_used = sum(table.is_used for table in backfitting.tables)
    is_dense = n_used >= max(_SHARE_USED_IF_DENSE * len(candidates), _FEWEST_USED_IF_DENSE)
    if is_dense and not detail.is_for_filing:
        for table in backfitting.tables:
            table.least_gain = 0
    return [*backfitting.tables, *set_aside]


def _checked_offset(features: Features, index: int | None, family: Family) -> Offset | None:
    if index is None:
        return None
    offset = Offset(index=index, is_factor=family.scale.is_multiplicative)
    column = features.values[:, index]
    if np.isnan(column).any() or (offset.is_factor and column.min() <= 0):
        rule = "a factor above zero" if offset.is_factor else "a number"
        raise DataError(f"The offset {features.info[index].name!r} must hold {rule} in every row.")
    return offset


def _named_base_cell(
    table: FineTable, info: tuple[Feature, ...], constraints: Constraints
) -> int | None:
    axis = table.axes[0]
    if table.is_pair or axis.index not in constraints.base_levels:
        return None
    base_level = encode_base_level(info[axis.index], constraints.base_levels[axis.index])
    return int(axis.rows(base_level)[0])
