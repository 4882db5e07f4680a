"""Fit rating tables: bin finely, screen, backfit, add pairs, backfit again, and merge cells."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from rowkin.errors import DataError
from rowkin.families import Family
from rowkin.models import totals
from rowkin.models.base import FitResult
from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.binning import bin_feature, refine_bands
from rowkin.models.rating.constraints import Constraints
from rowkin.models.rating.detail import Detail
from rowkin.models.rating.filing import Filing
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.imposed_trend import impose_slope, imposed_slope
from rowkin.models.rating.pairs import add_pairs
from rowkin.models.rating.row_state import Imposed
from rowkin.models.rating.screening import screen_tables
from rowkin.models.rating.thin.adding import add_thin_tables, thin_features
from rowkin.predictors.tables import Offset, RatingTable, Tables
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.runtime.shelves import Key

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


def fit_tables(rows: Rows, family: Family, constraints: Constraints, detail: Detail) -> FitResult:
    standardised, units = totals.standardised(rows, family)
    scale = units.scale
    offset = _checked_offset(rows, constraints.offset, family)
    backfitting = Backfitting(standardised, family.for_mean(), Imposed(offset, scale))
    kept = backfitting.state.linear_predictor
    thin = thin_features(rows.info, constraints, family.n_outputs)
    candidates = _candidates(rows, constraints, family, thin, scale)
    singles = _fit_singles(backfitting, candidates, constraints, detail)
    thin_tables = add_thin_tables(backfitting, constraints, thin)
    if any(table.is_used for table in thin_tables):
        backfitting.run(prior_sweeps=1, looseness=_LOOSENESS_BEFORE_PAIRS)
    if family.shape_moves_mean:
        shape = totals.fit_shape(standardised, family, kept)
        backfitting.family = family.for_mean(shape)
        backfitting.linearise()
    smooth_pairs = add_pairs(backfitting, singles, constraints, detail)
    converged = backfitting.run(prior_sweeps=_PRIOR_SWEEPS_AFTER_PAIRS)

    filing = Filing(backfitting, rows, constraints)
    for thin_table in thin_tables:
        filing.add_thin(thin_table)
    for table in (*backfitting.tables, *smooth_pairs):
        filing.add(table, is_thin=not table.is_pair and table.feature_index in thin)
    filed = filing.finished()
    predictor = Tables(
        base=units.shift + scale * filed.base,
        tables=_scaled(filed.tables, scale),
        offset=offset,
        controls=_scaled(filed.controls, scale),
    )
    terms = filed.terms
    if not detail.is_for_filing and any(len(term.axes) == 2 for term in terms):
        # Their cells are too many to move at once, and with the pairs held fixed, the intervals of
        # single columns covered only 80% in simulations.
        terms = []
    rows.update(_in_own_units, kept, units.shift, scale)
    return FitResult(predictor, converged=converged, kept=kept, workings=terms)


def _in_own_units(part: Part, kept: Key, shift: float, scale: float) -> None:
    part.shelf.keep_changing(kept, shift + scale * part.shelf[kept])


def _scaled(tables: Sequence[RatingTable], scale: float) -> tuple[RatingTable, ...]:
    return tuple(structs.replace(table, values=scale * table.values) for table in tables)


def _candidates(
    rows: Rows, constraints: Constraints, family: Family, thin: list[int], scale: float
) -> list[FineTable]:
    """A table of zeros for each feature. Controls come first, to have first claim on an effect."""
    named = constraints.named_features
    tables = [
        bin_feature(rows, index, constraints, family.n_outputs)
        for index, feature in enumerate(rows.info)
        if index != constraints.offset and (index in named or not feature.is_set_aside)
    ]
    for table in tables:
        index = table.feature_index
        table.is_control = index in constraints.controls or index == constraints.time
        if index in thin:
            table.least_gain = np.inf
        elif index in constraints.controls:
            table.least_gain = -np.inf
        elif index == constraints.time and constraints.trend is not None:
            slope = imposed_slope(constraints.trend, rows.info[index], family)
            impose_slope(table, rows, slope / scale)
    return sorted(tables, key=lambda table: not table.is_control)


def _fit_singles(
    backfitting: Backfitting,
    candidates: list[FineTable],
    constraints: Constraints,
    detail: Detail,
) -> list[FineTable]:
    """Fit the tables of single columns roughly. Returns them, and those that were set aside."""
    backfitting.tables = screen_tables(candidates, backfitting, constraints.named_features)
    backfitting.run(prior_sweeps=_PRIOR_SWEEPS_BEFORE_PAIRS, looseness=_LOOSENESS_BEFORE_PAIRS)
    set_aside = [table for table in candidates if not table.priors]
    refine_bands(backfitting, detail.most_bands)
    n_used = sum(table.is_used for table in backfitting.tables)
    is_dense = n_used >= max(_SHARE_USED_IF_DENSE * len(candidates), _FEWEST_USED_IF_DENSE)
    if is_dense and not detail.is_for_filing:
        for table in backfitting.tables:
            if np.isfinite(table.least_gain):
                table.least_gain = 0
    return [*backfitting.tables, *set_aside]


def _checked_offset(rows: Rows, index: int | None, family: Family) -> Offset | None:
    if index is None:
        return None
    offset = Offset(index=index, is_factor=family.scale.is_multiplicative)
    column = rows.outline(index)
    if np.isnan(column).any() or (offset.is_factor and column.min() <= 0):
        rule = "a factor above zero" if offset.is_factor else "a number"
        raise DataError(f"The offset {rows.info[index].name!r} must hold {rule} in every row.")
    return offset
