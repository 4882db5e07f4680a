"""Charts of single rows' contributions."""

from typing import Any

import msgspec
import numpy as np
import pandas as pd

from rowkin.data.schema import Column
from rowkin.explanation.words import sized
from rowkin.families.scales import IDENTITY, LOG, LOG_ODDS
from rowkin.prepare.bands import banded
from rowkin.prepare.features import spell
from rowkin.records import Array
from rowkin.reporting.charts.axes import (
    TINY,
    add_legend,
    label_logarithms,
    labelled_axes,
    new_axes,
    row_axes,
    shortened,
)
from rowkin.reporting.charts.drawing import BAR_THICKNESS, add_vertical
from rowkin.reporting.charts.style import INK, PALE_BLUE, SMALL_FONT, SMALLEST_FONT, styled
from rowkin.reporting.page import BLUE, COLOURS, GREY, ORANGE, Chart
from rowkin.runtime.seeding import generator

# From the lowest quarter of a column's values to the highest.
_QUARTILE_COLOURS = (BLUE, PALE_BLUE, "#E8A87C", ORANGE)
# Dots in one of so many bins across a beeswarm would overlap, so they are piled up.
_N_SWARM_BINS = 80
# As a share of the distance between rows, so that two swarms never touch.
_SWARM_HALF_HEIGHT = 0.42
# A pile of fewer dots does not take the whole height.
_FULL_PILE = 10
# As many as can be labelled along the bottom.
_MOST_LEVELS = 20
# As a share of the distance between levels.
_JITTER = 0.3
# With one for all the rest, a waterfall has ten bars.
_MOST_STEPS = 9
# A name and a value share a row's label.
_NAME_LENGTH = 17
_VALUE_LENGTH = 12
# Shares of a waterfall's span. The bars' labels are on the right.
_LEFT_PADDING = 0.05
_RIGHT_PADDING = 0.3
# A waterfall in which nothing moves still needs an axis.
_LEAST_SPAN = 1e-6


def contribution_label(scale: str) -> str:
    return "contribution" if scale == IDENTITY.name else f"contribution, {scale} scale"


def _for_class(table: pd.DataFrame) -> str:
    label = table.attrs.get("of")
    return "" if label is None else f", for {label}"


@styled
def beeswarm_chart(table: pd.DataFrame) -> Chart:
    contributions = table["contribution"]
    by_column = dict(list(contributions.groupby("column", sort=False)))
    axes = row_axes(list(by_column), contribution_label(table.attrs["unit"]), row_height=0.34)
    bin_width = max(np.ptp(contributions), TINY) / _N_SWARM_BINS
    y = [row + _swarm_offsets(own, bin_width) for row, own in enumerate(by_column.values())]
    add_vertical(axes, 0)
    colours = _rank_colours(table["rank"].to_numpy())
    axes.scatter(contributions, np.concatenate(y), s=4, c=colours, linewidths=0, rasterized=True)
    caption = (
        "A dot for each row of a sample. Orange is a high value of the column, blue a low one, and "
        "grey a category or a gap. Dots to the right raise the prediction."
    )
    return Chart(f"Every row's contributions{_for_class(table)}", axes.figure, caption)


def _swarm_offsets(contributions: pd.Series, bin_width: float) -> Array:
    """The dots of a bin go to each side in turn, ever further out."""
    bins = (contributions / bin_width).round()
    turn = contributions.groupby(bins).cumcount().to_numpy()
    side = (-1) ** turn
    # The root keeps small piles visible beside a large one.
    distance = np.sqrt(turn / max(turn.max(), _FULL_PILE))
    return _SWARM_HALF_HEIGHT * side * distance


def _rank_colours(ranks: Array) -> Array:
    """A colour for each rank from 0 to 1, and grey for a missing one."""
    n_colours = len(_QUARTILE_COLOURS)
    quartile = np.minimum(n_colours * np.nan_to_num(ranks), n_colours - 1).astype(int)
    return np.where(np.isnan(ranks), GREY, np.take(_QUARTILE_COLOURS, quartile))


@styled
def dependence_chart(table: pd.DataFrame) -> Chart:
    column = msgspec.convert(table.attrs["column"], Column)
    partner = msgspec.convert(table.attrs["partner"], Column | None)
    axes, x = _value_axes(column, table["value"], contribution_label(table.attrs["unit"]))
    y = table["contribution"].to_numpy()
    dots = {"markersize": 3, "rasterized": True}
    title = f"Dependence: {column.name}{_for_class(table)}"
    caption = "A dot for each row of a sample"
    if np.isnan(x).any():
        caption += " that has a value"
    if not partner:
        axes.plot(x, y, ".", color=BLUE, label="rows", **dots)
        return Chart(title, axes.figure, f"{caption}. Dots above zero raise the prediction.")

    bands, labels = banded(partner, table["partner"], len(_QUARTILE_COLOURS))
    # Bands may follow the quartiles, as that of missing values does.
    palette = (*_QUARTILE_COLOURS, GREY, "#000000") if partner.is_numeric else COLOURS
    for band in np.unique(bands):
        rows = bands == band
        axes.plot(x[rows], y[rows], ".", color=palette[band], label=labels[band] or "rows", **dots)
    add_legend(axes, title=shortened(partner.name), fontsize=SMALLEST_FONT, markerscale=3)
    caption += (
        f", coloured by {partner.name}, its strongest partner. "
        "Colours that part show an interaction."
    )
    return Chart(title, axes.figure, caption)


def _value_axes(column: Column, values: pd.Series, y_label: str) -> tuple[Any, Array]:
    """Axes with a column's values along the bottom, and the position of each value."""
    if column.is_numeric:
        axes = new_axes(column.name, y_label)
        if column.kind == "date":
            axes.xaxis.set_major_formatter(_month_label)
        return axes, values.to_numpy()
    bands, labels = banded(column, values, _MOST_LEVELS)
    present, positions = np.unique(bands, return_inverse=True)
    axes = labelled_axes([labels[band] for band in present], column.name, y_label)
    jitter = generator(0).uniform(-_JITTER, _JITTER, len(positions))
    return axes, positions + jitter


def _month_label(day: float, _position: object) -> str:
    return spell(day, is_date=True)[: len("yyyy-mm")]


@styled
def waterfall_chart(table: pd.DataFrame) -> Chart:
    scale = table.attrs["scale"]
    base = table.attrs["base"]
    labels, steps = _waterfall_steps(table)
    totals = base + np.cumsum([0, *steps])
    x_labels = {
        LOG_ODDS.name: f"odds of {table.attrs['of']}",
        LOG.name: "prediction, on a log scale",
    }
    axes = row_axes(labels, x_labels.get(scale, "prediction"), row_height=0.27)

    colours = [ORANGE if step > 0 else BLUE for step in steps]
    axes.barh(range(len(steps)), steps, BAR_THICKNESS, left=totals[:-1], color=colours)
    for row, step in enumerate(steps):
        right_end = max(totals[row], totals[row + 1])
        size = sized(step, is_multiplicative=table.attrs["is_multiplicative"])
        axes.text(right_end, row, f" {size}", va="center", fontsize=SMALL_FONT)
    add_vertical(axes, base, "--")
    below_last_bar = len(steps) - 0.55
    axes.plot(totals[-1], below_last_bar, "^", color=INK, markersize=7, clip_on=False)

    span = max(np.ptp(totals), _LEAST_SPAN)
    axes.set_xlim(totals.min() - _LEFT_PADDING * span, totals.max() + _RIGHT_PADDING * span)
    if scale == IDENTITY.name:
        axes.locator_params(axis="x", nbins=4)
    else:
        label_logarithms(axes.xaxis)
    caption = (
        "Start at the dashed line; each bar moves on from the last, and the triangle is the "
        "prediction."
    )
    return Chart(f"From the {table.attrs['start']} to {table.attrs['row']}", axes.figure, caption)


def _waterfall_steps(table: pd.DataFrame) -> tuple[list[str], list[float]]:
    """The label and the size of each of the first contributions, and of all the rest together."""
    first = table.iloc[:_MOST_STEPS]
    rest = table.iloc[_MOST_STEPS:]
    labels = [
        f"{shortened(name, _NAME_LENGTH)} = {shortened(value, _VALUE_LENGTH)}"
        for name, value in first["value"].items()
    ]
    steps = first["contribution"].tolist()
    if len(rest):
        labels.append(f"{len(rest)} more")
        steps.append(rest["contribution"].sum())
    return labels, steps
