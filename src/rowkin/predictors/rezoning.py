"""Fewer zones for joined tables, whose parts' zones cross in hundreds of ways and in no order."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from rowkin.predictors.joining import with_exposure
from rowkin.predictors.locating import rows_and_volumes
from rowkin.predictors.tables import RatingTable, Tables
from rowkin.predictors.zoning import zones_of
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.stats.intervals import Z_95


def rezoned(joined: Tables, parts: Sequence[Tables], rows: Rows) -> Tables:
    """Give each table of zones as many as the part that has most, in rising order."""
    base = joined.base
    tables = []
    for table in joined.tables:
        counts = [
            len(each.values) - 1
            for part in parts
            for each in part.tables
            if each.has_zones and each.feature_indices == table.feature_indices
        ]
        exposure = rows_and_volumes(table, rows)[1] if counts else np.zeros(0)
        if exposure[:-1].any() and not rows.info[table.axes[0].index].is_ordered:
            table, constant = _merged(table, exposure, max(counts))
            table = with_exposure(table, rows)
            base = base + constant
        tables.append(table)
    return structs.replace(joined, base=base, tables=tuple(tables))


def _merged(table: RatingTable, exposure: Array, n_zones: int) -> tuple[RatingTable, float]:
    """The table against its largest zone, or that of a named base level; and that zone's value."""
    (axis,) = table.axes
    terms = table.values[:, 0]
    zones = zones_of(terms[:-1], exposure[:-1], n_zones=n_zones)
    # The other levels keep the last row to themselves.
    zones = np.append(zones, zones.max() + 1)
    weights = np.append(exposure[:-1], 1)

    def zone_means(of_cells: Array) -> Array:
        return np.bincount(zones, weights * of_cells) / np.bincount(zones, weights)

    means = zone_means(terms)
    base_cell = np.abs(terms).argmin()
    is_named = table.exposure[base_cell] < table.exposure[:-1].max()
    base_zone = zones[base_cell] if is_named else np.bincount(zones[:-1], exposure[:-1]).argmax()
    constant = float(means[base_zone])
    errors = table.errors[:, 0].copy()
    # The old base cell has no interval of its own, and is as uncertain as most.
    errors[base_cell] = np.median(errors)
    errors = zone_means(errors + np.abs(means[zones] - terms) / Z_95)
    errors[base_zone] *= 0
    merged = RatingTable(
        axes=(structs.replace(axis, groups=zones[axis.groups]),),
        values=(means - constant)[:, None],
        errors=errors[:, None],
        exposure=np.zeros(len(means)),
        stand_in=table.stand_in
        and structs.replace(table.stand_in, rows=zones[table.stand_in.rows]),
    )
    return merged, constant
