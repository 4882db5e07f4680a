"""Lines and crosses along the labelled bands of a column."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from rowkin.prepare.features import EMPTY, OTHER
from rowkin.records import Array
from rowkin.reporting.page import ORANGE

# In points. A cross of the usual size is lost in the line that joins it, or behind a dot.
_CROSS = {"markersize": 6, "markeredgewidth": 1.3}


def is_in_order(labels: Iterable[object]) -> Array:
    """Gaps and rare levels come last, but do not lie beyond the highest band."""
    return np.array([label not in (EMPTY, OTHER) for label in labels], bool)


def add_line(
    axes: Any, labels: Iterable[object], values: Array | pd.Series | pd.DataFrame, **style: Any
) -> None:
    """Join those bands that are in order, from left to right."""
    positions = np.flatnonzero(is_in_order(labels))
    axes.plot(positions, np.asarray(values)[positions], **style)


def add_crosses(axes: Any, values: pd.Series, label: str) -> None:
    axes.plot(np.arange(len(values)), values, "x", color=ORANGE, label=label, **_CROSS)
