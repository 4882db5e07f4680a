"""The fine cells with which each feature's table starts."""

import numpy as np

from rowkin.models.rating.constraints import Constraints
from rowkin.models.rating.fine_table import FineTable
from rowkin.predictors.tables import Axis
from rowkin.prepare.features import Feature, Features, quantile_cuts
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


def bin_feature(
    features: Features, index: int, constraints: Constraints, n_outputs: int
) -> FineTable:
    """A table of zeros, with a cell for each level, each value of a short range, or each band."""
    feature = features.info[index]
    if feature.is_ordered:
        return _band_table(features, index, constraints, n_outputs)
    n_cells = len(feature.levels or ()) + 1
    axis = Axis(index=index, cuts=None, groups=np.arange(n_cells))
    cells = axis.bins(features.values[:, index]).astype(np.uint32)
    return FineTable(axes=(axis,), cells=cells, values=np.zeros((n_cells, n_outputs)))


def _band_table(
    features: Features, index: int, constraints: Constraints, n_outputs: int
) -> FineTable:
    feature = features.info[index]
    column = features.values[:, index]
    is_fixed = index in constraints.cuts or feature.cuts is not None
    if feature.cuts is not None:
        # The encoder has banded it already, so the column holds each row's band.
        cuts = None
        n_bands = len(feature.cuts) + 1
    else:
        cuts = constraints.cuts[index] if is_fixed else _fine_cuts(feature, column)
        n_bands = len(cuts) + 1
    n_cells = n_bands + 1
    axis = Axis(index=index, cuts=cuts, groups=np.arange(n_cells))
    cells = axis.bins(column).astype(np.uint32)
    counts = np.bincount(cells, minlength=n_cells)
    if not counts[-1]:
        # Training saw no missing value, so a later one goes to the band of the median.
        axis.groups[-1] = np.searchsorted(np.cumsum(counts), len(cells) / 2)

    if n_bands <= 2:
        # Two bands have no curve to smooth.
        centres = None
    elif is_fixed:
        centres = np.arange(n_bands, dtype=float)
    else:
        sums = np.bincount(cells, np.nan_to_num(column), minlength=n_cells)
        centres = sums[:-1] / np.maximum(counts[:-1], 1)
    return FineTable(
        axes=(axis,),
        cells=cells,
        values=np.zeros((n_cells, n_outputs)),
        centres=centres,
        direction=constraints.directions.get(index, 0),
        is_fixed=is_fixed,
    )


def _fine_cuts(feature: Feature, column: Array) -> Array:
    known = column[~np.isnan(column)]
    is_short = feature.is_whole and len(known) > 0 and np.ptp(known) < _SHORT_RANGE
    most_bands = _MOST_BANDS_OF_SHORT_RANGE if is_short else _MOST_BANDS
    n_bands = np.clip(len(known) ** 0.5 / _ROOT_ROWS_PER_BAND, _FEWEST_BANDS, most_bands)
    return quantile_cuts(known, int(n_bands), is_time=feature.is_time)
