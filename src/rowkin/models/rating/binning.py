"""The fine cells with which each feature's table starts."""

import numpy as np

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.cells import feature_totals, keep_cells
from rowkin.models.rating.constraints import Constraints
from rowkin.models.rating.fine_table import FineTable
from rowkin.predictors.locating import OnAxes
from rowkin.predictors.tables import Axis
from rowkin.prepare.features import Feature, cuts_between, quantile_cuts
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array

# Choosing a prior takes time in the cube of the bands, and smoothing leaves little to finer ones.
_MOST_BANDS = 64
# Whole numbers of a short range can keep a band for each value, since they may be jagged: in the
# French policies, a bonus-malus of 62 has four times the claim frequency of 60 or 64.
_MOST_BANDS_OF_SHORT_RANGE = 125
_SHORT_RANGE = 2 * _MOST_BANDS_OF_SHORT_RANGE
# Bands grow with the root of the rows, as in a histogram, from the few that can show a bend.
_FEWEST_BANDS = 6
_ROOT_ROWS_PER_BAND = 1.5
# A strong effect needs more: the steps of a curve lose about its gain over the bands squared.
_BANDS_PER_ROOT_GAIN = 3


def bin_feature(rows: Rows, index: int, constraints: Constraints, n_outputs: int) -> FineTable:
    """A table of zeros, with a cell for each level, each value of a short range, or each band."""
    feature = rows.info[index]
    if feature.is_ordered:
        return _band_table(rows, index, constraints, n_outputs)
    n_cells = len(feature.levels or ()) + 1
    axis = Axis(index=index, cuts=None, groups=np.arange(n_cells))
    cells, counts = keep_cells(rows, OnAxes((axis,), (n_cells,)), n_cells)
    values = np.zeros((n_cells, n_outputs))
    return FineTable(axes=(axis,), cells=cells, counts=counts, values=values)


def refine_bands(backfitting: Backfitting, most_bands: int) -> None:
    """Band each strong number again, more finely, and above all in its tails."""
    rows = backfitting.rows
    is_changed = False
    for position, table in enumerate(backfitting.tables):
        is_imposed = np.any(table.prior_mean)
        if table.centres is None or table.is_fixed or is_imposed or not table.is_used:
            continue
        n_wanted = min(int(_BANDS_PER_ROOT_GAIN * max(table.gain, 0) ** 0.5), most_bands)
        if n_wanted < len(table.centres):
            continue
        index = table.feature_index
        cuts = _spread_cuts(rows.info[index], rows.outline(index), n_wanted)
        if len(cuts) < 2 or np.array_equal(cuts, np.asarray(table.axes[0].cuts)):
            continue
        finer = _banded(rows, index, cuts, len(cuts) + 1, table.values.shape[1], is_fixed=False)
        finer.direction = table.direction
        finer.least_gain = table.least_gain
        finer.is_control = table.is_control
        backfitting.replace(position, finer)
        is_changed = True
    if is_changed:
        backfitting.sweep(choose_priors=False)


def _band_table(rows: Rows, index: int, constraints: Constraints, n_outputs: int) -> FineTable:
    feature = rows.info[index]
    is_fixed = index in constraints.cuts or feature.cuts is not None
    if feature.cuts is not None:
        # The encoder has banded it already, so the column holds each row's band.
        cuts = None
        n_bands = len(feature.cuts) + 1
    else:
        cuts = constraints.cuts[index] if is_fixed else _first_cuts(feature, rows.outline(index))
        n_bands = len(cuts) + 1
    table = _banded(rows, index, cuts, n_bands, n_outputs, is_fixed=is_fixed)
    table.direction = constraints.directions.get(index, 0)
    return table


def _banded(
    rows: Rows, index: int, cuts: Array | None, n_bands: int, n_outputs: int, *, is_fixed: bool
) -> FineTable:
    n_cells = n_bands + 1
    axis = Axis(index=index, cuts=cuts, groups=np.arange(n_cells))
    cells, counts = keep_cells(rows, OnAxes((axis,), (n_cells,)), n_cells)
    band_counts = counts[:-1]
    if counts[-1] < FEWEST_ROWS:
        # Too few values are missing for a cell of their own, so they go to the band of the median.
        axis.groups[-1] = np.searchsorted(np.cumsum(band_counts), band_counts.sum() / 2)
        if counts[-1]:
            cells, counts = keep_cells(rows, OnAxes((axis,), (n_cells,)), n_cells)

    if n_bands <= 2:
        # Two bands have no curve to smooth.
        centres = None
    elif is_fixed:
        centres = np.arange(n_bands, dtype=float)
    else:
        sums = rows.sum(feature_totals, cells, n_cells, index)
        centres = sums[:-1] / np.maximum(band_counts, 1)
    return FineTable(
        axes=(axis,),
        cells=cells,
        counts=counts,
        values=np.zeros((n_cells, n_outputs)),
        centres=centres,
        is_fixed=is_fixed,
    )


def _first_cuts(feature: Feature, column: Array) -> Array:
    known = np.sort(column[~np.isnan(column)])
    is_short = feature.is_whole and len(known) > 0 and np.ptp(known) < _SHORT_RANGE
    most_bands = _MOST_BANDS_OF_SHORT_RANGE if is_short else _MOST_BANDS
    n_bands = np.clip(len(known) ** 0.5 / _ROOT_ROWS_PER_BAND, _FEWEST_BANDS, most_bands)
    known = feature.in_own_units(known)
    cuts = quantile_cuts(known, int(n_bands), is_time=feature.is_time)
    return feature.from_own_units(_thinned(cuts, known))


def _spread_cuts(feature: Feature, column: Array, n_bands: int) -> Array:
    """Cuts that are evenly spaced in the mean of a number's rank and its size."""
    ascending = np.sort(column[~np.isnan(column)])
    # The few rows beyond these can have no band of their own, however far out they lie.
    inner = ascending.clip(ascending[FEWEST_ROWS - 1], ascending[-FEWEST_ROWS])
    distinct, first_rows = np.unique(inner, return_index=True)
    above = np.arange(1, len(distinct))
    if len(distinct) > n_bands:
        position = first_rows / len(inner) + (distinct - distinct[0]) / np.ptp(distinct)
        band_of_value = np.minimum(position / 2 * n_bands, n_bands - 1).astype(int)
        above = np.flatnonzero(np.diff(band_of_value)) + 1
    low, high = (feature.in_own_units(distinct[each]) for each in (above - 1, above))
    is_parted = low < high
    cuts = cuts_between(low[is_parted], high[is_parted], is_time=feature.is_time)
    return _thinned(feature.from_own_units(cuts), ascending)


def _thinned(cuts: Array, ascending: Array) -> Array:
    """Without the cuts that would leave a band so few rows that it told of them."""
    rows_below = np.searchsorted(ascending, cuts)
    kept = list(range(len(cuts)))[:1]
    for index in range(1, len(cuts)):
        if rows_below[index] - rows_below[kept[-1]] >= FEWEST_ROWS:
            kept.append(index)
    return cuts[kept]
