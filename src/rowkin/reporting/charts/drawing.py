"""The few marks and shapes that most charts are made of."""

import math
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rowkin.records import Array
from rowkin.reporting.charts.axes import (
    add_legend,
    labelled_axes,
    log_scale,
    name_ticks,
    new_axes,
    row_axes,
    shortened,
)
from rowkin.reporting.charts.style import SHADES, SMALL_FONT, SMALLEST_FONT, THIN_LINE, styled
from rowkin.reporting.page import BLUE, GREY

# As a share of the distance between rows.
BAR_THICKNESS = 0.65
# Lines differ in more than colour, for a page printed in grey.
_LINE_STYLES = ("-", "--", "-.", ":")

# What a heat map has room for: labels down its side, their characters, and cells with a number
# along either side.
_MOST_ROW_LABELS = 16
_ROW_LABEL_LENGTH = 18
_MOST_CELLS_NUMBERED = 14
# The darkest shades are left unused, since a number could not be read on them.
_SHADE_HEADROOM = 1.3
# A map of zeros still needs a range of shades.
_LEAST_SHADE_LIMIT = 1e-12


def add_intervals(
    axes: Any, x: Array, table: pd.DataFrame, column: str, *, colour: str = BLUE, label: str = ""
) -> None:
    """A dot at each row's value in `column`, with a line from its `low` to its `high`."""
    axes.vlines(x, table["low"], table["high"], color=colour, linewidth=1.1, alpha=0.7)
    axes.plot(x, table[column], "o", color=colour, label=label)


def add_diagonal(axes: Any, through: float = 0) -> None:
    """The line of equality. The axes stretch to take in the point that it is drawn `through`."""
    axes.axline((through, through), slope=1, color=GREY, linewidth=THIN_LINE, linestyle="--")


def add_vertical(axes: Any, x: float, linestyle: str = "-") -> None:
    axes.axvline(x, color=GREY, linewidth=THIN_LINE, linestyle=linestyle)


@styled
def dot_rows(
    table: pd.DataFrame, x_label: str, *, neutral: float | None = 0, log: bool = False
) -> Figure:
    """A dot and an interval for each row of a table of `value`, `low` and `high`."""
    axes = row_axes(table.index, x_label)
    y = np.arange(len(table))
    if neutral is not None:
        add_vertical(axes, neutral)
    axes.hlines(y, table["low"], table["high"], color=BLUE, linewidth=1.4)
    axes.plot(table["value"], y, "o", color=BLUE, markersize=5)
    if log:
        log_scale(axes, "x")
    return axes.figure


@styled
def line_chart(
    table: pd.DataFrame,
    x_label: str,
    y_label: str,
    *,
    diagonal: bool = False,
    mark: float | None = None,
) -> Figure:
    """A line for each column against the index, with an upright line at `mark`."""
    axes = new_axes(x_label, y_label)
    if diagonal:
        add_diagonal(axes)
    if mark is not None:
        add_vertical(axes, mark, "--")
    for (name, line), linestyle in zip(table.items(), cycle(_LINE_STYLES)):
        axes.plot(table.index, line, label=str(name), linestyle=linestyle)
    if table.shape[1] > 1:
        add_legend(axes)
    return axes.figure


@styled
def heat_map(shades: pd.DataFrame, numbers: Array) -> Figure:
    """Blue below zero and orange above, with a number written in each cell of a small grid."""
    n_rows, n_columns = shades.shape
    names = [shortened(label, _ROW_LABEL_LENGTH) for label in shades.index]
    # In inches: the axis label, and then each character of the longest name.
    left = 0.45 + 0.07 * max(map(len, names))
    x_label = str(shades.columns.name or "")
    y_label = str(shades.index.name or "")
    axes = labelled_axes(shades.columns, x_label, y_label, left=left)

    largest = np.nanmax(np.abs(shades.to_numpy()))
    limit = max(largest, _LEAST_SHADE_LIMIT) * _SHADE_HEADROOM
    x_edges = np.arange(n_columns + 1) - 0.5
    y_edges = np.arange(n_rows + 1) - 0.5
    axes.pcolormesh(x_edges, y_edges, shades, cmap=SHADES, vmin=-limit, vmax=limit)

    step = math.ceil(n_rows / _MOST_ROW_LABELS)
    name_ticks(axes.yaxis, range(0, n_rows, step), names[::step], fontsize=SMALL_FONT)
    axes.set_ylim(y_edges[-1], y_edges[0])
    if max(n_rows, n_columns) <= _MOST_CELLS_NUMBERED:
        for (y, x), number in np.ndenumerate(numbers):
            axes.text(x, y, f"{number:.3g}", ha="center", va="center", fontsize=SMALLEST_FONT)
    return axes.figure
