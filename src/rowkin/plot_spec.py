"""The mark by which `rowkin.plot` knows how to draw a data frame."""

from typing import Any

import pandas as pd


def with_plot_spec(frame: pd.DataFrame, chart: str, **details: Any) -> pd.DataFrame:
    frame.attrs |= {"chart": chart, **details}
    return frame
