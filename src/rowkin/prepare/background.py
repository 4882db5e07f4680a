"""Made-up rows that stand for the training rows when a prediction is explained."""

import numpy as np

from rowkin.prepare.bands import FEWEST_ROWS
from rowkin.records import Array
from rowkin.runtime.seeding import generator

BACKGROUND_ROWS = 128
SOURCE_ROWS = 4_096


def synthetic_background(values: Array) -> Array:
    """Each feature's quantiles, paired up to follow its rank correlations (Iman and Conover, 1982).

    Every quantile stands for at least five rows, so no one's extreme value is kept.
    """
    rows = len(values)
    steps = int(np.clip(rows // FEWEST_ROWS, 1, BACKGROUND_ROWS))
    step = np.arange(BACKGROUND_ROWS) * steps // BACKGROUND_ROWS
    order = np.argsort(values, 0, kind="stable")
    quantiles = np.take_along_axis(values, order[((step + 0.5) / steps * rows).astype(np.intp)], 0)
    ranks = np.empty(values.shape)
    for place, column in enumerate(np.nan_to_num(values, nan=np.inf).T):
        ordered = column[order[:, place]]
        ranks[:, place] = np.searchsorted(ordered, column) + np.searchsorted(
            ordered, column, "right"
        )
    random = generator(0)
    # The noise keeps a table of few rows from being rebuilt.
    mixed = random.normal(size=(BACKGROUND_ROWS, rows)) @ (ranks / rows - 1)
    mixed += 4 * random.normal(size=mixed.shape)
    return np.take_along_axis(quantiles, mixed.argsort(0).argsort(0), 0)
