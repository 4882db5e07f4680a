"""How far the inputs of a later table have moved from those of training."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from rowkin.data.schema import Schema
from rowkin.findings import Finding
from rowkin.persistence.population import Population, effective_groups
from rowkin.plot_spec import with_plot_spec
from rowkin.records import Array

# For the whole table: Bonferroni's rule shares it among the columns.
_SIGNIFICANCE = 0.01
# In large tables any drift is significant, so this share of the rows must also have moved.
_LEAST_MOVED = 0.05


class Drift(NamedTuple):
    """One input's `shares` of the rows in each band, in training and now.

    `moved` is their total variation distance: the share of rows that would have to change band.
    """

    column: str
    shares: pd.DataFrame
    moved: float
    has_drifted: bool

    @property
    def finding(self) -> Finding:
        before, now = self.shares.to_numpy().T
        band = np.abs(now - before).argmax()
        message = (
            f"{self.column!r} has drifted: {self.moved:.0%} of the rows would have to move to "
            f"match training. {self.shares.index[band]!r} held {before[band]:.0%} then, and holds "
            f"{now[band]:.0%} now."
        )
        return Finding("drift", message, "medium", columns=(self.column,))


def input_drift(
    population: Population, schema: Schema, frame: pd.DataFrame, group: Array
) -> list[Drift]:
    """Each input's drift, largest first, by Pearson's test of two samples."""
    n_groups = np.array([population.n_groups, effective_groups(group)])
    found = []
    for column in schema.columns:
        stored = population.columns.get(column.name)
        if stored is None or not any(stored.shares):
            continue
        band = stored.bands.index(column, frame[column.name])
        now = np.bincount(band, minlength=len(stored.bands)) / len(band)
        index = pd.Index(stored.bands.labels(column), name=column.name)
        shares = pd.DataFrame({"training": stored.shares, "this table": now}, index=index)
        shares = shares[shares.any(axis=1)]
        moved = float(np.abs(now - stored.shares).sum() / 2)
        p_value = _p_value(shares.to_numpy(), n_groups)
        has_drifted = moved >= _LEAST_MOVED and p_value < _SIGNIFICANCE / len(population.columns)
        found.append(Drift(column.name, with_plot_spec(shares, "shares"), moved, has_drifted))
    return sorted(found, key=lambda each: -each.moved)


def _p_value(shares: Array, n_groups: Array) -> float:
    if len(shares) < 2:
        return 1.0
    expected = np.outer(shares @ n_groups / n_groups.sum(), n_groups)
    # One row in a band that expects a small fraction of a row is no evidence.
    statistic = np.sum((shares * n_groups - expected) ** 2 / np.maximum(expected, 1))
    return float(chdtrc(len(shares) - 1, statistic))
