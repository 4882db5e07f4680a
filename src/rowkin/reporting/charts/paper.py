"""The figures of a clinical paper."""

from typing import Any

import numpy as np
import pandas as pd

from rowkin.diagnostics.paper.subgroups import POOLED
from rowkin.reporting.charts.axes import add_legend, log_scale, new_axes, shortened
from rowkin.reporting.charts.drawing import add_diagonal, add_intervals, dot_rows
from rowkin.reporting.charts.style import INK, SMALL_FONT, THIN_LINE, styled
from rowkin.reporting.page import BLUE, COLOURS, GREY, ORANGE, Chart

# In inches. Calibration is judged against a diagonal, so its chart is nearly square.
_SQUARE_HEIGHT = 4.2
# As shares of the axes' height: the histogram under a calibration curve, and how far a decision
# curve is followed below zero.
_HISTOGRAM_HEIGHT = 0.1
_SHOWN_BELOW_ZERO = 0.15
_HEADROOM = 1.06
_BAND_OPACITY = 0.18
_LINE_STYLES = ("-", "--", "-.")
# In inches: a line of text in a box of the flow, and the room for the arrows between its boxes.
_LINE_HEIGHT = 0.142
_ARROW_LENGTH = 0.45
_BOX_PADDING = 0.065
# As shares of the width: where the arrows run down, and where the one to the side ends.
_TRUNK = 0.3
_BRANCH_END = 0.42
_LONGEST_FLOW_LABEL = 26


@styled
def calibration_chart(curve: pd.DataFrame) -> Chart:
    event = curve.attrs["event"]
    groups = pd.DataFrame(curve.attrs["groups"])
    axes = new_axes(f"predicted risk of {event}", "observed risk", height=_SQUARE_HEIGHT)
    add_diagonal(axes)
    _add_band(axes, curve["predicted"], curve, "observed", label="smoothed")
    add_intervals(axes, groups["predicted"], groups, "observed", colour=ORANGE, label="in groups")
    highest = np.nanmax([*curve["predicted"], *curve["high"], *groups["high"], 1e-9])
    limit = min(_HEADROOM * highest, 1)
    # The histogram hangs below zero, where it hides nothing.
    depth = _HISTOGRAM_HEIGHT * limit
    bars = curve.attrs["bars"]
    heights = 0.9 * depth * np.array(bars["rows"]) / max(*bars["rows"], 1)
    axes.stairs(heights - depth, bars["edges"], baseline=-depth, fill=True, color="#C4C9D0")
    axes.set(xlim=(0, limit), ylim=(-depth, limit))
    axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= limit])
    add_legend(axes)
    caption = (
        "Observed against predicted risk. The curve is a restricted cubic spline of the predicted "
        "log odds, in its pointwise 95% band; the dots are groups of equal size, with 95% "
        "intervals. Above the dashed line the model predicts too low. The grey bars show where "
        "the predictions lie."
    )
    return Chart(f"Calibration for {event}", axes.figure, caption)


def _add_band(axes: Any, x: pd.Series, table: pd.DataFrame, column: str, label: str = "") -> None:
    axes.fill_between(x, table["low"], table["high"], color=BLUE, alpha=_BAND_OPACITY, linewidth=0)
    axes.plot(x, table[column], color=BLUE, label=label)


@styled
def decision_chart(curve: pd.DataFrame) -> Chart:
    event = curve.attrs["event"]
    axes = new_axes(f"threshold risk of {event}", "net benefit", height=_SQUARE_HEIGHT)
    models = curve.drop(columns=["treat all", "treat none"])
    for (name, line), colour, style in zip(models.items(), COLOURS, _LINE_STYLES, strict=False):
        axes.plot(curve.index, line, color=colour, linestyle=style, label=name)
    axes.plot(curve.index, curve["treat all"], color=GREY, label="treat all")
    axes.plot(curve.index, curve["treat none"], color=INK, linewidth=THIN_LINE, label="treat none")
    highest = max(float(curve.max().max()), 1e-9)
    axes.set_xlim(left=0)
    axes.set_ylim(-_SHOWN_BELOW_ZERO * highest, _HEADROOM * highest)
    add_legend(axes, loc="upper right")
    caption = (
        "Net benefit is the share of rows that are rightly treated, less the share treated in "
        "vain at the odds of the threshold. The model is worth using at the thresholds where its "
        "line lies above both treating all and treating none."
    )
    return Chart(f"Decision curve for {event}", axes.figure, caption)


def subgroups_chart(table: pd.DataFrame) -> Chart:
    """Whether each group's level of risk is right, which is where centres differ most."""
    ratios = table["observed_over_expected"]
    ends = pd.DataFrame([vars(each) for each in ratios], index=table.index)
    figure = dot_rows(ends, "observed over expected", neutral=1, log=True)
    caption = "With 95% intervals. To the right of 1, the model predicts too low for that group."
    if POOLED in table.index:
        caption += " The last row pools the centres by random effects."
    return Chart(f"Calibration by {table.index.name}", figure, caption)


@styled
def spline_chart(curve: pd.DataFrame) -> Chart:
    """The heading of the third column says what kind of effect it is."""
    effect_name = curve.columns[2]
    column = curve["column"].iloc[0]
    is_ratio = curve.attrs["is_ratio"]
    axes = new_axes(column, effect_name)
    axes.axhline(1 if is_ratio else 0, color=GREY, linewidth=THIN_LINE)
    _add_band(axes, curve["at"], curve, effect_name)
    if is_ratio:
        log_scale(axes, "y")
    caption = (
        "An unpenalised restricted cubic spline between its outer knots, against its middle knot, "
        "with the other columns held fixed. The band is a pointwise 95% interval."
    )
    return Chart(f"The {effect_name} along {column}", axes.figure, caption)


@styled
def flow_chart(flow: pd.DataFrame) -> Chart:
    lines = _flow_lines(flow)
    # Each stage has a band of the figure, from the top down, with its box in the middle.
    heights = np.array([_LINE_HEIGHT * len(each) + _ARROW_LENGTH for each in lines.values()])
    middles = dict(zip(lines, np.cumsum(heights) - heights / 2, strict=True))
    axes = new_axes(height=heights.sum() + 0.2, left=0.1, bottom=0)
    axes.set(xlim=(0, 1), ylim=(heights.sum(), 0))
    axes.set_axis_off()
    frame = {"boxstyle": "square,pad=0.6", "facecolor": "white", "edgecolor": INK}
    for stage, own in lines.items():
        x, side = (_BRANCH_END + 0.015, "left") if stage == "left out" else (_TRUNK, "center")
        style = {"ha": side, "va": "center", "bbox": frame, "fontsize": SMALL_FONT}
        axes.text(x, middles[stage], "\n".join(own), **style)

    def add_arrow(start: tuple[float, float], end: tuple[float, float]) -> None:
        arrow = {"arrowstyle": "-|>", "color": INK, "shrinkA": 0, "shrinkB": 0}
        # It lies under the boxes, which hide where it starts.
        axes.annotate("", end, start, arrowprops=arrow, zorder=1)

    for earlier, stage in (("table", "analysed"), ("analysed", "outcome")):
        top = middles[stage] - _LINE_HEIGHT * len(lines[stage]) / 2 - _BOX_PADDING
        add_arrow((_TRUNK, middles[earlier]), (_TRUNK, top))
    add_arrow((_TRUNK, middles["left out"]), (_BRANCH_END, middles["left out"]))
    return Chart("The flow of rows", axes.figure, "From the table as it was given to the analysis.")


def _flow_lines(flow: pd.DataFrame) -> dict[str, list[str]]:
    lines: dict[str, list[str]] = {"table": [], "left out": [], "analysed": [], "outcome": []}
    for stage, label, count in flow.itertuples(index=False):
        lines[stage].append(f"{shortened(label, _LONGEST_FLOW_LABEL)} (n = {count:,})")
    lines["left out"].insert(0, "left out:" if lines["left out"] else "none left out")
    return lines
