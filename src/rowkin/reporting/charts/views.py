"""A chart for each of a study's views."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rowkin.families.scales import IDENTITY
from rowkin.handover.effects import largest_effects
from rowkin.options.study import BASELINE
from rowkin.reporting.charts.axes import (
    ROW_LABEL_LENGTH,
    WIDE_LEFT,
    add_legend,
    band_axes,
    labelled_axes,
    log_scale,
    shortened,
    stack_panels,
)
from rowkin.reporting.charts.drawing import add_intervals, dot_rows, line_chart
from rowkin.reporting.charts.lines import add_crosses, add_line
from rowkin.reporting.charts.style import SMALLEST_FONT, THIN_LINE, styled
from rowkin.reporting.page import COLOURS, GREEN, ORANGE, Chart
from rowkin.reporting.wording import joined

# The move between seeds that the report quotes, and its chart marks.
QUOTED_MOVE = 0.1
# As many rows as fit on a page.
_MOST_EFFECTS = 30
# Beside an interval whose ends are further apart than this, ordinary ones look like dots.
_WIDEST_RATIO_DRAWN = 1e5
# Cut any further, a name could not be recognised.
_SHORTEST_COLUMN_NAME = 10
# An expected count near zero would stretch the log scale until the others were alike.
_LEAST_COUNT_DRAWN = 0.1
# Lines differ in more than colour, for a page printed in grey.
_LINE_MARKERS = ("o", "s", "D", "^", "v", "<", ">")
# These can be told apart when they lie on top of each other.
_OPEN_MARKERS = ("o", "x", "+")


@styled
def bands_chart(table: pd.DataFrame) -> Chart:
    """The actual rate in each band of a column, and the expected rate if the table has one."""
    name = str(table.index.name)
    x = np.arange(len(table))
    axes = band_axes(table["exposure"], name, table.attrs["unit"])
    add_intervals(axes, x, table, "actual", label="actual")
    are_rows = "rows" in table and (table["exposure"] == table["rows"]).all()
    bars = "grey bars that count the rows" if are_rows else "grey bars of exposure"
    if "expected" not in table:
        caption = f"The actual rate in all labelled rows, with 95% intervals, over {bars}."
        return Chart(f"One-way: {name}", axes.figure, caption)
    if table.attrs["is_ordered"]:
        add_line(axes, table.index, table["expected"], color=ORANGE, linewidth=THIN_LINE)
    add_crosses(axes, table["expected"], "expected")
    add_legend(axes)
    caption = (
        f"Held-out rows, over {bars}. A cross outside its dot's 95% interval is a miss, though "
        "chance gives one in twenty."
    )
    if table["actual"].isna().any():
        caption += " A group that is too thin to show has no dot."
    return Chart(f"Actual against expected: {name}", axes.figure, caption)


@styled
def multi_way_chart(table: pd.DataFrame) -> Chart:
    """The first column runs along the bottom, the second makes lines, and any third panels."""
    names = table.index.names
    lines = table["expected"].unstack(0).sort_index(axis=1)
    lines_by_panel = dict(list(lines.groupby(level=1))) if len(names) == 3 else {"": lines}
    lowest = labelled_axes(lines.columns, names[0], table.attrs["unit"])
    panels = stack_panels(lowest, len(lines_by_panel))
    # A line looks the same in every panel, though some panels may lack it.
    labels = list(lines.index.unique(0))
    for axes, (level, own) in zip(panels, lines_by_panel.items(), strict=True):
        for label, line in zip(own.index.get_level_values(0), own.to_numpy(), strict=True):
            index = labels.index(label)
            add_line(axes, lines.columns, line, color=COLOURS[index])
            axes.plot(line, _LINE_MARKERS[index], color=COLOURS[index], label=label)
        if level:
            axes.set_title(f"{shortened(names[2])}: {shortened(level)}", fontsize=9)
    add_legend(panels[0], title=shortened(names[1]), ncols=2, fontsize=SMALLEST_FONT)

    title = f"Predicted by {joined(names)}"
    if table.attrs["rebased"]:
        caption = (
            "Each line over its own least value. Lines that part mean that the first column "
            "matters more in some groups."
        )
        return Chart(f"{title}, rebased", lowest.figure, caption)
    caption = (
        "The mean prediction for held-out rows. The other columns vary as they do in the data."
    )
    return Chart(title, lowest.figure, caption)


@styled
def lift_chart(table: pd.DataFrame) -> Chart:
    """A lift chart, or a double one if the table sets the model against an `other`."""
    other = table.attrs.get("other")
    order = f"the model's ratio to {shortened(other)}" if other else "prediction"
    axes = labelled_axes(table.index, f"bins by {order}, of equal exposure", table.attrs["unit"])
    x = np.arange(len(table))
    add_intervals(axes, x, table, "actual", label="actual")
    axes.plot(x, table["expected"], color=ORANGE, linewidth=THIN_LINE)
    add_crosses(axes, table["expected"], "the model")
    if other:
        axes.plot(x, table["other"], "--+", color=GREEN, label=other)
        title = f"Double lift against {other}"
        caption = (
            "The two disagree most at the ends. The better one follows the held-out dots and their "
            "95% intervals. Both are scaled to the actual total."
        )
    else:
        title = "Lift"
        caption = (
            "Held-out rows, with 95% intervals. The model separates risks well if the dots rise "
            "steeply, and its crosses follow them."
        )
    add_legend(axes)
    return Chart(title, axes.figure, caption)


def lorenz_chart(table: pd.DataFrame) -> Chart:
    x_label = "share of exposure, highest prediction first"
    figure = line_chart(table, x_label, f"share of {table.attrs['target']}", diagonal=True)
    caption = (
        "How much of the total falls in the rows predicted to be highest. The further above the "
        "straight line, the better the ranking."
    )
    return Chart("Lorenz curve", figure, caption)


@styled
def counts_chart(table: pd.DataFrame) -> Chart:
    """The first column is observed, and each of the others is expected under a family."""
    labels = [count.replace(" or more", "+") for count in table.index]
    axes = labelled_axes(labels, "count", "held-out rows", left=WIDE_LEFT)
    observed, *expected = table.where(table >= _LEAST_COUNT_DRAWN).to_numpy().T
    axes.bar(range(len(table)), observed, color="#D5D9DE")
    for family, counts, marker in zip(table.columns[1:], expected, _OPEN_MARKERS, strict=True):
        axes.plot(counts, marker, markersize=7, fillstyle="none", label=family.replace("_", " "))
    log_scale(axes, "y")
    add_legend(axes)
    caption = (
        "Bars are observed; marks are what each family expects at the same means. The scale is "
        "logarithmic."
    )
    return Chart("Observed and expected counts", axes.figure, caption)


def effects_chart(table: pd.DataFrame) -> Chart:
    """The largest effects. The heading of the third column says what kind they are."""
    effect_name = table.columns[2]
    is_ratio = effect_name != IDENTITY.effect_name
    is_unbounded = is_ratio & (table["high"] > _WIDEST_RATIO_DRAWN * table["low"])
    # A chart of nothing would be worse than one that is hard to read.
    is_unbounded &= (table["size"] * ~is_unbounded).any()
    largest = largest_effects(table[~is_unbounded], _MOST_EFFECTS)
    labels = [_effect_label(effect) for effect in largest.to_dict("records")]
    estimates = largest.assign(value=largest[effect_name]).set_axis(labels)
    figure = dot_rows(estimates, effect_name, neutral=1 if is_ratio else 0, log=is_ratio)
    is_whole = len(largest) == (table["size"] > 0).sum()
    which = "Each effect" if is_whole else f"The {len(largest)} largest"
    caption = (
        f"{which}, with 95% intervals and the other columns held fixed. A level is set against its "
        "column's first or commonest."
    )
    if is_unbounded.any():
        caption += f" Left out are {is_unbounded.sum()} whose intervals would dwarf the rest."
    if "against" in table and len(table):
        caption += f" The odds are those of each class against {table['against'].iloc[0]}."
    return Chart(f"The {effect_name}s of {table.attrs['model']}", figure, caption)


def _effect_label(effect: Mapping[str, Any]) -> str:
    """The column's name gives way to the level, and to any class or cause."""
    opening = "".join(f"{effect[key]}, " for key in ("class", "cause") if key in effect)
    closing = f": {effect['level']}"
    room = max(ROW_LABEL_LENGTH - len(opening) - len(closing), _SHORTEST_COLUMN_NAME)
    return f"{opening}{shortened(effect['column'], room)}{closing}"


def seeds_chart(table: pd.DataFrame) -> Chart:
    """For each model, the share of rows that move by more than the index."""
    moves = table.iloc[0] > 0
    # Lines that lie along the axis are drawn only if there are no others.
    shown = table.loc[:, moves] if moves.any() else table
    percentages = 100 * shown.set_axis(100 * shown.index)
    figure = line_chart(percentages, "a move of more than, %", "rows, %", mark=100 * QUOTED_MOVE)
    caption = "The saved models against a refit that differs only in its seed. Lower is steadier."
    # A single line has no legend.
    if moves.sum() == 1:
        caption += f" The line is {shown.columns[0]}."
    steady = [name for name in table.columns[~moves] if name != BASELINE]
    if steady:
        caption += f" The predictions of {joined(steady)} do not move."
    return Chart("Movement between seeds", figure, caption)
