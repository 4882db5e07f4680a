"""The tables that a simulation's truth and a fit's result have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rowkin.records import Array


def opinion_table(times: Array, actors: pd.Index, opinions: Array) -> pd.DataFrame:
    """A row for each time and actor."""
    actor_index = np.tile(np.arange(len(actors)), len(times))
    return pd.DataFrame(
        {
            "time": np.repeat(times, len(actors)),
            "actor": actors[actor_index],
            "opinion": opinions.ravel(),
        }
    )


def position_table(kinds: Sequence[Any], positions: Array, width: float) -> pd.DataFrame:
    """A row for each kind of action."""
    return pd.DataFrame({"action": kinds, "position": positions.astype(float), "width": width})
