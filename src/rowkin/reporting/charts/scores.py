"""Charts of held-out predictions."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rowkin.families import Classes
from rowkin.problem.target import Target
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
from rowkin.scoring.metrics import OutOfFold, Scores, confusion

_MOST_CLASSES_DRAWN = 8


@styled
def _calibration_figure(table: pd.DataFrame, unit: str) -> Figure:
    axes = new_axes(f"predicted {unit}", f"actual {unit}")
    middle = table["expected"].mean()
    axes.axline((middle, middle), slope=1, color=GREY, linewidth=0.8, linestyle="--")
    intervals(axes, table["expected"], table, "actual")
    return axes.figure


def unit_of(target: Target) -> str:
    return "share" if target.classes else "frequency" if target.family.task == "count" else "mean"


def performance_blocks(
    target: Target,
    held_out: list[OutOfFold],
    others: Mapping[str, list[OutOfFold]],
    threshold: float,
) -> list[Chart | TextTable]:
    """Calibration and, for classes, the ROC curve, the threshold and the confusion counts."""
    family = target.family
    which = " of the likeliest class" if family.n_outputs > 1 else ""
    blocks: list[Chart | TextTable] = [
        Chart(
            "Calibration",
            _calibration_figure(
                curves.calibration(family, curves.pooled(held_out)), unit_of(target)
            ),
            f"Held-out rows in groups of rising prediction{which}, with 95% intervals. Dots on the "
            "dashed line mean that predictions can be taken at face value.",
        )
    ]
    if isinstance(family, Classes):
        blocks.append(_roc_chart(target, held_out, others))
        if family.n_classes == 2:
            table = curves.trade_off(family, held_out)
            caption = (
                f"A lower threshold finds more rows of {target.classes[1]!r}, at the cost of more "
                f"false alarms. The dashed line is the threshold in use, {threshold:.3g}."
            )
            blocks.append(
                Chart(
                    "The threshold's trade-off",
                    line_chart(table, "threshold", "share", mark=threshold),
                    caption,
                )
            )
        if family.n_classes <= 20:
            counts = pd.DataFrame(
                confusion(family, held_out), columns=[f"called {each}" for each in target.classes]
            )
            cells = counts.map("{:,.0f}".format)
            cells.insert(0, "actual class", target.classes)
            blocks.append(
                TextTable("Confusion counts", cells, "Held-out rows, averaged over any repeats.")
            )
    return blocks


def _roc_chart(
    target: Target, held_out: list[OutOfFold], others: Mapping[str, list[OutOfFold]]
) -> Chart:
    family = target.family
    if family.n_outputs > 1:
        drawn = enumerate(target.classes[:_MOST_CLASSES_DRAWN])
        lines = {name: curves.ranking_curve(family, held_out, output) for output, name in drawn}
    else:
        lines = {name: curves.ranking_curve(family, each) for name, each in others.items()}
    return Chart(
        "ROC curve",
        line_chart(pd.DataFrame(lines), "false-alarm rate", "recall", diagonal=True),
        "The share of a class that is found, against the share of other rows wrongly called. "
        "The nearer the top left corner, the better; the straight line is guessing.",
    )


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
