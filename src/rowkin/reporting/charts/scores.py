"""Charts of scores and of held-out predictions."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rowkin.reporting.charts.axes import labelled_axes, new_axes
from rowkin.reporting.charts.drawing import add_diagonal, add_intervals, dot_rows
from rowkin.reporting.charts.style import styled
from rowkin.reporting.page import BLUE
from rowkin.stats.intervals import Scores


@styled
def calibration_figure(table: pd.DataFrame, unit: str) -> Figure:
    axes = new_axes(f"predicted {unit}", f"actual {unit}")
    add_diagonal(axes, through=table["expected"].mean())
    add_intervals(axes, table["expected"], table, "actual")
    return axes.figure


def score_dots(scores: Mapping[Any, Scores], metric: str, x_label: str) -> Figure:
    """One metric of several things that have no order."""
    return dot_rows(_estimates(scores, metric), x_label, neutral=None)


@styled
def score_line(scores: Mapping[Any, Scores], metric: str, x_label: str, y_label: str) -> Figure:
    """One metric at each of a series of values, which are spaced evenly."""
    table = _estimates(scores, metric)
    axes = labelled_axes(table.index, x_label, y_label)
    x = np.arange(len(table))
    axes.plot(x, table["value"], color=BLUE)
    add_intervals(axes, x, table, "value")
    return axes.figure


def _estimates(scores: Mapping[Any, Scores], metric: str) -> pd.DataFrame:
    rows = [astuple(own[metric]) for own in scores.values()]
    return pd.DataFrame(rows, index=list(map(str, scores)), columns=["value", "low", "high"])
