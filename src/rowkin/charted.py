"""The mark by which `rowkin.plot` knows how to draw a data frame."""

from typing import Any

import pandas as pd


def charted(frame: pd.DataFrame, chart: str, **details: Any) -> pd.DataFrame:
    frame.attrs |= {"chart": chart, **details}
    return frame
