"""Charts of a model as a whole: importance, interactions and partial dependence."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.explanation.dependence import mean_curve
from rowkin.reporting.charts.axes import labelled_axes, row_axes, shortened
from rowkin.reporting.charts.contributions import contribution_label
from rowkin.reporting.charts.drawing import BAR_THICKNESS, add_intervals, dot_rows
from rowkin.reporting.charts.lines import add_line, is_in_order
from rowkin.reporting.charts.style import INK, PALE_BLUE, styled
from rowkin.reporting.page import BLUE, GREY, Chart
from rowkin.reporting.wording import metric_name

# As many as a reader can take in.
_MOST_COLUMNS = 20
_MOST_PAIRS = 8
# More lines would merge into a band.
_MOST_INDIVIDUAL_CURVES = 30
# Two names share a row's label.
_PAIRED_NAME_LENGTH = 14


class _Measure(NamedTuple):
    """How one kind of importance is shown."""

    title: str
    x_label: str
    caption: str
    colour: str = PALE_BLUE


def _measure(kind: str, unit: str, scope: str) -> _Measure:
    if kind == "contribution":
        return _Measure(
            title="Importance by contribution",
            x_label=f"mean size of {contribution_label(unit)}",
            caption="How far each column moves a prediction, on average, with 95% intervals.",
        )
    if kind == "permutation":
        return _Measure(
            title="Importance by permutation",
            x_label=f"rise in {metric_name(unit)} {scope}".rstrip(),
            caption="How much worse held-out predictions get when a column is shuffled, with 95% "
            "intervals. A line that reaches zero is a column that may not help.",
        )
    return _Measure(
        title="The network's first weights",
        x_label="share of the first layer's spread",
        caption="A rough guide only: later layers can cancel or magnify what the first one sees.",
        colour=GREY,
    )


@styled
def importance_chart(table: pd.DataFrame) -> Chart:
    measure = _measure(table.attrs["kind"], table.attrs["unit"], table.attrs.get("scope", ""))
    shown = table.head(_MOST_COLUMNS)
    axes = row_axes(shown.index, measure.x_label)
    y = range(len(shown))
    axes.barh(y, shown["value"], BAR_THICKNESS, color=measure.colour)
    if "low" in shown:
        axes.hlines(y, shown["low"], shown["high"], color=INK, linewidth=1)
    caption = measure.caption
    if len(shown) < len(table):
        caption += f" The first {len(shown)} of {len(table):,} are shown."
    return Chart(measure.title, axes.figure, caption)


def interactions_chart(table: pd.DataFrame) -> Chart:
    shown = table.head(_MOST_PAIRS)
    labels = [
        " × ".join(shortened(name, _PAIRED_NAME_LENGTH) for name in pair)
        for pair in zip(shown["first"], shown["second"], strict=True)
    ]
    estimates = shown.rename(columns={"h": "value"}).set_axis(labels)
    caption = (
        "0 means that two columns simply add up, and 1 that they only matter together. The pair "
        "that moves predictions most is on top. Intervals are of 95%."
    )
    return Chart("Interactions", dot_rows(estimates, "Friedman's H"), caption)


@styled
def partial_dependence_chart(table: pd.DataFrame) -> Chart:
    """The table is the mean curve itself, or has a column for each row's own curve."""
    name = str(table.index.name)
    is_ordered = table.attrs["is_ordered"]
    axes = labelled_axes(table.index, name, table.attrs["unit"])
    caption = "The mean prediction if every row had this value, with 95% intervals."
    mean = table
    if "value" not in table:
        caption += _add_individual_curves(axes, table.iloc[:, :_MOST_INDIVIDUAL_CURVES], is_ordered)
        mean = mean_curve(table)
    if is_ordered:
        add_line(axes, table.index, mean["value"], color=BLUE)
    add_intervals(axes, np.arange(len(table)), mean, "value")
    caption += " It describes the model, not a cause."
    return Chart(f"Partial dependence: {name}", axes.figure, caption)


def _add_individual_curves(axes: Any, curves: pd.DataFrame, is_ordered: bool) -> str:
    """Draw them, and say how. A value that has no place in an order gets a dash for each row."""
    faint = {"color": GREY, "alpha": 0.6}
    if is_ordered:
        add_line(axes, curves.index, curves, linewidth=0.5, **faint)
    apart = np.flatnonzero(~is_in_order(curves.index) | (not is_ordered))
    dashes = curves.iloc[apart].to_numpy().ravel()
    axes.plot(np.repeat(apart, curves.shape[1]), dashes, "_", **faint)
    return f" Each grey {'line' if is_ordered else 'dash'} is one row."
