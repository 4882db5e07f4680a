"""Charts of how prices move, and of a rating table before and after a revision."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from rowkin.handover.tariff import Tariff
from rowkin.persistence.revisions import TableLocks
from rowkin.predictors.joining import refine
from rowkin.predictors.tables import RatingTable
from rowkin.reporting.charts.axes import add_legend, band_axes, labelled_axes, log_scale, row_axes
from rowkin.reporting.charts.drawing import BAR_THICKNESS, add_vertical
from rowkin.reporting.charts.style import THIN_LINE, styled
from rowkin.reporting.page import BLUE, GREY, ORANGE, Chart

# The two dots of one band stand this far to either side of its middle.
_DODGE = 0.13
# The loss ratio of a thinner band is mostly luck, and would flatten all the others.
_THINNEST_DRAWN = 0.005
_HEADROOM = 1.5


def _colours(changes: Sequence[float] | pd.Series, least: float = 0) -> list[str]:
    return [ORANGE if each > least else BLUE if each < -least else GREY for each in changes]


@styled
def distribution_chart(bands: pd.DataFrame, no_change: float) -> Chart:
    axes = labelled_axes(bands.index, "change in price", "share of rows")
    shares = bands["rows"] / bands["rows"].sum()
    axes.bar(range(len(bands)), shares, color=_colours(bands["change"], no_change))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    caption = "Winners are blue, to the left, and losers orange. The bands widen towards the ends."
    return Chart("Changes in price", axes.figure, caption)


@styled
def loss_ratio_chart(bands: pd.DataFrame, title: str, x_label: str, caption: str) -> Chart:
    axes = band_axes(bands["exposure"], x_label, "loss ratio")
    x = np.flatnonzero(bands["before"] >= _THINNEST_DRAWN * bands["before"].sum())
    if len(x) < len(bands):
        caption += f" Bands with under {_THINNEST_DRAWN:.1%} of the total are not drawn."
    bands = bands.iloc[x]
    for side, colour, marker, dodge in (
        ("before", GREY, "s", -_DODGE),
        ("after", BLUE, "o", _DODGE),
    ):
        name = f"loss_ratio_{side}"
        axes.vlines(
            x + dodge, bands[f"{name}_low"], bands[f"{name}_high"], color=colour, linewidth=1.1
        )
        axes.plot(x + dodge, bands[name], marker, color=colour, label=side)
    # An interval that one large claim has stretched would flatten all the others.
    highest = bands[["loss_ratio_before", "loss_ratio_after"]].max(axis=None)
    if highest > 0:
        low, high = axes.get_ylim()
        top = min(high, _HEADROOM * highest)
        axes.set_ylim(max(low, 0), top)
        if bands[["loss_ratio_before_high", "loss_ratio_after_high"]].max(axis=None) > top:
            caption += " The longest intervals run off the top."
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(axes)
    return Chart(title, axes.figure, caption)


@styled
def change_chart(changes: pd.Series, title: str, caption: str) -> Chart:
    """A bar for each of some labelled changes."""
    axes = row_axes(changes.index, "change in price")
    add_vertical(axes, 0)
    axes.barh(range(len(changes)), changes, BAR_THICKNESS, color=_colours(changes))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return Chart(title, axes.figure, caption)


@styled
def revised_table_chart(
    tariff: Tariff, old: RatingTable, new: RatingTable, locks: TableLocks
) -> Chart:
    """Of one column. A new cell that was made from several shows each of their old values."""
    name = tariff.name(new)
    (labels,) = tariff.labels(new)
    axes = band_axes(pd.Series(new.exposure, labels), name, tariff.value_name)
    axes.axhline(tariff.shown(np.zeros(1))[0], color=GREY, linewidth=THIN_LINE)
    old_rows, new_rows = refine([old.axes[0], new.axes[0]]).source_rows
    before = tariff.numbers(old).iloc[old_rows]
    axes.vlines(new_rows - _DODGE, before["low"], before["high"], color=GREY, linewidth=1.1)
    axes.plot(new_rows - _DODGE, before[tariff.value_name], "s", color=GREY, label="before")
    after = tariff.shown(new.values[:, 0])
    is_locked = np.isin(np.arange(len(after)), locks.locked_cells)
    for is_drawn, marker, colour, label in (
        (~is_locked, "o", BLUE, "refitted"),
        (is_locked, "D", ORANGE, "locked"),
    ):
        if is_drawn.any():
            axes.plot(
                np.flatnonzero(is_drawn) + _DODGE,
                after[is_drawn],
                marker,
                color=colour,
                label=label,
            )
    # Room for the legend.
    axes.margins(y=0.12)
    if tariff.task.family.scale.is_multiplicative:
        log_scale(axes, "y")
    add_legend(axes)
    interval = (
        " The lines are the 95% intervals of the old values." if before["low"].notna().any() else ""
    )
    caption = (
        f"Each cell's {tariff.value_name} before and after, over grey bars of exposure.{interval}"
    )
    return Chart(f"Table: {name}", axes.figure, caption)
