"""Charts of held-out predictions."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rowkin.outcome import OutOfFold, pooled
from rowkin.reporting.charts.drawing import (
    dot_rows,
    intervals,
    labelled_axes,
    line_chart,
    new_axes,
    styled,
)
from rowkin.reporting.page import COLOURS, GREY, Chart, TextTable
from rowkin.scoring import curves
from rowkin.stats.intervals import Scores
from rowkin.tasks import ReportCurve, ReportTable, Task


@styled
def _calibration_figure(table: pd.DataFrame, unit: str) -> Figure:
    axes = new_axes(f"predicted {unit}", f"actual {unit}")
    middle = table["expected"].mean()
    axes.axline((middle, middle), slope=1, color=GREY, linewidth=0.8, linestyle="--")
    intervals(axes, table["expected"], table, "actual")
    return axes.figure


def performance_blocks(
    task: Task, held_out: list[OutOfFold], rivals: Mapping[str, list[OutOfFold]], threshold: float
) -> list[Chart | TextTable]:
    """Calibration, and then whatever the task shows of its own."""
    which = " of the likeliest class" if task.family.n_outputs > 1 else ""
    calibration = Chart(
        "Calibration",
        _calibration_figure(curves.calibration(task, pooled(held_out)), task.mean_name),
        f"Held-out rows in groups of rising prediction{which}, with 95% intervals. Dots on the "
        "dashed line mean that predictions can be taken at face value.",
    )
    return [calibration, *map(_drawn, task.report_blocks(held_out, rivals, threshold))]


def _drawn(block: ReportCurve | ReportTable) -> Chart | TextTable:
    if isinstance(block, ReportTable):
        return TextTable(block.title, block.cells, block.caption)
    figure = line_chart(
        block.lines, block.x_label, block.y_label, diagonal=block.diagonal, mark=block.mark
    )
    return Chart(block.title, figure, block.caption)


def _table(scores: Mapping[Any, Scores], metric: str) -> pd.DataFrame:
    return pd.DataFrame(
        [astuple(each[metric]) for each in scores.values()],
        list(map(str, scores)),
        ["value", "low", "high"],
    )


def score_dots(scores: Mapping[Any, Scores], metric: str, name: str) -> Figure:
    return dot_rows(_table(scores, metric), name, neutral=None)


@styled
def score_line(scores: Mapping[Any, Scores], metric: str, across: str, up: str) -> Figure:
    table = _table(scores, metric)
    axes = labelled_axes(table.index, across, up)
    axes.plot(np.arange(len(table)), table["value"], color=COLOURS[0])
    intervals(axes, np.arange(len(table)), table, "value")
    return axes.figure
