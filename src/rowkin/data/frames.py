"""Frames whose columns have the user's names."""

from collections.abc import Mapping
from typing import Any

import pandas as pd


def with_columns(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """Like `assign`, which cannot take a column named "self"."""
    frame = frame.copy(deep=False)
    for name, values in columns.items():
        frame[name] = values
    return frame
