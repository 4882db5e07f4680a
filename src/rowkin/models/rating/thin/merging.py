"""From the cells of a thin category to a table of zones."""

import numpy as np
from msgspec import structs

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.models.rating.merging import MERGE_COST, Merged
from rowkin.models.rating.priors import LEAST_PRECISION
from rowkin.models.rating.thin.table import ThinTable
from rowkin.predictors.tables import RatingTable
from rowkin.predictors.zoning import zones_of
from rowkin.records import Array

# Where levels explain most of the target, zones may add this share to a row's error.
_MOST_LOSS_PER_ROW = 1e-3


def merge_into_zones(
    table: ThinTable, fine_exposure: Array, *, n_zones: int | None, base_cell: int | None
) -> Merged:
    """Zones rise in value. The other levels keep a last row to themselves."""
    layout = table.layout
    others = layout.axis.size - 1
    weights = np.where(np.arange(layout.n_cells) == others, 0, table.precision)
    weights += LEAST_PRECISION * (weights.sum() == 0)
    zones = zones_of(
        table.expected,
        weights,
        n_zones=n_zones,
        least_loss=MERGE_COST,
        most_loss=_MOST_LOSS_PER_ROW * table.counts.sum(),
    )
    zones[others] = zones.max() + 1
    weights[others] = 1
    values = np.bincount(zones, weights * table.expected) / np.bincount(zones, weights)
    exposure = np.bincount(zones, fine_exposure, len(values))
    exposure[np.bincount(zones, table.counts) < FEWEST_ROWS] = 0
    # The unlisted levels may well be the most, but they are no place to measure the others from.
    constant = values[exposure[:-1].argmax() if base_cell is None else zones[base_cell]]
    stand_in = layout.stand_in
    filed = RatingTable(
        axes=(structs.replace(layout.axis, groups=zones[: others + 1]),),
        values=(values - constant)[:, None],
        errors=np.full((len(values), 1), np.nan),
        exposure=exposure,
        stand_in=stand_in and structs.replace(stand_in, rows=zones[stand_in.rows]),
    )
    return Merged(filed, np.array([constant]), filed.values[zones])
