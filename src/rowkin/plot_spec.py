"""The mark by which `rowkin.plot` knows how to draw a data frame."""

from typing import Any, Literal

import pandas as pd

# `reporting/plots.py` names the function that draws each.
ChartKind = Literal[
    "bands",
    "beeswarm",
    "calibration",
    "counts",
    "criteria",
    "curves",
    "decision",
    "dependence",
    "effects",
    "flow",
    "importance",
    "interactions",
    "lift",
    "lorenz",
    "multi_way",
    "seeds",
    "shares",
    "spline",
    "spread",
    "subgroups",
    "waterfall",
]


def with_plot_spec(frame: pd.DataFrame, chart: ChartKind, **details: Any) -> pd.DataFrame:
    """Mark a frame, in place, with its kind of chart and the `details` that the chart needs.

    They go into `attrs`, so they outlive a slice or a copy, and whatever computes a frame need not
    import what draws it.
    """
    frame.attrs |= {"chart": chart, **details}
    return frame


def chart_kind(frame: object) -> ChartKind | None:
    """The kind that a frame was marked with, if it is a frame and was marked."""
    return frame.attrs.get("chart") if isinstance(frame, pd.DataFrame) else None
