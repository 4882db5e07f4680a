"""Rows of equal weight, on which to compare columns with a target."""

import numpy as np
import pandas as pd

from rowkin.records import Array


def events_and_time_at_risk(
    events: Array, at_risk: Array, random: np.random.Generator
) -> tuple[Array, pd.Series]:
    """An `association_target` of two classes, whose rows are drawn by these two masses."""
    rows = [resampled(at_risk, random), resampled(events, random)]
    is_event = np.repeat([0, 1], list(map(len, rows)))
    return np.concatenate(rows), pd.Series(is_event, dtype="category")


def resampled(mass: Array, random: np.random.Generator) -> Array:
    """Row indices, each repeated in proportion to its mass, with random rounding."""
    # Nine rows in ten are then drawn at most once, so that few copies pass for evidence.
    unit = max(np.quantile(mass[mass > 0], 0.9), mass.mean())
    copies = mass / unit + random.random(len(mass))
    return np.repeat(np.arange(len(mass)), copies.astype(np.intp))
